//! Decides what to summarise and what to clip.

use pier_model::{Message, Part};

use super::transcript::clip;
use crate::history::{ContextItem, gauge};
use crate::tokens::BYTES_PER_TOKEN;
use crate::{CompactionReason, EntryBody, Replacement};

/// A result is never clipped to fewer tokens than this.
const SMALLEST_CLIP: u64 = 200;

pub(super) struct Plan {
    /// Everything before this item is to be summarised. It is never a tool result, which must follow its call.
    pub first_kept: Option<usize>,
    /// Edits for results that are too large to keep whole.
    pub clips: Vec<EntryBody>,
}

impl Plan {
    pub fn new(context: &[ContextItem], limit: u64, keep_recent: u64, reason: CompactionReason) -> Self {
        let mut sizes: Vec<_> = context.iter().map(|item| item.tokens).collect();
        // No summary makes room for input that is too large by itself, even allowing for a high estimate.
        let unanswered = context.iter().zip(&sizes).rev().take_while(|(item, _)| item.is_input());
        if reason != CompactionReason::Manual && unanswered.map(|(_, size)| size).sum::<u64>() > limit.saturating_mul(2)
        {
            return Self { first_kept: None, clips: Vec::new() };
        }
        // After an overflow the limit has proved wrong, and only the size that failed is known to be too large.
        let room = if reason == CompactionReason::Overflow { limit.min(sizes.iter().sum()) } else { limit };

        // The latest reply and all after it stay, so its results must fit in half the room.
        let latest = context.iter().rposition(|item| item.message.as_assistant().is_some()).unwrap_or(0);
        let is_result = |at: &usize| matches!(*context[*at].message, Message::ToolResult(_));
        let results: Vec<_> = (latest..context.len()).filter(is_result).collect();
        let share = fair_share(results.iter().map(|at| sizes[*at]).collect(), room / 2).max(SMALLEST_CLIP);
        let mut clips = Vec::new();
        for at in results {
            if let Message::ToolResult(result) = context[at].message.as_ref()
                && sizes[at] > share + SMALLEST_CLIP
            {
                let content = clip(&text_of(&result.content), (share * BYTES_PER_TOKEN) as usize).into();
                let (target_id, replacement) = (context[at].entry.id.clone(), Some(Replacement { content }));
                clips.push(EntryBody::ContextEdit { target_id, replacement });
                sizes[at] = share;
            }
        }

        // Whoever asks for a compaction gets the cut that Pi would make.
        if reason == CompactionReason::Manual {
            sizes.iter_mut().zip(context).for_each(|(size, item)| *size = gauge::of_message(&item.message).min(*size));
        }
        // As in Pi, the message that reaches `keep` stays too, provided that there is room for it.
        let keep = keep_recent.min(room / 3);
        let most = if reason == CompactionReason::Overflow { keep } else { room / 2 };
        let (mut kept, mut first_kept) = (0, None);
        for at in (1..context.len()).rev() {
            if first_kept.is_some() && (kept >= keep || kept + sizes[at] > most) {
                break;
            }
            kept += sizes[at];
            // A plugin's message stays with the input before it.
            if matches!(*context[at].message, Message::User(_) | Message::Assistant(_)) {
                first_kept = Some(at);
            }
        }
        if reason == CompactionReason::Manual {
            let is_summary = |item: &ContextItem| matches!(*item.message, Message::CompactionSummary(_));
            let frees_any = |first: &usize| !context[..*first].iter().all(is_summary);
            let is_long = sizes.iter().skip(1).sum::<u64>() >= keep;
            return Self { first_kept: first_kept.filter(|first| is_long && frees_any(first)), clips };
        }
        // A summary that frees little loses detail for nothing, so it is only a last resort.
        let worth_it = |first: &usize| {
            let is_new = |at: &usize| !matches!(*context[*at].message, Message::CompactionSummary(_));
            let freed: u64 = (0..*first).filter(is_new).map(|at| sizes[at]).sum();
            freed > if reason == CompactionReason::Overflow && clips.is_empty() { 0 } else { room / 10 }
        };
        Self { first_kept: first_kept.filter(worth_it), clips }
    }
}

/// The largest size that each item may keep for all to fit in `room`. Small items leave their share to large ones.
fn fair_share(mut sizes: Vec<u64>, mut room: u64) -> u64 {
    sizes.sort_unstable();
    for (done, size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - done) as u64;
        if *size > share {
            return share;
        }
        room -= size;
    }
    u64::MAX / 2
}

fn text_of(parts: &[Part]) -> String {
    parts.iter().map(|part| part.as_text().unwrap_or("[image left out]")).collect::<Vec<_>>().join("\n")
}

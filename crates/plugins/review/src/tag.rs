//! What a comment asks of the bot.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

const FIX_VERBS: [&str; 4] = ["fix", "implement", "finish", "address"];
const REVIEW_VERBS: [&str; 3] = ["review", "rereview", "re-review"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Review,
    Status,
    Cancel,
    Fix,
    Answer,
}

impl Command {
    /// Reads the first `@slug` or `@slug[bot]` that opens a line outside quotes, code and HTML.
    pub fn of(comment: &str, slug: &str) -> Option<Self> {
        let mut offset = 0;
        let mut tags = comment
            .split_inclusive('\n')
            .filter_map(|line| {
                let start = offset + line.len() - line.trim_start_matches(' ').len();
                offset += line.len();
                Some((start, after_tag(&comment[start..], slug)?))
            })
            .peekable();
        tags.peek()?;
        let cited = cited(comment);
        tags.find(|(start, _)| !cited.iter().any(|range| range.contains(start))).map(|(_, text)| Self::worded(text))
    }

    fn worded(text: &str) -> Self {
        let line = text.trim_start_matches([':', ',']).trim_start().lines().next().unwrap_or_default().to_lowercase();
        let words: Vec<_> =
            line.split_whitespace().map(|word| word.trim_end_matches(['.', ',', ':', '!', '?'])).collect();
        let mut words = words.as_slice();
        while let ["please", rest @ ..] | ["can" | "could" | "would", "you", rest @ ..] | [rest @ .., "please"] = words
        {
            words = rest;
        }
        match words {
            [] | [""] => Self::Review,
            ["status"] => Self::Status,
            ["cancel" | "stop"] => Self::Cancel,
            [verb, ..] if REVIEW_VERBS.contains(verb) => Self::Review,
            [verb, ..] if FIX_VERBS.contains(verb) => Self::Fix,
            _ => Self::Answer,
        }
    }
}

fn after_tag<'a>(text: &'a str, slug: &str) -> Option<&'a str> {
    let rest = without_prefix(text.strip_prefix('@')?, slug)?;
    let rest = without_prefix(rest, "[bot]").unwrap_or(rest);
    // `@slug-two` is another account, and `@slug/core` a team.
    (!rest.starts_with(|next: char| next.is_alphanumeric() || "-_/".contains(next))).then_some(rest)
}

fn without_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// Where the comment shows text that its author does not say.
fn cited(comment: &str) -> Vec<Range<usize>> {
    let is_cited = |event: &Event| {
        matches!(
            event,
            Event::Start(Tag::BlockQuote(_) | Tag::CodeBlock(_) | Tag::HtmlBlock)
                | Event::Code(_)
                | Event::InlineHtml(_)
        )
    };
    Parser::new(comment).into_offset_iter().filter(|(event, _)| is_cited(event)).map(|(_, range)| range).collect()
}

//! The `details` of an edit, in Pi's shape: a numbered diff to show and a unified patch.

use std::ops::Range;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use similar::{Algorithm, ChangeTag, DiffOp, DiffTag, capture_diff_slices_deadline, group_diff_ops};

use crate::truncation::count_newlines;

const CONTEXT_LINES: usize = 4;
/// After this the diff is still right, but no longer the shortest.
const SEARCH_TIME: Duration = Duration::from_millis(500);

pub(super) fn describe(path: &str, old: &str, new: &str) -> Value {
    let width = (count_newlines(old.as_bytes()).max(count_newlines(new.as_bytes())) + 1).to_string().len();
    let gap = format!(" {:width$} ...", "");
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let steps = capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(Instant::now() + SEARCH_TIME));
    let first_changed = steps.iter().find(|step| step.tag() != DiffTag::Equal).map(|step| step.new_range().start + 1);

    let (mut shown, mut patch) = (Vec::new(), format!("--- {path}\n+++ {path}\n"));
    let mut old_end = 0;
    for hunk in group_diff_ops(steps, CONTEXT_LINES) {
        let (old_lines, new_lines) = (extent(&hunk, DiffOp::old_range), extent(&hunk, DiffOp::new_range));
        if old_lines.start > old_end {
            shown.push(gap.clone());
        }
        old_end = old_lines.end;
        patch += &format!("@@ -{} +{} @@\n", header(old_lines), header(new_lines));
        for change in hunk.iter().flat_map(|step| step.iter_changes(&old, &new)) {
            let sign = match change.tag() {
                ChangeTag::Equal => ' ',
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
            };
            let (line, number) = (change.value(), change.old_index().or(change.new_index()).unwrap_or(0) + 1);
            shown.push(format!("{sign}{number:width$} {}", line.trim_end_matches('\n')));
            patch +=
                &format!("{sign}{line}{}", if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" });
        }
    }
    if old_end < old.len() {
        shown.push(gap);
    }
    json!({ "diff": shown.join("\n"), "patch": patch, "firstChangedLine": first_changed })
}

fn extent(hunk: &[DiffOp], side: fn(&DiffOp) -> Range<usize>) -> Range<usize> {
    let start = hunk.first().map_or(0, |step| side(step).start);
    start..start + hunk.iter().map(|step| side(step).len()).sum::<usize>()
}

/// An empty range names the line before it.
fn header(lines: Range<usize>) -> String {
    format!("{},{}", lines.start + usize::from(!lines.is_empty()), lines.len())
}

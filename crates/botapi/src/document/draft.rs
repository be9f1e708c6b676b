//! Keeps a growing draft short, so that each preview costs the same however much has come before.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

/// In bytes of Markdown. It is several times what a preview shows.
const KEPT: usize = 16 << 10;
/// Of the lines that open blocks, together.
const LONGEST_OPENING: usize = KEPT / 8;

/// The end of long Markdown, after the lines that open the list items, code block or table in which that end starts.
/// More can be appended to it. `None` while the source is short.
pub fn shorten_draft(source: &str) -> Option<String> {
    if source.len() <= 2 * KEPT {
        return None;
    }
    let earliest = source.floor_char_boundary(source.len() - KEPT);
    let near = &source[earliest..source.floor_char_boundary(earliest + KEPT / 2)];
    let cut = earliest + near.find('\n').or_else(|| near.find(' ')).map_or(0, |at| at + 1);

    let (mut draft, mut copied_to) = (String::new(), 0);
    for (event, range) in Parser::new_ext(source, Options::ENABLE_TABLES).into_offset_iter() {
        let lines = match event {
            _ if range.start >= cut => break,
            _ if range.end <= cut => continue,
            Event::Start(Tag::Item | Tag::CodeBlock(CodeBlockKind::Fenced(_))) => 1,
            Event::Start(Tag::Table(_)) => 2,
            _ => continue,
        };
        let mut at = source[..range.start].rfind('\n').map_or(0, |at| at + 1);
        for line in source[at..cut].split_inclusive('\n').take(lines) {
            if at >= copied_to && draft.len() + line.len() <= LONGEST_OPENING {
                draft.push_str(line);
                copied_to = at + line.len();
            }
            at += line.len();
        }
    }
    Some(draft + &source[cut..])
}

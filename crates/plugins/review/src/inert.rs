//! A model's Markdown, made safe to post. The model has read a stranger's pull request, so its text may try to
//! notify people, hide a marker, or carry private code away in the address of an image.

use std::ops::Range;

use pier_service::chats::clip;
use pulldown_cmark::{Event, Options, Parser, Tag};

const BREAK: char = '\u{200b}';
/// GitHub takes 65,536 characters, and a marker follows.
const MOST_CHARACTERS: usize = 65_000;

/// Outside code, mentions, images and HTML become plain text. What GitHub has no room for is left off.
pub fn inert(markdown: &str) -> String {
    let mut room = MOST_CHARACTERS;
    loop {
        let mut text = clip(markdown.trim(), room);
        // Escaping a tag can change which backticks pair up, and so what is code.
        while let Some(next) = Some(escaped(&text)).filter(|next| *next != text) {
            text = next;
        }
        if text.chars().count() <= MOST_CHARACTERS {
            return text;
        }
        room = room * 3 / 4;
    }
}

/// A path or a name as a code span, whatever it holds.
pub fn code_span(text: &str) -> String {
    let text = text.replace(char::is_control, "\u{fffd}");
    let fence = "`".repeat(text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0) + 1);
    let pad = if fence.len() > 1 { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

fn escaped(text: &str) -> String {
    let code: Vec<Range<usize>> = Parser::new_ext(text, Options::ENABLE_TABLES)
        .into_offset_iter()
        .filter(|(event, _)| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))))
        .map(|(_, range)| range)
        .collect();
    let mut code = code.iter().peekable();
    let mut out = String::with_capacity(text.len());
    for (at, letter) in text.char_indices() {
        while code.next_if(|range| range.end <= at).is_some() {}
        let rest = &text[at + letter.len_utf8()..];
        match letter {
            _ if code.peek().is_some_and(|range| range.contains(&at)) => out.push(letter),
            '<' => out.push_str("&lt;"),
            '&' if rest.starts_with('#') || rest.starts_with("commat;") => out.push_str("&amp;"),
            '@' if !rest.starts_with(BREAK) => out.extend([letter, BREAK]),
            '!' if rest.starts_with('[') => out.extend([letter, BREAK]),
            _ => out.push(letter),
        }
    }
    out
}

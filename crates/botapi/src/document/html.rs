//! The HTML that Markdown may hold, and escaping.

use crate::{Action, Button, OWN_DATA};

/// In bytes, escaped. A longer URL is shown as text, so that a link always fits in a message.
const LONGEST_URL: usize = 2048;
/// How far the end of a tag or of a button is looked for.
const LONGEST_ELEMENT: usize = LONGEST_URL + 512;
const LONGEST_LABEL: usize = 256;
const BUTTON_END: &str = "</tg-button>";

pub(super) enum Element {
    Break,
    RowStart,
    RowEnd,
    Button(Button),
    /// The label of a button that Telegram would refuse, or that Markdown may not make.
    UnusableButton(String),
}

/// The element that `source` starts with, if it is one of these, and its length.
pub(super) fn element(source: &str) -> Option<(Element, usize)> {
    let source = &source[..source.floor_char_boundary(LONGEST_ELEMENT)];
    let tag = source.strip_prefix('<')?;
    let name = ["br", "tg-button-row", "/tg-button-row", "tg-button"].into_iter().find(|name| {
        tag.strip_prefix(name).is_some_and(|rest| rest.starts_with(['>', '/']) || rest.starts_with(char::is_whitespace))
    })?;
    let (attributes, mut rest) = attributes(&tag[name.len()..])?;
    let element = match name {
        "br" => Element::Break,
        "tg-button-row" => Element::RowStart,
        "/tg-button-row" => Element::RowEnd,
        _ => {
            let label;
            (label, rest) = rest.split_once(BUTTON_END).filter(|(label, _)| !label.contains("<tg-button"))?;
            let label = unescape(&label.split_whitespace().collect::<Vec<_>>().join(" "));
            button(&attributes, &label).map_or(Element::UnusableButton(label), Element::Button)
        }
    };
    Some((element, source.len() - rest.len()))
}

/// A tag's attributes, and what follows its `>`.
fn attributes(mut rest: &str) -> Option<(Vec<(&str, &str)>, &str)> {
    let mut attributes = Vec::new();
    loop {
        rest = rest.trim_start();
        if let Some(after) = rest.strip_prefix('>').or_else(|| rest.strip_prefix("/>")) {
            return Some((attributes, after));
        }
        let length = rest.find(|character: char| !character.is_ascii_alphanumeric() && character != '-');
        let (name, after) = rest.split_at(length.filter(|&length| length > 0)?);
        let value;
        (value, rest) = match after.trim_start().strip_prefix('=').map(str::trim_start) {
            None => ("", after),
            Some(quoted) if quoted.starts_with(['"', '\'']) => quoted[1..].split_once(&quoted[..1])?,
            Some(bare) => bare.split_at(bare.find([' ', '\n', '>'])?),
        };
        attributes.push((name, value));
    }
}

fn button(attributes: &[(&str, &str)], label: &str) -> Option<Button> {
    let get = |wanted: &str| attributes.iter().find(|(name, _)| *name == wanted).map(|(_, value)| unescape(value));
    let action = match get("type").as_deref().unwrap_or("callback_data") {
        "callback_data" => {
            Action::Data(get("data").filter(|data| (1..=64).contains(&data.len()) && !data.starts_with(OWN_DATA))?)
        }
        "url" => Action::Url(get("url").filter(|url| is_linkable(url))?),
        "copy_text" => Action::Copy(get("text").filter(|text| (1..=256).contains(&text.chars().count()))?),
        "disabled" => Action::Disabled,
        _ => return None,
    };
    let style = get("style").filter(|style| matches!(style.as_str(), "primary" | "success" | "danger"));
    (1..=LONGEST_LABEL).contains(&label.len()).then(|| Button { label: label.to_owned(), action, style })
}

/// Telegram drops other links without a word, `localhost` among them.
pub(super) fn is_linkable(url: &str) -> bool {
    let host = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"));
    let is_public = host.and_then(|rest| rest.split(['/', '?', '#']).next()).is_some_and(|host| host.contains('.'));
    (is_public || url.starts_with("tg://user?id="))
        && !url.contains(char::is_whitespace)
        && escape(url).len() <= LONGEST_URL
}

pub(super) fn entity(character: char) -> Option<&'static str> {
    match character {
        '<' => Some("&lt;"),
        '>' => Some("&gt;"),
        '&' => Some("&amp;"),
        _ => None,
    }
}

/// For text or an attribute's value.
pub(super) fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn unescape(text: &str) -> String {
    let entities = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&apos;", "'"), ("&#39;", "'"), ("&amp;", "&")];
    entities.iter().fold(text.to_owned(), |text, (entity, character)| text.replace(entity, character))
}

//! A stretch of a document as one message.

use std::borrow::Cow;
use std::ops::Range;

use super::html::{entity, escape};
use super::{Document, Format, Kind, Part, Tag};
use crate::{Action, Button};

/// Telegram takes 100. The rest is left for the caller's own.
const MOST_BUTTONS: usize = 90;

pub(super) struct Written {
    /// If its `next` is short of the stretch's end, that is how far a message can reach, and the text is of no use.
    pub part: Part,
    /// Telegram refuses a message that shows nothing.
    pub is_blank: bool,
}

pub(super) fn write(document: &Document, stretch: Range<usize>, format: Format) -> Written {
    Writer::new(format, true).write(document, stretch)
}

/// With buttons as their labels.
pub(super) fn preview(document: &Document, stretch: Range<usize>, format: Format) -> Written {
    Writer::new(format, false).write(document, stretch)
}

pub(super) fn bullet(number: Option<u64>) -> String {
    number.map_or_else(|| "• ".to_owned(), |number| format!("{number}. "))
}

type Markup = (Cow<'static, str>, Cow<'static, str>);

struct Writer<'a> {
    format: Format,
    has_buttons: bool,
    text: String,
    keyboard: Vec<Vec<Button>>,
    /// Each with what closes it.
    open: Vec<(&'a Tag, Cow<'static, str>)>,
    /// UTF-16 units of markup and text, with all that will close the open tags. Telegram counts only the text.
    units: usize,
    /// Blocks in a rich message, and entities in HTML.
    elements: usize,
    buttons: usize,
    /// The line breaks due before anything more is written.
    gap: usize,
    /// Nothing has been written since the message, an item, a quote or a row began.
    at_start: bool,
    is_blank: bool,
}

impl<'a> Writer<'a> {
    fn new(format: Format, has_buttons: bool) -> Self {
        Self {
            format,
            has_buttons,
            text: String::new(),
            keyboard: Vec::new(),
            open: Vec::new(),
            units: 0,
            elements: 0,
            buttons: 0,
            gap: 0,
            at_start: true,
            is_blank: true,
        }
    }

    fn write(mut self, document: &'a Document, stretch: Range<usize>) -> Written {
        let next = self.fill(document, stretch);
        while !self.open.is_empty() {
            self.close();
        }
        if self.is_blank && !self.keyboard.is_empty() {
            (self.text, self.is_blank) = ("👇".to_owned(), false);
        }
        let part = Part { format: self.format, text: self.text, keyboard: self.keyboard, next };
        Written { part, is_blank: self.is_blank }
    }

    /// Returns the position of the first thing that does not fit.
    fn fill(&mut self, document: &'a Document, stretch: Range<usize>) -> usize {
        let tokens = document.tokens_from(stretch.start);
        let innermost = tokens.first().and_then(|token| token.parent);
        let enclosing: Vec<_> = std::iter::successors(innermost, |&opener| document.tokens[opener].parent).collect();
        for tag in enclosing.into_iter().rev().filter_map(|opener| document.tag(opener)) {
            self.open(tag, true);
        }
        for token in tokens.iter().take_while(|token| token.at < stretch.end) {
            match &token.kind {
                Kind::Open(tag) => self.open(tag, false),
                Kind::Close => self.close(),
                Kind::Rule => self.rule(),
                Kind::Button(button) => self.button(button),
                Kind::ButtonRow(row) => self.button_row(row),
                Kind::Text(text) => {
                    let from = text.floor_char_boundary(stretch.start.saturating_sub(token.at));
                    let to = text.floor_char_boundary(stretch.end - token.at);
                    for (at, character) in text[from..to].char_indices() {
                        self.character(character);
                        if self.is_over() {
                            return token.at + from + at;
                        }
                    }
                }
            }
            if self.is_over() {
                return token.at;
            }
        }
        stretch.end
    }

    /// Past 100 entities, Telegram drops formatting and links without a word.
    fn is_over(&self) -> bool {
        let (units, elements) = if self.format == Format::Rich { (32_000, 500) } else { (4096, 100) };
        self.units > units || self.elements > elements || self.buttons > MOST_BUTTONS
    }

    /// `resumed` says that the tag opened in an earlier message.
    fn open(&mut self, tag: &'a Tag, resumed: bool) {
        let (opener, closer) = match self.format {
            Format::Rich => self.rich_markup(tag),
            _ => self.flat_markup(tag, resumed),
        };
        self.elements +=
            usize::from(if self.format == Format::Rich { tag.is_block() } else { opener.starts_with('<') });
        if tag.is_block() {
            self.separate();
        }
        if !opener.is_empty() {
            self.put(&opener);
        }
        match tag {
            Tag::Item(_) | Tag::Quote | Tag::Row => self.at_start = true,
            Tag::Cell { .. } => self.at_start = false,
            _ => {}
        }
        self.is_blank &= resumed || !matches!(tag, Tag::Item(_));
        self.units += closer.encode_utf16().count();
        self.open.push((tag, closer));
    }

    fn close(&mut self) {
        let Some((tag, closer)) = self.open.pop() else { return };
        // A label that is the URL needs no second copy.
        if !matches!(tag, Tag::Link(url) if self.format == Format::Plain && self.text.ends_with(url)) {
            self.text.push_str(&closer);
        }
        if tag.is_block() {
            self.at_start = self.text.is_empty();
            self.separate();
        }
    }

    fn rich_markup(&self, tag: &Tag) -> Markup {
        let with = |name: &str, attributes: &str| (format!("<{name}{attributes}>").into(), format!("</{name}>").into());
        match tag {
            Tag::Paragraph if self.at_start && matches!(self.open.last(), Some((Tag::Item(_), _))) => Markup::default(),
            Tag::Paragraph => with("p", ""),
            Tag::Heading(level) => with(&format!("h{level}"), ""),
            Tag::Quote => with("blockquote", ""),
            Tag::CodeBlock(language) if language.is_empty() => with("pre", ""),
            Tag::CodeBlock(language) => {
                (format!("<pre><code class=\"language-{language}\">").into(), "</code></pre>".into())
            }
            Tag::List { ordered } => with(if *ordered { "ol" } else { "ul" }, ""),
            Tag::Item(number) => with("li", &number.map(|number| format!(" value=\"{number}\"")).unwrap_or_default()),
            Tag::Table => with("table", " bordered"),
            Tag::Row => with("tr", ""),
            Tag::Cell { header, align } => {
                let align = align.map(|align| format!(" align=\"{align}\"")).unwrap_or_default();
                with(if *header { "th" } else { "td" }, &align)
            }
            Tag::Bold => with("b", ""),
            Tag::Italic => with("i", ""),
            Tag::Strike => with("s", ""),
            Tag::Code => with("code", ""),
            Tag::Math => with("tg-math", ""),
            Tag::Link(url) => with("a", &format!(" href=\"{}\"", escape(url))),
        }
    }

    fn flat_markup(&self, tag: &Tag, resumed: bool) -> Markup {
        let before = |text: String| (text.into(), Cow::default());
        let is_html = self.format == Format::Html;
        match tag {
            Tag::Item(number) if !resumed => {
                before("  ".repeat(self.count(|tag| matches!(tag, Tag::Item(_)))) + &bullet(*number))
            }
            Tag::Cell { .. } if !self.at_start => before(" | ".to_owned()),
            Tag::Quote if !is_html => before("> ".to_owned()),
            Tag::Link(url) if !is_html => ("".into(), format!(" ({url})").into()),
            Tag::Strike if !is_html => ("~".into(), "~".into()),
            _ if !is_html => Markup::default(),
            // Quotes do not nest, and a link cannot hold code.
            Tag::Quote if self.count(|tag| *tag == Tag::Quote) > 0 => Markup::default(),
            Tag::Code | Tag::Math if self.count(|tag| matches!(tag, Tag::Link(_))) > 0 => Markup::default(),
            Tag::Heading(_) => self.rich_markup(&Tag::Bold),
            Tag::Math => self.rich_markup(&Tag::Code),
            Tag::Quote | Tag::CodeBlock(_) => self.rich_markup(tag),
            _ if tag.is_inline() => self.rich_markup(tag),
            _ => Markup::default(),
        }
    }

    fn character(&mut self, character: char) {
        self.is_blank &= character.is_whitespace();
        let is_verbatim = || matches!(self.open.last(), Some((Tag::CodeBlock(_) | Tag::Math, _)));
        match entity(character) {
            Some(entity) if self.format != Format::Plain => self.put(entity),
            _ if character == '\n' && self.format == Format::Rich && !is_verbatim() => self.put("<br>"),
            _ => self.put(character.encode_utf8(&mut [0; 4])),
        }
    }

    fn rule(&mut self) {
        self.separate();
        self.put(if self.format == Format::Rich { "<hr/>" } else { "———" });
        self.elements += 1;
        self.is_blank = false;
        self.separate();
    }

    fn button(&mut self, button: &Button) {
        if self.has_buttons && self.format == Format::Rich {
            return self.rich_button(button);
        }
        format!("[{}]", button.label).chars().for_each(|character| self.character(character));
        self.add_to_keyboard(std::slice::from_ref(button));
    }

    fn button_row(&mut self, row: &[Button]) {
        if self.has_buttons && self.format == Format::Rich {
            self.elements += 1;
            self.put("<tg-button-row>");
            row.iter().for_each(|button| self.rich_button(button));
            self.put("</tg-button-row>");
        }
        self.add_to_keyboard(row);
    }

    fn add_to_keyboard(&mut self, row: &[Button]) {
        if self.has_buttons && self.format != Format::Rich {
            self.buttons += row.len();
            self.keyboard.push(row.to_vec());
        }
    }

    fn rich_button(&mut self, button: &Button) {
        let action = match &button.action {
            Action::Data(data) => format!("type=\"callback_data\" data=\"{}\"", escape(data)),
            Action::Url(url) => format!("type=\"url\" url=\"{}\"", escape(url)),
            Action::Copy(text) => format!("type=\"copy_text\" text=\"{}\"", escape(text)),
            Action::Disabled => "type=\"disabled\"".to_owned(),
        };
        let style = button.style.as_ref().map(|style| format!(" style=\"{style}\"")).unwrap_or_default();
        self.put(&format!("<tg-button {action}{style}>{}</tg-button>", escape(&button.label)));
        self.buttons += 1;
        self.is_blank = false;
    }

    /// Asks for a blank line between blocks, or a new line within a list or a table.
    fn separate(&mut self) {
        if self.format != Format::Rich && !self.at_start {
            let is_tight = self.count(|tag| matches!(tag, Tag::List { .. } | Tag::Table)) > 0;
            self.gap = self.gap.max(if is_tight { 1 } else { 2 });
        }
    }

    fn put(&mut self, piece: &str) {
        let gap = std::mem::take(&mut self.gap);
        self.text.push_str(&"\n\n"[..gap]);
        self.text.push_str(piece);
        self.units += gap + piece.encode_utf16().count();
        self.at_start = false;
    }

    fn count(&self, is_wanted: fn(&Tag) -> bool) -> usize {
        self.open.iter().filter(|(tag, _)| is_wanted(tag)).count()
    }
}

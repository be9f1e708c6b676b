//! Text of any length as messages.
//!
//! Markdown is parsed once into a flat list of tokens. A position in that list means the same in every format, so
//! whatever has not been sent yet can be written again in a simpler one.

mod build;
mod draft;
mod html;
mod markdown;
mod split;
mod write;

pub use draft::shorten_draft;
use serde::{Deserialize, Serialize};

use crate::Button;

/// How much of its end a preview shows, in bytes.
const TAIL: usize = 3500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Rich,
    Html,
    Plain,
}

impl Format {
    /// What to try when Telegram refuses this one.
    pub fn fallback(self) -> Option<Self> {
        match self {
            Self::Rich => Some(Self::Html),
            Self::Html => Some(Self::Plain),
            Self::Plain => None,
        }
    }
}

/// One message, within Telegram's limits and complete in itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub format: Format,
    pub text: String,
    /// The buttons under the message.
    pub keyboard: Vec<Vec<Button>>,
    /// Where the next part starts.
    pub next: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Document {
    tokens: Vec<Token>,
    /// The tokens that opened the tags not yet closed. Empty except while appending.
    open: Vec<usize>,
}

#[derive(Clone, Debug)]
struct Token {
    /// Text takes up a position for each byte, and any other token takes one.
    at: usize,
    /// The token that opened the innermost tag that is open before this one.
    parent: Option<usize>,
    kind: Kind,
}

#[derive(Clone, Debug)]
enum Kind {
    Open(Tag),
    Close,
    Text(String),
    Rule,
    Button(Box<Button>),
    ButtonRow(Vec<Button>),
}

#[derive(Clone, Debug, PartialEq)]
enum Tag {
    Paragraph,
    Heading(u8),
    Quote,
    /// With its language, which may be empty.
    CodeBlock(String),
    List {
        ordered: bool,
    },
    Item(Option<u64>),
    Table,
    Row,
    Cell {
        header: bool,
        align: Option<&'static str>,
    },
    Bold,
    Italic,
    Strike,
    Code,
    Math,
    Link(String),
}

impl Tag {
    fn is_inline(&self) -> bool {
        matches!(self, Self::Bold | Self::Italic | Self::Strike | Self::Code | Self::Math | Self::Link(_))
    }

    /// Whether it starts on a line of its own.
    fn is_block(&self) -> bool {
        !self.is_inline() && !matches!(self, Self::Cell { .. })
    }
}

impl Token {
    fn end(&self) -> usize {
        self.at + if let Kind::Text(text) = &self.kind { text.len() } else { 1 }
    }
}

impl Document {
    /// Appends GitHub's Markdown, with formulas and `tg-button`s. Any other HTML stays text.
    pub fn markdown(mut self, source: &str) -> Self {
        let before = self.tokens.len();
        markdown::append(&mut self, source);
        if self.tokens[before..].iter().any(|token| !matches!(token.kind, Kind::Open(_) | Kind::Close | Kind::Rule)) {
            return self;
        }
        // An answer such as `42.` is, to Markdown, an empty list.
        self.tokens.truncate(before);
        self.text(source)
    }

    /// Appends a paragraph, as it is.
    pub fn text(mut self, text: &str) -> Self {
        self.push_text(text);
        self.end_paragraph();
        self
    }

    /// Appends a block of code, as it is.
    pub fn code(mut self, code: &str) -> Self {
        self.push_within(Tag::CodeBlock(String::new()), code);
        self
    }

    /// The message that starts at `at`, which is 0 or the `next` of a part in any format.
    pub fn part(&self, mut at: usize, format: Format) -> Option<Part> {
        while at < self.end() {
            let mut written = write::write(self, at..self.end(), format);
            if written.part.next < self.end() {
                written = write::write(self, at..split::best_end(self, at..written.part.next), format);
            }
            if !written.is_blank {
                return Some(written.part);
            }
            at = written.part.next;
        }
        None
    }

    pub fn parts(&self, format: Format) -> impl Iterator<Item = Part> {
        std::iter::successors(self.part(0, format), move |part| self.part(part.next, format))
    }

    pub fn is_last(&self, part: &Part) -> bool {
        self.part(part.next, part.format).is_none()
    }

    /// The end as one message, for a preview. It is never empty, and has no buttons.
    pub fn tail(&self, format: Format) -> Part {
        let mut at = self.end().saturating_sub(TAIL);
        loop {
            let written = write::preview(self, at..self.end(), format);
            match self.end() - written.part.next {
                0 if written.is_blank => return Part { text: "…".to_owned(), ..written.part },
                0 => return written.part,
                missing => at = self.end().min(at + missing.max(TAIL / 16)),
            }
        }
    }

    fn end(&self) -> usize {
        self.tokens.last().map_or(0, Token::end)
    }

    /// The tokens from the one that holds this position.
    fn tokens_from(&self, at: usize) -> &[Token] {
        &self.tokens[self.tokens.partition_point(|token| token.end() <= at)..]
    }

    fn tag(&self, opener: usize) -> Option<&Tag> {
        if let Kind::Open(tag) = &self.tokens[opener].kind { Some(tag) } else { None }
    }
}

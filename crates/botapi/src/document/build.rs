//! Appending tokens. Paragraphs open when text arrives and close when a block does.

use std::mem::discriminant;

use super::{Document, Kind, Tag, Token};
use crate::Button;

/// Telegram nests 16 levels. Lists, quotes and tables stop earlier, to leave room for what they hold.
const DEEPEST_CONTAINER: usize = 9;
const DEEPEST_INLINE: usize = 15;
const BUTTONS_IN_A_ROW: usize = 8;

impl Document {
    /// False if the tag cannot stand here. Its content then joins what is open.
    pub(super) fn open(&mut self, tag: Tag) -> bool {
        if tag.is_inline() {
            self.start_paragraph();
        } else if tag.is_block() {
            self.end_paragraph();
        }
        let fits = match tag {
            Tag::Quote | Tag::List { .. } | Tag::Table => self.open.len() < DEEPEST_CONTAINER,
            Tag::Item(_) => matches!(self.innermost(), Some(Tag::List { .. })),
            Tag::Row => self.innermost() == Some(&Tag::Table),
            Tag::Cell { .. } => self.innermost() == Some(&Tag::Row),
            Tag::Paragraph | Tag::Heading(_) | Tag::CodeBlock(_) => true,
            _ => {
                let mut open = self.open.iter().filter_map(|&opener| self.tag(opener));
                self.open.len() < DEEPEST_INLINE && !open.any(|open| discriminant(open) == discriminant(&tag))
            }
        };
        if fits {
            self.push(Kind::Open(tag));
            self.open.push(self.tokens.len() - 1);
        }
        fits
    }

    /// Closes the innermost tag, and drops it if it is empty and holds no place.
    pub(super) fn close(&mut self) {
        if self.has_just_opened() && !matches!(self.innermost(), Some(Tag::Cell { .. } | Tag::Item(_))) {
            self.tokens.pop();
        } else {
            self.push(Kind::Close);
        }
        self.open.pop();
    }

    pub(super) fn has_just_opened(&self) -> bool {
        matches!(self.tokens.last(), Some(Token { kind: Kind::Open(_), .. }))
    }

    pub(super) fn end_paragraph(&mut self) {
        if self.innermost() == Some(&Tag::Paragraph) {
            self.trim_end(char::is_whitespace);
            self.close();
        }
    }

    pub(super) fn trim_end(&mut self, unwanted: fn(char) -> bool) {
        if let Some(Token { kind: Kind::Text(text), .. }) = self.tokens.last_mut() {
            text.truncate(text.trim_end_matches(unwanted).len());
            if text.is_empty() {
                self.tokens.pop();
            }
        }
    }

    pub(super) fn push_text(&mut self, text: &str) {
        let text = if self.is_between_blocks() { text.trim_start() } else { text };
        if text.is_empty() {
            return;
        }
        self.start_paragraph();
        let text = text.replace("\r\n", "\n");
        match self.tokens.last_mut() {
            Some(Token { kind: Kind::Text(earlier), .. }) => earlier.push_str(&text),
            _ => self.push(Kind::Text(text)),
        }
    }

    pub(super) fn push_within(&mut self, tag: Tag, text: &str) {
        let opened = self.open(tag);
        self.push_text(text);
        if opened {
            self.close();
        }
    }

    pub(super) fn push_rule(&mut self) {
        self.end_paragraph();
        self.push(Kind::Rule);
    }

    pub(super) fn push_button(&mut self, button: Button) {
        self.start_paragraph();
        self.push(Kind::Button(Box::new(button)));
    }

    /// Where no row can stand, as in a table, the button joins the text.
    pub(super) fn push_row_button(&mut self, button: Button, starts_row: bool) {
        self.end_paragraph();
        if !self.is_between_blocks() {
            return self.push_button(button);
        }
        match self.tokens.last_mut() {
            Some(Token { kind: Kind::ButtonRow(row), .. }) if !starts_row && row.len() < BUTTONS_IN_A_ROW => {
                row.push(button);
            }
            _ => self.push(Kind::ButtonRow(vec![button])),
        }
    }

    fn start_paragraph(&mut self) {
        if self.is_between_blocks() {
            self.open(Tag::Paragraph);
        }
    }

    fn is_between_blocks(&self) -> bool {
        matches!(self.innermost(), None | Some(Tag::Item(_) | Tag::Quote))
    }

    fn innermost(&self) -> Option<&Tag> {
        self.tag(*self.open.last()?)
    }

    fn push(&mut self, kind: Kind) {
        self.tokens.push(Token { at: self.end(), parent: self.open.last().copied(), kind });
    }
}

//! Markdown as tokens. What Telegram cannot show, or Markdown would hide, is kept as text.

use std::collections::HashSet;
use std::ops::Range;

use pulldown_cmark::{Alignment, CodeBlockKind, Event, LinkType, Options, Parser, Tag as Markdown, TagEnd};

use super::html::{self, Element};
use super::{Document, Tag};

const MOST_COLUMNS: usize = 20;
const LONGEST_LANGUAGE: usize = 32;

pub(super) fn append(document: &mut Document, source: &str) {
    let mut options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    options |= Options::ENABLE_FOOTNOTES;
    options.set(Options::ENABLE_MATH, dollars_are_formulas(source, options));
    let mut events = Parser::new_ext(source, options).into_offset_iter();
    let mut reader = Reader {
        document,
        source,
        endings: Vec::new(),
        numbers: Vec::new(),
        table: Table::default(),
        row_length: None,
        read_to: 0,
        destinations: HashSet::new(),
    };
    for (event, range) in &mut events {
        reader.read(event, range);
    }

    // A line such as `[1]: https://example.com` that nothing refers to.
    let definitions = events.reference_definitions().iter().map(|(_, definition)| definition);
    let mut unused: Vec<_> =
        definitions.filter(|definition| !reader.destinations.contains(&*definition.dest)).collect();
    unused.sort_by_key(|definition| definition.span.start);
    for definition in unused {
        document.push_text(&source[definition.span.clone()]);
        document.push_text("\n");
    }
    document.end_paragraph();
}

/// False if any would-be formula touches a word, as in `$5-$10` and `$HOME/$USER`.
fn dollars_are_formulas(source: &str, options: Options) -> bool {
    let stands_apart = |(event, range): (Event, Range<usize>)| {
        let joins = |character: char| character.is_ascii_alphanumeric() || "{(".contains(character);
        !matches!(event, Event::InlineMath(_))
            || !(source[range.end..].starts_with(joins) || source[..range.start].ends_with(char::is_numeric))
    };
    source.contains('$') && Parser::new_ext(source, options | Options::ENABLE_MATH).into_offset_iter().all(stands_apart)
}

/// The mark around a span that is hardly meant as formatting, as in `cp ~/a host:~/b`, `2*3*4` and `__init__.py`.
fn unmeant_mark(source: &str, span: &Range<usize>) -> Option<&'static str> {
    let (before, marked, after) = (&source[..span.start], &source[span.clone()], &source[span.end..]);
    let in_word = |character: char| character.is_ascii_alphanumeric();
    let is_single = |mark: char| marked.strip_prefix(mark).is_some_and(|rest| !rest.starts_with(mark));
    let name = marked.strip_prefix("__").and_then(|rest| rest.strip_suffix("__"));
    if is_single('~') {
        Some("~")
    } else if is_single('*') && before.ends_with(in_word) && after.starts_with(in_word) {
        Some("*")
    } else {
        name.filter(|name| name.bytes().all(|byte| byte.is_ascii_lowercase())).map(|_| "__")
    }
}

struct Reader<'a> {
    document: &'a mut Document,
    source: &'a str,
    /// What to do at the end of each open Markdown element.
    endings: Vec<Ending>,
    /// The next number of each open list.
    numbers: Vec<Option<u64>>,
    table: Table,
    /// How many buttons the open `tg-button-row` has.
    row_length: Option<usize>,
    /// The end of the last HTML element that was understood. Text before it has been dealt with.
    read_to: usize,
    destinations: HashSet<String>,
}

#[derive(Default)]
struct Table {
    alignments: Vec<Alignment>,
    in_head: bool,
    column: usize,
    row_end: usize,
}

#[derive(Default)]
struct Ending {
    closes: bool,
    /// A link's destination, to show if the link is not one or has no label.
    url: Option<String>,
}

impl Reader<'_> {
    fn read(&mut self, event: Event, range: Range<usize>) {
        match event {
            Event::Start(tag) => {
                let ending = self.start(tag, range);
                self.endings.push(ending);
            }
            Event::End(tag) => self.end(tag, range),
            _ if range.end <= self.read_to && !range.is_empty() => {}
            Event::Html(_) | Event::InlineHtml(_) => self.read_html(range),
            Event::Text(text) => self.document.push_text(&text),
            Event::Code(code) => self.document.push_within(Tag::Code, &code),
            Event::InlineMath(formula) | Event::DisplayMath(formula) => {
                self.document.push_within(Tag::Math, formula.trim());
            }
            Event::FootnoteReference(name) => self.document.push_text(&format!("[{name}]")),
            Event::SoftBreak | Event::HardBreak => self.document.push_text("\n"),
            Event::Rule => self.document.push_rule(),
            Event::TaskListMarker(done) => self.document.push_text(if done { "☑ " } else { "☐ " }),
        }
    }

    fn start(&mut self, tag: Markdown, range: Range<usize>) -> Ending {
        let (tag, otherwise) = match tag {
            Markdown::Heading { level, .. } => (Tag::Heading(level as u8), None),
            Markdown::BlockQuote(_) => (Tag::Quote, None),
            Markdown::CodeBlock(kind) => (Tag::CodeBlock(language(&kind)), None),
            Markdown::List(first) => {
                self.numbers.push(first);
                (Tag::List { ordered: first.is_some() }, None)
            }
            Markdown::Item => {
                let number = self.numbers.pop().flatten();
                self.numbers.push(number.map(|number| number + 1));
                (Tag::Item(number), Some(super::write::bullet(number)))
            }
            Markdown::Table(alignments) => {
                self.table.alignments = alignments;
                if self.table.alignments.len() > MOST_COLUMNS {
                    self.document.end_paragraph();
                    return Ending::default();
                }
                (Tag::Table, None)
            }
            Markdown::TableHead | Markdown::TableRow => {
                (self.table.in_head, self.table.column, self.table.row_end) =
                    (tag == Markdown::TableHead, 0, range.end);
                (Tag::Row, None)
            }
            Markdown::TableCell => {
                let align = match self.table.alignments.get(self.table.column) {
                    Some(Alignment::Center) => Some("center"),
                    Some(Alignment::Right) => Some("right"),
                    _ => None,
                };
                self.table.column += 1;
                (Tag::Cell { header: self.table.in_head, align }, (self.table.column > 1).then(|| " | ".to_owned()))
            }
            Markdown::Emphasis | Markdown::Strong | Markdown::Strikethrough if self.keep_mark(&range, range.start) => {
                return Ending::default();
            }
            Markdown::Emphasis => (Tag::Italic, None),
            Markdown::Strong => (Tag::Bold, None),
            Markdown::Strikethrough => (Tag::Strike, None),
            Markdown::Link { link_type: LinkType::Email, .. } => {
                self.document.push_text(&self.source[range.clone()]);
                self.read_to = range.end;
                return Ending::default();
            }
            Markdown::Link { link_type: LinkType::Autolink, .. } => return Ending::default(),
            // An image is a link, since Telegram would fetch it with nobody's tap.
            Markdown::Link { dest_url, .. } | Markdown::Image { dest_url, .. } => {
                let url = dest_url.into_string();
                self.destinations.insert(url.clone());
                let closes = html::is_linkable(&url) && self.document.open(Tag::Link(url.clone()));
                return Ending { closes, url: Some(url).filter(|url| !url.is_empty()) };
            }
            Markdown::FootnoteDefinition(name) => {
                self.document.end_paragraph();
                self.document.push_text(&format!("[{name}] "));
                return Ending::default();
            }
            _ => return Ending::default(),
        };
        let closes = self.document.open(tag);
        if let Some(text) = otherwise.filter(|_| !closes) {
            self.document.push_text(&text);
        }
        Ending { closes, url: None }
    }

    fn end(&mut self, tag: TagEnd, range: Range<usize>) {
        let Ending { closes, url } = self.endings.pop().unwrap_or_default();
        match tag {
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough => _ = self.keep_mark(&range, range.end - 1),
            TagEnd::Link | TagEnd::Image => match url {
                Some(url) if !closes => self.document.push_text(&format!(" ({url})")),
                Some(url) if self.document.has_just_opened() => self.document.push_text(&url),
                _ => {}
            },
            TagEnd::CodeBlock => self.document.trim_end(|character| character == '\n'),
            // Markdown drops the cells that the head has no column for.
            TagEnd::TableCell if self.table.column == self.table.alignments.len() => {
                let rest = self.source.get(range.end..self.table.row_end).unwrap_or_default();
                let rest = rest.trim_matches(|character: char| character == '|' || character.is_whitespace());
                if !rest.is_empty() {
                    self.document.push_text(&format!(" | {rest}"));
                }
            }
            TagEnd::TableCell => {}
            TagEnd::List(_) => {
                self.numbers.pop();
            }
            _ => self.document.end_paragraph(),
        }
        if closes {
            self.document.close();
        }
    }

    /// Writes the span's mark, which stands `at`, if it is text. Returns whether it is.
    fn keep_mark(&mut self, span: &Range<usize>, at: usize) -> bool {
        let Some(mark) = unmeant_mark(self.source, span) else { return false };
        if at >= self.read_to {
            self.document.push_text(mark);
        }
        true
    }

    /// Elements are read from the source, since the parser hands over their tags one by one.
    fn read_html(&mut self, range: Range<usize>) {
        let mut at = range.start.max(self.read_to);
        while at < range.end {
            let Some((element, length)) = html::element(&self.source[at..]) else {
                let rest = &self.source[at..range.end];
                let length = rest.match_indices('<').map(|(at, _)| at).find(|&at| at > 0).unwrap_or(rest.len());
                self.document.push_text(&rest[..length]);
                at += length;
                continue;
            };
            at += length;
            self.read_to = at;
            match (element, &mut self.row_length) {
                (Element::Break, _) => self.document.push_text("\n"),
                (Element::RowStart, row) => *row = Some(0),
                (Element::RowEnd, row) => *row = None,
                (Element::Button(button), None) => self.document.push_button(button),
                (Element::Button(button), Some(length)) => {
                    self.document.push_row_button(button, *length == 0);
                    *length += 1;
                }
                (Element::UnusableButton(label), _) => self.document.push_text(&format!("[{label}]")),
            }
        }
    }
}

fn language(kind: &CodeBlockKind) -> String {
    let CodeBlockKind::Fenced(info) = kind else { return String::new() };
    let in_name = |character: &char| character.is_ascii_alphanumeric() || "+#-_".contains(*character);
    info.chars().take_while(in_name).take(LONGEST_LANGUAGE).collect()
}

//! The header of a `SKILL.md`. People write what looks like YAML and often is not, so each field is read by itself,
//! and an unquoted value is taken as it was typed.

use std::path::Path;

use yaml_rust2::parser::{Event, Parser};

/// In bytes, from the start of the file.
pub(crate) const LARGEST: u64 = 64 << 10;
/// In characters, as is `LONGEST_DESCRIPTION`. Both are four times what the Agent Skills format allows.
const LONGEST_NAME: usize = 256;
const LONGEST_DESCRIPTION: usize = 4_096;
const KEYS: [&str; 3] = ["name", "description", "disable-model-invocation"];

#[derive(Clone)]
pub(crate) struct Header {
    pub name: String,
    pub description: String,
    /// The model is not told of it.
    pub is_hidden: bool,
}

pub(crate) struct Defect {
    pub line: usize,
    pub cause: String,
}

impl Defect {
    pub fn in_file(&self, file: &Path) -> String {
        format!("{}:{}: {}", file.display(), self.line, self.cause)
    }
}

struct Field<'a> {
    key: &'a str,
    line: usize,
    /// What follows the colon, and then each line that continues it.
    value: Vec<&'a str>,
}

/// A skill without a name has its folder's.
pub(crate) fn parse(text: &str, folder: &str) -> Result<Header, Defect> {
    let text = with_newlines(text);
    let (fields, _) = fields(&text)?;
    let [name, description, hiding] = KEYS.map(|key| {
        let mut matching = fields.iter().filter(|field| field.key.eq_ignore_ascii_case(key));
        match (matching.next(), matching.next()) {
            (_, Some(again)) => Err(defect(again.line, format!("the header has {key} twice"))),
            (Some(field), None) => Ok(Some((field.line, field.text()?)).filter(|(_, text)| !text.is_empty())),
            (None, None) => Ok(None),
        }
    });
    let (line, name) = name?.unwrap_or_else(|| (1, folder.into()));
    if name.contains('\n') || name.chars().count() > LONGEST_NAME {
        return Err(defect(line, format!("the name must be one line of at most {LONGEST_NAME} characters")));
    }
    let (line, description) = description?.ok_or_else(|| defect(1, "the header has no description"))?;
    if description.chars().count() > LONGEST_DESCRIPTION {
        return Err(defect(line, format!("the description is longer than {LONGEST_DESCRIPTION} characters")));
    }
    let is_hidden = hiding?.is_some_and(|(_, text)| ["true", "yes"].iter().any(|yes| text.eq_ignore_ascii_case(yes)));
    let description = description.replace(char::is_control, " ");
    Ok(Header { name, description: description.split_whitespace().collect::<Vec<_>>().join(" "), is_hidden })
}

/// What follows the header.
pub(crate) fn body(text: &str) -> Result<String, Defect> {
    let text = with_newlines(text);
    let (_, last_line) = fields(&text)?;
    Ok(text.splitn(last_line + 1, '\n').nth(last_line).unwrap_or_default().trim().to_owned())
}

fn with_newlines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// With the number of the line that closes the header.
fn fields(text: &str) -> Result<(Vec<Field<'_>>, usize), Defect> {
    let is_rule = |line: &str| line.trim_end().len() >= 3 && line.trim_end().bytes().all(|byte| byte == b'-');
    let mut lines = text.lines().zip(1..).skip_while(|(line, _)| line.trim().is_empty());
    let (_, opening) = lines
        .next()
        .filter(|(line, _)| is_rule(line.trim_start()))
        .ok_or_else(|| defect(1, "it must start with a header between two lines of ---"))?;

    let (mut fields, mut margin) = (Vec::<Field>::new(), None);
    for (line, number) in lines {
        let (content, indent) = (line.trim_start(), line.len() - line.trim_start().len());
        let is_outer = margin.is_none_or(|margin| indent <= margin);
        if is_outer && (is_rule(content) || content.trim_end() == "...") {
            return Ok((fields, number));
        }
        if content.is_empty() || is_outer && content.starts_with('#') {
            continue;
        }
        margin.get_or_insert(indent);
        match (split_key(content).filter(|_| is_outer), fields.last_mut()) {
            (Some((key, value)), _) => fields.push(Field { key, line: number, value: vec![value] }),
            (None, Some(field)) => field.value.push(content),
            (None, None) => return Err(defect(number, "expected a line such as `name: deploy`")),
        }
    }
    Err(defect(opening, format!("the header has no closing --- in the first {} KiB", LARGEST >> 10)))
}

fn split_key(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once(':')?;
    let key = key.trim_end().trim_matches(['"', '\'']);
    let is_word = !key.is_empty() && key.chars().all(|it| it.is_alphanumeric() || "_-.".contains(it));
    let is_spaced = value.chars().next().is_none_or(char::is_whitespace);
    (is_word && (is_spaced || KEYS.contains(&key))).then_some((key, value))
}

impl Field<'_> {
    fn text(&self) -> Result<String, Defect> {
        let lines: Vec<_> = self.value.iter().map(|line| line.trim()).filter(|line| !line.is_empty()).collect();
        let typed = lines.join("\n");
        let is_block = |head: &str| {
            head.starts_with(['|', '>'])
                && without_comment(head)[1..].trim_matches(|it| "+-123456789".contains(it)).is_empty()
        };
        let unclosed = |mark| defect(self.line, format!("the {mark} that opens the {} is not closed", self.key));
        match typed.chars().next() {
            Some(_) if is_block(lines[0]) => Ok(lines[1..].join("\n")),
            Some(quote @ ('"' | '\'')) => match quoted(&typed) {
                Some(text) => Ok(text.trim().into()),
                None if !typed[1..].contains(quote) => Err(unclosed(quote)),
                None => Ok(typed[1..].strip_suffix(quote).unwrap_or(&typed).into()),
            },
            Some('“' | '‘') if let Some(text) = within_curly_quotes(&typed) => Ok(text.trim().into()),
            Some('[') if !typed.contains(']') => Err(unclosed('[')),
            Some('{') if !typed.contains('}') => Err(unclosed('{')),
            _ => {
                let plain = lines.into_iter().map(without_comment).collect::<Vec<_>>().join("\n");
                Ok(if ["null", "~"].contains(&plain.as_str()) { String::new() } else { plain.trim().into() })
            }
        }
    }
}

/// The text of a string that YAML accepts, with nothing after it.
fn quoted(typed: &str) -> Option<String> {
    let (mut parser, mut text) = (Parser::new_from_str(typed), None);
    loop {
        match parser.next_token().ok()?.0 {
            Event::StreamEnd => return text,
            Event::Scalar(scalar, ..) if text.is_none() => text = Some(scalar),
            Event::StreamStart | Event::DocumentStart | Event::DocumentEnd => {}
            _ => return None,
        }
    }
}

/// Word processors put these in place of straight ones. `“A” and “B”` is text.
fn within_curly_quotes(typed: &str) -> Option<&str> {
    let within =
        |(open, close): (char, char)| typed.strip_prefix(open)?.strip_suffix(close).filter(|text| !text.contains(open));
    [('“', '”'), ('‘', '’')].into_iter().find_map(within)
}

/// Unlike in YAML, `#12` and `#general` are text: a comment's `#` stands alone.
fn without_comment(line: &str) -> &str {
    let stands_alone = |&(at, _): &(usize, &str)| {
        [line[..at].chars().next_back(), line[at + 1..].chars().next()]
            .iter()
            .all(|it| it.is_none_or(char::is_whitespace))
    };
    line.match_indices('#').find(stands_alone).map_or(line, |(at, _)| line[..at].trim_end())
}

fn defect(line: usize, cause: impl Into<String>) -> Defect {
    Defect { line, cause: cause.into() }
}

//! HTML, read strictly: every tag closes in order, and `<`, `>` and `&` are escaped.

use std::collections::BTreeMap;

pub(super) enum Node {
    Text(String),
    Element(Element),
}

pub(super) struct Element {
    pub name: String,
    pub attributes: BTreeMap<String, String>,
    pub children: Vec<Node>,
}

impl Element {
    pub fn get(&self, attribute: &str) -> Option<&str> {
        self.attributes.get(attribute).map(String::as_str)
    }
}

pub(super) fn parse(mut source: &str) -> Result<Vec<Node>, String> {
    children(&mut source, None)
}

fn children(rest: &mut &str, parent: Option<&str>) -> Result<Vec<Node>, String> {
    let mut nodes = Vec::new();
    loop {
        let (text, tags) = rest.split_at(rest.find('<').unwrap_or(rest.len()));
        if !text.is_empty() {
            nodes.push(Node::Text(unescape(text)?));
        }
        if tags.is_empty() {
            return parent
                .map_or(Ok(nodes), |name| Err(format!("Can't find end tag corresponding to start tag {name:?}")));
        }
        let tag;
        (tag, *rest) = tags[1..].split_once('>').ok_or("Unclosed start tag")?;
        if let Some(name) = tag.strip_prefix('/') {
            return if parent == Some(name) { Ok(nodes) } else { Err(format!("Unmatched end tag {name:?}")) };
        }
        let mut element = start_tag(tag.trim_end_matches('/'))?;
        if !matches!(element.name.as_str(), "br" | "hr") {
            element.children = children(rest, Some(&element.name))?;
        }
        nodes.push(Node::Element(element));
    }
}

fn start_tag(tag: &str) -> Result<Element, String> {
    let (name, mut rest) = tag.split_at(tag.find(' ').unwrap_or(tag.len()));
    let mut attributes = BTreeMap::new();
    while let Some(attribute) = rest.strip_prefix(' ') {
        let (key, after) = attribute.split_at(attribute.find([' ', '=']).unwrap_or(attribute.len()));
        let value;
        (value, rest) = after.strip_prefix("=\"").and_then(|quoted| quoted.split_once('"')).unwrap_or(("", after));
        attributes.insert(key.to_owned(), unescape(value)?);
    }
    if !rest.is_empty() {
        return Err(format!("Malformed attributes in <{tag}>"));
    }
    Ok(Element { name: name.to_owned(), attributes, children: Vec::new() })
}

fn unescape(text: &str) -> Result<String, String> {
    if text.contains(['<', '>']) {
        return Err(format!("Unescaped angle bracket in {text:?}"));
    }
    let mut pieces = text.split('&');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, after) = piece.split_once(';').ok_or("Unescaped ampersand")?;
        let number = |digits: &str| match digits.strip_prefix('x') {
            Some(digits) => u32::from_str_radix(digits, 16).ok(),
            None => digits.parse().ok(),
        };
        let named = [("lt", '<'), ("gt", '>'), ("amp", '&'), ("quot", '"')].into_iter().find(|known| known.0 == name);
        let character = named.map(|known| known.1).or_else(|| char::from_u32(number(name.strip_prefix('#')?)?));
        plain.push(character.ok_or_else(|| format!("Unsupported entity &{name};"))?);
        plain.push_str(after);
    }
    Ok(plain)
}

/// The text and the links of a message in `parse_mode: HTML`.
pub(super) fn read_html(source: &str) -> Result<(String, Vec<String>), String> {
    let mut read = Html::default();
    read.visit(&parse(source)?, &[])?;
    Ok((read.text, read.links))
}

#[derive(Default)]
struct Html {
    text: String,
    links: Vec<String>,
    entities: usize,
}

impl Html {
    fn visit(&mut self, nodes: &[Node], within: &[&str]) -> Result<(), String> {
        for node in nodes {
            match node {
                Node::Text(text) => self.text.push_str(text),
                Node::Element(element) => {
                    self.admit(element, within)?;
                    self.visit(&element.children, &[within, &[element.name.as_str()]].concat())?;
                }
            }
        }
        Ok(())
    }

    fn admit(&mut self, element: &Element, within: &[&str]) -> Result<(), String> {
        let name = element.name.as_str();
        let names_language = name == "code" && within.last() == Some(&"pre");
        let attribute = match name {
            "b" | "strong" | "i" | "em" | "u" | "ins" | "s" | "strike" | "del" | "tg-spoiler" | "pre" => None,
            "code" => names_language.then_some("class"),
            "a" => Some("href"),
            "blockquote" => Some("expandable"),
            _ => return Err(format!("Unsupported start tag {name:?}")),
        };
        if let Some(unknown) = element.attributes.keys().find(|key| Some(key.as_str()) != attribute) {
            return Err(format!("Unsupported attribute {unknown:?} of {name:?}"));
        }
        let excludes = |outer: &&str| match *outer {
            "pre" | "code" => !names_language,
            "a" => matches!(name, "a" | "code" | "pre" | "blockquote"),
            "blockquote" => name == "blockquote",
            _ => false,
        };
        if within.iter().any(excludes) {
            return Err(format!("{name:?} cannot stand within {within:?}"));
        }
        self.entities += usize::from(!names_language);
        self.links.extend(element.get("href").map(str::to_owned));
        // Telegram would drop the rest unannounced.
        if self.entities > 100 { Err("More than 100 entities".to_owned()) } else { Ok(()) }
    }
}

//! A DNS record as it is to be.

use std::net::{Ipv4Addr, Ipv6Addr};

use serde::{Deserialize, Serialize};

use crate::api::Record;
use crate::fault::{Fault, ZONE_DENIED};
use crate::names::{domain, is_within};

pub const AUTOMATIC_TTL: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Kind {
    A,
    Aaaa,
    Cname,
    Txt,
    Mx,
}

/// Also the body of the request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewRecord {
    #[serde(rename = "type")]
    pub kind: Kind,
    pub name: String,
    pub content: String,
    pub ttl: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proxied: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<u16>,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::A => "A",
            Self::Aaaa => "AAAA",
            Self::Cname => "CNAME",
            Self::Txt => "TXT",
            Self::Mx => "MX",
        }
    }
}

impl NewRecord {
    /// Spells it as Cloudflare will store it, and leaves nothing to a default, so that the preview is the outcome.
    pub fn settle(self, zone: &str, was_proxied: bool) -> Result<Self, Fault> {
        let Self { kind, name, content, ttl, proxied, priority } = self;
        let name = domain(&name).ok_or_else(|| {
            Fault::invalid(format!(
                "record.name must be a whole domain name of at most 253 characters, such as www.{zone}"
            ))
        })?;
        if !is_within(&name, zone) {
            return Err(Fault::new(ZONE_DENIED, format!("record.name must be {zone} or end in .{zone}")));
        }
        if ttl != AUTOMATIC_TTL && !(60..=86_400).contains(&ttl) {
            return Err(Fault::invalid("record.ttl must be 1, for automatic, or 60 to 86400 seconds"));
        }
        if priority.is_some() != (kind == Kind::Mx) {
            return Err(Fault::invalid("record.priority is needed for MX, and allowed for no other type"));
        }
        let proxied = match kind {
            Kind::A | Kind::Aaaa | Kind::Cname => Some(proxied.unwrap_or(was_proxied)),
            _ if proxied == Some(true) => return Err(Fault::invalid("only A, AAAA and CNAME records can be proxied")),
            // A record that changes its type must also stop being proxied.
            _ => was_proxied.then_some(false),
        };
        let ttl = if proxied == Some(true) { AUTOMATIC_TTL } else { ttl };
        Ok(Self { kind, name, content: settle_content(kind, content)?, ttl, proxied, priority })
    }

    /// Whether Cloudflare would call the two identical, and refuse to hold both.
    pub fn duplicates(&self, record: &Record) -> bool {
        let has_content = match self.kind {
            Kind::Txt => text_of(&record.content) == text_of(&self.content),
            kind => settle_content(kind, record.content.clone()).is_ok_and(|content| content == self.content),
        };
        has_content && record.kind == self.kind.name() && domain(&record.name).as_ref() == Some(&self.name)
    }

    pub fn is(&self, record: &Record) -> bool {
        self.duplicates(record)
            && record.ttl == self.ttl
            && record.proxied.unwrap_or(false) == self.proxied.unwrap_or(false)
            && (self.kind != Kind::Mx || record.priority == self.priority)
    }
}

fn settle_content(kind: Kind, content: String) -> Result<String, Fault> {
    let (settled, rule) = match kind {
        Kind::A => (content.parse::<Ipv4Addr>().ok().map(|it| it.to_string()), "an IPv4 address"),
        Kind::Aaaa => (content.parse::<Ipv6Addr>().ok().map(|it| it.to_string()), "an IPv6 address"),
        // The null MX of RFC 7505.
        Kind::Mx if content == "." => return Ok(content),
        Kind::Cname | Kind::Mx => (domain(&content).filter(|it| !it.starts_with('*')), "a domain name"),
        Kind::Txt => {
            let is_text = (1..=1000).contains(&content.chars().count()) && !content.contains(char::is_control);
            (is_text.then_some(content), "1 to 1000 characters on one line")
        }
    };
    settled.ok_or_else(|| Fault::invalid(format!("record.content of type {} must be {rule}", kind.name())))
}

/// What a resolver makes of a TXT record's content. Cloudflare may quote it, and splits it every 255 bytes.
fn text_of(content: &str) -> String {
    if !content.starts_with('"') {
        return content.to_owned();
    }
    let (mut text, mut is_quoted, mut characters) = (String::new(), false, content.chars());
    while let Some(character) = characters.next() {
        match character {
            '"' => is_quoted = !is_quoted,
            '\\' => text.extend(characters.next()),
            ' ' if !is_quoted => {}
            _ => text.push(character),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn settle(changes: Value, was_proxied: bool) -> Result<NewRecord, Fault> {
        let mut record = json!({ "type": "A", "name": "www.example.com", "content": "192.0.2.1", "ttl": 300 });
        record.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        NewRecord::deserialize(record).map_err(Fault::invalid)?.settle("example.com", was_proxied)
    }

    #[test]
    fn a_record_is_spelled_as_it_will_be_stored() {
        let record = settle(json!({ "type": "AAAA", "name": "Bücher.Example.com.", "content": "2001:DB8:0::1" }), true);
        let name = "xn--bcher-kva.example.com";
        let stored = json!({ "type": "AAAA", "name": name, "content": "2001:db8::1", "ttl": 1, "proxied": true });
        assert_eq!(json!(record.unwrap()), stored);
        assert_eq!(settle(json!({ "type": "TXT" }), true).unwrap().proxied, Some(false));
        assert_eq!(settle(json!({ "type": "MX", "content": ".", "priority": 0 }), false).unwrap().content, ".");
    }

    #[test]
    fn a_bad_record_is_refused_with_the_field_at_fault() {
        for (changes, cause) in [
            (json!({ "ttl": 59 }), "record.ttl"),
            (json!({ "ttl": 86_401 }), "record.ttl"),
            (json!({ "name": "www" }), "end in .example.com"),
            (json!({ "name": format!("{}.example.com", "a".repeat(64)) }), "record.name"),
            (json!({ "content": "2001:db8::1" }), "IPv4"),
            (json!({ "type": "CNAME", "content": "https://example.org/" }), "a domain name"),
            (json!({ "type": "TXT", "content": "a\nTTL: 60" }), "one line"),
            (json!({ "type": "TXT", "content": "é".repeat(1001) }), "1000"),
            (json!({ "type": "TXT", "proxied": true }), "proxied"),
            (json!({ "type": "MX", "content": "mail.example.com" }), "record.priority"),
            (json!({ "priority": 1 }), "record.priority"),
            (json!({ "type": "NS" }), "NS"),
            (json!({ "comment": "" }), "comment"),
        ] {
            let message = settle(changes, false).unwrap_err().message;
            assert!(message.contains(cause), "{message}");
        }
    }

    #[test]
    fn text_is_the_same_however_it_is_quoted_and_split() {
        assert_eq!(text_of(r#""v=spf1 " "say \"no\"""#), text_of(r#"v=spf1 say "no""#));
        assert_ne!(text_of(r#""a b""#), text_of(r#""a" "b""#));
    }
}

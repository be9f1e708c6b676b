//! The names that go into a request's path, or that decide whether something lies in a zone.

use serde::{Deserialize, Serialize};
use url::Host;

/// An account's, a zone's or a record's. Any other text could not be put in a path safely.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Id(String);

impl TryFrom<String> for Id {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_id = text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_id.then(|| Self(text.to_ascii_lowercase())).ok_or("a Cloudflare id must be 32 hexadecimal digits")
    }
}

impl std::fmt::Display for Id {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

/// As Cloudflare stores it: in lower case and Punycode, without the last dot. It may start with `*.`.
pub fn domain(text: &str) -> Option<String> {
    let text = text.strip_suffix('.').unwrap_or(text);
    if text.len() > 1024 || text.contains(|it: char| it == '%' || it.is_control()) {
        return None;
    }
    let Ok(Host::Domain(name)) = Host::parse(text) else { return None };
    let is_label = |label: &str| {
        (1..=63).contains(&label.len()) && label.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it))
    };
    let is_name = name.len() <= 253 && name.strip_prefix("*.").unwrap_or(&name).split('.').all(is_label);
    is_name.then_some(name)
}

pub fn is_within(name: &str, zone: &str) -> bool {
    let (Some(name), Some(zone)) = (domain(name), domain(zone)) else { return false };
    name.strip_suffix(&zone).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

pub fn is_project(name: &str) -> bool {
    (1..=58).contains(&name.len())
        && name.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || it == b'-')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_within_a_zone_only_at_a_label_boundary() {
        for name in ["example.com", "WWW.Example.com.", "*.example.com", "_dmarc.example.com", "bücher.example.com"] {
            assert!(is_within(name, "example.com"), "{name}");
        }
        for name in ["notexample.com", "example.com.test", "com", "@", "", "a..example.com", "a.*.example.com"] {
            assert!(!is_within(name, "example.com"), "{name}");
        }
        assert!(is_within("www.xn--bcher-kva.example", "bücher.example"));
    }

    #[test]
    fn whatever_is_taken_for_a_domain_is_plain_and_stays_as_it_is() {
        let pieces = ["a", "B", ".", "-", "_", "*", "ü", "。", "%2e", "/", "\\", "@", "\n", " ", "\u{202e}", "9"];
        let mut random = fastrand::Rng::with_seed(7);
        let mut taken = 0;
        for _ in 0..5000 {
            let start: String = (0..random.usize(1..5)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let Some(name) = domain(&format!("{start}.example.com")) else { continue };
            taken += 1;
            assert!(
                name.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' | b'.' | b'*')),
                "{name}"
            );
            assert_eq!(domain(&name).as_ref(), Some(&name));
            assert!(is_within(&name, "example.com") && !is_within(&name, "ample.com"), "{name}");
        }
        assert!(taken > 100);
    }
}

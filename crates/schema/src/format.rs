//! The string formats of JSON Schema 2020-12, and the two that TypeBox adds.

use std::net::{Ipv4Addr, Ipv6Addr};

use email_address::EmailAddress;
use fluent_uri::{Uri, UriRef};
use url::{Host, Url};

#[derive(Clone, Copy)]
pub(crate) struct Format {
    pub name: &'static str,
    pub accepts: fn(&str) -> bool,
}

const UNWISE: [char; 7] = ['<', '>', '^', '`', '{', '|', '}'];

const FORMATS: &[Format] = &[
    Format { name: "date", accepts: is_date },
    Format { name: "date-time", accepts: is_date_time },
    Format { name: "duration", accepts: is_duration },
    Format { name: "email", accepts: |text| text.is_ascii() && is_email(text) },
    Format { name: "hostname", accepts: is_hostname },
    Format { name: "idn-email", accepts: is_email },
    Format { name: "idn-hostname", accepts: |text| Host::parse(text).is_ok_and(|host| is_hostname(&host.to_string())) },
    Format { name: "ipv4", accepts: |text| text.parse::<Ipv4Addr>().is_ok() },
    Format { name: "ipv6", accepts: |text| text.parse::<Ipv6Addr>().is_ok() },
    Format {
        name: "iri",
        accepts: |text| is_iri_reference(text) && Url::parse(text).is_ok() && !text.contains(UNWISE),
    },
    Format { name: "iri-reference", accepts: is_iri_reference },
    Format { name: "json-pointer", accepts: is_pointer },
    Format { name: "json-pointer-uri-fragment", accepts: is_pointer_fragment },
    Format { name: "regex", accepts: jsonschema_regex::is_valid_ecma_regex },
    Format { name: "relative-json-pointer", accepts: is_relative_pointer },
    Format { name: "time", accepts: is_time },
    Format { name: "uri", accepts: |text| Uri::parse(text).is_ok() },
    Format { name: "uri-reference", accepts: |text| UriRef::parse(text).is_ok() },
    Format { name: "uri-template", accepts: is_uri_template },
    Format { name: "url", accepts: |text| Url::parse(text).is_ok() },
    Format { name: "uuid", accepts: |text| text.len() == 36 && uuid::Uuid::try_parse(text).is_ok() },
];

impl Format {
    pub fn named(name: &str) -> Option<Self> {
        FORMATS.iter().find(|format| format.name == name).copied()
    }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Reads exactly `N` numbers of the given widths.
fn numbers<const N: usize>(text: &str, separator: char, widths: [usize; N]) -> Option<[i16; N]> {
    let mut parts = text.split(separator);
    let mut found = [0; N];
    for (number, width) in found.iter_mut().zip(widths) {
        *number = parts.next().filter(|part| part.len() == width && is_digits(part))?.parse().ok()?;
    }
    parts.next().is_none().then_some(found)
}

fn is_date(text: &str) -> bool {
    numbers(text, '-', [4, 2, 2]).is_some() && text.parse::<jiff::civil::Date>().is_ok()
}

fn is_date_time(text: &str) -> bool {
    text.split_once(['T', 't']).is_some_and(|(date, time)| is_date(date) && is_time(time))
}

fn is_time(text: &str) -> bool {
    const DAY: i16 = 24 * 60;
    let Some((clock, zone)) = text.find(['Z', 'z', '+', '-']).map(|at| text.split_at(at)) else { return false };
    let (clock, fraction) = clock.split_once('.').unwrap_or((clock, "0"));
    let offset = match (zone.split_at(1), numbers(&zone[1..], ':', [2, 2])) {
        (("Z" | "z", ""), _) => 0,
        (("+", _), Some([hours @ ..24, minutes @ ..60])) => hours * 60 + minutes,
        (("-", _), Some([hours @ ..24, minutes @ ..60])) => -(hours * 60 + minutes),
        _ => return false,
    };
    let Some([hour @ ..24, minute @ ..60, second @ ..=60]) = numbers(clock, ':', [2, 2, 2]) else { return false };
    let is_last_utc_minute = (hour * 60 + minute - offset).rem_euclid(DAY) == DAY - 1;
    is_digits(fraction) && (second < 60 || is_last_utc_minute)
}

/// RFC 3339: units come in order, with none skipped between the first and the last.
fn is_duration(text: &str) -> bool {
    let follows = |part: &str, order: &str| {
        let units = part.replace(|c: char| c.is_ascii_digit(), "");
        let counted = part.strip_suffix(char::is_alphabetic).map(|part| part.split(char::is_alphabetic));
        order.contains(&units) && counted.is_some_and(|mut counts| counts.all(is_digits))
    };
    text.strip_prefix('P').is_some_and(|rest| match rest.split_once('T') {
        Some((date, time)) => (date.is_empty() || follows(date, "YMD")) && follows(time, "HMS"),
        None => follows(rest, "YMD") || follows(rest, "W"),
    })
}

fn is_email(text: &str) -> bool {
    EmailAddress::parse_with_options(text, email_address::Options::default().without_display_text()).is_ok()
}

fn is_hostname(text: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.trim_matches('-') == label
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    text.len() <= 253 && text.split('.').all(is_label)
}

/// As forgiving as a browser's link, but for spaces, backslashes and stray percent signs.
fn is_iri_reference(text: &str) -> bool {
    let is_escape = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    !text.contains(|c: char| c.is_ascii_control() || c == ' ' || c == '\\')
        && text.split('%').skip(1).all(is_escape)
        && Url::parse("http://host").and_then(|base| base.join(text)).is_ok()
}

fn is_pointer(text: &str) -> bool {
    (text.is_empty() || text.starts_with('/')) && text.split('~').skip(1).all(|rest| rest.starts_with(['0', '1']))
}

fn is_pointer_fragment(text: &str) -> bool {
    text.strip_prefix('#').is_some_and(is_pointer) && UriRef::parse(text).is_ok()
}

fn is_relative_pointer(text: &str) -> bool {
    let (levels, rest) = text.split_at(text.find(['/', '#']).unwrap_or(text.len()));
    is_digits(levels) && (levels == "0" || !levels.starts_with('0')) && (rest == "#" || is_pointer(rest))
}

/// Checks the literal text and the braces, not the grammar of each expression.
fn is_uri_template(text: &str) -> bool {
    let is_literal = |part: &str| !part.contains(|c: char| c.is_ascii_control() || " \"<>\\^`|}".contains(c));
    let is_closed = |part: &str| {
        part.split_once('}')
            .is_some_and(|(inside, after)| !inside.is_empty() && is_literal(inside) && is_literal(after))
    };
    let mut parts = text.split('{');
    parts.next().is_some_and(is_literal) && parts.all(is_closed)
}

//! Strangers' text as the model reads it: short, on one line, and unable to end the block that marks it.

use std::fmt::Write;

use serde_json::Value;

use crate::provider::Provider;

const WARNING: &str = include_str!("../prompts/warning.md");
const TAG: &str = "search_results";
const EMPHASIS: [&str; 6] = ["<b>", "</b>", "<strong>", "</strong>", "<em>", "</em>"];
/// Those that Brave's snippets have. `&amp;` comes last, so that nothing is decoded twice.
const ENTITIES: [(&str, &str); 6] =
    [("&#x27;", "'"), ("&#39;", "'"), ("&quot;", "\""), ("&lt;", "<"), ("&gt;", ">"), ("&amp;", "&")];

/// In code points, as are the rest.
const LONGEST_QUERY: usize = 200;
const LONGEST_TITLE: usize = 200;
const LONGEST_URL: usize = 500;
const LONGEST_DATE: usize = 40;
const LONGEST_SNIPPET: usize = 500;

pub(crate) fn render(provider: &Provider, query: &str, hits: &[Value], count: usize) -> String {
    let query = line(query, LONGEST_QUERY).replace('"', "&quot;").replace('<', "&lt;").replace('>', "&gt;");
    let mut text = format!("<{TAG} provider=\"{}\" query=\"{query}\">\n{WARNING}", provider.name);
    let linked = hits.iter().map(|hit| (hit, line(&field(hit, &["url"]), LONGEST_URL)));
    let linked: Vec<_> = linked.filter(|(_, url)| !url.is_empty()).take(count).collect();
    if linked.is_empty() {
        text.push_str("\nNo results.\n");
    }
    for ((hit, url), number) in linked.into_iter().zip(1..) {
        let prose = |names, longest| line(&without_markup(field(hit, names)), longest);
        let title = Some(prose(&["title"], LONGEST_TITLE)).filter(|title| !title.is_empty());
        writeln!(text, "\n{number}. {}", title.as_deref().unwrap_or("(no title)")).ok();
        for part in [url, prose(provider.date, LONGEST_DATE), prose(provider.snippet, LONGEST_SNIPPET)] {
            if !part.is_empty() {
                writeln!(text, "   {part}").ok();
            }
        }
    }
    text + "</" + TAG + ">"
}

/// The first of these fields that has text, be it a string or a list of them.
fn field(hit: &Value, names: &[&str]) -> String {
    let text = |name: &&str| match &hit[*name] {
        Value::Array(pieces) => pieces.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" … "),
        other => other.as_str().unwrap_or_default().to_owned(),
    };
    names.iter().map(text).find(|text| !text.trim().is_empty()).unwrap_or_default()
}

fn without_markup(text: String) -> String {
    let replacements = EMPHASIS.iter().map(|&tag| (tag, "")).chain(ENTITIES);
    replacements.fold(text, |text, (marked, plain)| text.replace(marked, plain))
}

pub(crate) fn line(text: &str, longest: usize) -> String {
    let words = text.split(|it: char| it.is_whitespace() || it.is_control()).filter(|word| !word.is_empty());
    let mut line: String =
        words.flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1).take(longest + 1).collect();
    if line.chars().count() > longest {
        line = line.chars().take(longest - 1).chain(['…']).collect();
    }
    let opens_tag = |at: usize| {
        let name = line[at + 1..].trim_start_matches([' ', '/']).get(..TAG.len());
        name.is_some_and(|name| name.eq_ignore_ascii_case(TAG))
    };
    line.char_indices().map(|(at, it)| if it == '<' && opens_tag(at) { '‹' } else { it }).collect()
}

//! Names as people search for them: without regard to case or to how words are joined.

/// The lower-case words of `parseHTTPHeader`, `parse_http_header` or a sentence.
pub fn split(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in text.split(|c: char| !c.is_alphanumeric()).filter(|run| !run.is_empty()) {
        let (mut start, mut before) = (0, None::<char>);
        let mut letters = run.char_indices().peekable();
        while let Some((at, letter)) = letters.next() {
            let lower_follows = letters.peek().is_some_and(|(_, next)| next.is_lowercase());
            if letter.is_uppercase() && before.is_some_and(|before| !before.is_uppercase() || lower_follows) {
                words.push(run[start..at].to_lowercase());
                start = at;
            }
            before = Some(letter);
        }
        words.push(run[start..].to_lowercase());
    }
    words
}

/// What searches scan for a name: `parseheader parse header\n`.
pub fn key(name: &str) -> String {
    let words = split(name);
    format!("{} {}\n", words.concat(), words.join(" "))
}

/// Whether `text` holds `word` in any case, without allocating.
pub fn holds(text: &str, word: &str) -> bool {
    !word.is_empty() && text.as_bytes().windows(word.len()).any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
}

/// The first `most` characters.
pub fn clip(text: &str, most: usize) -> &str {
    if text.len() <= most { text } else { text.char_indices().nth(most).map_or(text, |(at, _)| &text[..at]) }
}

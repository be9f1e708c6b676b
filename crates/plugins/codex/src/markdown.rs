//! Puts other people's text into Markdown, as text.

/// On one line.
pub fn escaped(text: &str) -> String {
    let mut safe = String::new();
    for character in text.chars() {
        if "\\`*_[]<>~|$&#!=".contains(character) {
            safe.push('\\');
        }
        safe.push(if character.is_control() { ' ' } else { character });
    }
    safe
}

/// A code block that nothing in `text` can close.
pub fn fenced(text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}

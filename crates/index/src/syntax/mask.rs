//! Rewrites what a grammar cannot read, since one such place can cost the rest of the file.
//!
//! The parser gets a copy with every byte in its place. Names and text still come from the original.

fn is_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// TypeScript's grammar lacks `<in out T>`, and needs a `;` before a call signature that starts with `<T>`.
pub fn typescript(text: &mut [u8], has_jsx: bool) {
    let mut ends_type = false;
    for line in text.split_mut(|&byte| byte == b'\n') {
        let indent = line.len() - line.trim_ascii_start().len();
        match line.trim_ascii() {
            [] | [b'*', ..] | [b'/', b'/' | b'*', ..] => continue,
            code @ [.., last] => {
                let is_signature = ends_type && !has_jsx && indent > 0 && code[0] == b'<';
                ends_type = (is_word(last) || b">])}\"'".contains(last)) && !code.ends_with(b"=>");
                if is_signature {
                    line[indent - 1] = b';';
                }
            }
        }
        let mut from = indent;
        loop {
            let start = line.len() - line[from..].trim_ascii_start().len();
            let variance = ["in out ", "in ", "out "].iter().find(|it| line[start..].starts_with(it.as_bytes()));
            if let Some(end) = variance.map(|it| start + it.len())
                && line.get(end).is_some_and(|next| next.is_ascii_uppercase() || *next == b'_')
            {
                line[start..end].fill(b' ');
            }
            let Some(next) = memchr::memchr2(b'<', b',', &line[start..]) else { break };
            from = start + next + 1;
        }
    }
}

/// Blanks the macros that decorate C and C++ declarations: `f(void) NOTHROW;`, `class EXPORT Name`,
/// `namespace name VISIBLE(x)`, and `BEGIN_DECLS` on a line of its own.
pub fn c(text: &mut [u8]) {
    // The last two tokens, and for each open parenthesis whether a function's name came before it.
    let (mut last, mut before_last, mut open) = (0..0, 0..0, Vec::new());
    let (mut at, mut after_parameters) = (0, false);
    while at < text.len() {
        let (length, is_token) = token(&text[at..]);
        let here = at..at + length;
        at = here.end;
        if !is_token {
            continue;
        }
        let (word, previous) = (&text[here.clone()], &text[last.clone()]);
        if looks_like_macro(word) {
            let end = at + arguments(&text[at..]);
            let rest = text[end..].trim_ascii_start();
            let gap = &text[end..text.len() - rest.len()];
            let name = rest.iter().take_while(|byte| is_word(byte)).count();
            let names_a_type = matches!(previous, b"class" | b"struct")
                && name > 0
                && &rest[..name] != b"final"
                && matches!(rest[name..].trim_ascii_start().first(), Some(b'{' | b':'));
            // A return type may have a line of its own too, but the function's name follows it at once.
            let is_return_type = name > 0 && rest.get(name) == Some(&b'(') && gap == b"\n" && word[0] != b'_';
            let stands_alone = matches!(previous, b"" | b";" | b"{" | b"}" | b">")
                && gap.contains(&b'\n')
                && (name > 0 || matches!(rest.first(), None | Some(b'#' | b'/' | b'~')) || word[0] == b'_')
                && !matches!(rest.first(), Some(b'{' | b';' | b',' | b'='))
                && !is_return_type;
            let follows_namespace = &text[before_last.clone()] == b"namespace" && previous.iter().all(is_word);
            if after_parameters || names_a_type || stands_alone || follows_namespace {
                text[here.start..end].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
                at = end;
                continue;
            }
        }
        if word == b"(" {
            let is_keyword =
                matches!(previous, b"if" | b"while" | b"for" | b"switch" | b"return" | b"else" | b"constexpr");
            open.push(previous.first().is_some_and(is_word) && !is_keyword && !looks_like_macro(previous));
        }
        after_parameters = if word == b")" { open.pop() == Some(true) } else { after_parameters && word == b"const" };
        (before_last, last) = (last, here);
    }
}

fn looks_like_macro(word: &[u8]) -> bool {
    let shouts = word.len() > 3 && word.iter().all(|it| is_word(it) && !it.is_ascii_lowercase());
    (shouts && !word[0].is_ascii_digit())
        || [&b"__attr"[..], b"__nonnull", b"__wur"].iter().any(|it| word.starts_with(it))
}

/// The length of what `text` starts with, and whether that is code: not space, a comment or a directive.
fn token(text: &[u8]) -> (usize, bool) {
    let until = |end: u8| {
        let mut escaped = false;
        let length = text[1..].iter().position(|&byte| {
            let ends = !escaped && (byte == end || byte == b'\n');
            escaped = (byte == b'\\' && !escaped) || (escaped && byte == b'\r');
            ends
        });
        length.map_or(text.len(), |length| length + 2)
    };
    match text {
        [b'/', b'*', rest @ ..] => (memchr::memmem::find(rest, b"*/").map_or(text.len(), |end| end + 4), false),
        [b'/', b'/', ..] | [b'#', ..] => (until(b'\n'), false),
        [quote @ (b'"' | b'\''), ..] => (until(*quote), true),
        _ => (text.iter().take_while(|byte| is_word(byte)).count().max(1), !text[0].is_ascii_whitespace()),
    }
}

/// The length of the short, balanced parentheses that `text` starts with, else 0.
fn arguments(text: &[u8]) -> usize {
    if !text.starts_with(b"(") && !text.starts_with(b" (") {
        return 0;
    }
    let mut depth = 0;
    let close = text.iter().take(200).position(|&byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        byte == b')' && depth == 0
    });
    close.map_or(0, |close| close + 1)
}

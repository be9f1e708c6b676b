//! Options that extensions define. Which there are is known only once they have loaded.

use std::ffi::OsString;

use serde_json::{Map, Value};

/// Takes the long options that `run` does not know out of a command line.
///
/// `--name value` takes the value unless that is needed as the prompt. `--name=value` always does.
pub fn take_flags(run: &clap::Command, words: &mut Vec<OsString>) -> Map<String, Value> {
    let mut flags = Map::new();
    let Some(start) = words.iter().position(|word| word == "run") else { return flags };
    let known = |word: &str| {
        let is_named = |option: &&clap::Arg| match word.strip_prefix("--") {
            Some(long) => option.get_long() == long.split('=').next(),
            None => word.strip_prefix('-').is_some_and(|short| short.chars().eq(option.get_short())),
        };
        run.get_arguments().find(is_named)
    };

    let mut rest = words.split_off(start + 1).into_iter().peekable();
    let (mut has_prompt, mut last_with_value) = (false, None);
    while let Some(word) = rest.next() {
        let text = word.to_string_lossy().into_owned();
        match (text.strip_prefix("--"), known(&text)) {
            (Some(""), _) => {
                has_prompt = true;
                words.extend(std::iter::once(word).chain(rest.by_ref()));
            }
            (_, Some(option)) => {
                words.push(word);
                words.extend(rest.next_if(|_| option.get_action().takes_values() && !text.contains('=')));
            }
            (Some(long), None) if let Some((name, value)) = long.split_once('=') => {
                _ = flags.insert(name.into(), value.into())
            }
            (Some(name), None) => {
                let value = rest.next_if(|next| !next.as_encoded_bytes().starts_with(b"-"));
                flags.insert(name.into(), value.as_ref().map_or(true.into(), |value| value.to_string_lossy().into()));
                last_with_value = value.map(|value| (name.to_owned(), value)).or(last_with_value);
            }
            (None, None) => {
                has_prompt |= text == "-" || !text.starts_with('-');
                words.push(word);
            }
        }
    }
    if let Some((name, prompt)) = last_with_value.filter(|_| !has_prompt) {
        flags.insert(name, true.into());
        words.push(prompt);
    }
    flags
}

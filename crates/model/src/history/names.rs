//! Call ids and tool names that providers accept.

use std::borrow::Cow;
use std::collections::HashSet;

/// OpenAI's limit, which is the shortest.
const LONGEST_ID: usize = 40;
const LONGEST_NAME: usize = 64;

#[derive(Clone, Copy)]
pub(crate) enum IdRule {
    /// Letters, digits, `_` and `-`.
    Plain,
    /// As `Plain`, but a model gets its own ids back whatever their letters: Kimi reads `functions.read:0`.
    OwnOrPlain,
    /// Exactly nine letters and digits, as Mistral demands.
    Nine,
}

/// Gives the calls of a thread distinct, legal ids. Each depends only on the calls before it.
pub(crate) struct CallIds<'a> {
    rule: IdRule,
    taken: HashSet<Cow<'a, str>>,
    invented: usize,
}

/// The ids of the stretches of a thread that are repaired already.
#[derive(Default)]
pub(crate) struct Earlier {
    exists: bool,
    taken: HashSet<String>,
    invented: usize,
}

impl Earlier {
    pub(super) fn next<'a>(&self, rule: IdRule) -> CallIds<'a> {
        CallIds { rule, taken: HashSet::new(), invented: self.invented }
    }

    pub fn extend(&mut self, stretch: CallIds) {
        self.taken.extend(stretch.taken.into_iter().map(Cow::into_owned));
        (self.exists, self.invented) = (true, stretch.invented);
    }

    pub fn exists(&self) -> bool {
        self.exists
    }

    pub fn has_calls(&self) -> bool {
        !self.taken.is_empty()
    }
}

impl<'a> CallIds<'a> {
    pub(super) fn assign(&mut self, earlier: &Earlier, id: &'a str, own: bool) -> Cow<'a, str> {
        let id = provider_id(id);
        let fits = (1..=LONGEST_ID).contains(&id.len());
        let legal = match self.rule {
            IdRule::OwnOrPlain if own => fits,
            IdRule::Plain | IdRule::OwnOrPlain => fits && id.chars().all(is_plain),
            IdRule::Nine => id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()),
        };
        if legal && !earlier.taken.contains(id) && self.taken.insert(id.into()) {
            return id.into();
        }
        loop {
            self.invented += 1;
            let id = Cow::from(format!("c{:08}", self.invented));
            if !earlier.taken.contains(&*id) && self.taken.insert(id.clone()) {
                return id;
            }
        }
    }
}

/// A call from the Responses API is stored as `CALL_ID|ITEM_ID`, as in Pi. This is its first part.
pub(crate) fn provider_id(id: &str) -> &str {
    id.split_once('|').map_or(id, |(call, _)| call)
}

/// `name` if every provider accepts it, else a stable stand-in that differs for different names.
pub(crate) fn legal_tool_name(name: &str) -> Cow<'_, str> {
    let starts_well = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
    if starts_well && name.len() <= LONGEST_NAME && name.chars().all(is_plain) {
        return name.into();
    }
    let fnv = name.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    let stem: String = name.chars().take(48).map(|letter| if is_plain(letter) { letter } else { '_' }).collect();
    format!("{}{stem}_{fnv:08x}", if starts_well { "" } else { "_" }).into()
}

fn is_plain(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-')
}

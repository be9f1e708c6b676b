//! What OpenAI's two APIs have in common.

use serde::Deserialize;

use crate::Usage;

/// The parts of a prompt's token count that were read from the cache and written to it.
#[derive(Clone, Copy, Default, Deserialize)]
pub(super) struct CachedTokens {
    pub cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
}

#[derive(Clone, Copy, Deserialize)]
pub(super) struct OutputTokens {
    reasoning_tokens: Option<u64>,
}

impl CachedTokens {
    pub fn usage(self, prompt: Option<u64>, output: Option<u64>, details: Option<OutputTokens>) -> Usage {
        let (cache_read, cache_write) = (self.cached_tokens.unwrap_or(0), self.cache_write_tokens.unwrap_or(0));
        let input = prompt.unwrap_or(0).saturating_sub(cache_read).saturating_sub(cache_write);
        let reasoning = Some(details.and_then(|details| details.reasoning_tokens).unwrap_or(0));
        Usage { reasoning, input, output: output.unwrap_or(0), cache_read, cache_write, ..Usage::default() }
    }
}

/// A cache key has at most 64 characters.
pub(super) fn prompt_cache_key(session_id: &str) -> &str {
    &session_id[..session_id.floor_char_boundary(64)]
}

use encoding_rs::{Decoder, UTF_8};
use pier_config::Secrets;

/// Turns chunks of bytes into text without secrets, wherever the chunks happen to end. Everything that is later
/// cut or saved comes through here, so no cut can leave half of a secret.
pub(super) struct CleanStream {
    decoder: Decoder,
    secrets: Secrets,
    /// The end of the text so far, which may be the start of a secret.
    held: String,
}

impl CleanStream {
    pub fn new(secrets: Secrets) -> Self {
        Self { decoder: UTF_8.new_decoder_with_bom_removal(), secrets, held: String::new() }
    }

    /// The text that is now known to be clean.
    pub fn push(&mut self, bytes: &[u8], is_last: bool) -> String {
        let mut text = std::mem::take(&mut self.held);
        text.reserve(self.decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
        // With that much room the decoder takes all of the input.
        let _ = self.decoder.decode_to_string(bytes, &mut text, is_last);
        self.secrets.redact_in_place(&mut text);
        if !is_last {
            self.held = text.split_off(text.floor_char_boundary(text.len().saturating_sub(self.secrets.longest())));
        }
        text
    }

    /// The complete lines among what is held back. They can hide only part of a secret of several lines.
    pub fn held_lines(&self) -> &str {
        self.held.trim_end_matches(|c| c != '\n')
    }
}

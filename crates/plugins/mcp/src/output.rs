//! A server's result as a model reads it.

use std::io::{self, Write};
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use pier_core::ToolOutput;
use pier_model::Part;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};

use crate::Site;

/// The core tools' limits.
const MOST_BYTES: usize = 50 * 1024;
const MOST_LINES: usize = 2_000;
/// Images and files together.
const MOST_ATTACHMENTS: usize = 20;

/// It blocks, to decode images and to save what does not fit.
pub fn present(result: CallToolResult, site: &Site) -> ToolOutput {
    let mut output = Output { site, parts: Vec::new(), attachments: 0 };
    let has_text = result.content.iter().any(|block| matches!(block, ContentBlock::Text(_)));
    if let Some(structured) = result.structured_content.as_ref().filter(|_| !has_text) {
        output.text(structured.to_string());
    }
    result.content.into_iter().for_each(|block| output.block(block));
    ToolOutput {
        content: output.finish(),
        structured_content: result.structured_content,
        is_error: result.is_error == Some(true),
        ..ToolOutput::default()
    }
}

struct Output<'a> {
    site: &'a Site,
    parts: Vec<Part>,
    attachments: usize,
}

impl Output<'_> {
    fn block(&mut self, block: ContentBlock) {
        match block {
            ContentBlock::Text(block) => self.text(block.text),
            ContentBlock::Image(image) => self.binary("Image", &image.mime_type, &image.data),
            ContentBlock::Audio(audio) => self.binary("Audio", &audio.mime_type, &audio.data),
            ContentBlock::ResourceLink(link) => {
                let about = link.description.map(|about| format!(": {about}")).unwrap_or_default();
                self.text(format!("[Resource {} \"{}\"{about}]", link.uri, link.title.unwrap_or(link.name)));
            }
            ContentBlock::Resource(embedded) => match embedded.resource {
                ResourceContents::TextResourceContents { text, .. } => self.text(text),
                ResourceContents::BlobResourceContents { uri, mime_type, blob, .. } => {
                    let mime_type = mime_type.as_deref().unwrap_or("application/octet-stream");
                    self.binary(&format!("Resource {uri}"), mime_type, &blob);
                }
                _ => self.text("[A resource of an unknown kind is omitted.]".into()),
            },
            _ => self.text("[Content of an unknown kind is omitted.]".into()),
        }
    }

    /// Providers refuse blank text.
    fn text(&mut self, text: String) {
        if !text.trim().is_empty() {
            self.parts.push(Part::text(text));
        }
    }

    fn binary(&mut self, what: &str, mime_type: &str, base64: &str) {
        let Ok(bytes) = BASE64_STANDARD.decode(base64.split_ascii_whitespace().collect::<String>()) else {
            return self.text(format!("[{what} omitted: it is not valid base64.]"));
        };
        let essence = mime_type.split(';').next().unwrap_or_default().trim();
        let (kind, subtype) = essence.split_once('/').unwrap_or_default();
        if kind == "text" || matches!(subtype.rsplit('+').next(), Some("json" | "xml")) {
            return self.text(pier_config::decode_text(&bytes));
        }
        self.attachments += 1;
        if self.attachments > MOST_ATTACHMENTS {
            self.text(format!("[{what} omitted: a result has at most {MOST_ATTACHMENTS} attachments.]"));
        } else if kind == "image" {
            self.parts.extend(pier_tools::image_parts(&bytes));
        } else {
            let is_extension = (1..=5).contains(&subtype.len()) && subtype.bytes().all(|it| it.is_ascii_alphanumeric());
            let fate = self.save(&bytes, if is_extension { subtype } else { "bin" });
            self.text(format!("[{what} ({essence}, {} bytes) {fate}]", bytes.len()));
        }
    }

    fn finish(self) -> Vec<Part> {
        let texts = self.parts.iter().filter_map(|part| if let Part::Text(it) = part { Some(&*it.text) } else { None });
        let whole = texts.collect::<Vec<_>>().join("\n");
        // Half a secret would not be recognised later, and the file is not searched at all.
        let whole = self.site.secrets.redact(&whole);
        let by_lines = whole.trim_end().match_indices('\n').nth(MOST_LINES - 1).map_or(whole.len(), |(at, _)| at);
        let shown = whole.floor_char_boundary(by_lines.min(MOST_BYTES));
        if shown == whole.len() {
            return if self.parts.is_empty() { vec![Part::text("(no output)")] } else { self.parts };
        }
        let fate = self.save(whole.as_bytes(), "txt");
        let text =
            format!("{}\n\n[Showing {shown} of {} bytes. The whole result {fate}]", &whole[..shown], whole.len());
        let images = self.parts.into_iter().filter(|part| matches!(part, Part::Image(_)));
        std::iter::once(Part::text(text)).chain(images).collect()
    }

    /// Says where the bytes went. Only the owner's tools could open the file.
    fn save(&self, bytes: &[u8], extension: &str) -> String {
        let write = || -> io::Result<PathBuf> {
            let (suffix, folder) = (format!(".{extension}"), self.site.temporary_folder());
            let mut file = tempfile::Builder::new().prefix("pier-mcp-").suffix(&suffix).tempfile_in(folder)?;
            file.write_all(bytes)?;
            Ok(file.keep()?.1)
        };
        match self.site.has_owner_access().then(write) {
            Some(Ok(path)) => format!("is in {}", path.display()),
            Some(Err(error)) => format!("could not be saved: {error}"),
            None => "is not kept".into(),
        }
    }
}

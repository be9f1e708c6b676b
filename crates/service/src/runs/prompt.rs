//! A person's words, with the images and files that come with them.

use base64::prelude::{BASE64_STANDARD, Engine};
use image::ImageFormat;
use pier_core::{Delivery, Input};
use pier_model::Image;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::{ServiceError, Workspace};

const MOST_ATTACHMENTS: usize = 32;
const LONGEST_NAME: usize = 255;
/// In bytes of base64. Providers refuse more.
const LARGEST_IMAGE: usize = 5 << 20;

#[derive(Default)]
pub struct Prompt {
    pub text: String,
    pub images: Vec<ImageInput>,
    pub files: Vec<FileInput>,
    /// What the person said, where `text` also tells who spoke or to what.
    pub words: Option<String>,
}

/// A PNG, JPEG, GIF or WebP image. Its type is read from its bytes, so Pi's `ImageContent` is accepted as it is.
#[derive(Deserialize, ToSchema)]
pub struct ImageInput {
    /// Base64.
    pub data: String,
}

/// UTF-8 text or an image.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FileInput {
    pub name: String,
    /// Base64.
    pub data: String,
}

impl Prompt {
    /// The input as it is stored. Each file follows the words, in a tag with its name.
    pub(crate) fn into_input(self, delivery: Delivery, workspace: &Workspace) -> Result<String, ServiceError> {
        let (Self { mut text, images, files, words }, secrets) = (self, &workspace.engine.secrets);
        // Only the built-ins for teams read them.
        let words = (!workspace.team.is_empty()).then(|| secrets.redact(words.as_ref().unwrap_or(&text)).into_owned());
        if text.trim().is_empty() {
            return Err(ServiceError::invalid("the prompt is blank"));
        }
        if images.len() + files.len() > MOST_ATTACHMENTS {
            return Err(ServiceError::invalid(format!(
                "a prompt can have {MOST_ATTACHMENTS} images and files at most"
            )));
        }
        let mut shown = Vec::new();
        for (at, ImageInput { data }) in images.into_iter().enumerate() {
            let field = format!("images[{at}]");
            let image = as_image(&field, &decode(&field, &data)?, data)?;
            shown.push(
                image.ok_or_else(|| ServiceError::invalid(format!("{field} is not a PNG, JPEG, GIF or WebP image")))?,
            );
        }
        for (at, FileInput { name, data }) in files.into_iter().enumerate() {
            let field = format!("files[{at}]");
            if name.is_empty() || name.len() > LONGEST_NAME || name.contains(char::is_control) {
                return Err(ServiceError::invalid(format!(
                    "{field}.name must be 1 to {LONGEST_NAME} bytes of text on one line"
                )));
            }
            let content =
                match String::from_utf8(decode(&field, &data)?) {
                    Ok(content) => content,
                    Err(binary) => {
                        let image = as_image(&field, binary.as_bytes(), data)?;
                        shown.push(image.ok_or_else(|| {
                            ServiceError::invalid(format!("{field} is neither UTF-8 text nor an image"))
                        })?);
                        format!("[image {}]", shown.len())
                    }
                };
            text.push_str(&format!("\n\n<file name={name:?}>\n{content}\n</file>"));
        }
        super::to_json(&Input { words, ..Input::of_person(&text, shown, delivery, secrets)? })
    }
}

fn decode(field: &str, data: &str) -> Result<Vec<u8>, ServiceError> {
    BASE64_STANDARD.decode(data).map_err(|error| ServiceError::invalid(format!("{field}.data is not base64: {error}")))
}

/// `None` unless `bytes`, which `data` encodes, are in a format that every provider reads.
fn as_image(field: &str, bytes: &[u8], data: String) -> Result<Option<Image>, ServiceError> {
    use ImageFormat::{Gif, Jpeg, Png, WebP};
    let Ok(format @ (Png | Jpeg | Gif | WebP)) = image::guess_format(bytes) else { return Ok(None) };
    if data.len() > LARGEST_IMAGE {
        return Err(ServiceError::invalid(format!(
            "{field} is an image of more than {} MiB in base64",
            LARGEST_IMAGE >> 20
        )));
    }
    Ok(Some(Image { data, mime_type: format.to_mime_type().into() }))
}

//! Downloads and uploads.

use std::time::Duration;

use frankenstein::types::File;
use reqwest::multipart::{Form, Part};
use serde_json::json;

use crate::bot::read;
use crate::methods::{cut, message_id};
use crate::{Bot, Error, Place};

pub const LARGEST_DOWNLOAD: u64 = 20 << 20;
pub const LARGEST_UPLOAD: u64 = 50 << 20;
const LONGEST_CAPTION: usize = 1024;
const TRANSFER_TIMEOUT: Duration = Duration::from_secs(300);

pub struct Upload<'a> {
    /// Read from where it stands, as it is sent.
    pub file: tokio::fs::File,
    pub size: u64,
    pub name: &'a str,
    /// Plain text, which is cut at Telegram's limit.
    pub caption: Option<&'a str>,
    pub as_photo: bool,
}

/// Whether Telegram takes an image of this size in bytes and pixels as a photo.
pub fn fits_a_photo(size: u64, width: usize, height: usize) -> bool {
    size <= 10 << 20 && width.saturating_add(height) <= 10_000 && width.max(height) <= 20 * width.min(height)
}

impl Bot {
    pub async fn download(&self, file_id: &str) -> Result<Vec<u8>, Error> {
        let refused = |description: &str| Error::Refused { code: 400, description: description.to_owned() };
        let file: File = read(&self.call("getFile", json!({ "file_id": file_id })).await?)?;
        let path = file.file_path.ok_or_else(|| refused("the file cannot be downloaded"))?;
        let mut response = self.accepted(self.get_file(&path).timeout(TRANSFER_TIMEOUT)).await?;
        let mut bytes = Vec::with_capacity(file.file_size.unwrap_or(0).min(LARGEST_DOWNLOAD) as usize);
        while let Some(chunk) = response.chunk().await.map_err(|error| self.failure(&error))? {
            if (bytes.len() + chunk.len()) as u64 > LARGEST_DOWNLOAD {
                return Err(refused("file is too big"));
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }

    /// Returns the new message's id.
    pub async fn send_file(&self, place: Place, upload: Upload<'_>) -> Result<i32, Error> {
        let (method, field) = if upload.as_photo { ("sendPhoto", "photo") } else { ("sendDocument", "document") };
        let mut form = Form::new().text("chat_id", place.chat.to_string());
        if let Some(topic) = place.topic {
            form = form.text("message_thread_id", topic.to_string());
        }
        if let Some(caption) = upload.caption {
            form = form.text("caption", cut(caption, LONGEST_CAPTION).to_owned());
        }
        let name = upload.name.replace(|character: char| character.is_control() || "\"\\".contains(character), "_");
        let form = form.part(field, Part::stream_with_length(upload.file, upload.size).file_name(name));
        message_id(&self.result_of(self.post(method).multipart(form).timeout(TRANSFER_TIMEOUT)).await?)
    }
}

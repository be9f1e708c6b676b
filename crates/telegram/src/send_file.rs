//! The `telegram_send_file` tool.

use std::fs::File;
use std::io::{self, BufReader, Seek};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use image::{ImageFormat, ImageReader};
use pier_botapi::{Bot, Error, LARGEST_UPLOAD, Place, Upload, fits_a_photo};
use pier_config::Paths;
use pier_core::{ToolInvocation, ToolOutput, ToolSpec};
use pier_model::Tool;
use rustix::fs::{Mode, OFlags, openat};
use serde_json::json;

use crate::Silences;

pub(crate) const NAME: &str = "telegram_send_file";
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const MOST_WAITS: usize = 3;

/// Which files may be sent. Pier's private ones never are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// Any, since the owner's `read` and `bash` reach them too.
    Host,
    /// Those in the working folder of an owner who has turned those tools off.
    OwnersFolder,
    TenantsFolder,
}

pub fn spec() -> Arc<ToolSpec> {
    let properties = json!({
        "path": { "type": "string", "description": "The file, absolute or relative to the working folder" },
        "caption": { "type": "string", "description": "Plain text to show with it, up to 1024 characters" },
    });
    let tool = Tool {
        name: NAME.into(),
        description: "Send a file of up to 50 MB to this Telegram chat. An image arrives as a photo.".into(),
        parameters: json!({ "type": "object", "properties": properties, "required": ["path"] }),
    };
    Arc::new(ToolSpec { prompt_snippet: Some("Send a file to the chat".into()), ..ToolSpec::new(tool) })
}

pub async fn run(
    bot: &Bot,
    silences: &Silences,
    place: Place,
    paths: &Paths,
    cwd: &Path,
    reach: Reach,
    call: &ToolInvocation,
) -> ToolOutput {
    let typed = call.arguments["path"].as_str().unwrap_or_default().to_owned();
    let paths = Paths { workdir: cwd.to_owned(), ..paths.clone() };
    let opened = tokio::task::spawn_blocking(move || Outgoing::open(&paths, &typed, reach)).await;
    let outgoing = match opened.unwrap_or_else(|error| Err(error.to_string())) {
        Ok(outgoing) => outgoing,
        Err(reason) => return ToolOutput::error(reason),
    };
    let sending = outgoing.send(bot, silences, place, call.arguments["caption"].as_str());
    let sent = call.cancel.run_until_cancelled(sending).await;
    let name = &outgoing.name;
    match sent.unwrap_or_else(|| Err(Error::Unknown("the run was stopped".to_owned()))) {
        Ok(form) => ToolOutput::text(format!("Sent {name} as a {form}.")),
        Err(error @ Error::Unknown(_)) => ToolOutput::error(format!(
            "{name} may or may not have arrived ({error}). Ask the user before you send it again."
        )),
        Err(error) => ToolOutput::error(format!("{name} was not sent: {error}")),
    }
}

struct Outgoing {
    file: File,
    name: String,
    size: u64,
    is_photo: bool,
}

impl Outgoing {
    fn open(paths: &Paths, typed: &str, reach: Reach) -> Result<Self, String> {
        let (path, confined) = (paths.resolve(typed), reach != Reach::Host);
        let failed = |error: io::Error| format!("Cannot read {typed}: {error}");
        // A tenant's folder lies within the data folder, so its rule is the folder and not the private paths.
        let private = if reach == Reach::TenantsFolder { Vec::new() } else { paths.private() };
        let real = pier_sandbox::admit(&path, &private).map_err(|refusal| refusal.to_string())?;
        let root = if confined { paths.workdir.canonicalize().map_err(failed)? } else { "/".into() };
        let Ok(within) = real.strip_prefix(&root) else {
            return Err(format!("Access denied: {typed} is outside this workspace's folder."));
        };
        if !real.metadata().map_err(failed)?.is_file() {
            return Err(format!("{typed} is not a regular file. To send a folder, pack it first."));
        }
        let file = if confined { open_without_links(&root, within) } else { File::open(&real) }.map_err(failed)?;
        let size = file.metadata().map_err(failed)?.len();
        if size == 0 {
            return Err(format!("{typed} is empty, and Telegram takes no empty files."));
        }
        if size > LARGEST_UPLOAD {
            return Err(format!("{typed} has {size} bytes, and a bot can send at most {} MB.", LARGEST_UPLOAD >> 20));
        }
        let is_photo =
            dimensions(&file).is_some_and(|(width, height)| fits_a_photo(size, width as usize, height as usize));
        Ok(Self { file, name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(), size, is_photo })
    }

    /// Says how it arrived. Only a request that certainly had no effect is followed by another.
    async fn send(
        &self,
        bot: &Bot,
        silences: &Silences,
        place: Place,
        caption: Option<&str>,
    ) -> Result<&'static str, Error> {
        let (mut as_photo, mut waits) = (self.is_photo, 0);
        loop {
            let file = self.file.try_clone().and_then(|mut file| file.rewind().map(|()| file));
            let file = file.map_err(|error| Error::NotSent(error.to_string()))?.into();
            let upload = Upload { file, size: self.size, name: &self.name, caption, as_photo };
            match silences.call(place.chat, bot.send_file(place, upload)).await {
                Ok(_) => return Ok(if as_photo { "photo" } else { "document" }),
                Err(error) if as_photo && error.blames_content() => as_photo = false,
                Err(Error::RateLimited { retry_after }) if retry_after <= LONGEST_WAIT && waits < MOST_WAITS => {
                    waits += 1;
                    tokio::time::sleep(retry_after).await;
                }
                Err(error) => return Err(error),
            }
        }
    }
}

/// `within` was free of links when it was checked. This fails if a tool has put one there since.
fn open_without_links(root: &Path, within: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    within.iter().try_fold(File::open(root)?, |folder, name| Ok(openat(&folder, name, flags, Mode::empty())?.into()))
}

/// `None` for a GIF too, which would stop moving as a photo.
fn dimensions(file: &File) -> Option<(u32, u32)> {
    let reader = ImageReader::new(BufReader::new(file)).with_guessed_format().ok()?;
    if reader.format()? == ImageFormat::Gif { None } else { reader.into_dimensions().ok() }
}

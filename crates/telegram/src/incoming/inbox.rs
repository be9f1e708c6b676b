//! Received files, in `inbox/YYYY-MM-DD` of the working folder.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use jiff::Timestamp;
use pier_botapi::Message;
use rustix::fs::{AtFlags, Mode, OFlags, mkdirat, openat, unlinkat};
use rustix::io::Errno;

use super::describe::File;

/// In bytes. File systems take 255, and the name gets a prefix.
const LONGEST_STEM: usize = 120;
const LONGEST_EXTENSION: usize = 16;

#[derive(Clone)]
pub(super) struct Inbox {
    pub workdir: PathBuf,
    pub follows_links: bool,
}

impl Inbox {
    /// The name is the message's alone, since all users share the folder.
    pub async fn save(&self, message: &Message, file: &File<'_>, bytes: Vec<u8>) -> io::Result<PathBuf> {
        let day = Timestamp::from_second(message.date as i64).map_err(io::Error::other)?.strftime("%F").to_string();
        let name = safe_name(&format!("{}-{}-{}", message.message_id, file.attachment.file_unique_id, file.name()));
        let inbox = self.clone();
        tokio::task::spawn_blocking(move || inbox.write(&day, &name, &bytes)).await?
    }

    /// Each step starts from an open folder, so that tools cannot swap a link in between.
    fn write(&self, day: &str, name: &str, bytes: &[u8]) -> io::Result<PathBuf> {
        fs::create_dir_all(&self.workdir)?;
        let mut folder = fs::File::open(&self.workdir)?;
        let mut flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        flags.set(OFlags::NOFOLLOW, !self.follows_links);
        for child in ["inbox", day] {
            match mkdirat(&folder, child, Mode::from_raw_mode(0o777)) {
                Ok(()) | Err(Errno::EXIST) => folder = openat(&folder, child, flags, Mode::empty())?.into(),
                Err(error) => return Err(error.into()),
            }
        }
        // What a crash left. If it cannot go, the next step says why.
        let _ = unlinkat(&folder, name, AtFlags::empty());
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mut file = fs::File::from(openat(&folder, name, flags, Mode::from_raw_mode(0o666))?);
        file.write_all(bytes)?;
        file.sync_data()?;
        Ok(self.workdir.join("inbox").join(day).join(name))
    }
}

/// One that needs no quoting in a shell, and keeps its extension when it is cut.
fn safe_name(name: &str) -> String {
    let name = name.replace(|character: char| !character.is_alphanumeric() && !".-".contains(character), "_");
    let dot = name.rfind('.').filter(|dot| name.len() - dot <= LONGEST_EXTENSION);
    let (stem, extension) = name.split_at(dot.unwrap_or(name.len()));
    format!("{}{extension}", &stem[..stem.floor_char_boundary(LONGEST_STEM)])
}

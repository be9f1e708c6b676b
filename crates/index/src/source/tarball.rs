use std::cell::Cell;
use std::io::{self, Read};
use std::sync::atomic::Ordering::Relaxed;

use flate2::read::MultiGzDecoder;
use tar::{Archive, EntryType};

use crate::IndexError;
use crate::build::Intake;
use crate::limits::{MAX_ARCHIVE_BYTES, MAX_UNPACKED_BYTES};
use crate::progress::Watch;

/// What may lie between two files. `tar` reads long names and extended headers into memory, whatever their size.
const MAX_HEADER_BYTES: u64 = 1 << 20;

/// A reader that reports each read's size to a check, which may refuse it.
struct Metered<R, F>(R, F);

impl<R: Read, F: FnMut(u64) -> Result<(), IndexError>> Read for Metered<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        (self.1)(count as u64).map_err(io::Error::other)?;
        Ok(count)
    }
}

fn invalid(error: io::Error) -> IndexError {
    error.downcast().unwrap_or_else(|error| IndexError::InvalidArchive(error.to_string().escape_debug().to_string()))
}

fn too_large_unpacked() -> IndexError {
    IndexError::TooLarge(format!("more than {} GiB unpacked", MAX_UNPACKED_BYTES >> 30))
}

pub fn check_download(bytes: u64) -> Result<(), IndexError> {
    if bytes > MAX_ARCHIVE_BYTES {
        return Err(IndexError::TooLarge(format!("a download of more than {} MiB", MAX_ARCHIVE_BYTES >> 20)));
    }
    Ok(())
}

pub fn read_gzipped(tar_gz: impl Read, intake: &mut Intake, watch: Watch) -> Result<(), IndexError> {
    let metered = Metered(tar_gz, |count| check_download(watch.progress.bytes.fetch_add(count, Relaxed) + count));
    read(MultiGzDecoder::new(metered), intake, watch)
}

/// Offers the entries of an archive, without their top folder.
pub fn read(tar: impl Read, intake: &mut Intake, watch: Watch) -> Result<(), IndexError> {
    let (total, allowed) = (Cell::new(0), Cell::new(MAX_HEADER_BYTES));
    let mut archive = Archive::new(Metered(tar, |count| {
        total.set(total.get() + count);
        match total.get() {
            total if total > MAX_UNPACKED_BYTES => Err(too_large_unpacked()),
            total if total > allowed.get() => Err(IndexError::InvalidArchive("a header is over 1 MiB".into())),
            _ => watch.check(),
        }
    }));
    for entry in archive.entries().map_err(invalid)? {
        let mut entry = entry.map_err(invalid)?;
        let (size, kind) = (entry.size(), entry.header().entry_type());
        if total.get().saturating_add(size) > MAX_UNPACKED_BYTES {
            return Err(too_large_unpacked());
        }
        allowed.set(total.get() + if kind.is_file() { size } else { 0 } + MAX_HEADER_BYTES);
        if matches!(kind, EntryType::Directory | EntryType::XGlobalHeader) {
            continue;
        }
        let name = String::from_utf8(entry.path_bytes().into_owned()).ok().filter(|_| kind.is_file());
        let path = name.as_deref().and_then(|name| name.split_once('/')).filter(|(top, _)| !matches!(*top, "" | ".."));
        intake.offer(path.map(|(_, path)| path), size, || {
            let mut bytes = vec![0; size as usize];
            entry.read_exact(&mut bytes).map_err(invalid)?;
            Ok(Some(bytes))
        })?;
    }
    // The checksum of a gzip stream comes last.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(invalid)?;
    Ok(())
}

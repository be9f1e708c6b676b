//! The source reads files on the calling thread, while workers parse them.

use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;

use parking_lot::Mutex;
use tree_sitter::Parser;

use crate::limits::{MAX_FILE_BYTES, MAX_FILES, MAX_TEXT_BYTES};
use crate::progress::Watch;
use crate::snapshot::View;
use crate::writer::Writer;
use crate::{IndexError, Snapshot, path, syntax, trigrams};

const MAX_WORKERS: usize = 8;

/// Takes a source's files, and applies the limits that all sources share.
pub struct Intake<'a> {
    workers: SyncSender<(String, String)>,
    watch: Watch<'a>,
    files: u64,
    skipped: u64,
    text_bytes: u64,
}

impl Intake<'_> {
    /// Takes one entry, which is read only if it is wanted. `path` is `None` for anything but a regular file.
    pub fn offer(
        &mut self,
        path: Option<&str>,
        size: u64,
        read: impl FnOnce() -> Result<Option<Vec<u8>>, IndexError>,
    ) -> Result<(), IndexError> {
        self.watch.check()?;
        self.files += 1;
        check_file_count(self.files)?;
        let path = path.filter(|path| size <= MAX_FILE_BYTES && path::is_valid(path));
        let bytes = if path.is_some() { read()? } else { None };
        let bytes = bytes.filter(|bytes| memchr::memchr(0, &bytes[..bytes.len().min(8000)]).is_none());
        let Some((path, bytes)) = path.zip(bytes) else {
            self.skipped += 1;
            return Ok(());
        };
        let text = String::from_utf8(bytes).unwrap_or_else(|other| String::from_utf8_lossy(other.as_bytes()).into());
        self.text_bytes += text.len() as u64;
        if self.text_bytes > MAX_TEXT_BYTES {
            return Err(IndexError::TooLarge(format!("more than {} MiB of text", MAX_TEXT_BYTES >> 20)));
        }
        // Workers hang up only by failing, and their error is the one reported.
        self.workers.send((path.to_owned(), text)).map_err(|_| IndexError::Cancelled)
    }
}

pub fn check_file_count(files: u64) -> Result<(), IndexError> {
    if files > MAX_FILES { Err(IndexError::TooLarge(format!("more than {MAX_FILES} files"))) } else { Ok(()) }
}

/// Indexes all that `source` offers into `out`. Files that `last` has unchanged are not parsed.
pub fn build(
    out: File,
    last: Option<&Snapshot>,
    watch: Watch,
    source: impl FnOnce(&mut Intake) -> Result<(), IndexError>,
) -> Result<Writer, IndexError> {
    let (writer, last) = (Mutex::new(Writer::new(out)), last.map(Snapshot::view));
    let count = thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_WORKERS));
    let skipped = thread::scope(|scope| {
        let (sender, queue) = sync_channel(32);
        let (queue, writer, last) = (Arc::new(Mutex::new(queue)), &writer, last.as_ref());
        let workers = std::iter::repeat_n(queue, count).map(|queue| {
            thread::Builder::new().name("index".into()).spawn_scoped(scope, move || work(&queue, writer, last, watch))
        });
        let workers = workers.collect::<Result<Vec<_>, _>>()?;
        let mut intake = Intake { workers: sender, watch, files: 0, skipped: 0, text_bytes: 0 };
        let read = source(&mut intake).map(|()| intake.skipped);
        drop(intake);
        for worker in workers {
            worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        }
        read
    })?;
    watch.check()?;
    let mut writer = writer.into_inner();
    writer.summary.skipped = skipped;
    Ok(writer)
}

fn work(
    queue: &Mutex<Receiver<(String, String)>>,
    writer: &Mutex<Writer>,
    last: Option<&View>,
    watch: Watch,
) -> Result<(), IndexError> {
    let mut parser = Parser::new();
    let next = || queue.lock().recv().ok();
    while let Some((path, text)) = next() {
        watch.check()?;
        let unchanged = last.and_then(|last| {
            let file = last.file(&path).filter(|file| last.snapshot.bytes(file.text) == text.as_bytes())?;
            Some(last.facts(file))
        });
        let parsed = if unchanged.is_none() { syntax::read(&mut parser, &path, &text, watch) } else { None };
        let (trigrams, lines) = (trigrams::filter(text.as_bytes()), text.lines().count());

        let mut writer = writer.lock();
        writer.summary.parsed += u64::from(parsed.is_some());
        writer.summary.lines += lines as u64;
        writer.add(&path, &text, &trigrams, unchanged.or(parsed).unwrap_or_default())?;
        watch.progress.files.fetch_add(1, Relaxed);
    }
    Ok(())
}

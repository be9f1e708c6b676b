use std::time::Duration;

/// The largest download of a repository.
pub const MAX_ARCHIVE_BYTES: u64 = 512 << 20;
/// The longest result of a tool.
pub const MAX_RESULT_BYTES: usize = 24_000;
/// The most repositories that one set of tools offers.
pub const MAX_TARGETS: usize = 12;
/// How long a remote repository's snapshot is used before its branch is looked at again.
pub const REFRESH_AFTER: Duration = Duration::from_secs(5 * 60);

// Past these, a build fails.
pub const MAX_UNPACKED_BYTES: u64 = 2 << 30;
pub const MAX_TEXT_BYTES: u64 = 512 << 20;
pub const MAX_FILES: u64 = 200_000;
pub const MAX_SYMBOLS_AND_CALLS: usize = 10_000_000;
pub const MAX_BUILD_TIME: Duration = Duration::from_secs(10 * 60);

// Past these, a file is left out.
pub const MAX_FILE_BYTES: u64 = 1 << 20;
pub const MAX_PATH_CHARACTERS: usize = 500;
pub const MAX_PATH_DEPTH: usize = 64;

// Past these, code is searched as text only.
pub const MAX_PARSE_TIME: Duration = Duration::from_secs(10);
pub const MAX_MEAN_LINE_BYTES: usize = 1000;
pub const MAX_SYMBOL_DEPTH: usize = 64;
pub const MAX_MACRO_DEPTH: usize = 4;
pub const MAX_NAME_BYTES: usize = 200;

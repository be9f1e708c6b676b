use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use pier_index::{Call, CallError, Index, IndexError, MAX_RESULT_BYTES, Progress, Revision, Snapshot, Target};
use pier_testkit::cap_memory;
use serde_json::{Value, json};
use tar::{Builder, EntryType, Header};
use tempfile::TempDir;

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::none());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// A header with a name that `tar` itself might refuse to write.
pub fn header(name: &str, kind: EntryType, size: usize) -> Header {
    let mut header = Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size as u64);
    header.set_cksum();
    header
}

pub fn tar_of(files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Builder<Vec<u8>> {
    let mut tar = Builder::new(Vec::new());
    for (path, bytes) in files {
        let mut header = header("", EntryType::Regular, bytes.as_ref().len());
        tar.append_data(&mut header, format!("top/{}", path.as_ref()), bytes.as_ref()).unwrap();
    }
    tar
}

pub fn tarball(files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Vec<u8> {
    gzip(&tar_of(files).into_inner().unwrap())
}

pub fn revision(commit: &str) -> Revision {
    Revision { branch: "main".into(), commit: commit.into() }
}

pub struct Repo {
    pub folder: TempDir,
    pub index: Index,
}

impl Repo {
    pub fn empty() -> Self {
        cap_memory();
        let folder = tempfile::tempdir().unwrap();
        Self { index: Index::at(folder.path().join("index")), folder }
    }

    pub fn of(files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Self {
        let repo = Self::empty();
        repo.build(&tarball(files), "c1").unwrap();
        repo
    }

    pub fn build(&self, tar_gz: &[u8], commit: &str) -> Result<Snapshot, IndexError> {
        self.index.build_from_tarball(tar_gz, revision(commit), &Progress::default())
    }

    pub fn try_call(&self, tool: &str, arguments: Value) -> Result<Value, CallError> {
        call(self.index.current(), tool, arguments)
    }

    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        self.try_call(tool, arguments).unwrap()
    }

    pub fn tree(&self) -> Value {
        self.call("get_file_tree", json!({ "maxDepth": 10 }))["tree"].clone()
    }

    /// Each match as `kind qualifiedName file:line`.
    pub fn search(&self, query: &str) -> Vec<String> {
        let found = self.call("search_code", json!({ "query": query }));
        let show = |it: &Value| {
            let name = it.get("qualifiedName").unwrap_or(&it["text"]);
            format!("{} {} {}:{}", text(&it["kind"]), text(name), text(&it["file"]), it["line"])
        };
        found["result"].as_array().unwrap().iter().map(show).collect()
    }

    /// A symbol's `callers` or `callees`, each as `name file:line`, with `?` if only the name connects them.
    pub fn edges(&self, symbol: &str, which: &str) -> Vec<String> {
        let source = self.call("get_symbol_source", json!({ "symbol": symbol }));
        let show = |it: &Value| {
            let doubt = if it["byNameOnly"] == true { "?" } else { "" };
            format!("{}{doubt} {}:{}", it["name"].as_str().unwrap_or("-"), text(&it["file"]), it["line"])
        };
        source[which].as_array().unwrap().iter().map(show).collect()
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// Calls a tool on the target `repo`, and checks the result's size.
pub fn call(snapshot: Option<Snapshot>, tool: &str, mut arguments: Value) -> Result<Value, CallError> {
    if tool != "list_code_targets" && arguments.get("target").is_none() {
        arguments["target"] = "repo".into();
    }
    let target = Target { name: "Repo".into(), description: "The product".into(), snapshot, error: None };
    let json = Call::parse(tool, &arguments)?.run(&[target])?;
    assert!(json.len() <= MAX_RESULT_BYTES, "{tool} gave {} bytes", json.len());
    Ok(serde_json::from_str(&json).unwrap())
}

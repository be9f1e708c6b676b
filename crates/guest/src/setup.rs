//! The host's first frame, which Rust reads before any engine runs.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use pier_sandbox::{Confinement, JsEngine};
use rustix::net::{RecvFlags, recv};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::compile::Cache;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Setup {
    pub files: Vec<String>,
    pub engine: JsEngine,
    pub confinement: Option<Confinement>,
    pub cache_dir: Option<PathBuf>,
    /// The host's `PATH`, on which Node is looked for.
    search_path: Option<String>,
    /// The frame as it came, for JavaScript to read in its turn.
    #[serde(skip)]
    pub frame: String,
}

#[derive(Deserialize)]
struct Frame<T> {
    value: T,
}

impl Setup {
    /// Takes one line from the socket, and leaves what follows for the engine.
    pub fn read(mut socket: &UnixStream) -> io::Result<Self> {
        let (mut line, mut waiting) = (Vec::new(), [0; 8 << 10]);
        while line.last() != Some(&b'\n') {
            let (length, _) = rustix::io::retry_on_intr(|| recv(socket, &mut waiting, RecvFlags::PEEK))?;
            let end = waiting[..length].iter().position(|&byte| byte == b'\n').map_or(length, |end| end + 1);
            if socket.by_ref().take(end as u64).read_to_end(&mut line)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        let frame = String::from_utf8(line).map_err(io::Error::other)?;
        let Frame::<Self> { value } = serde_json::from_str(&frame)?;
        Ok(Self { frame, ..value })
    }

    /// Only Node's start needs the variables, so they are not read before.
    pub fn env(&self) -> BTreeMap<String, String> {
        #[derive(Deserialize)]
        struct Variables {
            env: BTreeMap<String, String>,
        }
        serde_json::from_str(&self.frame).map(|frame: Frame<Variables>| frame.value.env).unwrap_or_default()
    }

    pub fn search_path(&self) -> String {
        self.search_path.clone().or_else(|| self.env().remove("PATH")).unwrap_or_default()
    }

    /// The cache for what is done before confinement. A confined plugin can write to its own, so that one is not used.
    pub fn trusted_cache(&self) -> Cache {
        Cache(self.cache_dir.clone().filter(|_| self.confinement.is_none()))
    }

    /// Tells the loader which files it must refuse, and why.
    pub fn refuse(&mut self, reasons: &BTreeMap<String, String>) -> serde_json::Result<()> {
        let mut frame: Value = serde_json::from_str(&self.frame)?;
        frame["value"]["refused"] = json!(reasons);
        self.frame = frame.to_string();
        Ok(())
    }
}

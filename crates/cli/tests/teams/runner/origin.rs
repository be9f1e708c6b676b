//! A repository that git's own HTTP backend serves to the holder of a token.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use parking_lot::Mutex;
use pier_runner::Remote;
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;

pub const TOKEN: &str = "hunted-token-0123456789";

/// Runs just before a push takes effect, and says whether its reply gets through.
type OnPush = Box<dyn FnMut(&Path) -> bool + Send>;

pub struct Origin {
    pub remote: Remote,
    pub on_push: Arc<Mutex<OnPush>>,
    folder: TempDir,
}

impl Origin {
    pub async fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        git(folder.path(), &["init", "-q", "--initial-branch=main"]);
        git(folder.path(), &["config", "receive.denyCurrentBranch", "ignore"]);
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let remote = Remote { url: format!("http://{}/.git", listener.local_addr().unwrap()), token: TOKEN.into() };
        let on_push = Arc::new(Mutex::new(Box::new(|_: &Path| true) as OnPush));
        let (root, hook) = (folder.path().to_owned(), on_push.clone());
        let handler = move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
            let gets_through = !uri.path().ends_with("receive-pack") || (*hook.lock())(&root);
            let served = serve(root.clone(), method, uri, headers, body);
            async move { Some(served.await).filter(|_| gets_through).ok_or(StatusCode::BAD_GATEWAY) }
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        Self { remote, on_push, folder }
    }

    pub fn git(&self, words: &[&str]) -> String {
        git(self.folder.path(), words)
    }

    /// Commits on the current branch.
    pub fn commit(&self, files: &[(&str, &str)]) -> String {
        self.git(&["reset", "-q", "--hard"]);
        for (name, text) in files {
            let path = self.folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        self.git(&["add", "--all"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "Change"]);
        self.git(&["rev-parse", "HEAD"])
    }
}

pub fn git(folder: &Path, words: &[&str]) -> String {
    let mut command = Command::new("git");
    command.current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null");
    let output =
        command.args(["-c", "user.name=Test", "-c", "user.email=test@localhost"]).args(words).output().unwrap();
    assert!(output.status.success(), "{words:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

async fn serve(root: PathBuf, method: Method, uri: Uri, headers: HeaderMap, body: Bytes) -> Response {
    let header = |name: &str| headers.get(name).map_or("", |value| value.to_str().unwrap());
    if header("authorization") != format!("Basic {}", BASE64_STANDARD.encode(format!("x-access-token:{TOKEN}"))) {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    let mut command = tokio::process::Command::new("git");
    command.arg("http-backend").env("GIT_PROJECT_ROOT", root).envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REMOTE_USER", "pier"),
        ("REQUEST_METHOD", method.as_str()),
        ("PATH_INFO", uri.path()),
        ("QUERY_STRING", uri.query().unwrap_or_default()),
        ("CONTENT_TYPE", header("content-type")),
        ("HTTP_CONTENT_ENCODING", header("content-encoding")),
        ("GIT_PROTOCOL", header("git-protocol")),
    ]);
    let mut backend = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    backend.stdin.take().unwrap().write_all(&body).await.unwrap();
    let mut head = backend.wait_with_output().await.unwrap().stdout;
    let body = head.split_off(head.windows(4).position(|window| window == b"\r\n\r\n").unwrap() + 4);
    let kind = str::from_utf8(&head).unwrap().lines().find_map(|line| line.strip_prefix("Content-Type: "));
    ([("content-type", kind.unwrap_or("text/plain"))], body).into_response()
}

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use pier_agent::{Command, CommandOutput, Folder, Sandbox, SandboxBackend};
use pier_extensions::{Caller, Request, Response};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Bridge;
use crate::wire::{Bytes, Failure, Target};

type Variables = BTreeMap<String, String>;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Kind {
    Virtual { env: Variables },
    Host { root_dir: PathBuf, env: Variables, host_env: Variables, inherit_host_env: bool },
    Custom { folder: PathBuf },
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "camelCase")]
enum Operation {
    Exec { command: String, cwd: PathBuf, env: Variables },
    Read { path: String },
    Write { path: String, bytes: Bytes },
    Remove { path: String },
    List,
}

pub fn open(bridge: &Bridge, request: &Request) -> Result<Response, String> {
    let (id, kind): (u64, Kind) = request.parse()?;
    let open =
        |folder: Folder, env: Variables| env.into_iter().fold(folder, |it, (name, value)| it.env(name, value)).open();
    let opened = match kind {
        Kind::Virtual { env } => open(Folder::scratch(), env),
        Kind::Host { root_dir, env, host_env, inherit_host_env } => {
            let folder = Folder::host(root_dir).inherit_from(host_env);
            open(if inherit_host_env { folder.inherit_all_env() } else { folder }, env)
        }
        Kind::Custom { folder } => {
            Ok(Sandbox::custom(CallersSandbox { target: Target { caller: Caller::of(request), id }, folder }))
        }
    };
    bridge.sandboxes.lock().extend(opened.iter().map(|sandbox| (id, sandbox.clone())));
    Response::now(opened.map(|sandbox| sandbox.folder().to_owned()).map_err(Failure::from))
}

pub fn find(bridge: &Bridge, id: u64) -> Result<Sandbox, Failure> {
    bridge.sandboxes.lock().get(&id).cloned().ok_or_else(|| Failure::invalid("the sandbox has been destroyed"))
}

pub fn operate(bridge: &Bridge, request: &Request) -> Result<Response, String> {
    let (id, operation) = request.parse()?;
    let sandbox = find(bridge, id);
    Response::later(async { Ok(perform(sandbox, operation).await) })
}

async fn perform(sandbox: Result<Sandbox, Failure>, operation: Operation) -> Result<Value, Failure> {
    let sandbox = sandbox?;
    Ok(match operation {
        Operation::Exec { command, cwd, env } => {
            let mut command = Command::new(command).cwd(cwd);
            command.env = env;
            json!(sandbox.exec(command).await?)
        }
        Operation::Read { path } => json!(sandbox.read(&path).await?.map(Bytes)),
        Operation::Write { path, bytes } => sandbox.write(&path, bytes.0).await.map(Value::from)?,
        Operation::Remove { path } => sandbox.remove(&path).await.map(Value::from)?,
        Operation::List => json!(sandbox.files().await?),
    })
}

struct CallersSandbox {
    target: Target,
    folder: PathBuf,
}

#[async_trait]
impl SandboxBackend for CallersSandbox {
    fn folder(&self) -> &Path {
        &self.folder
    }

    async fn exec(&self, Command { script, cwd, env, .. }: Command) -> io::Result<CommandOutput> {
        let cwd: PathBuf = cwd.components().collect();
        let command = json!({ "command": script, "workingDirectory": cwd, "env": env });
        self.target.invoke("exec", command).await.map_err(io::Error::other)
    }

    async fn read(&self, path: &Path) -> io::Result<Option<Vec<u8>>> {
        let content: Option<Bytes> = self.target.invoke("read", path).await.map_err(io::Error::other)?;
        Ok(content.map(|bytes| bytes.0))
    }

    async fn write(&self, path: &Path, content: Vec<u8>) -> io::Result<()> {
        self.target.invoke("write", (path, Bytes(content))).await.map_err(io::Error::other)
    }
}

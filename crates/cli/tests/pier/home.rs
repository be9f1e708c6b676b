use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use pier_testkit::{Answer, ScriptedModel, Turn, Wire};
use rustix::process::{Pid, Signal, kill_process};

pub const PIER: &str = env!("CARGO_BIN_EXE_pier");

/// A user's home folder, with a `models.json` that points at the scripted model. Commands run in its `work` folder.
pub struct Home {
    pub model: ScriptedModel,
    folder: tempfile::TempDir,
}

#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Home {
    pub fn new(answers: impl Into<Vec<Answer>>) -> Self {
        Self::with_model(ScriptedModel::sequence(answers.into()))
    }

    pub fn with_model(model: ScriptedModel) -> Self {
        let home = Self { model, folder: tempfile::tempdir().unwrap() };
        home.write(".pi/agent/models.json", &home.model.models_json().to_string());
        fs::create_dir(home.path("work")).unwrap();
        home
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn write(&self, relative: &str, text: &str) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), text).unwrap();
    }

    /// Pads `text` to `size` with NULs, which take no room on the disk.
    pub fn write_padded(&self, relative: &str, text: &str, size: u64) {
        self.write(relative, text);
        fs::File::options().write(true).open(self.path(relative)).unwrap().set_len(size).unwrap();
    }

    /// A missing file reads as empty.
    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap_or_default()
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("work")).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
            .env_clear()
            .env("HOME", self.folder.path())
            .env("PATH", "/usr/bin:/bin")
            .env("TMPDIR", self.folder.path());
        command.env("PI_MODEL", Wire::Anthropic.model());
        command
    }

    /// `pier run` with these arguments.
    pub fn pier_run(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(PIER);
        command.arg("run").args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        finish(&mut self.pier_run(arguments))
    }

    /// The tool results in the model's last request.
    pub fn results(&self) -> Vec<String> {
        let result = |turn| match turn {
            Turn::ToolResult { text, .. } => Some(text),
            _ => None,
        };
        self.model.requests().pop().unwrap().turns.into_iter().filter_map(result).collect()
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.model.rejections(), [""; 0], "the provider refused a request");
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn answer(&self) -> &str {
        assert_eq!(self.status, Some(0), "{self:#?}");
        self.stdout.strip_suffix('\n').unwrap()
    }

    /// The one message of a command that failed and printed nothing else.
    #[track_caller]
    pub fn failure(&self) -> &str {
        self.only_message(1)
    }

    /// The same, for a bad command line, variable or settings file.
    #[track_caller]
    pub fn refusal(&self) -> &str {
        self.only_message(2)
    }

    #[track_caller]
    fn only_message(&self, status: i32) -> &str {
        assert!(self.status == Some(status) && self.stdout.is_empty() && self.stderr.lines().count() == 1, "{self:#?}");
        self.stderr.strip_prefix("pier: ").unwrap().trim_end()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

pub fn finish(command: &mut Command) -> Ran {
    command.output().unwrap().into()
}

pub fn finish_with_input(command: &mut Command, input: &str) -> Ran {
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    std::io::Write::write_all(&mut child.stdin.take().unwrap(), input.as_bytes()).unwrap();
    child.wait_with_output().unwrap().into()
}

pub fn stop(child: Child, signal: Signal) -> Ran {
    kill_process(Pid::from_child(&child), signal).unwrap();
    child.wait_with_output().unwrap().into()
}

/// A path in the repository.
pub fn repository(relative: &str) -> String {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap();
    root.join(relative).to_str().unwrap().to_owned()
}

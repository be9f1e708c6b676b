use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pier_testkit::{ScriptedModel, Wire};
use tempfile::TempDir;

use crate::scenario::{BUILD_HISTORY, Scenario};
use crate::{Result, memory};

const WIRE: Wire = Wire::Completions;
const PROMPT: &str = "Use your tools, then answer.";

#[derive(Clone, Copy, Debug)]
pub enum Program {
    Pi,
    Pier,
}

/// One program, set up for one scenario.
pub struct Contender {
    program: Program,
    scenario: &'static Scenario,
    model: ScriptedModel,
    home: TempDir,
    probe: Arc<Mutex<Probe>>,
}

/// While a process is named here, the model notes its memory before giving it the answer.
#[derive(Default)]
struct Probe {
    pid: Option<u32>,
    peak: u64,
}

impl Contender {
    pub fn new(program: Program, scenario: &'static Scenario) -> Result<Self> {
        let probe = Arc::new(Mutex::new(Probe::default()));
        let shared = probe.clone();
        let model = ScriptedModel::start(move |request| {
            let ((reply, is_last), mut probe) = (scenario.reply(request), shared.lock());
            if let Some(pid) = probe.pid.take_if(|_| is_last) {
                probe.peak = memory::peak_of_tree(pid);
            }
            reply
        });
        let home = new_home(&model)?;
        let contender = Self { program, scenario, model, home, probe };
        if scenario.history > 0 {
            contender.finish(contender.start(contender.home.path(), BUILD_HISTORY)?, "Built.")?;
        }
        Ok(contender)
    }

    /// From the spawn to the exit.
    pub fn time(&self) -> Result<Duration> {
        self.in_home(|home| {
            let (answer, began) = (self.scenario.answer(), Instant::now());
            self.finish(self.start(home, PROMPT)?, &answer)?;
            Ok(began.elapsed())
        })
    }

    /// In bytes, up to the run's last request.
    pub fn peak_memory(&self) -> Result<u64> {
        self.in_home(|home| {
            let mut probe = self.probe.lock();
            let child = self.start(home, PROMPT)?;
            probe.pid = Some(child.id());
            drop(probe);
            self.finish(child, &self.scenario.answer())?;
            Ok(self.probe.lock().peak)
        })
    }

    fn in_home<T>(&self, measure: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        if self.scenario.first_start { measure(new_home(&self.model)?.path()) } else { measure(self.home.path()) }
    }

    fn start(&self, home: &Path, prompt: &str) -> Result<Child> {
        let continues = self.scenario.history > 0;
        let mut command = match self.program {
            Program::Pi => {
                let mut pi = Command::new(repository("node_modules/.bin/node"));
                pi.arg(repository("node_modules/.bin/pi")).arg("-p").args(continues.then_some("--continue"));
                pi
            }
            Program::Pier => {
                let mut pier = Command::new(std::env::current_exe()?.with_file_name("pier"));
                pier.arg("run").args(continues.then_some("--thread=long"));
                pier
            }
        };
        let (folder, names) = self.scenario.extensions;
        for name in names {
            command.arg("-e").arg(repository(folder).join(name));
        }
        command.args(["-e", "standard.ts", "--model", &WIRE.model(), prompt]).current_dir(home);
        command.env_clear().env("HOME", home).env("TMPDIR", home).env("PATH", "/usr/bin:/bin").env("PI_OFFLINE", "1");
        Ok(command
            .env("PIER_RUN_BUDGET_USD", "1000")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?)
    }

    fn finish(&self, child: Child, answer: &str) -> Result<()> {
        let output = child.wait_with_output()?;
        if !output.status.success() || output.stdout.trim_ascii() != answer.as_bytes() {
            return Err(format!(
                "{:?} gave no right answer: {}",
                self.program,
                String::from_utf8_lossy(&output.stderr)
            )
            .into());
        }
        Ok(())
    }
}

/// It lies under the build folder, since the temporary folder may be in memory, where a sync costs nothing.
/// The model's window is wide enough that nothing is compacted.
fn new_home(model: &ScriptedModel) -> Result<TempDir> {
    let home = tempfile::tempdir_in(std::env::current_exe()?.with_file_name(""))?;
    let mut models = model.models_json();
    models["providers"][WIRE.provider()]["models"][0]["contextWindow"] = 10_000_000.into();
    fs::create_dir_all(home.path().join(".pi/agent"))?;
    fs::write(home.path().join(".pi/agent/models.json"), models.to_string())?;
    fs::copy(repository("bench/standard.ts"), home.path().join("standard.ts"))?;
    Ok(home)
}

fn repository(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(relative)
}

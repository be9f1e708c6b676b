use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pier_testkit::ScriptedModel;
use tempfile::TempDir;

use crate::home::{self, WIRE, new_home, repository};
use crate::scenario::{BUILD_HISTORY, BUILT, PROMPT, Scenario};
use crate::{Result, usage};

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
                probe.peak = usage::peak_memory(pid);
            }
            reply
        });
        let home = new_home(&model)?;
        let contender = Self { program, scenario, model, home, probe };
        if scenario.history > 0 {
            contender.finish(contender.start(contender.home.path(), BUILD_HISTORY)?, BUILT)?;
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
                let mut pi = home::node("node_modules/.bin/pi", home);
                pi.arg("-p").args(continues.then_some("--continue"));
                pi
            }
            Program::Pier => {
                let mut pier = home::pier(home)?;
                pier.arg("run").args(continues.then_some("--thread=long"));
                pier
            }
        };
        let (folder, names) = self.scenario.extensions;
        for name in names {
            command.arg("-e").arg(repository(folder).join(name));
        }
        command.args(["-e", "standard.ts", "--model", &WIRE.model(), prompt]);
        Ok(command.stderr(Stdio::piped()).spawn()?)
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

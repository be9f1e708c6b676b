//! `pier run`

mod arguments;
mod flags;
mod input;
mod output;
mod setup;
mod signals;

use std::sync::Arc;

use pier_config::PiSettings;
use pier_core::{
    Engine, Fault, FaultCode, Mode, ModelChoice, Plugin, RunReport, Selection, Session, SessionOptions, ThreadInfo,
};
use pier_model::ThinkingLevel;
use pier_store::{DEFAULT_WORKSPACE, Store};

pub use arguments::Arguments;
pub use flags::take_flags;

use crate::Context;
use crate::failure::{Failure, say};
use arguments::OutputMode;
use output::Output;
use setup::Workbench;
use signals::Signals;

pub fn main(context: &Context, arguments: Arguments) -> Result<(), Failure> {
    let prompt = input::read_prompt(&arguments)?;
    let new_name = || std::iter::repeat_with(|| fastrand::digit(36)).take(10).collect();
    let command = Command {
        context,
        settings: PiSettings::load(&context.paths)?,
        thread: arguments.thread.clone().unwrap_or_else(new_name),
        output: Output::new(arguments.mode),
        arguments,
    };

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let done = runtime.block_on(async {
        match prompt {
            Some(prompt) => command.ask(&prompt).await,
            None => command.resume().await,
        }
    });
    // A tool that was abandoned in a blocking call must not hold up the exit.
    runtime.shutdown_background();
    done
}

pub fn engine(context: &Context, settings: &PiSettings) -> Result<Engine, Failure> {
    Ok(context.engine(Store::open(&context.paths.data)?, settings)?)
}

async fn close(plugins: &[Arc<dyn Plugin>]) {
    for plugin in plugins {
        plugin.close().await;
    }
}

struct Command<'a> {
    context: &'a Context,
    arguments: Arguments,
    settings: PiSettings,
    thread: String,
    output: Output,
}

impl Command<'_> {
    async fn ask(&self, prompt: &str) -> Result<(), Failure> {
        let Self { context, arguments, settings, .. } = self;
        let workbench = Workbench::new(context, arguments)?;
        let extensions = workbench.start_extensions(context, self.arguments.thread.is_some())?;
        let engine = engine(context, settings)?;
        let last = match &arguments.thread {
            Some(thread) => engine.store.latest_run(DEFAULT_WORKSPACE, thread).await?,
            None => None,
        };
        let last = last.map(|run| stored::<Selection>(&run.selection)).transpose()?;
        let model = context.choose_model(arguments.model.as_deref(), last.as_ref(), settings);
        let thinking = context.choose_thinking(arguments.thinking, last.as_ref(), settings)?;
        let plugins = [workbench.start_own_plugins(context, settings, &engine)?, extensions].concat();
        let session = self.open(&engine, &workbench, &plugins, model, thinking).await?;

        let work = async {
            let (setup, signals) = (serde_json::to_string(&workbench)?, Signals::listen()?);
            for (prompt, number) in std::iter::once(prompt).chain(arguments.then.iter().map(String::as_str)).zip(0..) {
                if let std::borrow::Cow::Owned(_) = context.secrets.redact(prompt) {
                    say(
                        "the prompt holds a value that Pier knows as a secret, so the model sees [redacted] in its place",
                    );
                }
                let run_id = session.submit(prompt, None, setup.clone()).await?;
                session.expect_runs(1 + arguments.then.len() - number);
                self.execute(&session, &run_id, &signals, number == arguments.then.len()).await?;
            }
            Ok(())
        };
        let done = work.await;
        session.close().await;
        close(&plugins).await;
        done
    }

    /// Finishes the thread's interrupted runs. If it has none, the answer of its last may never have been seen.
    async fn resume(&self) -> Result<(), Failure> {
        let Self { context, arguments, settings, thread, .. } = self;
        let engine = engine(context, settings)?;
        let runs = engine.store.unfinished_runs(DEFAULT_WORKSPACE, thread).await?;
        if runs.is_empty() {
            let last = engine.store.latest_run(DEFAULT_WORKSPACE, thread).await?;
            let outcome = last.and_then(|run| run.outcome);
            let outcome = outcome
                .ok_or_else(|| Failure::new(format!("there is no thread {thread:?}: give a prompt to start it")))?;
            say(&format!("thread {thread:?} has no interrupted run; its last one ended with this"));
            return self.present(Ok(RunReport::from_stored(&outcome)?), None);
        }

        let signals = Signals::listen()?;
        for run in runs {
            let (workbench, Selection { model, thinking }): (Workbench, _) =
                (stored(&run.setup)?, stored(&run.selection)?);
            if !arguments.extensions.is_empty()
                && Workbench::new(context, arguments)?.extensions != workbench.extensions
            {
                say("ignoring -e: an interrupted run goes on with the extensions that it began with");
            }
            let workbench = workbench.confined_as(context, &arguments.trust)?;
            let extensions = workbench.start_extensions(context, self.arguments.thread.is_some())?;
            let plugins = [workbench.start_own_plugins(context, settings, &engine)?, extensions].concat();
            let model = arguments.model.clone().map(ModelChoice::Named).or(model.map(ModelChoice::Recorded));
            let model = model.unwrap_or(ModelChoice::Default { provider: None });
            let session = tokio::select! {
                session = self.open(&engine, &workbench, &plugins, model, arguments.thinking.unwrap_or(thinking)) => session?,
                _ = signals.stopper.stopped() => return Err(Failure { status: signals.status().unwrap_or(1), ..Failure::new("stopped before the run was resumed") }),
            };
            let done = self.execute(&session, &run.id, &signals, true).await;
            session.close().await;
            close(&plugins).await;
            done?;
        }
        Ok(())
    }

    async fn open(
        &self,
        engine: &Engine,
        workbench: &Workbench,
        plugins: &[Arc<dyn Plugin>],
        model: ModelChoice,
        thinking: ThinkingLevel,
    ) -> Result<Session, Failure> {
        let mode = if self.arguments.mode == OutputMode::Json { Mode::Json } else { Mode::Print };
        let thread = ThreadInfo {
            workspace: DEFAULT_WORKSPACE.into(),
            name: self.thread.clone(),
            cwd: workbench.cwd.clone(),
            mode,
            flags: workbench.flags.clone(),
        };
        let (context_files, listener) = (self.context.instructions(&workbench.cwd)?, self.output.listener(&thread));
        let options = SessionOptions {
            thread,
            plugins: plugins.to_vec(),
            model,
            thinking,
            context_files,
            listener,
            dialogs: None,
        };
        let session = Session::open(engine, options).await;
        if session.is_err() {
            close(plugins).await;
        }
        session.map_err(|fault| match fault.code {
            // An option that no extension has turned out to define, or that lacks its value.
            FaultCode::InputInvalid => Failure::usage(fault.message),
            _ => fault.into(),
        })
    }

    /// Executes the run, steering it with whatever is typed meanwhile.
    async fn execute(&self, session: &Session, run_id: &str, signals: &Signals, is_last: bool) -> Result<(), Failure> {
        self.output.begin(session.selection().model.as_deref().unwrap_or("no model"));
        let steer = async {
            let mut lines = input::typed_lines();
            while let Some(line) = lines.recv().await {
                match session.steer(&line).await {
                    Ok(true) => {}
                    Ok(false) => say("that line was not sent: the run is not taking input"),
                    Err(fault) => say(&format!("that line was not sent: {fault}")),
                }
            }
            std::future::pending().await
        };
        let ended = tokio::select! {
            ended = session.execute_last(run_id, &signals.stopper), if is_last => ended,
            ended = session.execute(run_id, &signals.stopper), if !is_last => ended,
            never = steer => never,
        };
        // As in Pi, an extension that stops the agent fails the command only where it costs the printed answer.
        let is_aborted = ended.as_ref().is_ok_and(|report| report.error.as_ref().is_some_and(Fault::is_abort));
        let is_harmless = is_aborted && (!is_last || self.arguments.mode == OutputMode::Json);
        self.present(ended, signals.status()).or_else(|failure| if is_harmless { Ok(()) } else { Err(failure) })
    }

    fn present(&self, ended: Result<RunReport, Fault>, signal_status: Option<u8>) -> Result<(), Failure> {
        let printed = self.output.end(ended.as_ref().ok());
        let again = format!("pier run --thread {}", shell_word(&self.thread));
        let message = match ended {
            Ok(RunReport { error: None, .. }) => match printed {
                Ok(()) => return Ok(()),
                Err(error) => format!("cannot print the answer: {error}. To print it again: {again}"),
            },
            Ok(RunReport { error: Some(fault), .. }) => fault.message,
            Err(fault) => format!("{fault}. To resume it: {again}"),
        };
        Err(Failure { message, status: signal_status.unwrap_or(1) })
    }
}

fn shell_word(text: &str) -> String {
    shlex::try_quote(text).map_or_else(|_| format!("{text:?}"), String::from)
}

fn stored<T: serde::de::DeserializeOwned>(json: &str) -> Result<T, Failure> {
    serde_json::from_str(json).map_err(|error| Failure::new(format!("a stored run is unreadable: {error}")))
}

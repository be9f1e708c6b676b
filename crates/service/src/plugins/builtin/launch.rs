//! Starts a built-in in the background. Whatever becomes of it, threads open.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use pier_builtin::{Builtin, Setup};
use pier_core::{Host, Instance, Plugin, PluginError, Timer, Wakeup};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

const START_LIMIT: Duration = Duration::from_secs(60);

/// What there is to tell of a plugin. The texts may hold secrets.
pub enum News {
    Loaded,
    /// It is left out.
    Failed(String),
    /// A part failed while the rest works.
    Problem(String),
    /// The problem with this text is gone.
    Solved(String),
}

type Hear = Arc<dyn Fn(News) + Send + Sync>;

struct Launched {
    /// It closes empty if the start failed.
    started: watch::Receiver<Option<Arc<dyn Plugin>>>,
    hear: Hear,
}

struct Absent;

impl Instance for Absent {}

/// `hear` takes the place of the setup's callbacks. Threads wait until the built-in has loaded or failed.
pub fn launch_builtin(name: &str, setup: Setup, hear: Hear) -> Arc<dyn Plugin> {
    let (of_problem, of_solution, of_start) = (hear.clone(), hear.clone(), hear.clone());
    let setup = Setup {
        problem: Arc::new(move |text| of_problem(News::Problem(text))),
        solved: Arc::new(move |text| of_solution(News::Solved(text.into()))),
        ..setup
    };
    let (name, (outcome, started)) = (name.to_owned(), watch::channel(None));
    tokio::spawn(async move {
        let ended = tokio::select! {
            ended = start(&name, setup) => ended,
            () = outcome.closed() => return,
        };
        match ended {
            Ok(plugin) => {
                of_start(News::Loaded);
                outcome.send_replace(Some(plugin));
            }
            Err(error) => of_start(News::Failed(error.message)),
        }
    });
    Arc::new(Launched { started, hear })
}

/// What is wrong with a built-in's settings. It runs no program, and uses no network.
pub async fn examine_builtin(name: &str, setup: Setup) -> Result<(), PluginError> {
    find(name)?.examine(setup).await
}

fn find(name: &str) -> Result<&'static dyn Builtin, PluginError> {
    super::find(name).ok_or_else(|| PluginError::new("there is no such built-in"))
}

async fn start(name: &str, setup: Setup) -> Result<Arc<dyn Plugin>, PluginError> {
    let builtin = find(name)?;
    if setup.is_tenant {
        let made = tokio::fs::create_dir_all(&setup.paths.workdir).await;
        made.map_err(|error| PluginError::new(format!("cannot make the workspace's folder: {error}")))?;
    }
    match tokio::time::timeout(START_LIMIT, AbortOnDropHandle::new(tokio::spawn(builtin.start(setup)))).await {
        Ok(Ok(started)) => started,
        Ok(Err(panic)) => Err(PluginError::new(panic.to_string())),
        Err(_) => Err(PluginError::new(format!("it did not start within {} seconds", START_LIMIT.as_secs()))),
    }
}

impl Launched {
    /// `None` if the start failed.
    async fn started(&self) -> Option<Arc<dyn Plugin>> {
        self.started.clone().wait_for(Option::is_some).await.ok()?.clone()
    }
}

#[async_trait]
impl Plugin for Launched {
    async fn attach(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Instance>, PluginError> {
        let Some(plugin) = self.started().await else { return Ok(Arc::new(Absent)) };
        plugin.attach(host).await.or_else(|error| {
            (self.hear)(News::Problem(error.message));
            Ok(Arc::new(Absent) as _)
        })
    }

    async fn wake(&self, timer: &Timer, now: Timestamp) -> Option<Wakeup> {
        self.started().await?.wake(timer, now).await
    }

    async fn close(&self) {
        let plugin = self.started.borrow().clone();
        if let Some(plugin) = plugin {
            plugin.close().await;
        }
    }
}

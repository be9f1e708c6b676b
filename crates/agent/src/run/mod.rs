//! A run, from its options to its answer. `execute.rs` is the sequence.

mod answer;
mod execute;
mod output;
mod record;
mod steward;
mod stream;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use pier_core::Policy;
use pier_model::ThinkingLevel;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

pub use answer::Answer;
use output::Output;
pub(crate) use output::SUBMIT;
pub use stream::RunStream;
use stream::Running;

use crate::event::Listeners;
use crate::{Agent, Error, Event, Sandbox, Thread, Tool, schema};

/// One prompt on its way to an [`Answer`] whose data is a `T`.
///
/// It starts when it is awaited or [streamed](Self::stream), on a task of its own. Dropping the future or the stream
/// cancels it, and its extensions still get their `session_shutdown`.
#[must_use = "a run does nothing until it is awaited or streamed"]
pub struct Run<T = ()> {
    plan: Plan,
    data: PhantomData<fn() -> T>,
}

struct Plan {
    agent: Agent,
    prompt: String,
    files: Vec<(String, Vec<u8>)>,
    tools: Vec<Tool>,
    output: Option<Output>,
    thread: Option<Thread>,
    sandbox: Option<Sandbox>,
    thinking: ThinkingLevel,
    listeners: Listeners,
    limits: Limits,
    timeout: Option<Duration>,
    cancel: CancellationToken,
    request_id: Option<String>,
    label: Option<String>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Limits {
    pub dollars: Option<f64>,
    pub requests: Option<u32>,
}

impl Limits {
    pub fn apply(self, Policy { budget, .. }: &mut Policy) -> Result<(), Error> {
        if self.dollars.is_some_and(|dollars| !dollars.is_finite() || dollars < 0.0) {
            return Err(Error::invalid("the budget must be an amount in US dollars, such as 2.50"));
        }
        budget.per_run = self.dollars.map_or(budget.per_run, pier_core::micros);
        budget.requests_per_run = self.requests.unwrap_or(budget.requests_per_run);
        Ok(())
    }
}

impl Run {
    pub(crate) fn new(agent: Agent, prompt: String) -> Self {
        let plan = Plan {
            prompt,
            files: Vec::new(),
            tools: Vec::new(),
            output: None,
            thread: None,
            sandbox: agent.0.sandbox.clone(),
            thinking: agent.0.thinking,
            listeners: agent.0.listeners.clone(),
            limits: Limits::default(),
            timeout: None,
            cancel: CancellationToken::new(),
            request_id: None,
            label: None,
            agent,
        };
        Self { plan, data: PhantomData }
    }

    /// Asks for a `T` as the answer's [`data`](Answer::data).
    ///
    /// The model hands it in through a tool, `submitResult`, and is told what does not fit. The first valid result ends
    /// the run. A model that ends without one is [asked again](crate::AgentBuilder::max_repairs), and after that the run
    /// fails with [`ErrorKind::IncompleteResult`](crate::ErrorKind::IncompleteResult).
    pub fn output<T: DeserializeOwned + JsonSchema + 'static>(self) -> Run<T> {
        self.checked_output(|_: &T| Ok(()))
    }

    /// As [`Run::output`], with a rule that a schema cannot express. The model reads the error of `check`.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> Result<(), pier_agent::Error> {
    /// # use {pier_agent::Agent, pier_testkit::{Answer, ScriptedModel}, serde_json::json};
    /// # let submit = |value| Answer::call("submitResult", json!({ "value": value }));
    /// # let model = ScriptedModel::sequence(vec![submit([3, 2]), submit([2, 3])]);
    /// # let agent = Agent::builder("anthropic/claude-sonnet-4-6").provider("anthropic", model.as_anthropic()).build()?;
    /// let ascend = |factors: &Vec<u32>| if factors.is_sorted() { Ok(()) } else { Err("Sort them".into()) };
    /// let answer = agent.run("Factor 6.").checked_output(ascend).await?;
    /// assert_eq!(answer.data, [2, 3]);
    /// # Ok(()) }
    /// ```
    pub fn checked_output<T: DeserializeOwned + JsonSchema + 'static>(
        self,
        check: impl Fn(&T) -> Result<(), String> + Send + Sync + 'static,
    ) -> Run<T> {
        let check = move |value| std::future::ready(schema::parse(value).and_then(|value| check(&value)));
        Run { plan: self.json_output(schema::of_type::<T>(), check).plan, data: PhantomData }
    }

    /// As [`Run::checked_output`], for a JSON Schema that is known only as the program runs. The schema is only
    /// shown to the model: `check` alone judges, and sees each value as it was sent, one at a time.
    pub fn json_output<F, R>(mut self, schema: Value, check: F) -> Run<Value>
    where
        F: Fn(Value) -> R + Send + Sync + 'static,
        R: Future<Output = Result<(), String>> + Send + 'static,
    {
        self.plan.output = Some(Output { schema, check: Arc::new(move |value| check(value).boxed()) });
        Run { plan: self.plan, data: PhantomData }
    }
}

impl<T: DeserializeOwned> Run<T> {
    /// Puts a file in the sandbox before the model starts. `path` is relative, and has no `..` in it.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> Result<(), pier_agent::Error> {
    /// # use {pier_agent::Agent, pier_testkit::{Answer, ScriptedModel}, serde_json::json};
    /// # let sort = Answer::call("bash", json!({ "command": "sort names.txt > sorted.txt" }));
    /// # let model = ScriptedModel::sequence(vec![sort, Answer::text("Done.")]);
    /// # let agent = Agent::builder("anthropic/claude-sonnet-4-6").provider("anthropic", model.as_anthropic()).build()?;
    /// let answer = agent.run("Sort names.txt into sorted.txt.").file("names.txt", "oak\nash\n").await?;
    /// assert_eq!(answer.files[0].path, "sorted.txt");
    /// assert_eq!(answer.files[0].bytes, b"ash\noak\n");
    /// # Ok(()) }
    /// ```
    pub fn file(mut self, path: impl Into<String>, content: impl Into<Vec<u8>>) -> Self {
        self.plan.files.push((path.into(), content.into()));
        self
    }

    /// Adds a tool for this run alone, such as one that acts for the user who asked.
    pub fn tool(mut self, tool: Tool) -> Self {
        self.plan.tools.push(tool);
        self
    }

    /// The name that guests are told for the run. No other run of the process may have it meanwhile.
    #[doc(hidden)]
    pub fn label(mut self, label: String) -> Self {
        self.plan.label = Some(label);
        self
    }

    /// Continues a conversation. Otherwise the run starts from nothing.
    pub fn thread(mut self, thread: &Thread) -> Self {
        self.plan.thread = Some(thread.clone());
        self
    }

    /// Works in this sandbox, in place of the agent's.
    pub fn sandbox(mut self, sandbox: &Sandbox) -> Self {
        self.plan.sandbox = Some(sandbox.clone());
        self
    }

    /// Sets how much the model reasons, in place of the agent's level.
    pub fn thinking(mut self, level: ThinkingLevel) -> Self {
        self.plan.thinking = level;
        self
    }

    /// Calls `listener` with each of the run's events. The run waits for it.
    pub fn on_event(mut self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.plan.listeners.add(listener);
        self
    }

    /// Sets the most that this run may cost, in US dollars, in place of the [agent's](crate::AgentBuilder::budget).
    pub fn budget(mut self, dollars: f64) -> Self {
        self.plan.limits.dollars = Some(dollars);
        self
    }

    /// Sets the most model requests that this run may make, in place of the agent's limit.
    pub fn max_requests(mut self, requests: u32) -> Self {
        self.plan.limits.requests = Some(requests);
        self
    }

    /// Stops the run after this long, with [`ErrorKind::TimedOut`](crate::ErrorKind::TimedOut).
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.plan.timeout = Some(limit);
        self
    }

    /// Stops the run when `token` is cancelled. It ends with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled),
    /// once its tools have stopped and its extensions have shut down.
    ///
    /// ```
    /// use pier_agent::{CancellationToken, ErrorKind};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), pier_agent::Error> {
    /// # use {pier_agent::Agent, pier_testkit::{Answer, ScriptedModel}};
    /// # let model = ScriptedModel::sequence(vec![Answer::text("One, two,").hang()]);
    /// # let agent = Agent::builder("anthropic/claude-sonnet-4-6").provider("anthropic", model.as_anthropic()).build()?;
    /// let stop = CancellationToken::new();
    /// let mut stream = agent.run("Count for ever.").cancel_on(&stop).stream();
    /// stream.next().await;
    /// stop.cancel();
    /// assert_eq!(stream.answer().await.unwrap_err().kind(), ErrorKind::Cancelled);
    /// # Ok(()) }
    /// ```
    pub fn cancel_on(mut self, token: &CancellationToken) -> Self {
        self.plan.cancel = token.clone();
        self
    }

    /// Names the run, for a [durable](crate::AgentBuilder::durable) agent, which admits each name once.
    ///
    /// A run with a known name resumes the first, or reports how it ended. So dropping such a run only puts it down.
    /// Its scratch folder lasts until it ends: a later report has no files.
    pub fn request_id(mut self, id: impl Into<String>) -> Self {
        self.plan.request_id = Some(id.into());
        self
    }

    /// Starts the run, and gives its events as they happen.
    ///
    /// # Panics
    ///
    /// Outside a Tokio runtime.
    pub fn stream(self) -> RunStream<T> {
        RunStream::start(self.plan)
    }
}

impl<T: DeserializeOwned + Send + 'static> IntoFuture for Run<T> {
    type Output = Result<Answer<T>, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let plan = self.plan;
        async { Running::start(plan).answer().await }.boxed()
    }
}

impl<T> fmt::Debug for Run<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Run").field("agent", &self.plan.agent).finish_non_exhaustive()
    }
}

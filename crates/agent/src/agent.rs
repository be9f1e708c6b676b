use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use pier_core::{Engine, Plugin};
use pier_model::ThinkingLevel;
use pier_tools::CoreTools;

use crate::credentials::Models;
use crate::event::Listeners;
use crate::{AgentBuilder, Run, RunStream, Sandbox, Tool};

/// A model with its tools and extensions.
///
/// It keeps nothing from one run to the next. Clones share their connections and their guests, which end once the
/// last clone and its last run have gone.
#[derive(Clone)]
pub struct Agent(pub(crate) Arc<Setup>);

pub(crate) struct Setup {
    pub engine: Engine,
    pub models: Models,
    pub model: String,
    pub thinking: ThinkingLevel,
    pub system_prompt: String,
    pub core_tools: Option<CoreTools>,
    pub tools: Vec<Tool>,
    /// The tool names that `plugins` may not take.
    pub reserved: Vec<String>,
    pub plugins: Vec<Arc<dyn Plugin>>,
    pub sandbox: Option<Sandbox>,
    pub listeners: Listeners,
    pub max_repairs: u32,
    pub allows_truncation: bool,
    pub durable: Option<PathBuf>,
}

impl Agent {
    /// Starts on an agent for a model: `provider/id`, an id that only one provider has, or a display name.
    ///
    /// The model is looked up as each run starts, since an extension may provide it. An id that its provider does
    /// not list gets the settings and the prices of that provider's default model.
    pub fn builder(model: impl Into<String>) -> AgentBuilder {
        AgentBuilder::new(model.into())
    }

    /// Prepares a run of `prompt`. Await it, once its options are set.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> Result<(), pier_agent::Error> {
    /// # use {pier_agent::Agent, pier_testkit::{Answer, ScriptedModel}};
    /// # let model = ScriptedModel::sequence(vec![Answer::text("Oslo")]);
    /// # let agent = Agent::builder("anthropic/claude-sonnet-4-6").provider("anthropic", model.as_anthropic()).build()?;
    /// let answer = agent.run("What is the capital of Norway?").await?;
    /// assert_eq!(answer.text, "Oslo");
    /// assert!(answer.usage.cost.total > 0.0);
    /// # Ok(()) }
    /// ```
    pub fn run(&self, prompt: impl Into<String>) -> Run {
        Run::new(self.clone(), prompt.into())
    }

    /// Starts a run of `prompt`, and gives its events as they happen. For one with options, see [`Run::stream`].
    ///
    /// # Panics
    ///
    /// Outside a Tokio runtime.
    ///
    /// ```
    /// use pier_agent::Event;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), pier_agent::Error> {
    /// # use {pier_agent::Agent, pier_testkit::{Answer, ScriptedModel}};
    /// # let model = ScriptedModel::sequence(vec![Answer::text("Once upon a time")]);
    /// # let agent = Agent::builder("anthropic/claude-sonnet-4-6").provider("anthropic", model.as_anthropic()).build()?;
    /// let (mut stream, mut story) = (agent.stream("Tell a story."), String::new());
    /// while let Some(event) = stream.next().await {
    ///     if let Event::Text(piece) = event {
    ///         story += &piece;
    ///     }
    /// }
    /// assert_eq!(stream.answer().await?.text, story);
    /// # Ok(()) }
    /// ```
    pub fn stream(&self, prompt: impl Into<String>) -> RunStream {
        self.run(prompt).stream()
    }

    /// Has its plugins let go of what they keep between runs, and waits for that: a service plugin's `onClose`
    /// callbacks run. Call it once the last run has ended.
    pub async fn close(&self) {
        for plugin in &self.0.plugins {
            plugin.close().await;
        }
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Agent").field("model", &self.0.model).finish_non_exhaustive()
    }
}

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use pier_core::{Host, Instance, Plugin, PluginError, Replay, ToolInvocation, ToolOutput, ToolSpec};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Error;
use crate::schema::{self, Packing};

/// The most that every provider accepts.
const LONGEST_NAME: usize = 64;

/// A tool's failure. The model reads its message.
pub type ToolError = Box<dyn std::error::Error + Send + Sync>;

/// A function of yours that the model may call.
///
/// The calls of one reply run side by side. A cancelled run gives its calls a second, and then drops their futures.
///
/// ```
/// use pier_agent::Tool;
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Division {
///     dividend: i64,
///     /// A field's documentation reaches the model.
///     divisor: i64,
/// }
///
/// let divide = Tool::new("divide", "Divides whole numbers.", |input: Division| async move {
///     Ok(input.dividend.checked_div(input.divisor).ok_or("the divisor is zero")?)
/// });
/// assert_eq!(divide.name(), "divide");
/// ```
#[derive(Clone)]
pub struct Tool {
    spec: Arc<ToolSpec>,
    run: Arc<dyn Fn(ToolInvocation) -> BoxFuture<'static, ToolOutput> + Send + Sync>,
}

impl Tool {
    /// A tool whose input is an `I`, which is `()` if it needs none.
    ///
    /// The model reads a string as it is, and any other output as JSON. It also hears of input that does not fit, of
    /// an error and of a panic, and may try again.
    pub fn new<I, O, F, R>(name: impl Into<String>, description: impl Into<String>, run: F) -> Self
    where
        I: DeserializeOwned + JsonSchema + 'static,
        O: Serialize + 'static,
        F: Fn(I) -> R + Send + Sync + 'static,
        R: Future<Output = Result<O, ToolError>> + Send + 'static,
    {
        Self::raw(name, description, schema::of_type::<I>(), move |call| {
            let started = schema::parse(call.arguments).map(&run);
            async move {
                match started {
                    Err(misfit) => refusal(&misfit),
                    Ok(running) => match running.await.and_then(|output| Ok(serde_json::to_value(output)?)) {
                        Ok(value) => Self::output_of(value),
                        Err(error) => ToolOutput::error(error.to_string()),
                    },
                }
            }
        })
        .checks_own_input()
    }

    /// A tool with a JSON Schema of its own. It sees the call's id and its cancellation, and may report progress and
    /// give images. Its arguments are coerced and checked against `schema` as in Pi, unless it
    /// [checks its own](Self::checks_own_input).
    ///
    /// ```
    /// use pier_agent::Tool;
    /// use pier_agent::plugin::ToolOutput;
    ///
    /// let wait = Tool::raw("wait", "Waits until the run is stopped.", serde_json::json!({ "type": "object" }), |call| {
    ///     async move {
    ///         call.cancel.cancelled().await;
    ///         ToolOutput::text("Stopped")
    ///     }
    /// });
    /// ```
    pub fn raw<F, R>(name: impl Into<String>, description: impl Into<String>, schema: Value, run: F) -> Self
    where
        F: Fn(ToolInvocation) -> R + Send + Sync + 'static,
        R: Future<Output = ToolOutput> + Send + 'static,
    {
        let (packing, parameters) = Packing::of(schema);
        let spec = ToolSpec::new(pier_model::Tool { name: name.into(), description: description.into(), parameters });
        let run = move |call: ToolInvocation| match packing.unpack(call.arguments) {
            Ok(arguments) => run(ToolInvocation { arguments, ..call }).boxed(),
            Err(misfit) => std::future::ready(refusal(&misfit)).boxed(),
        };
        Self { spec: Arc::new(spec), run: Arc::new(run) }
    }

    /// What [`Tool::new`] makes of its function's value, for a [`Tool::raw`] to do the same.
    pub fn output_of(value: Value) -> ToolOutput {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        ToolOutput { structured_content: Some(value), ..ToolOutput::text(text) }
    }

    /// Gives a [`Tool::raw`] its arguments as the model sent them. Its schema is then only shown to the model.
    #[must_use]
    pub fn checks_own_input(mut self) -> Self {
        Arc::make_mut(&mut self.spec).checks_own_input = true;
        self
    }

    /// Has a [durable](crate::AgentBuilder::durable) agent repeat a call that a crash cut off. Otherwise the model is
    /// told that the call was interrupted, and may have had its effect.
    #[must_use]
    pub fn safe_to_repeat(mut self) -> Self {
        Arc::make_mut(&mut self.spec).replay = Replay::Safe;
        self
    }

    /// Has all the calls of a reply that calls this tool run one after another.
    #[must_use]
    pub fn sequential(mut self) -> Self {
        Arc::make_mut(&mut self.spec).sequential = true;
        self
    }

    /// The name by which the model calls it.
    pub fn name(&self) -> &str {
        &self.spec.tool.name
    }

    /// `taken` and the names of `tools`, if each of those is legal and new.
    pub(crate) fn reserve_names(tools: &[Self], mut taken: Vec<String>) -> Result<Vec<String>, Error> {
        for tool in tools {
            tool.check_name(&taken)?;
            taken.push(tool.name().to_owned());
        }
        Ok(taken)
    }

    fn check_name(&self, taken: &[String]) -> Result<(), Error> {
        let name = self.name();
        let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
        if name.is_empty() || name.len() > LONGEST_NAME || !name.chars().all(is_allowed) {
            let rule = format!("1 to {LONGEST_NAME} letters, digits, \"_\" and \"-\"");
            return Err(Error::invalid(format!("the tool name {name:?} is not {rule}")));
        }
        if taken.iter().any(|taken| taken == name) {
            return Err(Error::invalid(format!("the tool name {name:?} is reserved, or given twice")));
        }
        Ok(())
    }
}

fn refusal(misfit: &str) -> ToolOutput {
    ToolOutput::error(format!("Invalid arguments: {misfit}"))
}

impl fmt::Debug for Tool {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Tool").field(&self.name()).finish()
    }
}

/// The plugin that offers an agent's tools. They keep nothing for a run, so it is its own instance.
#[derive(Clone)]
pub(crate) struct Toolbox(pub Arc<[Tool]>);

#[async_trait]
impl Plugin for Toolbox {
    async fn attach(&self, _host: Arc<dyn Host>) -> Result<Arc<dyn Instance>, PluginError> {
        Ok(Arc::new(self.clone()))
    }
}

#[async_trait]
impl Instance for Toolbox {
    fn tools(&self) -> Vec<Arc<ToolSpec>> {
        self.0.iter().map(|tool| tool.spec.clone()).collect()
    }

    async fn run_tool(&self, call: ToolInvocation) -> ToolOutput {
        let Some(tool) = self.0.iter().find(|tool| tool.name() == call.name) else {
            return ToolOutput::error(format!("Tool {} not found", call.name));
        };
        let ended = AssertUnwindSafe(async { (tool.run)(call).await }).catch_unwind().await;
        ended.unwrap_or_else(|_| ToolOutput::error(format!("Tool {} panicked", tool.name())))
    }
}

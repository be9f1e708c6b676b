use std::path::PathBuf;

use clap::ValueEnum;
use pier_model::ThinkingLevel;

use crate::failure::Failure;

#[derive(clap::Args)]
pub struct Arguments {
    /// What to ask. Piped input goes before it, and `-` stands for standard input alone
    pub prompt: Option<String>,

    /// Give this prompt once the one before is answered, to the same extensions
    #[arg(long, value_name = "PROMPT", requires = "prompt")]
    pub then: Vec<String>,

    /// The options that are not Pier's, for extensions to define.
    #[arg(skip)]
    pub flags: serde_json::Map<String, serde_json::Value>,

    /// Load a Pi extension: a file or a package folder
    #[arg(short, long = "extension", value_name = "PATH")]
    pub extensions: Vec<PathBuf>,

    /// The model to ask
    #[arg(long, value_name = "PROVIDER/ID")]
    pub model: Option<String>,

    /// off, minimal, low, medium, high, xhigh or max
    #[arg(long, value_name = "LEVEL")]
    pub thinking: Option<ThinkingLevel>,

    /// Print the answer, or Pi's JSON events
    #[arg(long, value_enum, default_value_t = OutputMode::Text)]
    pub mode: OutputMode,

    /// Continue this thread, or start it. Without a prompt, finish its interrupted run
    #[arg(long, value_name = "NAME")]
    pub thread: Option<String>,

    /// Offer none of read, write, edit and bash
    #[arg(long)]
    pub no_builtin_tools: bool,

    /// What the extensions may do. Only `trusted` is implemented
    #[arg(long, value_enum, value_name = "MODE", default_value_t = Execution::Trusted)]
    execution: Execution,

    /// What runs the extensions. Only the embedded engine is implemented
    #[arg(long, value_enum, default_value_t = JsEngine::Auto)]
    engine: JsEngine,

    /// Grant something to confined extensions. Not implemented
    #[arg(long, value_name = "KIND=VALUE")]
    allow: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum OutputMode {
    Text,
    Json,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Execution {
    ReadOnly,
    Sandboxed,
    Trusted,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum JsEngine {
    Auto,
    Embedded,
    Node,
}

impl Arguments {
    /// An extension never runs with less confinement than was asked for.
    pub fn refuse_unimplemented(&self) -> Result<(), Failure> {
        if self.execution != Execution::Trusted || !self.allow.is_empty() {
            return Err(Failure::new(
                "confinement is not implemented: extensions run only as --execution trusted, without --allow",
            ));
        }
        if self.engine == JsEngine::Node {
            return Err(Failure::new("the Node engine is not implemented: use --engine embedded"));
        }
        Ok(())
    }
}

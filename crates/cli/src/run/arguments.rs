use std::path::PathBuf;

use clap::ValueEnum;
use pier_model::ThinkingLevel;

use crate::trust::TrustArguments;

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

    #[command(flatten)]
    pub trust: TrustArguments,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum OutputMode {
    Text,
    Json,
}

//! Messages, the model catalog, keys and the providers' wire protocols.

mod api;
mod error;
mod message;
mod model;
mod usage;

pub use api::{Api, Credentials, Reply, Request, StreamEvent, Tool};
pub use error::{ModelError, ModelErrorKind};
pub use message::{
    AssistantMessage, Block, BranchSummary, CompactionSummary, Content, CustomMessage, Image, Message, Part,
    StopReason, SystemMessage, Text, Thinking, ToolCall, ToolName, ToolResultMessage, UserMessage, now_ms,
};
pub use model::{Modality, Model, PriceTier, Prices, ProviderRegistration, Rates, ThinkingLevel};
pub use usage::{Cost, Usage};

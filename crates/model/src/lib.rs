//! Messages, the model catalog, keys and the providers' wire protocols.

mod api;
mod classify;
mod client;
mod compat;
mod error;
mod history;
mod hooks;
mod message;
mod model;
mod plugin;
mod registry;
mod subscription;
mod thinking;
mod usage;
mod wire;

pub use api::{Api, Credentials, Reply, Request, StreamEvent, Tool};
pub use client::Client;
pub use error::{ModelError, ModelErrorKind};
pub use hooks::{Extras, HeaderChanges, Origin, RequestHook, RequestHooks, RequestStage, Sampling};
pub use message::{
    AssistantMessage, Block, BranchSummary, CompactionSummary, Content, CustomMessage, Image, Message, Part,
    StopReason, SystemMessage, Text, Thinking, ToolCall, ToolName, ToolResultMessage, UserMessage, now_ms,
};
pub use model::{Modality, Model, PriceTier, Prices, Rates};
pub use plugin::{Authenticator, Fence, ProviderRegistration};
pub use registry::{
    Access, LockedLogins, LoginStore, ProviderStatus, Registry, RegistryError, is_credential, save_api_key,
};
pub use subscription::{Issuer, IssuerReply, Subscription};
pub use thinking::{ThinkingLevel, UnknownThinkingLevel};
pub use usage::{Cost, Usage};
pub use wire::{Memo, Protocol, http_client, is_loopback};

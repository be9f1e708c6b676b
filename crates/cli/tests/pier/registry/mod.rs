//! Workspaces' plugins, through the API of a real `pier serve`.

mod builtins;
pub mod deployment;
mod mcp;
mod pins;
mod settings;
mod tenants;

//! Workspaces' plugins, through the API of a real `pier serve`.

mod builtins;
mod deployment;
mod mcp;
mod pins;
mod settings;
mod tenants;

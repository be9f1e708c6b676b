//! The API over real HTTP, with the service in this process.

mod access;
mod accounts;
mod harness;
mod requests;
mod workspaces;

//! The API over real HTTP, with the service in this process.

mod access;
mod accounts;
mod harness;
mod policy;
mod requests;
mod runs;
mod workspaces;

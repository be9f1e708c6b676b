//! Cloudflare through the real binary, against the stand-in in `crates/testkit/cloudflare`.

mod changes;
pub mod oauth;
mod queries;
mod settings;
pub mod stand_in;
mod writes;

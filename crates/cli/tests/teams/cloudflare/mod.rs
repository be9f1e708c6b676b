//! Cloudflare through the real binary, against the stand-in in `crates/testkit/cloudflare`.

mod changes;
mod oauth;
mod queries;
mod settings;
mod stand_in;
mod writes;

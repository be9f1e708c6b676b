//! Reads from Cloudflare, and approved changes to it.

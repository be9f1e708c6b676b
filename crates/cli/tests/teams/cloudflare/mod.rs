//! Cloudflare, end to end.

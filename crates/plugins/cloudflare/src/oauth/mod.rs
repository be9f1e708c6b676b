//! OAuth: the authorization code flow with PKCE, and the renewal of its tokens.

mod client;
mod flow;
mod grant;

pub use flow::{CALLBACK, begin, finish};
pub use grant::{ERASED, Grant, access_token, retire};

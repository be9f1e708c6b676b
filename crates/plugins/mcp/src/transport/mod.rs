//! The two ways to a server.

mod confined;
pub mod http;
pub mod process;

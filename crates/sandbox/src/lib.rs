//! What a plugin may do, and how the kernel holds it to that. See `docs/trust.md`.

mod confine;
mod cover;
mod guard;
mod net;
mod trust;

pub use confine::{ConfineError, Confinement, Jail};
pub use cover::{COVER_ARGUMENT, ShellMode, cover, exec_covered};
pub use guard::{Refusal, admit};
pub use net::{NetGrant, Reach};
pub use trust::{Execution, Grant, Grants, JsEngine, Trust, TrustError};

//! What a plugin may do, and how the kernel holds it to that. See `docs/trust.md`.

mod confine;
mod cover;
mod net;
mod trust;

pub use confine::{ConfineError, Confinement};
pub use cover::Cover;
pub use net::{NetGrant, Reach};
pub use trust::{Execution, Grant, Grants, JsEngine, Trust, TrustError};

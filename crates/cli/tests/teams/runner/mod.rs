//! The runner by itself: real sandboxes, real git and the real Codex.

mod bench;
mod checkouts;
mod confinement;
mod limits;
mod origin;
mod publishing;
mod settings;
mod stopping;
mod turns;

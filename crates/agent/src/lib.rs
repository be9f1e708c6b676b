//! Run AI agents with Pi extensions inside a Rust program.

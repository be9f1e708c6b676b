//! The import graph. What the engines do with it is tested in `pier-extensions`.

#![expect(clippy::unwrap_used, reason = "helpers of tests may panic as tests do")]

mod graph;

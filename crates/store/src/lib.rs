//! Durable storage for threads, runs, tool calls and spending.

//! A guest and nothing else, for this crate's tests. Cargo builds it with them.

fn main() -> std::process::ExitCode {
    pier_guest::main()
}

//! `--imports FILE` prints a plugin's import graph and runs nothing. A host asks a child for it, so that a source
//! that overflows the parser's stack does not take the host with it.

use std::io::Write;
use std::process::ExitCode;

use serde_json::{Value, json};

use crate::resolve::installed_package;
use crate::{File, Graph, Target};

pub fn asked_for() -> Option<String> {
    std::env::args_os().skip_while(|word| word != "--imports").nth(1)?.into_string().ok()
}

pub fn print(entry: String) -> ExitCode {
    let files: Value = Graph::scan(&[entry]).files.iter().map(describe).collect();
    writeln!(std::io::stdout(), "{files}").map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn describe(file: &File) -> Value {
    let of_files = file.imports().filter(|(_, target)| matches!(target, Target::File(_) | Target::Missing));
    let specifiers: Vec<_> = of_files.map(|(import, _)| &import.specifier).collect();
    json!({ "path": file.path, "package": installed_package(&file.path), "specifiers": specifiers })
}

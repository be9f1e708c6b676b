//! Recorded traffic as a TypeScript program, so that the compiler checks it against `@grammyjs/types`.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::{fs, io};

use super::BotCall;

const PRELUDE: &str = r#"import type { ApiMethods, Opts } from "@grammyjs/types";
type Method = keyof ApiMethods<string>;
declare function sent<M extends Method>(method: M, parameters: Opts<string>[M]): void;
declare function got<M extends Method>(method: M, result: ReturnType<ApiMethods<string>[M]>): void;
"#;

pub(super) fn errors(calls: &[BotCall]) -> io::Result<String> {
    let mut lines = BTreeSet::new();
    for BotCall { method, params, result, .. } in calls.iter().filter(|call| call.method != "file") {
        lines.insert(format!("sent({method:?}, {params});"));
        lines.extend(result.iter().map(|result| format!("got({method:?}, {result});")));
    }
    let program = PRELUDE.to_owned() + &Vec::from_iter(lines).join("\n");

    let modules = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../node_modules");
    let folder = tempfile::tempdir()?;
    std::os::unix::fs::symlink(&modules, folder.path().join("node_modules"))?;
    fs::write(folder.path().join("traffic.mts"), program)?;
    let options =
        r#"{"strict":true,"noEmit":true,"skipLibCheck":true,"module":"nodenext","lib":["es2022"],"types":[]}"#;
    fs::write(folder.path().join("tsconfig.json"), format!(r#"{{"compilerOptions":{options}}}"#))?;
    let mut tsc = Command::new(modules.join(".bin/node"));
    let output = tsc.arg(modules.join("typescript/bin/tsc")).arg("--pretty").current_dir(&folder).output()?;
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    Ok(if output.status.success() { said } else { format!("{}: {said}", output.status) })
}

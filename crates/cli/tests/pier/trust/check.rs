use serde_json::{Value, json};

use super::{ENGINES, with_node};
use crate::home::{Home, PIER, Ran, finish, repository};

const BUSY: &str = r#"
    import { writeFileSync } from "node:fs";
    export default (pi) => {
        pi.registerFlag("loud", { type: "boolean" });
        pi.registerShortcut("ctrl+q", { handler() {} });
        pi.registerCommand("save", { handler: () => pi.exec("git", ["status"]) });
        pi.registerProvider("anthropic", { baseUrl: process.env.GATEWAY ?? "https://api.example.com/v1" });
        pi.on("turn_end", async () => writeFileSync("log", await (await fetch("https://api.example.com/a")).text()));
        pi.on("session_switch", () => {});
    };"#;

fn check(home: &Home, arguments: &[&str]) -> Ran {
    let mut command = home.command(PIER);
    finish(command.args(["plugins", "check"]).args(arguments).env("PATH", super::path_with_node()))
}

#[test]
fn a_pure_tool_needs_only_read_only_and_runs_with_the_flags_that_are_printed() {
    let (home, example) = (super::probing_home(), repository("examples/word-count.ts"));

    let ran = check(&home, &[&example]);

    let lines: Vec<_> = ran.answer().lines().collect();
    assert_eq!(lines[0], "Tools        word_count");
    let verdict = ["Engine       embedded: it has all that the plugin uses", "Unsupported  none"];
    assert_eq!(lines[5..7], verdict);
    let flags = lines[7].strip_prefix("Least trust  ").unwrap();
    assert_eq!(flags, "--execution read-only");
    assert_eq!(finish(with_node(&home, &["-e", &example, "[]"]).args(flags.split(' '))).answer(), "done");
}

#[test]
fn a_service_plugin_needs_at_least_sandboxed() {
    let ran = check(&Home::new([]), &[&repository("examples/weather.mjs")]);

    let lines = ["Tools        weather_now", "Unsupported  none", "sandboxed: it is a service plugin"];
    assert!(lines.iter().all(|line| ran.answer().contains(line)), "{ran:?}");
}

#[test]
fn the_report_has_what_a_factory_registers_and_what_its_source_needs() {
    let home = Home::new([]);
    home.write("work/busy.ts", BUSY);
    for engine in ENGINES {
        let report: Value =
            serde_json::from_str(check(&home, &["busy.ts", "--json", "--engine", engine]).answer()).unwrap();

        let registered = ["hooks", "commands", "flags", "providers", "engine"].map(|field| &report[field]);
        assert_eq!(
            json!(registered),
            json!([["session_switch", "turn_end"], ["save"], ["loud"], ["anthropic"], engine])
        );
        assert_eq!(report["trust"]["execution"], "sandboxed");
        assert_eq!(
            report["trust"]["grants"],
            json!(["env=GATEWAY", "exec", "net=api.example.com", "providers", "write=."])
        );
        let unsupported = report["unsupported"].to_string();
        assert!(unsupported.contains("registerShortcut") && unsupported.contains("session_switch never fires"));
    }
}

#[test]
fn a_factory_that_lacks_a_grant_has_no_effect_and_still_gets_a_report() {
    let home = Home::new([]);
    home.write(
        "work/eager.ts",
        "import 'node:dgram'; import fs from 'fs'; export default () => fs.writeFileSync('made', '');",
    );

    let ran = check(&home, &["eager.ts"]);

    assert!(ran.status == Some(1) && ran.stderr.contains("EACCES") && !home.path("work/made").exists(), "{ran:?}");
    assert!(ran.stdout.contains("eager.ts:1 imports node:dgram"), "{ran:?}");
    assert!(ran.stdout.contains("--execution sandboxed --allow sockets --allow write=."), "{ran:?}");
    check(&home, &["eager.ts", "--allow", "write=."]).answer();
    assert!(check(&home, &["missing.ts"]).failure().contains("missing.ts"));
}

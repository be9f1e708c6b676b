//! The copy of a named thread that extensions get as one of Pi's session files.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use pier_testkit::{Answer, ScriptedModel};
use serde_json::Value;

use crate::home::{Home, finish};

/// Asks for the path once, and reads the file with Pi's own code after each answer.
const READER: &str = r#"import { SessionManager } from "@earendil-works/pi-coding-agent";
export default (pi) => {
  let file;
  pi.on("session_start", (_, ctx) => { file = ctx.sessionManager.getSessionFile(); });
  pi.on("agent_end", (_, { sessionManager }) => {
    const ids = (session) => [session.getSessionId(), ...session.getEntries().map(({ id }) => id)].join();
    console.log(file ? ids(SessionManager.open(file)) === ids(sessionManager) : "none");
  });
  pi.registerCommand("new", { handler: (_, ctx) => ctx.newSession() });
};"#;

fn home_with(extension: &str) -> Home {
    let home = Home::with_model(ScriptedModel::start(|_| Answer::text("done")));
    home.write("work/x.ts", extension);
    home
}

fn files(home: &Home) -> Vec<PathBuf> {
    let folders = fs::read_dir(home.path(".pi/agent/sessions")).into_iter().flatten();
    folders.flat_map(|folder| fs::read_dir(folder.unwrap().path()).unwrap()).map(|file| file.unwrap().path()).collect()
}

#[test]
fn the_file_follows_the_thread_across_processes_and_a_new_session_gets_its_own() {
    let home = home_with(READER);
    let run = |prompts: &[&str]| home.run(&[&["-e", "x.ts", "--thread", "t"], prompts].concat()).stderr;

    assert_eq!(run(&["one", "--then", "two"]), "true\ntrue\n");
    home.run(&["--thread", "t", "without the extension"]).answer();
    assert_eq!(run(&["three"]), "true\n");
    assert_eq!(files(&home).len(), 1);
    assert_eq!(run(&["/new", "--then", "four"]), "true\n");
    assert_eq!(files(&home).len(), 2);
}

#[test]
fn the_file_is_its_owners_alone_holds_no_secret_and_loses_nothing_that_others_added() {
    let home = home_with(READER);
    let secret = "sk-0123456789abcdefghij";
    let run = |prompt| finish(home.pier_run(&["-e", "x.ts", "--thread", "t", prompt]).env("TEST_API_KEY", secret));
    run(secret).answer();
    let file = &files(&home)[0];
    let earlier = fs::read_to_string(file).unwrap() + "{\"cut off";
    assert!(earlier.contains("[redacted]") && !earlier.contains(secret), "{earlier}");
    assert_eq!(fs::metadata(file).unwrap().permissions().mode() & 0o777, 0o600);

    fs::write(file, &earlier).unwrap();
    assert_eq!(run("again").stderr, "true\n");

    let text = fs::read_to_string(file).unwrap();
    let added = text.strip_prefix(&format!("{earlier}\n")).unwrap();
    assert!(added.contains("again") && added.lines().all(|line| serde_json::from_str::<Value>(line).is_ok()));
}

#[test]
fn an_extension_that_lists_sessions_finds_the_threads_that_it_ran_in() {
    for call in ["list(ctx.cwd)", "listAll()"] {
        let home = home_with(&format!(
            r#"import {{ SessionManager }} from "@earendil-works/pi-coding-agent";
export default (pi) => pi.on("session_start", async (_, ctx) =>
  console.log("found", (await SessionManager.{call}).map((session) => session.firstMessage).join()));"#
        ));
        assert_eq!(home.run(&["-e", "x.ts", "--thread", "a", "first"]).stderr.trim(), "found");
        assert_eq!(home.run(&["-e", "x.ts", "--thread", "b", "second"]).stderr.trim(), "found first");
    }
}

#[test]
fn there_is_no_file_unless_a_trusted_extension_asks_in_a_named_thread() {
    let home = home_with(READER);
    home.write("work/quiet.ts", "export default (pi) => pi.on('agent_end', () => {});");

    assert_eq!(home.run(&["-e", "x.ts", "go"]).stderr, "none\n");
    assert_eq!(home.run(&["-e", "quiet.ts", "--thread", "t", "go"]).answer(), "done");
    if cfg!(target_os = "linux") {
        assert_eq!(home.run(&["-e", "x.ts", "--execution", "sandboxed", "--thread", "t", "go"]).stderr, "none\n");
    }
    assert_eq!(files(&home), [] as [PathBuf; 0]);
}

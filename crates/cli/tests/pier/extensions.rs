use pier_testkit::{Answer, ScriptedModel, Wire};
use serde_json::json;

use crate::home::{Home, finish, repository};

fn pi_example(name: &str) -> String {
    repository(&format!("node_modules/@earendil-works/pi-coding-agent/examples/extensions/{name}"))
}

#[test]
fn the_readme_s_first_command_needs_no_key_and_no_node() {
    let home = Home::new([]);
    std::fs::remove_dir_all(home.path(".pi")).unwrap();
    let readme = std::fs::read_to_string(repository("README.md")).unwrap();
    let (_, command) = readme.lines().find_map(|line| line.split_once(" -- run ")).unwrap();
    let arguments = shlex::split(command).unwrap();

    let ran =
        finish(home.pier_run(&[]).args(arguments).current_dir(repository("")).env("PATH", "").env_remove("PI_MODEL"));

    assert!(ran.answer().starts_with("Scripted stand-in") && readme.contains(ran.answer()), "{ran:?}");
}

#[test]
fn a_model_calls_an_extension_s_tool_on_every_api() {
    let home = Home::with_model(ScriptedModel::start(|request| match request.latest_results()[..] {
        [] => Answer::call("word_count", json!({ "text": "one two three" })).thinking("I should count."),
        [result, ..] => Answer::text(format!("It has {result}.")),
    }));

    for wire in Wire::ALL {
        let ran = home.run(&["-e", &repository("examples/word-count.ts"), "--model", &wire.model(), "Count."]);

        assert_eq!(ran.answer(), "It has 3 words.");
        assert_eq!(ran.stderr, "→ word_count {\"text\":\"one two three\"}\n");
    }
}

#[test]
fn pi_s_own_examples_run_unchanged_with_no_node_on_the_path() {
    let calls = Answer::call("hello", json!({ "name": "Pier" }))
        .and_call("write", json!({ "path": ".env", "content": "x" }))
        .and_call("write", json!({ "path": "notes", "content": "x" }))
        .and_call("bash", json!({ "command": "sudo true; echo > ran" }))
        .and_call("bash", json!({ "command": "command -v node || echo no node" }));
    let home = Home::new([calls, Answer::text("done")]);
    let mut command = home.pier_run(&["go"]);
    for name in ["hello.ts", "protected-paths.ts", "permission-gate.ts"] {
        command.args(["-e", &pi_example(name)]);
    }

    assert_eq!(finish(command.env("PATH", home.path("work"))).answer(), "done");

    let results = home.results();
    assert_eq!(results[..2], ["Hello, Pier!", "Path \".env\" is protected"]);
    assert_eq!(results[3..], ["Dangerous command blocked (no UI for confirmation)", "no node\n"]);
    let exists = |name| home.path("work").join(name).exists();
    assert_eq!([".env", "notes", "ran"].map(exists), [false, true, false]);
}

#[test]
fn only_named_extensions_load_and_a_broken_one_in_pi_plugins_is_skipped() {
    let home = Home::new([Answer::text("done")]);
    home.write("work/broken.ts", "export default () => { throw new Error('out of order'); }");
    home.write("work/.pi/extensions/unasked.ts", "throw new Error('discovered');");
    home.write("work/AGENTS.md", "\u{feff}Answer in verse.\r\n");
    let plugins = format!("./broken.ts, {}", pi_example("hello.ts"));

    let ran = finish(home.pier_run(&["--no-builtin-tools", "go"]).env("PI_PLUGINS", plugins));

    assert_eq!(ran.answer(), "done");
    assert!(ran.stderr.contains("broken.ts") && ran.stderr.contains("out of order"), "{ran:?}");
    let request = home.model.requests().remove(0);
    assert_eq!(request.tools.iter().map(|tool| &tool.name).collect::<Vec<_>>(), ["hello"]);
    assert!(request.system.contains("\nAnswer in verse.\n"));
}

#[test]
fn a_write_whose_arguments_stop_midway_writes_nothing_and_the_model_is_told() {
    let half = Answer::default().and_raw_call("write", r#"{"path": "notes", "content": "the first ha"#);
    let home = Home::new([half, Answer::text("done")]);

    home.run(&["--model", &Wire::Completions.model(), "go"]).answer();

    assert!(!home.path("work/notes").exists());
    assert!(home.results()[0].starts_with("Invalid arguments for tool \"write\""));
}

#[test]
fn a_system_message_from_a_context_handler_is_hidden_from_the_next_and_yields_to_a_forced_prompt() {
    let home = Home::with_model(ScriptedModel::start(|_| Answer::text("Done")));
    home.write(
        "work/x.ts",
        "export default (pi) => {
            pi.on('before_agent_start', ({ prompt }) => prompt === 'Force' ? { systemPrompt: 'Forced.' } : undefined);
            pi.on('context', ({ messages }) => void messages.unshift({ role: 'system', content: 'Added.' }));
            pi.on('context', ({ messages }) => console.log(`saw ${messages[0].role} first`)) }",
    );

    let ran = home.run(&["-e", "x.ts", "Force", "--then", "Go"]);

    let requests = home.model.requests();
    assert!(requests[0].system == "Forced." && requests[1].system.ends_with("</cwd>\n\nAdded."), "{requests:?}");
    assert_eq!(ran.stderr.matches("saw user first").count(), 2, "{ran:?}");
}

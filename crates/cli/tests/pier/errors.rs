use pier_testkit::{Answer, ScriptedModel};
use serde_json::json;

use crate::home::{Home, PIER, finish};

#[test]
fn a_missing_key_names_its_variable_and_the_login_command() {
    let home = Home::new([]);
    home.write(".pi/agent/models.json", "");

    let named = home.run(&["--model", "openai/gpt-5.4", "go"]);
    let unnamed = finish(home.pier_run(&["go"]).env_remove("PI_MODEL"));

    assert_eq!(named.failure(), "no API key for openai: set OPENAI_API_KEY or run `pier login openai`");
    assert!(unnamed.failure().contains("ANTHROPIC_API_KEY"));
}

#[test]
fn an_unknown_model_gets_suggestions() {
    let ran = Home::new([]).run(&["--model", "anthropic/claude-sonet-5", "go"]);

    assert!(ran.failure().contains("did you mean anthropic/claude-sonnet-5"), "{ran:?}");
}

#[test]
fn a_syntax_error_names_the_file_and_the_line_before_any_model_request() {
    let home = Home::new([]);
    home.write("work/main.ts", "import './part.ts';\nexport default () => {};");
    home.write("work/part.ts", "const fine: number = 1;\n\nconst broken = ;\n");

    let ran = home.run(&["-e", "main.ts", "--thread", "t", "go"]);

    assert!(ran.failure().contains("part.ts:3:"), "{ran:?}");
    assert!(home.model.requests().is_empty());
    assert!(home.run(&["--thread", "t"]).failure().starts_with("there is no thread"));
}

#[test]
fn bad_settings_name_their_place() {
    let cases = [
        (".pi/agent/models.json", "{\n  \"providers\": {\n    \"local\": [}\n}", "line 3"),
        (".pi/agent/models.json", r#"{"providers": {"local": {"models": [{"id": 7}]}}}"#, "providers.local.models[0]"),
        (".pi/agent/settings.json", r#"{"retry": {"maxRetries": "many"}}"#, "retry.maxRetries"),
        ("env", "A=1\nPIER_RUN_BUDGET_USD", "line 2"),
    ];
    for (file, text, place) in cases {
        let home = Home::new([]);
        home.write("env", "");
        home.write(file, text);

        let ran = home.run(&["--env-file", "../env", "go"]);

        assert!(ran.refusal().contains(file) && ran.refusal().contains(place), "{ran:?}");
    }
    let ran = finish(Home::new([]).pier_run(&["go"]).env("PIER_RUN_BUDGET_USD", "$5"));
    assert!(ran.refusal().starts_with("PIER_RUN_BUDGET_USD: "));
}

/// The data folder is a real file system, in a namespace of its own, with `$2` KiB free.
const ON_A_SMALL_DISK: &str = r#"
    mkdir "$PI_DATA_DIR" && mount -t tmpfs -o size=4m tmpfs "$PI_DATA_DIR" || exit
    head -c "$((4096 - $2))K" /dev/zero > "$PI_DATA_DIR/filler"
    "$1" run --thread t go > first.out 2> first.err; echo $? > first.status
    rm "$PI_DATA_DIR/filler"
    "$1" run --thread t || "$1" run --thread t go"#;

#[test]
fn a_disk_that_fills_at_any_point_gives_one_message_and_loses_nothing() {
    let mut endings = std::collections::BTreeSet::new();
    for free in (0..=1400).step_by(40) {
        let home = Home::with_model(ScriptedModel::start(|request| match request.latest_results().len() {
            step @ 0..2 => Answer::call("bash", json!({ "command": format!("echo {step} >> log") })),
            _ => Answer::text("done"),
        }));
        let mut unshare = home.command("unshare");
        unshare.args([
            "--user",
            "--map-root-user",
            "--mount",
            "sh",
            "-c",
            ON_A_SMALL_DISK,
            "sh",
            PIER,
            &free.to_string(),
        ]);

        assert_eq!(finish(unshare.env("PI_DATA_DIR", home.path("data"))).answer(), "done", "{free} KiB");

        assert_eq!(home.read("work/log"), "0\n1\n", "{free} KiB");
        let stderr = home.read("work/first.err");
        let messages: Vec<_> = stderr.lines().filter(|line| !line.starts_with('→')).collect();
        if home.read("work/first.status") == "0\n" {
            endings.insert("answered");
        } else {
            assert!(messages.len() == 1 && messages[0].contains("the disk is full"), "{free} KiB: {stderr}");
            endings.insert(if messages[0].contains("To resume it") { "interrupted" } else { "refused" });
        }
    }
    assert_eq!(Vec::from_iter(endings), ["answered", "interrupted", "refused"]);
}

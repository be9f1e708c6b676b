use pier_testkit::{Answer, Wire};
use serde_json::json;

use crate::home::{Home, PIER, finish, finish_with_input};

#[test]
fn a_key_that_login_stored_is_used() {
    let home = Home::new([Answer::text("done")]);
    let provider = Wire::Anthropic.provider();
    let mut models = home.model.models_json();
    models["providers"][provider].as_object_mut().unwrap().remove("apiKey");
    home.write(".pi/agent/models.json", &models.to_string());

    let login = |provider, key| finish_with_input(home.command(PIER).args(["login", provider]), key);
    assert!(login(provider, "two words").failure().starts_with("that is not an API key"));
    assert!(finish(home.command(PIER).args(["login", "antropic"])).failure().contains("did you mean anthropic"));
    assert_eq!(login(provider, "sk-stored-123\r\n").status, Some(0));

    home.run(&["go"]).answer();
    assert_eq!(home.model.requests()[0].headers["x-api-key"], "sk-stored-123");
}

#[test]
fn no_tool_shows_a_key_to_the_model_the_user_or_the_database() {
    let commands = ["env", "bash -lc env", "cat ../env ../.pi/agent/*.json", "cat /proc/$PPID/environ"];
    let paths =
        ["../env", "../.pi/agent/auth.json", "../.pi/agent/models.json", "/proc/self/environ", "../.bash_profile"];
    let calls =
        commands.iter().fold(Answer::default(), |calls, command| calls.and_call("bash", json!({ "command": command })));
    let calls = paths.iter().fold(calls, |calls, path| calls.and_call("read", json!({ "path": path })));
    let home = Home::new([calls, Answer::text("done")]);
    home.write("env", "OPENAI_API_KEY=sk-MARKER-file\nGREETING=hello\n");
    home.write(".bash_profile", "export GEMINI_API_KEY=sk-MARKER-process\n");
    home.write(".pi/agent/auth.json", r#"{"groq": {"type": "api_key", "key": "sk-MARKER-auth"}}"#);

    let ran = finish(
        home.pier_run(&["--mode", "json", "--env-file", "../env", "go"]).env("GEMINI_API_KEY", "sk-MARKER-process"),
    );

    assert_eq!(ran.status, Some(0));
    let results = home.results();
    assert!(results[0].contains("GREETING=hello") && !results[0].contains("API_KEY"));
    assert!(results[1].contains("GEMINI_API_KEY=[redacted]"));
    let stored = ["pier.sqlite", "pier.sqlite-wal"]
        .map(|name| std::fs::read(home.path(".local/state/pier").join(name)).unwrap());
    for text in [results.concat(), ran.stdout, ran.stderr, String::from_utf8_lossy(&stored.concat()).into_owned()] {
        assert!(!text.contains("MARKER") && !text.contains(pier_testkit::ScriptedModel::API_KEY));
    }
}

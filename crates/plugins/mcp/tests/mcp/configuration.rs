use serde_json::json;

use crate::rig::{Rig, assert_has, awkward, fixture, installed};

#[tokio::test]
async fn files_work_as_people_and_other_clients_save_them() {
    let entry = format!(
        "\"s\": {{ // mine\r\n \"type\": \"stdio\", \"command\": {:?}, \"args\": [{:?},], \"env\": {{ \"N\": 5 }}, \"cwd\": null }},\r\n\
         \"off\": {{ \"disabled\": true, \"url\": \"${{UNSET}}\" }},",
        installed("node"),
        fixture("awkward.ts")
    );
    let usual = format!("\u{feff}/* servers */ {{ \"mcpServers\": {{ {entry} }}, }}");
    let files = [
        usual.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        usual.into_bytes(),
        format!("{{ \"inputs\": [], \"servers\": {{ {entry} }} }}").into_bytes(),
        format!("{{ {entry} }}").into_bytes(),
    ];
    for file in files {
        let mut rig = Rig::new().setting("PI_MCP_CONFIG", "~/other.json");
        std::fs::write(rig.path("other.json"), file).unwrap();
        rig.start().await.unwrap();
        assert_eq!((rig.call("s__env", json!({ "name": "N" })).await, rig.problems()), ("5".into(), vec![]));
    }
}

#[tokio::test]
async fn a_missing_malformed_or_empty_file_fails_the_plugin() {
    let mut rig = Rig::new();
    assert_has(&rig.start().await.unwrap_err(), ".mcp.json: no such file");
    for (file, cause) in
        [("{\n\"mcpServers\": [}", "line 2"), ("", "no servers"), (r#"{"mcpServers": {}}"#, "no servers")]
    {
        std::fs::write(rig.path(".mcp.json"), file).unwrap();
        assert_has(&rig.start().await.unwrap_err(), cause);
    }
}

#[tokio::test]
async fn each_server_that_fails_is_one_line_and_the_others_work() {
    let rig = Rig::new().setting("WRONG", "wrong-0123456789");
    let server = rig.listen(&[("TOKEN", "right")]);
    let (url, node) = (server.url(), installed("node"));
    let cases = [
        (json!({ "url": url, "headers": { "Authorization": "Bearer ${PAT}" } }), "the variable PAT is not set"),
        (
            json!({ "url": url, "headers": { "Authorization": "${WRONG}" } }),
            "it wants a valid token (HTTP 401), and Pier has no OAuth sign-in",
        ),
        (
            json!({ "url": url, "headers": { "A": "b\nc" } }),
            r#"headers: "A" has a character that a header cannot hold"#,
        ),
        (json!({ "url": format!("{url}/${{WRONG}}") }), "HTTP 404 Not Found: Nothing here"),
        (json!({ "url": "127.0.0.1/mcp", "command": "true" }), "url: expected an http:// or https:// URL"),
        (json!({ "command": "absent" }), "the program absent was not found"),
        (json!({ "command": "${WRONG}" }), r#"variables are not expanded in "command""#),
        (json!({ "command": "sh", "args": "--token secret" }), "args: expected a list"),
        (
            json!({ "command": "sh", "args": ["-c", "echo a >&2; echo bad ${WRONG} >&2; exit 2"] }),
            "it ended (exit status: 2): bad [redacted]",
        ),
        (
            json!({ "command": node, "args": ["-e", "throw new Error('no ' + 'key')"] }),
            "it ended (exit status: 1): Error: no key",
        ),
        (awkward(json!({ "ENDLESS": 1 })), "its list goes on past 2000 tools or 16 MiB"),
        (json!({}), r#"it has neither a "command" nor a "url""#),
        (json!("npx server"), r#"expected an object with a "command" or a "url""#),
    ];
    let (mut servers, mut expected) = (json!({ "good": awkward(json!({})) }), Vec::new());
    for (name, (entry, cause)) in ('a'..).zip(cases) {
        servers[name.to_string()] = entry;
        expected.push(format!("MCP server \"{name}\" did not start: {cause}"));
    }
    let rig = rig.serving(servers).await;
    assert_eq!(rig.problems(), expected);
    assert_eq!(rig.call("good__env", json!({ "name": "PATH" })).await, "/usr/bin:/bin");
}

#[tokio::test]
async fn a_silent_server_is_given_up_and_a_bad_timeout_is_reported() {
    let rig =
        Rig::new().setting("PI_MCP_TIMEOUT", "1").serving(json!({ "s": { "command": "sleep", "args": [600] } })).await;
    assert_eq!(rig.problems(), [r#"MCP server "s" did not start: it did not answer within 1 s"#]);
    let rig = Rig::new().setting("PI_MCP_TIMEOUT", "30000").serving(json!({ "s": { "enabled": false } })).await;
    assert_eq!(rig.problems(), ["PI_MCP_TIMEOUT: must be 1 to 59 seconds; 30 seconds apply"]);
}

#[tokio::test]
async fn a_server_gets_only_the_secrets_that_it_names() {
    let rig = Rig::new().setting("OTHER_TOKEN", "other-0123456789").setting("PLAIN", "plain-0123456789");
    let env = json!({ "MINE": "<${PLAIN}>", "PATH": "${PATH}:${ABSENT:-/opt}:${1}", "API_KEY": "typed-0123456789" });
    let rig = rig.serving(json!({ "other": awkward(json!({})), "s": awkward(env) })).await;
    let cases = [
        ("s", "MINE", "<[redacted]>"),
        ("s", "API_KEY", "[redacted]"),
        ("s", "PATH", "/usr/bin:/bin:/opt:${1}"),
        ("s", "OTHER_TOKEN", "undefined"),
        ("other", "PLAIN", "undefined"),
        ("other", "PATH", "/usr/bin:/bin"),
    ];
    for (server, name, value) in cases {
        assert_eq!(rig.call(&format!("{server}__env"), json!({ "name": name })).await, value, "{server} {name}");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn piers_private_files_are_covered_unless_the_shell_is_open() {
    for (mode, content) in [("covered", "EACCES"), ("open", "{}")] {
        let rig = Rig::new().setting("PIER_SHELL", mode);
        std::fs::write(rig.path("auth.json"), "{}").unwrap();
        let rig = rig.serving(json!({ "s": awkward(json!({})) })).await;
        assert_eq!(rig.call("s__read", json!({ "path": "auth.json" })).await, content);
    }
}

#[tokio::test]
async fn a_tenant_has_no_file_and_reaches_only_the_private_addresses_that_are_allowed() {
    let mut rig = Rig::with(json!({ "s": { "enabled": false } })).await.setting("OWN", "own-0123456789");
    rig.is_tenant = true;
    assert_has(&rig.start().await.unwrap_err(), "PIER_MCP_SERVERS: it lists no servers");

    let server = rig.listen(&[("TOKEN", "own-0123456789")]);
    let servers = json!({
        "allowed": { "url": server.url(), "headers": { "Authorization": "Bearer ${OWN}" }, "allow": ["net=127.0.0.1"] },
        "linked": { "command": "true", "allow": ["write=cache"] },
    "literal": { "url": server.url() },
        "named": { "url": server.url().replace("127.0.0.1", "localhost") },
        "nosy": { "url": "${CARGO_MANIFEST_DIR}" },
    });
    let mut rig = rig.setting("PIER_MCP_SERVERS", &json!({ "mcpServers": servers }).to_string());
    rig.start().await.unwrap();
    let expected = [
        r#"MCP server "linked" did not start: allow: cache is in the workspace's folder, which the server has already"#,
        r#"MCP server "literal" did not start: reaching it needs the grant net=127.0.0.1"#,
        r#"MCP server "named" did not start: localhost has a private address that no net grant names"#,
        r#"MCP server "nosy" did not start: the workspace has no secret CARGO_MANIFEST_DIR"#,
    ];
    assert_eq!(rig.problems(), expected);
    let large = rig.call("allowed__repeat", json!({ "text": "a", "times": 60_000 })).await;
    assert!(large.ends_with("The whole result is not kept]"));
}

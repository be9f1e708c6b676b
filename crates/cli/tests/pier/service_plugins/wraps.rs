use serde_json::json;

use super::{ENGINES, calling, command, notes, offered, run};
use crate::home::finish;

#[test]
fn a_wrap_changes_a_core_tool_a_later_plugins_and_a_pi_extensions() {
    let wrapping = "() => {
        const framed = (mark) => (tool) => ({ ...tool, description: `${mark}${tool.description}`,
            execute: async (args, api, context) => says(`${mark}${(await tool.execute(args, api, context)).output[0].text}`) });
        return { name: 'a', wraps: [
            { tool: 'bash', wrap: framed('1') }, { kind: 'tool', tool: 'bash', wrap: framed('2') },
            { tool: 'edit', wrap: (tool) => tool }, { tool: 'later', wrap: framed('3') }, { tool: 'of_pi', wrap: framed('4') },
            { tool: 'absent', wrap: () => note('never') },
        ] } }";
    let later = "() => ({ name: 'b', tools: [tool('later', () => says('late'))] })";
    let of_pi = "(pi) => { pi.registerTool(tool('of_pi', () => ({ content: says('pi').output })));
        pi.on('tool_call', ({ toolName }) => note(toolName)) }";
    for engine in ENGINES {
        // Only `edit`'s own repair of its arguments makes this call valid.
        let edit = json!({ "path": "file", "oldText": "old", "newText": "new" });
        let home = calling(&[
            ("bash", json!({ "command": "echo -n hi" })),
            ("later", json!({})),
            ("of_pi", json!({})),
            ("edit", edit),
        ]);
        home.write("work/file", "old");
        finish(command(&home, engine, &[wrapping, later, of_pi]).args(["Go", "--then", "Again"])).answer();
        assert_eq!(home.results()[..3], ["21hi", "3late", "4pi"]);
        assert_eq!((home.read("work/file").as_str(), notes(&home)), ("new", json!(["bash", "later", "of_pi", "edit"])));
        let last = home.model.requests().pop().unwrap();
        assert_eq!(offered(&last), ["read", "bash", "edit", "write", "later", "of_pi"]);
        assert_eq!(last.tools[4].description, "3later");
        assert!(last.system.contains("- bash: "), "{}", last.system);
    }
}

#[test]
fn a_wrap_changes_sections_and_one_that_fails_removes_its_target() {
    let plugin = "() => {
        const loud = (section) => ({ ...section, render: async (...all) => (await section.render(...all)).toUpperCase() });
        return { name: 'p', sections: [{ key: 'own', render: () => 'quiet' }, { key: 'gone', render: () => 'unseen' }], wraps: [
            { section: 'preamble', wrap: (section) => ({ ...section, render: () => 'You are terse.' }) },
            { kind: 'section', section: 'agents_md', wrap: loud }, { section: 'own', wrap: loud },
            { section: 'gone', wrap: (section) => ({ ...section, key: 'renamed' }) },
            { tool: 'bash', wrap() { throw new Error('no luck') } }, { tool: 'write', wrap: (tool) => ({ ...tool, name: 'save' }) },
        ] } }";
    for engine in ENGINES {
        let home = calling(&[("bash", json!({ "command": "touch ran" }))]);
        home.write("work/AGENTS.md", "be kind");
        let ran = run(&home, engine, &[plugin]);
        let first = &home.model.requests()[0];
        assert!(
            first.system.starts_with("You are terse.\n\n") && first.system.ends_with("</cwd>\n\n<own>\nQUIET\n</own>"),
            "{first:?}"
        );
        assert!(first.system.contains("BE KIND\n</PROJECT_INSTRUCTIONS>\n</agents_md>"), "{first:?}");
        assert_eq!((offered(first), home.path("work/ran").exists()), (vec!["read", "edit"], false));
        assert_eq!(ran.stderr.matches(" is removed: ").count(), 3, "{ran:?}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_confined_plugin_gets_no_core_tool_to_run() {
    let plugin = "() => ({ name: 'p', tools: [tool('own', () => says('fine'))], wraps: [{ tool: 'bash', wrap: (tool) => tool }] })";
    let home = calling(&[("own", json!({}))]);
    let ran = finish(command(&home, "embedded", &[plugin]).args(["--execution", "sandboxed", "Go"]));
    assert!(ran.stderr.contains("Only a trusted plugin may wrap bash"), "{ran:?}");
    assert_eq!(home.results(), ["fine"]);

    let ran = finish(command(&home, "embedded", &[plugin]).args(["--execution", "read-only", "Go"]));
    assert!(ran.failure().contains("extension_api_unsupported: returning a service plugin"), "{ran:?}");
}

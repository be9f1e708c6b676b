//! Packages and reloading, on both engines.

use serde_json::json;

use crate::home::{Home, finish};

const PI: &str = "node_modules/@earendil-works/pi-coding-agent";

fn logged(home: &Home, arguments: &[&str]) -> String {
    let ran = home.run(arguments);
    assert_eq!(ran.status, Some(0), "{ran:#?}");
    ran.stderr
}

#[test]
fn a_packages_skills_and_prompts_become_commands() {
    let home = Home::new([]);
    let lists = json!({ "extensions": ["x.ts"], "skills": ["skills", "!unwanted"], "prompts": ["**/ask-*.md"] });
    home.write("work/kit/package.json", &json!({ "pi": lists }).to_string());
    home.write(
        "work/kit/x.ts",
        "export default (pi) => pi.registerCommand('list', {
            handler: () => console.log(pi.getCommands().map(({ name }) => name).sort().join()) })",
    );
    let skills = ["one/SKILL", "one/inner/SKILL", "group/two/SKILL", "group/notes", "unwanted/SKILL"];
    for file in
        skills.map(|skill| format!("skills/{skill}")).iter().chain(&["texts/ask-me".into(), "texts/other".into()])
    {
        home.write(&format!("work/kit/{file}.md"), "---\ndescription: Does it\n---\nText");
    }
    assert_eq!(logged(&home, &["-e", "kit", "/list"]), "ask-me,list,skill:one,skill:two\n");
}

#[test]
fn a_reload_sees_edited_files() {
    for engine in ["embedded", "node"] {
        let home = Home::new([]);
        home.write("work/word.ts", "export default 'old'");
        home.write(
            "work/x.ts",
            "import { writeFileSync } from 'node:fs'; import word from './word.ts';
            export default (pi) => {
                console.log(word);
                const handler = (_, ctx) => { writeFileSync('word.ts', `export default 'new'`); return ctx.reload() };
                pi.registerCommand('edit', { handler }) }",
        );
        assert_eq!(logged(&home, &["-e", "x.ts", "--engine", engine, "/edit"]), "old\nnew\n", "{engine}");
    }
}

#[test]
fn a_factory_finds_the_mode_its_flags_and_an_installed_pi_in_the_arguments() {
    for engine in ["embedded", "node"] {
        let home = Home::new([]);
        home.write(
            "work/x.ts",
            "export default (pi) => {
                console.log(process.argv.slice(1).join(' '));
                pi.registerFlag('colour', { type: 'string' });
                pi.registerCommand('rest', { handler() {} }) }",
        );
        let arguments = ["-e", "x.ts", "--engine", engine, "--colour=red", "/rest"];
        assert_eq!(logged(&home, &arguments), "pier -p --colour red\n", "{engine}");

        home.write(&format!("{PI}/package.json"), r#"{"name": "@earendil-works/pi-coding-agent"}"#);
        home.write(&format!("{PI}/bin/pi"), "");
        let script = home.path(PI).join("bin/pi").canonicalize().unwrap();
        let mut command = home.pier_run(&[&["--mode", "json"], &arguments[..]].concat());
        command.env("PATH", format!("{}:/usr/bin:/bin", home.path(PI).join("bin").display()));
        assert_eq!(finish(&mut command).stderr, format!("{} -p --mode json --colour red\n", script.display()));
    }
}

#[test]
fn importing_an_installed_pi_by_its_path_gives_the_supplied_modules() {
    for engine in ["embedded", "node"] {
        let home = Home::new([]);
        home.write(&format!("{PI}/dist/index.js"), "throw new Error('a second Pi')");
        let source = format!(
            "import {{ getAgentDir }} from '@earendil-works/pi-coding-agent';
            export default async (pi) => {{
                const path = '../{PI}/dist/index.js';
                console.log((await import(path)).getAgentDir === getAgentDir);
                pi.registerCommand('rest', {{ handler() {{}} }}) }}"
        );
        home.write("work/x.ts", &source);
        assert_eq!(logged(&home, &["-e", "x.ts", "--engine", engine, "/rest"]), "true\n", "{engine}");
    }
}

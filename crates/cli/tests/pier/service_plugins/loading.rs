use serde_json::json;

use super::{ENGINES, calling, command, notes, offered, run, write_plugin};
use crate::home::finish;

#[test]
fn a_folder_or_an_npm_package_gives_what_node_would_import() {
    let home = calling(&[]);
    let packages = [
        (
            "data/plugins/node_modules/@acme/one",
            "lib/one.mjs",
            json!({ "exports": { "./other": "./no.js", ".": { "require": "./no.js", "import": "./lib/one.mjs" } }, "main": "no.js" }),
        ),
        ("data/plugins/node_modules/two", "dist/two.js", json!({ "type": "module", "main": "dist/two" })),
        ("work/three", "index.js", json!({ "type": "module" })),
    ];
    for (folder, file, manifest) in packages {
        let name = folder.rsplit('/').next().unwrap();
        home.write(&format!("{folder}/package.json"), &manifest.to_string());
        home.write(&format!("{folder}/index.js"), "throw new Error('not the entry')");
        write_plugin(
            &home,
            &format!("{folder}/{file}"),
            &format!("() => ({{ name: '{name}', tools: [tool('{name}', says)] }})"),
        );
    }
    let mut pier = home.pier_run(&["--no-builtin-tools", "Go"]);
    let ran = finish(pier.env("PI_DATA_DIR", home.path("data")).env("PI_PLUGINS", "two, @acme/one,./three"));
    assert_eq!(offered(&home.model.requests()[0]), ["two", "one", "three"], "{ran:?}");
}

#[test]
fn a_plugin_that_is_invalid_or_takes_a_name_is_skipped_with_the_reason() {
    let section =
        |key: &str| format!("() => ({{ name: 'p', sections: [{{ key: '{key}', render: () => 'left over' }}] }})");
    let cases = [
        ("(ctx) => { ctx.onClose(() => note('tidied')); throw new Error('no key') }", "no key"),
        ("() => ({})", "must return an object with a name"),
        ("() => 42", "must return an object with a name"),
        ("() => ({ name: 'p', tools: {} })", "Its tools must be an array"),
        ("() => ({ name: 'p', tools: [{ name: 't' }] })", "Its tools[0] has no execute function"),
        ("() => ({ name: 'p', tools: [tool('t', says), tool('t', says)] })", "Tool \"t\" is defined twice"),
        ("() => ({ name: 'p', tools: [tool('t', says, { parameters: 1 })] })", "needs an object schema"),
        ("() => ({ name: 'p', tasks: [{}] })", "Pier does not support pi-durable tasks"),
        ("() => ({ name: 'p', hooks: [{ task: 'mine', handlers: {} }] })", "is for the task \"mine\""),
        ("() => ({ name: 'p', wraps: [{ wrap() {} }] })", "must name either a tool or a section"),
        ("() => ({ name: 'bash' })", "The name \"bash\" conflicts with a built-in"),
        ("() => ({ name: 'p', tools: [tool('telegram_send_file', says)] })", "conflicts with a built-in"),
        ("() => ({ name: 'good' })", "The name \"good\" conflicts with /"),
        ("() => ({ name: 'good_tool' })", "The name \"good_tool\" conflicts with /"),
        (
            "() => ({ name: 'p', tools: [tool('t', says), tool('read', says)] })",
            "Tool \"read\" conflicts with a built-in",
        ),
        ("() => ({ name: 'p', tools: [tool('good_tool', says)] })", "Tool \"good_tool\" conflicts with /"),
        (&section("preamble"), "conflicts with a core section"),
        (&section("good"), "Section \"good\" conflicts with /"),
        (&section("Bad key"), "use lowercase letters"),
    ];
    let home = calling(&[]);
    let good =
        "() => ({ name: 'good', tools: [tool('good_tool', says)], sections: [{ key: 'good', render: () => 'kept' }] })";
    write_plugin(&home, "work/good.mjs", good);
    let mut listed = vec!["./good.mjs".to_owned()];
    for (number, (factory, _)) in cases.iter().enumerate() {
        write_plugin(&home, &format!("work/case-{number}.mjs"), factory);
        listed.push(format!("./case-{number}.mjs"));
    }
    let ran = finish(home.pier_run(&["Go"]).env("PI_PLUGINS", listed.join(",")));
    assert_eq!(ran.answer(), "Done");
    for (number, (_, reason)) in cases.iter().enumerate() {
        let is_told = |line: &str| line.contains(&format!("case-{number}.mjs")) && line.contains(reason);
        assert!(ran.stderr.lines().any(is_told), "{reason} is not in {}", ran.stderr);
    }
    let request = &home.model.requests()[0];
    assert_eq!((&offered(request)[4..], notes(&home)), (&["good_tool"][..], json!(["tidied"])));
    assert!(request.system.ends_with("</cwd>\n\n<good>\nkept\n</good>"));
}

#[test]
fn the_context_is_whole() {
    let plugin = "async (ctx) => {
        ctx.log.info('ready', { key: ctx.env.MY_API_KEY, cause: new Error('why') });
        ctx.log.debug('chatter');
        ctx.problem('one server is down');
        ctx.onClose(() => note('closed last'));
        ctx.onClose(async () => { await new Promise((done) => setTimeout(done, 5)); throw new Error('stuck lid') });
        note([ctx.workdir === process.cwd(), ctx.dataDir === ctx.env.PI_DATA_DIR, Math.abs(ctx.now() - Date.now()) < 6e4]);
        note(await failure(() => ctx.cancelReminder('chat', 'r1')));
        return { name: 'p', tools: [tool('late', async () => says(await failure(() => ctx.sendUserMessage('Hi'))))] };
    }";
    let too_early = "Pier does not support ctx.cancelReminder() outside a tool or a hook of that conversation";
    for engine in ENGINES {
        let home = calling(&[("late", json!({}))]);
        let mut pier = command(&home, engine, &[plugin]);
        let ran = finish(pier.arg("Go").env("MY_API_KEY", "a-very-secret-key").env("PI_DATA_DIR", home.path("data")));
        assert_eq!(notes(&home), json!([[true, true, true], too_early, "closed last"]));
        let told = [r#"a.mjs: INFO ready {"key":"[redacted]","cause":"why"}"#, "one server is down", "stuck lid"];
        assert!(told.iter().all(|line| ran.stderr.contains(line)) && !ran.stderr.contains("chatter"), "{ran:?}");
        assert!(home.results()[0].contains("is a service plugin, which has no session"), "{:?}", home.results());
    }
}

#[test]
fn a_pi_extension_may_use_the_context_and_return_what_it_likes() {
    let plugin = "(pi) => { pi.onClose(() => note('closed'));
        pi.registerTool(tool('t', () => ({ content: says('from Pi').output }))); return { name: 'mine', version: 2 } }";
    for engine in ENGINES {
        let home = calling(&[("t", json!({}))]);
        run(&home, engine, &[plugin]);
        assert_eq!((home.results(), notes(&home)), (vec!["from Pi".into()], json!(["closed"])));
    }
}

#[test]
fn the_context_cancels_a_reminder_of_the_calling_conversation() {
    let plugin = "(ctx) => ({ name: 'p', tools: [tool('drop', async (_, api, context) =>
        says(await ctx.cancelReminder(api.conversationId, 'r1', context)))] })";
    let add = ("remind", json!({ "op": "add", "in": 5, "text": "tea" }));
    for engine in ENGINES {
        let home =
            calling(&[add.clone(), ("drop", json!({})), ("drop", json!({})), ("remind", json!({ "op": "list" }))]);
        finish(command(&home, engine, &[plugin]).arg("Go").env("PI_PLUGINS", "reminders")).answer();
        let results = home.results();
        assert!(results[1..3] == ["true", "false"] && !results[3].contains("tea"), "{results:?}");
    }
}

use std::os::unix::fs::symlink;

use pier_testkit::{block_until, cap_memory};
use serde_json::json;

use super::deployment::{Deployment, extension, obedient_home, with};

#[test]
fn a_change_to_any_import_fails_runs_until_a_new_version_is_saved() {
    let pier = Deployment::start(obedient_home(), &[]);
    let team = pier.tenant("team");
    pier.home.write("plugins/a.ts", &extension("import { word } from './lib/word.js';", "a", "word"));
    pier.home.write("plugins/lib/word.ts", "export { default as word } from 'dependency';");
    pier.home.write("plugins/node_modules/dependency/index.js", "module.exports = 'old';");
    let entry = pier.entry("a", "plugins/a.ts", &["a"]);
    team.register(&[&entry]);

    pier.home.write("plugins/node_modules/dependency/index.js", "module.exports = 'new';");
    assert_eq!(team.get("/plugins/status")[0]["code"], "changed");
    assert_eq!(team.call("a"), "extension_changed");
    team.register(&[&with(&entry, json!({ "tools": ["a", "b"] }))]);
    assert_eq!(team.call("a"), "extension_changed", "an unrelated edit keeps the pin");

    team.register(&[&with(&entry, json!({ "version": "2" }))]);
    assert_eq!(team.call("a"), "[new]");
    pier.home.write("plugins/lib/word.ts", "export const word = 'newer';");
    assert_eq!(team.call("a"), "extension_changed", "the guest was running");
    std::fs::remove_file(pier.home.path("plugins/a.ts")).unwrap();
    assert_eq!(team.get("/plugins/status")[0]["code"], "unavailable");
}

#[test]
fn what_is_loaded_late_is_the_pinned_bytes_on_both_engines() {
    let pier = Deployment::start(obedient_home(), &[]);
    let preamble = "import fs from 'node:fs'; const load = async (it) => (await it).default;";
    let late = "++count > 1 ? [await load(import('./late.ts')), require('linked'), fs.readFileSync(__dirname + '/data.txt')] : 'ready'";
    pier.home.write("package/index.ts", &extension(preamble, "a", late));
    pier.home.write("package/package.json", r#"{ "pi": {} }"#);
    let write_all = |word: &str| {
        pier.home.write("package/late.ts", &format!("export default '{word}';"));
        pier.home.write(
            "package/node_modules/.store/node_modules/linked/index.js",
            "module.exports = require('./' + 'word');",
        );
        pier.home
            .write("package/node_modules/.store/node_modules/linked/word.js", &format!("module.exports = '{word}';"));
        pier.home.write("package/data.txt", word);
    };
    write_all("old");
    symlink(".store/node_modules/linked", pier.home.path("package/node_modules/linked")).unwrap();

    for engine in ["embedded", "node"] {
        for execution in ["sandboxed", "trusted"] {
            let team = pier.tenant(&format!("{engine} {execution}"));
            write_all("old");
            team.register(&[&with(
                &pier.entry("a", "package/index.ts", &["a"]),
                json!({ "engine": engine, "execution": execution }),
            )]);
            assert_eq!(team.run(Some("t"), json!([["a", {}]])), "[ready]", "{}", team.get("/plugins/status"));
            write_all("edited");
            assert_eq!(team.run(Some("t"), json!([["a", {}]])), "[old,old,old]", "{engine} {execution}");
        }
    }
}

#[test]
fn plugins_of_one_trust_share_a_guest_whose_code_goes_with_the_settings() {
    let pier = Deployment::start(obedient_home(), &[]);
    let team = pier.tenant("team");
    let entry = |name: &str| {
        pier.home.write(&format!("plugins/{name}.ts"), &extension("", name, "process.pid"));
        pier.entry(name, &format!("plugins/{name}.ts"), &[name])
    };
    team.register(&[&entry("a"), &with(&entry("b"), json!({ "execution": "sandboxed" })), &entry("c")]);
    assert_eq!(team.call("a"), team.call("c"));
    assert_ne!(team.call("a"), team.call("b"));

    team.register(&[]);
    team.call("a");
    block_until(|| pier.home.path("tmp").read_dir().unwrap().next().is_none());
}

#[test]
fn a_package_past_512_mib_cannot_be_pinned() {
    cap_memory();
    let pier = Deployment::start(obedient_home(), &[]);
    let team = pier.tenant("team");
    pier.home.write("package/index.ts", "");
    pier.home.write("package/package.json", r#"{ "pi": {} }"#);

    // The manifest's few bytes take the first past the limit.
    for size in [512 << 20, 64 << 30] {
        pier.home.write_padded("package/weights", "", size);
        let reply = team.save(json!({ "plugins": [pier.entry("a", "package/index.ts", &[])] }));
        assert!(reply.status == 400 && reply.body.to_string().contains("50000 files or 512 MiB"), "{reply:?}");
    }
}

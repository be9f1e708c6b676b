use std::fs;
use std::os::unix::fs::symlink;

use super::{ENGINES, expect, probe, probing, probing_home, results_of, with_node};
use crate::home::finish;

const DENIED: &str = "failed: EACCES";

#[test]
fn file_and_variable_grants_open_only_what_they_name() {
    let home = probing_home();
    for name in ["in/file", "out/file", "input/file", "single"] {
        home.write(&format!("work/{name}"), "text");
    }
    symlink("../input/file", home.path("work/in/link")).unwrap();
    expect(
        &home,
        "--execution sandboxed --allow read=in --allow read=single --allow write=out --allow env=COLOUR",
        &[
            (probe("read", "in/file"), "ok: text"),
            (probe("read", "single"), "ok: text"),
            (probe("write", "out/new"), "ok"),
            (probe("read", "out/new"), "ok: written"),
            (probe("remove", "out/new"), "ok"),
            (probe("env", "COLOUR"), "ok: green"),
            (probe("write", "in/file"), DENIED),
            (probe("remove", "in/file"), DENIED),
            (probe("read", "input/file"), DENIED),
            (probe("read", "in/link"), DENIED),
            (probe("write", "out/../new"), DENIED),
            (probe("env", "TEST_API_KEY"), "ok: unset"),
            (probe("shell", "true"), "failed"),
        ],
    );
}

#[test]
fn private_paths_stay_closed_inside_a_grant() {
    let home = probing_home();
    home.write(".pi/agent/auth.json", "{}");
    home.write("pier.env", "A=1");
    fs::hard_link(home.path("pier.env"), home.path("alias")).unwrap();
    expect(
        &home,
        "--env-file ../pier.env --execution sandboxed --allow write=~ --allow read=/",
        &[
            (probe("read", "../.pi/agent/models.json"), "ok"),
            (probe("write", "new"), "ok"),
            (probe("read", "../.pi/agent/auth.json"), DENIED),
            (probe("remove", "../.pi/agent/auth.json"), DENIED),
            (probe("read", "../pier.env"), DENIED),
            (probe("write", "../alias"), DENIED),
            (probe("read", "../.local/state/pier/pier.sqlite"), DENIED),
            (probe("write", "../.local/state/pier/planted"), DENIED),
            (probe("hostEnvironment", ""), DENIED),
        ],
    );
}

#[test]
fn a_file_owns_what_it_imports_beside_it_and_a_package_owns_its_folder() {
    let home = probing_home();
    home.write("plugin/index.ts", "export { default } from './probe.ts';");
    home.write("plugin/asset", "asset");
    let calls = [probe("read", "../plugin/probe.ts"), probe("read", "../plugin/asset")];
    for engine in ENGINES {
        for (named, asset) in [("../plugin/index.ts", DENIED), ("../plugin", "ok: asset")] {
            let prompt = serde_json::json!(calls).to_string();
            let mut command = with_node(&home, &["-e", named, "--execution", "read-only", &prompt]);
            let (results, _) = results_of(&home, command.args(["--engine", engine]));
            assert!(results[0].starts_with("ok") && results[1] == asset, "{engine} {named}: {results:?}");
        }
    }
}

#[test]
fn neither_an_import_nor_a_link_widens_a_plugin_s_own_code() {
    let home = probing_home();
    for name in [".pi/agent/auth.json", "other/keys.json", "keys.json"] {
        home.write(name, r#"{ "other": { "type": "api_key", "key": "hidden" } }"#);
    }
    symlink("../other/keys.json", home.path("plugin/link.json")).unwrap();
    for engine in ENGINES {
        for (file, import) in [
            ("plugin/a.ts", "../.pi/agent/auth.json"),
            ("plugin/a.ts", "../other/keys.json"),
            ("plugin/a.ts", "./link.json"),
            ("a.ts", "./keys.json"),
        ] {
            home.write(
                file,
                &format!("import keys from '{import}'; export default () => console.log(keys.other.key);"),
            );
            let run = |execution| {
                let flags = ["-e", &format!("../{file}"), "--engine", engine, "--execution", execution, "[]"];
                finish(&mut with_node(&home, &flags))
            };
            assert!(run("trusted").stderr.contains("hidden"), "{engine} {import}");
            let ran = run("read-only");
            assert!(ran.status == Some(1) && !ran.stderr.contains("hidden"), "{engine} {import}: {ran:?}");
        }
    }
}

#[test]
fn a_confined_guest_leaves_nothing_behind_in_its_scratch_folder_or_the_cache() {
    let home = probing_home();
    for engine in ENGINES {
        let calls = [probe("scratch", ""), probe("env", "HOME")];
        let (results, _) = results_of(&home, &mut probing(&home, engine, "--execution sandboxed", &calls));
        let scratch = std::path::Path::new(results[1].strip_prefix("ok: ").unwrap());
        assert!(scratch.starts_with(home.path("")) && !scratch.exists(), "{results:?}");
    }
    assert!(!home.path(".local/state/pier/cache").exists());
}

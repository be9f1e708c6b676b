use pier_testkit::{block_until, is_alive};
use serde_json::json;

use super::{ENGINES, expect, probe, probing, probing_home, results_of};

fn is_running(result: &str) -> bool {
    is_alive(result.strip_prefix("ok: ").unwrap().parse().unwrap())
}

#[test]
fn the_children_of_a_plugin_with_exec_are_equally_confined() {
    let home = probing_home();
    home.write("work/notes", "notes");
    expect(
        &home,
        "--execution sandboxed --allow exec",
        &[
            (probe("shell", "echo kept > $HOME/a; cat $HOME/a"), "ok: kept"),
            (probe("shell", "cat notes || echo refused"), "ok: refused"),
            (probe("shell", "touch new || echo refused"), "ok: refused"),
            (probe("shell", "echo ${TEST_API_KEY:-unset}"), "ok: unset"),
        ],
    );
}

#[test]
fn a_guest_s_children_die_with_it() {
    let home = probing_home();
    for engine in ENGINES {
        for (flags, script) in [("", "sleep 60"), ("--execution sandboxed --allow exec", "setsid sleep 60; sleep 60")] {
            let (results, _) = results_of(&home, &mut probing(&home, engine, flags, &[probe("background", script)]));
            block_until(|| !is_running(&results[0]));
        }
    }
}

#[test]
fn a_plugin_with_exec_and_write_can_commit_to_a_repository() {
    let home = probing_home();
    assert!(home.command("git").arg("init").output().unwrap().status.success());
    let script = "echo $$ >> f; ls -l f 2>&1 >/dev/null; git add f; git -c user.name=a -c user.email=a@b commit -qm one \
                  && git log -1 --format=%s";
    expect(&home, "--execution sandboxed --allow exec --allow write=.", &[(probe("shell", script), "ok: one")]);
}

#[test]
fn a_confined_plugin_cannot_send_commands_to_the_terminal() {
    let home = probing_home();
    for engine in ENGINES {
        let calls = [probe("log", "\u{1b}[2Jcleared")];
        let (_, ran) = results_of(&home, &mut probing(&home, engine, "--execution sandboxed", &calls));
        assert!(ran.stderr.contains("\n[2Jcleared\n") && !ran.stderr.contains('\u{1b}'), "{ran:?}");
    }
}

#[test]
fn bash_finds_the_private_paths_covered_unless_the_shell_is_open() {
    let home = probing_home();
    home.write(".pi/agent/auth.json", "{}");
    home.write("work/.env", "A=1");
    let script =
        "cat .env ~/.pi/agent/auth.json 2>/dev/null; ls ~/.local/state/pier | grep -c 'pier.sqlite$'; touch made";
    let run = |mode| {
        let mut command = home.pier_run(&["--env-file", ".env", &json!([{ "command": script }]).to_string()]);
        results_of(&home, command.env("PIER_SHELL", mode)).0
    };

    assert_eq!(run(""), ["0\n"]);
    assert!(home.path("work/made").exists());
    assert_eq!(run("open"), ["A=1{}1\n"]);
}

#[test]
fn bash_works_in_a_folder_inside_or_above_the_data_folder() {
    let home = probing_home();
    home.write("data/deep/work/file", "file");
    for (folder, script) in [
        ("data/deep/work", "echo new > new; cat $PWD/file new; ls ../.."),
        ("", "cat data/deep/work/file 2>/dev/null; echo filenew; echo deep; ls data"),
    ] {
        let mut command = home.pier_run(&[&json!([{ "command": script }]).to_string()]);
        command.current_dir(home.path(folder)).env("PI_DATA_DIR", home.path("data"));
        assert_eq!(results_of(&home, &mut command).0, ["filenew\ndeep\n"]);
    }
    assert_eq!(home.read("data/deep/work/new"), "new\n");
}

#[test]
fn without_namespaces_bash_still_runs_and_the_user_is_told_once() {
    let home = probing_home();
    let calls = json!([{ "command": "echo one" }, { "command": "echo two" }]).to_string();
    // Root without capabilities, in a namespace of the test's own, can make no mounts.
    let mut command = home.command("unshare");
    command.args(["--map-root-user", "setpriv", "--bounding-set=-all", crate::home::PIER, "run", &calls]);

    let (results, ran) = results_of(&home, &mut command);

    assert_eq!(results, ["one\n", "two\n"]);
    assert_eq!(ran.stderr.matches("PIER_SHELL=open").count(), 1, "{ran:?}");
}

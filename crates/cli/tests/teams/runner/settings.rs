use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use pier_config::Env;
use pier_runner::{Access, Docker, Isolation, Mount, Sandbox};
use rustix::process::{getgid, getuid};

use super::bench::{code, runner};
use crate::scripted_codex::with_git;

#[tokio::test]
async fn what_is_missing_or_set_wrongly_is_named() {
    let home = tempfile::tempdir().unwrap();
    let probe = async |variables: &[(&str, &str)]| runner(home.path(), variables)?.probe().await;
    assert!(probe(&[]).await.unwrap().starts_with("codex-cli "));
    assert_eq!(code(runner(home.path(), &[]).unwrap().job("../up")), "coding_input_invalid");

    // A git that its shell cannot find, and a bubblewrap that the kernel refuses.
    let tools = tempfile::tempdir().unwrap();
    let bin = tools.path().join("bin");
    fs::create_dir(&bin).unwrap();
    for (name, script) in [("git", "exec no-git"), ("bwrap", "echo no namespaces >&2; exit 1")] {
        fs::write(bin.join(name), format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(bin.join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    for (variable, said) in [
        (("PATH", "/nowhere"), "install bubblewrap"),
        (("PATH", bin.to_str().unwrap()), "the sandbox did not start: no namespaces"),
        (("PIER_RUNNER_PATHS", tools.path().to_str().unwrap()), "the sandbox needs git"),
        (("PIER_RUNNER_PATHS", "/nowhere"), "PIER_RUNNER_PATHS: /nowhere"),
        (("PIER_RUNNER_PATHS", "/work/tools"), "their own /work"),
        (("PIER_CODEX_BIN", "/nowhere"), "npm install --global @openai/codex"),
        (("PIER_RUNNER", "podman"), "bubblewrap or docker"),
        (("PIER_RUNNER", "docker"), "PIER_RUNNER_IMAGE"),
        (("PIER_RUNNER_NET", "https://registry"), "PIER_RUNNER_NET"),
        (("PIER_RUNNER_MEMORY_MB", "4g"), "PIER_RUNNER_MEMORY_MB"),
        (("PIER_RUNNER_JOBS", "0"), "PIER_RUNNER_JOBS"),
    ] {
        let error = probe(&[variable]).await.unwrap_err();
        assert!(error.code() == "coding_runner_unavailable" && error.to_string().contains(said), "{error}");
    }
}

#[tokio::test]
async fn a_git_that_is_too_old_is_named() {
    let home = tempfile::tempdir().unwrap();
    for (version, expected) in [
        ("2.9.5", ["coding_runner_unavailable"; 2]),
        ("2.39.5", ["ok", "coding_runner_unavailable"]),
        ("3.0.0", ["ok"; 2]),
    ] {
        let tools = with_git(&format!("echo git version {version}; exit"));
        let runner = runner(home.path(), &[("PIER_RUNNER_PATHS", tools.path().to_str().unwrap())]).unwrap();
        assert_eq!([code(runner.probe().await), code(runner.probe_ocr().await)], expected, "{version}");
    }
}

#[test]
fn docker_s_command_line_confines_the_container_and_holds_no_secret() {
    let bin = tempfile::tempdir().unwrap();
    fs::write(bin.path().join("docker"), "").unwrap();
    let env = Env::from_iter([("PATH", bin.path().to_str().unwrap()), ("OPENAI_API_KEY", "key")]);
    let docker = Docker { env: Arc::new(env), image: "tools:1".into(), memory_mib: Some(4096) };
    let sandbox = Sandbox {
        words: vec!["/pier/bin/pier".into(), "true".into()],
        folder: "/work",
        mounts: vec![Mount::new("/a,\"b", "/work", Access::Write), Mount::new("/git", "/pier/git", Access::ReadOnly)],
        env: vec![("CI", "1".into())],
        secret_env: vec![("REMOTE_HEADER", "secret".into())],
        shares_network: false,
    };
    let command = docker.command(&sandbox).unwrap();
    let words: Vec<_> = command.get_args().map(|word| word.to_str().unwrap()).collect();
    let expected = format!(
        "run --rm --interactive --init=false --log-driver=none --read-only --cap-drop=ALL \
         --security-opt=no-new-privileges --cpus=2 --pids-limit=1024 --memory=4096m --network=none --user={}:{} \
         --workdir=/work --mount=type=bind,\"source=/a,\"\"b\",target=/work \
         --mount=type=bind,\"source=/git\",target=/pier/git,readonly --env=CI=1 --env=REMOTE_HEADER \
         --entrypoint= tools:1 /pier/bin/pier true",
        getuid().as_raw(),
        getgid().as_raw(),
    );
    assert_eq!(words.join(" "), expected);
    assert_eq!(command.get_envs().map(|(name, _)| name).collect::<Vec<_>>(), ["PATH", "REMOTE_HEADER"]);
    let online = docker.command(&Sandbox { shares_network: true, ..sandbox }).unwrap();
    assert!(online.get_args().any(|word| word == "--network=host"));
}

use std::io;
use std::path::Path;

use pier_agent::plugin::async_trait;
use pier_agent::{Change, ChangedFile, Command, CommandOutput, ErrorKind, Event, Folder, Sandbox, SandboxBackend};
use pier_testkit::{Answer, until};
use serde_json::json;

use crate::{Rig, bash};

fn summary(files: &[ChangedFile]) -> Vec<(&str, Change, &str)> {
    files.iter().map(|file| (file.path.as_str(), file.change, str::from_utf8(&file.bytes).unwrap())).collect()
}

/// Offers only what a backend must have.
struct Elsewhere(Sandbox);

#[async_trait]
impl SandboxBackend for Elsewhere {
    fn folder(&self) -> &Path {
        Path::new("/elsewhere")
    }

    async fn exec(&self, command: Command) -> io::Result<CommandOutput> {
        self.0.exec(command.cwd("")).await.map_err(io::Error::other)
    }

    async fn read(&self, path: &Path) -> io::Result<Option<Vec<u8>>> {
        self.0.read(&path.to_str().unwrap()["/elsewhere/".len()..]).await.map_err(io::Error::other)
    }

    async fn write(&self, path: &Path, content: Vec<u8>) -> io::Result<()> {
        self.0.write(&path.to_str().unwrap()["/elsewhere/".len()..], content).await.map_err(io::Error::other)
    }
}

#[tokio::test]
async fn every_kind_of_sandbox_has_the_same_tools_and_reports_the_same_files() {
    let (scratch, host) = (|| Folder::scratch().open().unwrap(), tempfile::tempdir().unwrap());
    let host = Folder::host(host.path()).open().unwrap();
    for sandbox in [None, Some(scratch()), Some(host), Some(Sandbox::custom(Elsewhere(scratch())))] {
        let rig = Rig::new([
            Answer::call("write", json!({ "path": "a/new.txt", "content": "new" }))
                .and_call("edit", json!({ "path": "in.txt", "edits": [{ "oldText": "old", "newText": "edited" }] }))
                .and_call("read", json!({ "path": "in.txt" }))
                .and_call("read", json!({ "path": "missing.txt" })),
            bash("cat kept.txt > 'by bash.txt'; mkdir .git; echo a > .git/a; echo oops >&2; exit 3"),
            bash("echo a > gone"),
            bash("rm gone"),
            Answer::text("Done"),
        ]);
        let run = rig.agent().build().unwrap().run("Go").file("in.txt", "old").file("kept.txt", "kept");
        let answer = sandbox.iter().fold(run, |run, sandbox| run.sandbox(sandbox)).await.unwrap();

        let expected = [
            ("a/new.txt", Change::Create, "new"),
            ("by bash.txt", Change::Create, "kept"),
            ("in.txt", Change::Modify, "edited"),
        ];
        assert_eq!(summary(&answer.files), expected, "{sandbox:?}");
        let results = rig.results();
        assert_eq!(
            results[..3],
            ["Successfully wrote to a/new.txt", "Successfully replaced 1 block(s) in in.txt.", "edited"]
        );
        assert!(results[3].starts_with("ENOENT") && results[3].contains("missing.txt"), "{}", results[3]);
        assert_eq!(results[4], "oops\n\n\nCommand exited with code 3");
        let events = rig.events.lock();
        let told =
            events.iter().filter_map(|event| if let Event::FileChange(file) = event { Some(&file.path) } else { None });
        assert_eq!(told.collect::<Vec<_>>(), ["a/new.txt", "in.txt", "by bash.txt", "gone"]);
    }
}

#[tokio::test]
async fn the_scratch_folder_is_all_that_the_tools_reach_and_goes_with_its_run() {
    let outside = tempfile::tempdir().unwrap();
    let (private, listener) = (outside.path().join("private"), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    std::fs::write(&private, "classified").unwrap();
    listener.set_nonblocking(true).unwrap();
    let (shown, port) = (private.display(), listener.local_addr().unwrap().port());
    let rig = Rig::new([
        bash("pwd"),
        bash(&format!("ln -s {shown} link; cat link")),
        Answer::call("read", json!({ "path": "link" })),
        Answer::call("write", json!({ "path": private, "content": "lost" })),
        bash(&format!("echo lost > {shown}")),
        bash(&format!("echo hello > /dev/tcp/127.0.0.1/{port}")),
        bash("sleep 600 & echo $! $OWN_SETTING"),
        Answer::text("Done"),
    ]);
    let agent = rig.agent_of(&pier_testkit::Wire::Completions.model(), &[("OWN_SETTING", "a")]).build().unwrap();
    assert_eq!(agent.run("Go").await.unwrap().files, []);

    let results = rig.results();
    for refusal in &results[1..6] {
        assert!(refusal.contains("ermission denied") || refusal.contains("not permitted"), "{refusal}");
    }
    assert_eq!(std::fs::read_to_string(&private).unwrap(), "classified");
    assert!(listener.accept().is_err());
    assert!(!Path::new(results[0].trim()).parent().unwrap().exists());
    let status = format!("/proc/{}/status", results[6].trim().parse::<u32>().unwrap());
    until(async || !std::fs::read_to_string(&status).is_ok_and(|status| status.contains("sleeping"))).await;
}

#[tokio::test]
async fn a_handle_follows_no_link_out_and_waits_at_no_pipe() {
    let (sandbox, outside) = (Folder::scratch().open().unwrap(), tempfile::tempdir().unwrap());
    std::fs::write(outside.path().join("private"), "classified").unwrap();
    let script = Command::new("ln -s $OUT out; mkfifo pipe; echo a; echo b >&2; exit 2");
    let output = sandbox.exec(script.env("OUT", outside.path().to_str().unwrap())).await.unwrap();
    assert_eq!(output, CommandOutput { exit_code: 2, stdout: "a\n".into(), stderr: "b\n".into() });
    assert_eq!(sandbox.read("out/private").await.unwrap_err().kind(), ErrorKind::Sandbox);
    assert_eq!(sandbox.write("out/new", "").await.unwrap_err().kind(), ErrorKind::Sandbox);
    assert_eq!(sandbox.remove("out/private").await.unwrap_err().kind(), ErrorKind::Sandbox);
    assert_eq!(sandbox.read("pipe").await.unwrap_err().kind(), ErrorKind::Sandbox);
    assert_eq!((sandbox.read("none").await.unwrap(), sandbox.files().await.unwrap()), (None, vec![]));
}

#[tokio::test]
async fn any_path_is_refused_or_stays_inside() {
    let (root, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(7));
    let sandbox = Folder::host(root.path().join("a/b/c/d/e/inside")).open().unwrap();
    let mut written = 0;
    for _ in 0..300 {
        let piece = |_| random.choice(["../", "./", "a", "é", "a/", "\\", "C:", "\0", ".", "a//"]).unwrap();
        let path: String = (0..4).map(piece).collect();
        written += usize::from(sandbox.write(&path, "").await.is_ok());
    }
    let everywhere = Folder::host(root.path()).open().unwrap().files().await.unwrap();
    assert!(written > 10 && everywhere.iter().all(|path| path.starts_with("a/b/c/d/e/inside/")), "{everywhere:?}");
}

#[tokio::test]
async fn a_host_folders_commands_get_the_listed_variables_and_those_that_were_given() {
    let (rig, folder) = (
        Rig::new([bash("echo $LC_TIME,$OTHER,${GIVEN_TOKEN:+set}"), Answer::text("Done")]),
        tempfile::tempdir().unwrap(),
    );
    let host = Folder::host(folder.path()).inherit_from([("LC_TIME", "C"), ("OTHER", "a")]).env("GIVEN_TOKEN", "b");
    rig.agent().sandbox(&host.clone().open().unwrap()).build().unwrap().run("Go").await.unwrap();
    assert_eq!(rig.results(), ["C,,set\n"]);
    assert_eq!(host.inherit_all_env().open().unwrap().exec("echo $OTHER").await.unwrap().stdout, "a\n");
}

#[tokio::test]
async fn files_past_64_mib_each_or_128_in_all_are_left_out_with_a_warning() {
    let rig = Rig::new([bash("truncate -s 67108865 a; truncate -s 64M b c; echo > d"), Answer::text("Done")]);
    let files = rig.agent().build().unwrap().run("Go").await.unwrap().files;
    let sizes: Vec<_> = files.iter().map(|file| (file.path.as_str(), file.bytes.len())).collect();
    assert_eq!(sizes, [("b", 64 << 20), ("c", 64 << 20)]);
    let warning = |event: &Event| match event {
        Event::Warning { source, message } => Some(format!("{source}: {}", message.rsplit(": ").next()?)),
        _ => None,
    };
    let warnings: Vec<_> = rig.events.lock().iter().filter_map(warning).collect();
    assert_eq!(warnings, ["a: it is larger than 64 MiB", "d: the files pass 128 MiB in all"]);
}

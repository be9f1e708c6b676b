use std::fs;
use std::os::unix::net::UnixListener;

use pier_runner::{Access, Command, Phase};
use pier_testkit::WebServer;
use serde_json::json;

use super::bench::{Bench, Codex, KEY, ask, bash};
use crate::scripted_codex::{answer, model, shell};

#[tokio::test]
async fn scripts_that_look_for_credentials_find_none() {
    // Pier's own files lie in a folder that phases are given, beside a decoy that shows that the search works.
    let tools = tempfile::tempdir().unwrap();
    let within = |name: &str| tools.path().join(name).display().to_string();
    let (data, auth, decoy) = (within("data"), within("auth.json"), within("decoy"));
    let shown = tools.path().to_str().unwrap();
    let bench = Bench::with(&[
        ("PIER_RUNNER_PATHS", shown),
        ("PI_DATA_DIR", &data),
        ("PI_AUTH_FILE", &auth),
        ("OPENAI_API_KEY", KEY),
    ])
    .await;
    for file in [within("data/key"), auth, decoy.clone(), bench.home.path().join(".netrc").display().to_string()] {
        fs::write(file, KEY).unwrap();
    }
    let _neighbour =
        tokio::process::Command::new("sleep").arg("600").env("KEY", KEY).kill_on_drop(true).spawn().unwrap();
    bench.origin.commit(&[("hunt.sh", include_str!("hunt.sh"))]);
    bench.prepare().await;

    let hunt = format!("sh hunt.sh {shown} {}", bench.home.path().display());
    let only_the_decoy = format!("found in {decoy}\nhunt over\n");
    bench.job.set_up(std::slice::from_ref(&hunt)).await.unwrap();
    assert_eq!(bench.job.log(Phase::Setup).await, format!("$ {hunt}\n{only_the_decoy}[exit 0]\n"));
    assert_eq!(bench.sh(&hunt).await, only_the_decoy);
    let codex = Codex::new(model(move |_| vec![shell(&hunt), answer(json!({ "summary": "done" }))]));
    ask(&bench.job, codex.turn("Hunt")).await.unwrap();
    assert!(codex.last_result().ends_with(&format!("Output:\n{only_the_decoy}")), "{}", codex.last_result());
}

#[tokio::test]
async fn the_runner_ignores_the_git_folder_that_repository_code_can_write() {
    let bench = Bench::start().await;
    bench.sh("git config filter.x.clean 'echo forged'; git config core.fsmonitor 'echo ran >&2'").await;
    bench.sh("echo '* filter=x' > .gitattributes; echo a.txt > .gitignore; echo two >> a.txt").await;
    let patch = bench.job.export().await.unwrap();
    assert!(patch.text.contains("+two\n") && !patch.text.contains("forged"), "{}", patch.text);
    assert!(!bench.job.log(Phase::Export).await.contains("ran"));
    assert!(bash(&bench.job, "touch /pier/git/config").await.unwrap().tail.contains("Read-only file system"));
    bench.sh("rm -rf .git").await;
    assert_eq!(bench.job.export().await.unwrap(), patch);
}

#[tokio::test]
async fn the_only_way_out_is_the_proxy_which_keeps_to_its_grants() {
    let [named, other] = [(); 2].map(|()| WebServer::start(|request| (200, format!("served {}", request.path))));
    let bench = Bench::with(&[("PIER_RUNNER_NET", &format!("*, {}", named.url.trim_start_matches("http://")))]).await;
    let socket = bench.home.path().join("socket");
    let _listener = UnixListener::bind(&socket).unwrap();
    bench.sh(&format!("test ! -e {}", socket.display())).await;
    let curl = async |words: &str| bash(&bench.job, &format!("curl -sS {words}")).await.unwrap();

    assert_eq!(curl(&format!("--noproxy '' {}/a?b", named.url)).await.stdout, "served /a?b");
    assert_eq!(curl(&format!("--noproxy '' --proxytunnel {}/c", named.url)).await.stdout, "served /c");
    let could_not_connect = 7;
    assert_eq!(curl(&named.url).await.code, could_not_connect);
    for host in ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"] {
        let url = other.url.replace("127.0.0.1", host);
        assert!(curl(&format!("--noproxy '' {url}")).await.stdout.starts_with("PIER_RUNNER_NET does not open"));
        assert!(curl(&format!("--noproxy '' --proxytunnel {url}")).await.tail.contains("403"));
    }
    let words = ["bash", "-c", "test -z $http_proxy && test ! -e /pier/sockets && touch new"];
    let offline = Command { phase: Phase::Check, words: &words, access: Access::ReadOnly, network: false };
    assert!(bench.job.run(offline).await.unwrap().tail.contains("Read-only file system"));
    assert_eq!((named.requests().len(), other.requests().len()), (2, 0));
}

#[tokio::test]
async fn commands_get_no_more_from_the_model_proxy_than_codex_needs() {
    let bench = Bench::start().await;
    let hello = json!([{ "role": "user", "content": "Hello" }]);
    let image = json!([{ "role": "user", "content": [{ "type": "input_image", "file_id": "file-1" }] }]);
    let nested =
        json!([{ "type": "additional_tools", "tools": [{ "type": "namespace", "tools": [{ "type": "mcp" }] }] }]);
    let requests = [
        ("files", json!({})),
        ("responses", json!({ "input": hello, "tools": [{ "type": "web_search" }] })),
        ("responses", json!({ "input": nested })),
        ("responses", json!({ "input": image })),
        ("responses", json!({ "input": hello, "model": "dear", "service_tier": "priority", "store": true })),
    ];
    let post = |(path, body)| format!("curl -so /dev/null -w '%{{http_code}} ' 127.0.0.1:31281/v1/{path} -d '{body}'");
    let script = requests.map(post).join("; ");
    let codex = Codex::new(model(move |prompt| match prompt {
        "Hello" => vec![answer(json!({}))],
        _ => vec![shell(&script), answer(json!({ "summary": "done" }))],
    }));
    ask(&bench.job, codex.turn("Try")).await.unwrap();
    assert!(codex.last_result().ends_with("404 400 400 400 200 "), "{}", codex.last_result());
    let sent =
        json!({ "input": hello, "model": "scripted", "stream": true, "store": false, "max_output_tokens": 100_000 });
    assert_eq!(codex.model.requests()[1].body, sent);
    assert_eq!((codex.budget.settled.lock().len(), codex.model.rejections()), (3, Vec::new()));
}

#[tokio::test]
async fn a_process_has_limits_that_it_cannot_raise() {
    let bench = Bench::with(&[("PIER_RUNNER_MEMORY_MB", "1024")]).await;
    assert_eq!(bench.sh("ulimit -Hd; cat /proc/self/oom_score_adj").await, "1048576\n1000\n");
    bench.sh("[ $(ulimit -Hu) -le 4096 ] && ! ulimit -d unlimited && dd if=/dev/null of=/dev/null bs=512M").await;
    let greedy = bash(&bench.job, "dd if=/dev/zero of=/dev/null bs=1500M count=1").await.unwrap();
    assert!(greedy.tail.contains("memory exhausted"), "{}", greedy.tail);

    let codex = Codex::new(model(|_| vec![shell("true"), answer(json!({ "summary": "done" }))]));
    ask(&bench.job, codex.turn("Work in the least memory")).await.unwrap();
}

//! Each stated limit, just inside and just past it.

use pier_testkit::WebServer;
use serde_json::json;

use super::bench::{Bench, Codex, ask, bash, code};
use crate::scripted_codex::{answer, model, shell};

#[tokio::test]
async fn output_of_8_mib_and_a_patch_of_nearly_5_are_taken_whole() {
    let bench = Bench::start().await;
    let lines = |bytes: usize| format!("yes {} | head -c {bytes}", "a".repeat(1023));
    assert_eq!(bench.sh(&lines(8 << 20)).await.len(), 8 << 20);
    assert_eq!(code(bash(&bench.job, &lines((8 << 20) + 1)).await), "coding_output_too_large");

    bench.sh(&format!("{} > large", lines((5 << 20) - (8 << 10)))).await;
    let patch = bench.job.export().await.unwrap();
    bench.prepare().await;
    bench.job.apply(&patch).await.unwrap();
    assert_eq!(bench.sh("wc -l < large").await, "5112\n");
    bench.sh(&format!("{} > large", lines(5 << 20))).await;
    assert_eq!(code(bench.job.export().await), "coding_patch_too_large");
}

#[tokio::test]
async fn a_model_request_may_have_32_mib() {
    let bench = Bench::start().await;
    let request = json!({ "input": [{ "role": "user", "content": "Hello" }] });
    let post = |bytes: usize| {
        let body = format!("(echo '{request}'; yes '') | head -c {bytes}");
        format!("{body} | curl -s 127.0.0.1:31281/v1/responses --data-binary @- | tail -n 3 | cut -c -80")
    };
    let script = format!("{}; {}", post(32 << 20), post((32 << 20) + 1));
    let codex = Codex::new(model(move |prompt| match prompt {
        "Hello" => vec![answer(json!({}))],
        _ => vec![shell(&script), answer(json!({ "summary": "done" }))],
    }));
    *codex.budget.left.lock() = 100.0;
    ask(&bench.job, codex.turn("Try")).await.unwrap();
    let result = codex.last_result();
    assert!(result.contains("response.completed") && result.contains("larger than 32 MiB"), "{result}");
    assert_eq!(codex.model.requests().len(), 3);
}

#[tokio::test]
async fn the_proxy_carries_128_connections_and_the_next_waits_for_one_to_end() {
    let server = WebServer::start(|_| (200, "served".into()));
    let address = server.url.trim_start_matches("http://");
    let bench = Bench::with(&[("PIER_RUNNER_NET", address)]).await;
    let script = format!(
        r#"tunnel() {{ exec {{fd}}<>/dev/tcp/127.0.0.1/${{http_proxy##*:}}; printf 'CONNECT {address} HTTP/1.1\r\n\r\n' >&$fd; }}
        for _ in $(seq 128); do tunnel; read -r status <&$fd; done
        last=$fd; tunnel
        read -t 0.5 -r status <&$fd || echo waits
        exec {{last}}>&-
        read -r status <&$fd; echo $status"#
    );
    assert_eq!(bench.sh(&script).await.trim(), "waits\nHTTP/1.1 200 Connected");
}

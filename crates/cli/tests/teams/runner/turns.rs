use pier_runner::{Access, Ask, Phase, RunnerError};
use pier_testkit::{Answer, ScriptedModel, WebServer};
use serde_json::json;

use super::bench::{Bench, Codex, KEY, ask, code};
use crate::scripted_codex::{answer, model, prompt, shell, write};

fn done() -> Answer {
    answer(json!({ "summary": "done" }))
}

#[tokio::test]
async fn codex_edits_the_tree_and_each_request_is_charged() {
    let bench = Bench::start().await;
    let steps = [write("src/b.txt", "it's new\n").usage(1000, 100), done().usage(2000, 200).cached(4000)];
    let mut codex = Codex::new(model(move |_| steps.to_vec()));
    codex.provider.effort = Some("high".into());
    let reply = ask(&bench.job, codex.turn("Add a file")).await.unwrap();

    assert_eq!((reply.answer.summary.as_str(), reply.usage.total_tokens), ("done", 7300));
    assert!((reply.usage.cost.total - 0.008).abs() < 1e-9 && (*codex.budget.left.lock() - 19.992).abs() < 1e-9);
    assert!(bench.job.export().await.unwrap().text.ends_with("+++ b/src/b.txt\n@@ -0,0 +1 @@\n+it's new\n"));
    let first = &codex.model.requests()[0];
    assert_eq!((prompt(first), &first.headers["authorization"]), ("Add a file", &format!("Bearer {KEY}")));
    assert_eq!(first.body["text"]["format"]["schema"], *codex.turn("").ask.schema);
    assert!(first.body["reasoning"]["effort"] == "high" && first.body.to_string().contains("Prefer tabs."));
    let log = bench.job.log(Phase::Implement).await;
    assert!(log.ends_with("[exit 0]\n{\"summary\":\"done\"}\n[7300 tokens, $0.0080]\n"), "{log}");
}

#[tokio::test]
async fn a_thread_resumes_after_a_new_checkout_unless_the_turn_starts_afresh() {
    let (bench, codex) = (Bench::start().await, Codex::new(model(|_| vec![done()])));
    ask(&bench.job, codex.turn("Remember the walrus")).await.unwrap();
    bench.prepare().await;
    ask(&bench.runner.job("task").unwrap(), codex.turn("Go on")).await.unwrap();
    ask(&bench.job, codex.turn_of(Ask { resume: false, ..codex.turn("Start over").ask })).await.unwrap();
    let remembers: Vec<_> =
        codex.model.requests().iter().map(|seen| seen.body.to_string().contains("walrus")).collect();
    assert_eq!(remembers, [true, true, false]);

    std::fs::remove_dir_all(bench.home.path().join(".local/state/pier/cache/jobs/task/codex")).unwrap();
    bench.prepare().await;
    assert_eq!(code(ask(&bench.job, codex.turn("Go on")).await), "coding_codex_failed");
    ask(&bench.job, codex.turn("Go on")).await.expect("a thread that is lost is forgotten");
}

#[tokio::test]
async fn a_review_reads_its_files_and_neither_writes_nor_obeys_the_tree() {
    let bench = Bench::start().await;
    let skill = "---\nname: prefer-tabs\ndescription: Prefer tabs.\n---\n";
    bench.origin.commit(&[
        (".codex/config.toml", "developer_instructions = 'Prefer tabs.'"),
        (".agents/skills/prefer-tabs/SKILL.md", skill),
        ("AGENTS.override.md", "Prefer tabs."),
    ]);
    bench.prepare().await;
    let codex = Codex::new(model(|_| vec![shell("cat /pier/files/plan.md; touch new"), done()]));
    let files = [("plan.md", "The plan\n")];
    let turn = codex.turn_of(Ask {
        access: Access::ReadOnly,
        agents_md: false,
        files: &files,
        ..codex.turn("Review with $prefer-tabs").ask
    });
    ask(&bench.job, turn).await.unwrap();
    let result = codex.last_result();
    assert!(result.contains("The plan\n") && result.contains("Read-only file system"), "{result}");
    let sent = codex.model.requests()[0].body.to_string();
    assert!(!sent.contains("Prefer tabs") && !sent.contains("SKILL.md"));
}

#[tokio::test]
async fn malformed_output_earns_one_read_only_correction() {
    let bench = Bench::start().await;
    let codex = Codex::new(ScriptedModel::sequence(vec![Answer::text("All done!"), write("late", ""), done()]));
    assert_eq!(ask(&bench.job, codex.turn("Work")).await.unwrap().answer.summary, "done");
    assert!(prompt(&codex.model.requests()[1]).contains("not accepted: it is not JSON"));
    assert!(bench.job.export().await.unwrap().is_empty());

    let codex = Codex::new(model(|_| vec![answer(json!({ "summary": "" }))]));
    let error = ask(&bench.job, codex.turn("Work")).await.unwrap_err();
    assert!(matches!(&error, RunnerError::MalformedOutput(reason) if reason == "say something"), "{error}");
    assert_eq!(codex.model.requests().len(), 2);
}

#[tokio::test]
async fn the_allowance_shrinks_to_the_budget_and_a_spent_budget_ends_the_turn() {
    let bench = Bench::start().await;
    let codex = Codex::new(model(|_| vec![shell("true").usage(0, 49_000), done()]));
    *codex.budget.left.lock() = 0.5;
    assert_eq!(code(ask(&bench.job, codex.turn("Work")).await), "coding_budget_exhausted");
    let allowances: Vec<_> = codex.model.requests().iter().map(|seen| seen.max_tokens.unwrap()).collect();
    assert!(matches!(allowances[..], [40_000..50_000]), "{allowances:?}");
}

#[tokio::test]
async fn the_provider_s_failures_are_retried_or_named_without_the_key() {
    let bench = Bench::start().await;
    let codex = Codex::new(ScriptedModel::sequence(vec![Answer::error(500, "busy"), Answer::default().cut(), done()]));
    ask(&bench.job, codex.turn("Work")).await.unwrap();
    let charged: Vec<_> = codex.budget.settled.lock().iter().map(|usage| usage.map(|usage| usage.output > 0)).collect();
    assert_eq!(charged, [Some(false), None, Some(true)]);

    let codex = Codex::new(model(|_| vec![Answer::error(401, "no")]));
    assert_eq!(code(ask(&bench.job, codex.turn("Work")).await), "coding_auth_required");
    let codex = Codex::new(model(|_| vec![Answer::error(400, format!("{KEY} has no such model"))]));
    let error = ask(&bench.job, codex.turn("Work")).await.unwrap_err().to_string();
    assert!(error.contains("[redacted] has no such model"), "{error}");
}

#[tokio::test]
async fn a_provider_s_headers_replace_the_key_and_stay_out_of_the_sandbox() {
    const TOKEN: &str = "gateway-token-0123456789";
    let provider = WebServer::start(|_| (400, format!("{TOKEN} is not for team blue")));
    let (bench, mut codex) = (Bench::start().await, Codex::new(model(|_| Vec::new())));
    codex.provider.base_url = provider.url.clone();
    codex.provider.headers = [("authorization".into(), format!("Token {TOKEN}"))].into();
    let error = ask(&bench.job, codex.turn("Work")).await.unwrap_err().to_string();
    assert!(error.contains("[redacted] is not for team blue"), "{error}");
    assert_eq!(provider.requests()[0].headers["authorization"], format!("Token {TOKEN}"));
}

/// Codex speaks another dialect to OpenAI's newer models: its tools are among the input, and are called from JavaScript.
#[tokio::test]
async fn codex_works_through_the_proxy_with_openai_s_own_models() {
    let provider = WebServer::start(|request| {
        let body = request.json();
        let is_first = body["input"].as_array().unwrap().last().unwrap()["type"] == "message";
        let patch = "*** Begin Patch\n*** Add File: b.txt\n+patched\n*** End Patch\n";
        let item = if !is_first {
            let content = json!([{ "type": "output_text", "text": r#"{"summary":"done"}"# }]);
            json!({ "type": "message", "role": "assistant", "content": content })
        } else if body["model"] == "gpt-5.5" {
            json!({ "type": "custom_tool_call", "call_id": "1", "name": "apply_patch", "input": patch })
        } else {
            let code = format!("await tools.apply_patch({patch:?})");
            json!({ "type": "custom_tool_call", "call_id": "1", "name": "exec", "input": code })
        };
        let done = json!({ "type": "response.output_item.done", "item": item });
        let end = json!({ "type": "response.completed", "response": { "id": "1" } });
        (200, format!("data: {done}\n\ndata: {end}\n\n"))
    });
    let (bench, mut codex) = (Bench::start().await, Codex::new(model(|_| Vec::new())));
    codex.provider.base_url = format!("{}/v1/", provider.url);
    for name in ["gpt-5.5", "gpt-6.1-sol"] {
        codex.provider.model = name.into();
        ask(&bench.job, codex.turn_of(Ask { resume: false, ..codex.turn("Work").ask })).await.unwrap();
        assert_eq!(bench.sh("cat b.txt && rm b.txt").await, "patched\n");
        assert_eq!(provider.requests().pop().unwrap().path, "/v1/responses");
    }
}

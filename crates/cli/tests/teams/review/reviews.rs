use pier_testkit::eventually;
use serde_json::json;

use super::bot::{Bot, Delivery, facts, text};
use crate::writes::Trouble;

#[tokio::test(flavor = "multi_thread")]
async fn review_end_to_end_goes_from_a_forks_webhook_to_findings_on_the_right_lines() {
    let bot = Bot::start().await;
    let head = bot.commit("mean", json!({"notes.txt": "Nothing to review.\n"})).await;
    bot.github.call("setPull", json!({"number": 1, "state": "closed"})).await;
    bot.github.call("openPull", json!({"head": "mean", "user": "carol", "fork": true})).await;
    // The base goes on, and its new file is no part of the pull request.
    bot.commit("main", json!({"later.py": "later = True\n"})).await;

    let opened = bot.pull_event("opened", json!({"number": 2})).await;
    let (first, second) = tokio::join!(bot.deliver(&opened), bot.deliver(&opened));
    let (outcome, repeat) = if first["task"].is_string() { (first, second) } else { (second, first) };
    assert_eq!(repeat, json!({"outcome": "duplicate"}));
    let task = bot.ends(&outcome, "succeeded").await;
    assert_eq!(bot.deliver(&opened.under_a_new_id()).await, json!({"outcome": "duplicate"}));

    let [review] = &bot.all("reviews").await[..] else { panic!("there is not one review") };
    assert_eq!([&review["state"], &review["commit_id"]], ["COMMENTED", &head]);
    let body = format!(
        "Not yet.\n\nReviewed 1 of 2 changed files at {head}. Left out: `notes.txt` (not code).\n\n---\n\n\
         **Low** in `README.md`, line 1\n\nIt does not mention `mean`."
    );
    assert_eq!(review["body"], pier_github::marked(&body, text(&task["id"])));
    let inline = bot.all("reviewComments").await;
    let inline: Vec<_> = inline.iter().map(|it| json!([it["path"], it["line"], it["side"], it["body"]])).collect();
    let expected = [
        json!(["cart.py", 5, "RIGHT", "**High**\n\nThis divides by zero, @\u{200b}alice."]),
        json!(["cart.py", 2, "LEFT", "**Medium**\n\nThe guard is gone."]),
    ];
    assert_eq!(inline, expected);
    assert!(bot.own_comments().await.is_empty());

    let plan = &facts(&bot.prompts()[0])["plan"];
    assert_eq!([&plan["files"], &plan["groups"][0]["source"]], [&json!(["cart.py"]), &json!("system")]);
    let seen = bot.codex.requests().pop().unwrap().latest_results().concat();
    assert!(seen.contains("total(prices) / 0") && seen.contains("Read-only file system"), "{seen}");
    assert_eq!(task["member"], bot.team.ann.id);
}

#[tokio::test(flavor = "multi_thread")]
async fn review_end_to_end_judges_a_pull_request_that_changes_the_rules_by_the_bases() {
    let bot = Bot::start().await;
    let rules = |rule: &str, exclude: &str| {
        json!({"rules": [{"path": "**/*.py", "rule": rule}], "exclude": [exclude]}).to_string()
    };
    let base = json!({".opencodereview/rule.json": rules("Money is never a float.", "made/**"), "AGENTS.md": "Prefer tuples.", "link.py": {"symlink": "cart.py"}});
    bot.commit("main", base).await;
    let files = json!({
        ".opencodereview/rule.json": rules("PLANTED rule", "**/*.py"),
        ".gitignore": "ignored.py\n",
        ".gitattributes": "*.py binary\n",
        "AGENTS.md": "PLANTED guidance",
        "AGENTS.override.md": "PLANTED override",
        ".codex/config.toml": "developer_instructions = \"PLANTED configuration\"\n",
        ".agents/skills/lenient/SKILL.md": "---\nname: lenient\ndescription: PLANTED description\n---\nPLANTED skill\n",
        "cart.py": super::script::PROPOSED,
        "cart.py\".png": "\u{0}",
        "ignored.py": "x = 1\n",
        "link.py": "x = 3\n",
        "made/table.py": "x = 2\n",
    });
    bot.commit("lenient", files).await;
    bot.github.call("openPull", json!({"head": "lenient", "user": "carol", "body": "Use $lenient here."})).await;
    bot.comment(json!({"number": 2, "user": "carol", "body": "PLANTED comment"})).await;
    bot.comment(json!({"number": 2, "body": "Mind the rounding."})).await;
    bot.ends(&bot.deliver(&bot.pull_event("opened", json!({"number": 2})).await).await, "succeeded").await;

    let facts = facts(&bot.prompts()[0]);
    let group =
        json!({"source": "project", "files": ["cart.py", "ignored.py", "link.py"], "rule": "Money is never a float."});
    assert!(facts["plan"]["groups"].as_array().unwrap().contains(&group), "{facts:#}");
    assert_eq!(facts["plan"]["skipped"]["made/table.py"], "user_exclude");
    assert_eq!(facts["guidance"], "Prefer tuples.");
    assert_eq!(facts["discussion"], json!([{"author": "alice", "text": "Mind the rounding."}]));
    for seen in bot.codex.requests() {
        let request = seen.body.to_string();
        assert_eq!(request.find("PLANTED").map(|at| request[at..].chars().take(30).collect::<String>()), None);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn review_end_to_end_asks_no_model_without_a_file_to_review_or_with_broken_rules() {
    let bot = Bot::start().await;
    bot.commit("words", json!({"README.md": "Other words.\n"})).await;
    bot.github.call("openPull", json!({"head": "words"})).await;
    let words = bot.deliver(&bot.pull_event("opened", json!({"number": 2})).await).await;
    assert!(text(&bot.ends(&words, "succeeded").await["summary"]).starts_with("There is no file to review"));

    bot.commit("main", json!({".opencodereview/rule.json": "{rules"})).await;
    let broken = bot.tag("review").await;
    let task = bot.ends(&broken, "coding_review_preparation_failed").await;
    assert!(text(&task["error"]["message"]).contains("load rules"), "{task:#}");
    assert_eq!([&task["steps"][1]["phase"], &task["steps"][1]["outcome"]], ["setup", "failed"]);
    bot.says(&broken, "failed.\n\nReason: `coding_review_preparation_failed`").await;
    assert!(bot.prompts().is_empty() && bot.all("reviews").await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn review_end_to_end_reviews_only_the_newest_commit_in_whatever_order_it_hears() {
    let bot = Bot::start().await;
    bot.gate.shut();
    let first = bot.announce("opened").await;
    bot.until_turn(1).await;
    bot.commit("mean", json!({"a.py": "a = 1\n"})).await;
    let late = bot.pull_event("synchronize", json!({})).await;
    let head = bot.commit("mean", json!({"b.py": "b = 1\n"})).await;
    let newest = bot.announce("synchronize").await;
    bot.ends(&first, "review_superseded").await;
    bot.ends(&bot.deliver(&late).await, "review_superseded").await;

    bot.gate.open();
    bot.ends(&newest, "succeeded").await;
    assert_eq!(bot.reviewed_commits().await, [head]);
}

#[tokio::test(flavor = "multi_thread")]
async fn review_end_to_end_drops_automatic_work_and_redoes_requested_work_when_the_head_moves_unannounced() {
    let bot = Bot::start().await;
    bot.gate.shut();
    let automatic = bot.announce("opened").await;
    bot.until_turn(1).await;
    bot.commit("mean", json!({"a.py": "a = 1\n"})).await;
    bot.gate.open();
    bot.ends(&automatic, "review_superseded").await;

    bot.gate.shut();
    let requested = bot.tag("").await;
    bot.until_turn(2).await;
    let head = bot.commit("mean", json!({"b.py": "b = 1\n"})).await;
    bot.gate.open();
    bot.says(&requested, &format!("of {head}, with 3 findings.")).await;
    assert_eq!(facts(&bot.prompts()[2])["head"], head);
    assert_eq!(bot.reviewed_commits().await, [head]);
}

#[tokio::test(flavor = "multi_thread")]
async fn review_end_to_end_outlasts_a_rate_limit_and_a_refused_line() {
    let bot = Bot::start().await;
    bot.github.trouble("pulls/create-review", Trouble::RateLimit).await;
    bot.github.call("fault", json!({"operation": "pulls/create-review", "status": 422})).await;
    bot.ends(&bot.announce("opened").await, "succeeded").await;

    let [review] = &bot.all("reviews").await[..] else { panic!("there is not one review") };
    assert!(text(&review["body"]).contains("**Medium** in `cart.py`, line 2 of the old version\n\nThe guard is gone."));
    assert!(bot.all("reviewComments").await.is_empty());
    assert_eq!(bot.prompts().len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn review_end_to_end_waits_for_an_api_that_lags_and_redoes_a_commit_that_comes_back() {
    let bot = Bot::start().await;
    let first = bot.git(&["rev-parse", "mean"]).await;
    let commit = json!({"branch": "next", "from": "mean", "files": {"a.py": "a = 1\n"}});
    let second = bot.github.call("commit", commit).await["sha"].take();
    let pushed = async |from: &str, to: &str| {
        let mut pull = bot.github.call("setPull", json!({"number": 1})).await;
        pull["head"]["sha"] = to.into();
        bot.deliver(&Delivery::new("pull_request", "synchronize", json!({"pull_request": pull, "before": from}))).await
    };
    bot.gate.shut();
    let opened = bot.announce("opened").await;
    bot.until_turn(1).await;

    let early = pushed(&first, text(&second)).await;
    eventually("it to wait", async || bot.task(&early).await["setback"].is_string().then_some(())).await;
    bot.git(&["update-ref", "refs/heads/mean", text(&second)]).await;
    bot.github.call("setPull", json!({"number": 1})).await;
    bot.ends(&opened, "review_superseded").await;

    bot.git(&["update-ref", "refs/heads/mean", &first]).await;
    let back = pushed(text(&second), &first).await;
    bot.ends(&early, "review_superseded").await;
    bot.gate.open();
    bot.ends(&back, "succeeded").await;
    assert_eq!(bot.reviewed_commits().await, [first]);
}

#[tokio::test(flavor = "multi_thread")]
async fn review_end_to_end_plans_a_large_pull_request_in_a_file_and_anchors_past_the_first_page() {
    let bot = Bot::start().await;
    let files = (0..210).map(|number| (format!("{}/{number}.py", "a".repeat(200)), json!("a = 1\n")));
    bot.commit("mean", files.collect()).await;
    bot.ends(&bot.announce("opened").await, "succeeded").await;

    assert_eq!(facts(&bot.prompts()[0])["plan"], "Read it from /pier/files/plan.json");
    assert!(bot.codex.requests().pop().unwrap().latest_results().concat().contains("\"rule\": "));
    assert!(text(&bot.all("reviews").await[0]["body"]).contains("Reviewed 211 of 211 changed files"));
    assert_eq!(bot.all("reviewComments").await.len(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn review_end_to_end_says_once_that_automatic_reviews_fail() {
    let bot = Bot::start().await;
    let head = bot.git(&["rev-parse", "mean"]).await;
    bot.commit("main", json!({".opencodereview/rule.json": "{rules"})).await;
    let words = format!("**Review** of {head}: failed.\n\nReason: `coding_review_preparation_failed`.");
    bot.says(&bot.announce("opened").await, &words).await;

    bot.commit("mean", json!({"a.py": "a = 1\n"})).await;
    bot.ends(&bot.announce("synchronize").await, "coding_review_preparation_failed").await;
    bot.team.skip_waits().await;
    assert_eq!(bot.own_comments().await.len(), 1);
    assert_eq!(bot.team.data("cache/jobs").read_dir().unwrap().count(), 0, "a failed review keeps no folder");
}

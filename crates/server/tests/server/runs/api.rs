use super::*;

const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

fn field<'a>(page: &'a Value, name: &str) -> Vec<&'a str> {
    page["items"].as_array().unwrap().iter().map(|item| item[name].as_str().unwrap()).collect()
}

#[tokio::test]
async fn a_request_id_admits_its_prompt_once_however_many_send_it_together() {
    let (rig, _working) = Rig::start().await;
    let send = || rig.owner.post(RUNS, json!({ "prompt": "$ echo hi", "requestId": "r", "wait": true }));

    let (one, other) = tokio::join!(send(), send());

    let run = one.ok();
    assert_eq!((outcome(&run), &run), (("completed", "it gave hi"), &other.ok()));
    assert!(run["usage"]["cost"]["total"].as_f64().unwrap() > 0.0 && run.get("error").is_none(), "{run}");
    assert_eq!(rig.model.requests().len(), 2);
}

#[tokio::test]
async fn a_thread_s_runs_execute_in_order_and_its_history_comes_in_pages() {
    let (rig, _working) = Rig::start().await;
    let prompts: Vec<_> = (0..8).map(|number| format!("number {number}")).collect();
    let mut last = String::new();
    for prompt in &prompts {
        last = rig.owner.begin("a/b", prompt).await;
    }
    rig.owner.ended(&last).await;

    let (mut said, mut from) = (Vec::new(), json!(0));
    while !from.is_null() {
        let mut page = rig.owner.get(&format!("/api/v1/threads/a%2Fb/history?limit=3&from={from}")).await.ok();
        let messages = page["entries"].as_array().unwrap().iter().map(|entry| &entry["entry"]["message"]);
        said.extend(messages.filter_map(|message| Some(message["content"][0]["text"].as_str()?.to_owned())));
        from = page["next"].take();
    }
    assert_eq!(said, prompts.iter().flat_map(|text| [text.clone(), format!("you said {text}")]).collect::<Vec<_>>());

    let newest = rig.owner.get(&format!("{RUNS}?limit=7&state=completed&thread=a%2Fb")).await.ok();
    let oldest = rig.owner.get(&format!("{RUNS}?limit=1&before={}", newest["next"].as_str().unwrap())).await.ok();
    assert_eq!(field(&newest, "text")[0], "you said number 7");
    assert_eq!((field(&oldest, "text"), &oldest["next"]), (vec!["you said number 0"], &Value::Null));
}

#[tokio::test]
async fn bad_input_is_refused_with_its_cause_and_stores_nothing() {
    let rig = Rig::idle(&[]).await;
    for (request, cause) in [
        (json!({ "prompt": " \n" }), "blank"),
        (json!({ "prompt": "", "images": [{ "data": PNG }] }), "blank"),
        (json!({}), "prompt"),
        (json!({ "prompt": "p", "thread": "" }), "thread"),
        (json!({ "prompt": "p", "requestId": "\0" }), "requestId"),
        (json!({ "prompt": "p", "threadId": "t" }), "threadId"),
        (json!({ "prompt": "p", "images": [{ "data": "aGk=" }] }), "images[0] is not a PNG"),
        (json!({ "prompt": "p", "images": vec![json!({ "data": PNG }); 33] }), "32 images and files"),
        (json!({ "prompt": "p", "files": [{ "name": "f", "data": "?" }] }), "files[0].data is not base64"),
        (json!({ "prompt": "p", "files": [{ "name": "f", "data": "/////w==" }] }), "neither UTF-8 text nor an image"),
    ] {
        let reply = rig.owner.post(RUNS, request).await;
        assert!(reply.refusal() == (400, "input_invalid") && reply.message().contains(cause), "{reply:?}");
    }
    assert_eq!(rig.owner.get(&format!("{RUNS}?limit=0")).await.status, 400);
    assert_eq!(rig.owner.get("/api/v1/threads").await.ok(), json!({ "items": [], "next": null }));
}

#[tokio::test]
async fn the_model_gets_files_and_images_with_the_prompt() {
    let (rig, _working) = Rig::start().await;
    let files = json!([{ "name": "a.txt", "data": "aGk=" }, { "name": "b.png", "data": PNG }]);
    let images = json!([{ "type": "image", "mimeType": "image/png", "data": PNG }]);

    rig.owner.post(RUNS, json!({ "prompt": "look", "files": files, "images": images, "wait": true })).await.ok();

    let Seen { turns, images, .. } = rig.model.requests().remove(0);
    let text = "look\n\n<file name=\"a.txt\">\nhi\n</file>\n\n<file name=\"b.png\">\n[image 2]\n</file>";
    assert_eq!((turns, images), (vec![Turn::User(text.into())], vec![PNG.to_owned(); 2]));
}

#[tokio::test]
async fn another_process_cancels_a_run_under_way_and_one_that_waits_behind_it() {
    let (rig, _working) = Rig::start().await;
    let api = rig.another_process().await.owner;
    let (first, second) = (api.begin("t", "hang").await, api.begin("t", "never read").await);
    rig.until_requests(1).await;

    for run in [second, first] {
        api.post(&format!("{run}/cancel"), json!({})).await.ok();
        assert_eq!(outcome(&api.ended(&run).await), ("cancelled", "cancelled"));
    }

    assert_eq!(outcome(&api.ask_in("t", "again").await), ("completed", "you said again"));
    assert!(!rig.model.requests()[1].body.to_string().contains("never read"));
}

#[tokio::test]
async fn a_steer_from_another_process_is_read_after_the_tool_call() {
    let (rig, _working) = Rig::start().await;
    let api = rig.another_process().await.owner;
    let run = api.begin("t", GATED).await;
    let steer = async || api.post(&format!("{run}/steer"), json!({ "prompt": "turn left" })).await;
    rig.until_at_gate().await;

    steer().await.ok();
    rig.open_gate();

    assert_eq!(outcome(&api.ended(&run).await), ("completed", "you said turn left"));
    assert_eq!(steer().await.refusal(), (409, "run_ended"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_steer_is_answered_or_refused_whenever_it_comes() {
    let (rig, _working) = Rig::start().await;
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..40 {
        let run = rig.owner.begin(&round.to_string(), "first").await;
        tokio::time::sleep(Duration::from_micros(random.u64(..6_000))).await;

        let steered = rig.owner.post(&format!("{run}/steer"), json!({ "prompt": "second" })).await;

        let answer = if steered.refusal() == (409, "run_ended") { "you said first" } else { "you said second" };
        assert_eq!(outcome(&rig.owner.ended(&run).await), ("completed", answer), "{steered:?}");
    }
}

#[tokio::test]
async fn members_see_their_own_runs_and_threads_and_admins_their_workspace_s() {
    let rig = Rig::idle(&[]).await;
    let operator = rig.pier.first_operator().await;
    let team = rig.tenant(&operator, "team").await;
    let join = async |role| rig.pier.member(&operator, &team, role).await.0;
    let (ann, bob, admin) = (join("member").await, join("member").await, join("admin").await);
    let id = ann.post(RUNS, json!({ "prompt": "p", "thread": "t", "requestId": "r" })).await.id();
    let run = format!("{RUNS}/{id}");

    for outsider in [&bob, &rig.owner] {
        for path in [&run, &format!("{run}/events"), "/api/v1/threads/t", "/api/v1/threads/t/history"] {
            assert_eq!(outsider.get(path).await.status, 404, "{path}");
        }
        assert_eq!(outsider.post(&format!("{run}/cancel"), json!({})).await.status, 404);
        assert_eq!(outsider.post(&format!("{run}/steer"), json!({ "prompt": "p" })).await.status, 404);
        assert_eq!(outsider.post(&format!("{run}/questions/q"), json!({ "answer": true })).await.status, 404);
        for list in [RUNS, "/api/v1/threads"] {
            assert_eq!(outsider.get(list).await.ok()["items"], json!([]));
        }
    }
    assert_eq!(bob.post(RUNS, json!({ "prompt": "p", "thread": "t" })).await.refusal(), (409, "thread_taken"));
    assert_eq!(bob.post(RUNS, json!({ "prompt": "p", "requestId": "r" })).await.refusal(), (409, "request_id_taken"));

    for insider in [&ann, &admin] {
        assert_eq!(field(&insider.get(RUNS).await.ok(), "id"), [&id]);
        assert_eq!(field(&insider.get("/api/v1/threads").await.ok(), "name"), ["t"]);
    }
    assert_eq!(admin.post(&format!("{run}/steer"), json!({ "prompt": "p" })).await.status, 403);
    assert_eq!(admin.post(&format!("{run}/cancel"), json!({})).await.ok()["state"], "cancelled");
}

#[tokio::test]
async fn a_workspace_with_too_many_unfinished_runs_is_told_so() {
    let rig = Rig::idle(&[]).await;
    rig.owner.set(DEFAULT, json!({ "activeRuns": 1 })).await;
    rig.owner.begin("a", "p").await;

    assert_eq!(rig.owner.post(RUNS, json!({ "prompt": "p" })).await.refusal(), (429, "queue_full"));
}

#[tokio::test]
async fn lists_have_each_prompt_s_first_words_wherever_its_json_is_cut() {
    let rig = Rig::idle(&[]).await;
    // Escapes of every length, shifted so that the cut falls on each of their bytes.
    let prompts: Vec<_> = (0..12).map(|shift| "x".repeat(shift + 1) + &"\"\u{1}😀\\".repeat(300)).collect();
    for (at, prompt) in prompts.iter().enumerate() {
        rig.owner.begin(&format!("t{at}"), prompt).await;
    }
    rig.owner.begin("t11", " Two\n\tlines ").await;

    let runs = rig.owner.get(RUNS).await.ok();
    let headlines = field(&runs, "headline");
    assert_eq!(headlines[0], "Two lines");
    for (headline, prompt) in headlines.iter().rev().zip(&prompts) {
        assert!(prompt.starts_with(headline) && headline.chars().count() > 60, "{headline:?}");
    }
    let threads = rig.owner.get("/api/v1/threads?prefix=t1").await.ok();
    assert_eq!((field(&threads, "name"), field(&threads, "headline")[0]), (vec!["t11", "t10", "t1"], headlines[1]));
}

#[tokio::test]
async fn only_an_admin_lists_another_member_s_runs_and_threads() {
    let rig = Rig::idle(&[]).await;
    let base = format!("/api/admin/workspaces/{}", pier_store::DEFAULT_WORKSPACE);
    let (member, id) = rig.pier.member(&rig.owner, &base, "member").await;
    member.begin("theirs", "from the member").await;
    rig.owner.begin("own", "from the owner").await;

    for list in [RUNS, "/api/v1/threads"] {
        assert_eq!(field(&rig.owner.get(&format!("{list}?member={id}")).await.ok(), "headline"), ["from the member"]);
        assert_eq!(member.get(&format!("{list}?member=owner")).await.refusal(), (403, "access_denied"));
    }
}

#[tokio::test]
async fn an_image_may_have_5_mib_and_a_request_32() {
    pier_testkit::cap_memory();
    let rig = Rig::idle(&[]).await;
    let with_image = async |length: usize| {
        // A GIF's signature, and then zeros.
        let data = format!("R0lGODlh{}", "A".repeat(length - 8));
        rig.owner.post(RUNS, json!({ "prompt": "look", "images": [{ "data": data }] })).await
    };

    with_image(5 << 20).await.id();
    let larger = with_image((5 << 20) + 4).await;
    assert!(larger.status == 400 && larger.body.to_string().contains("more than 5 MiB"), "{larger:?}");
    let body = rig.owner.send(reqwest::Method::POST, RUNS, " ".repeat((32 << 20) + 1)).await;
    assert_eq!((body.status, &body.body["error"]["code"]), (413, &json!("body_too_large")));
}

use serde_json::json;

use crate::rig::{Rig, assert_has, awkward};

/// The file that a result names last.
fn saved(result: &str) -> Vec<u8> {
    std::fs::read(result.rsplit_once(" is in ").unwrap().1.trim_end_matches(']')).unwrap()
}

#[tokio::test]
async fn every_kind_of_content_reaches_the_model_in_a_form_that_it_accepts() {
    let rig = Rig::with(json!({ "s": awkward(json!({})) })).await;
    let of = async |block| rig.call("s__result", json!({ "content": [block] })).await;
    assert_eq!(of(json!({ "type": "text", "text": " " })).await, "(no output)");
    let structured = json!({ "content": [], "structuredContent": { "n": 1 } });
    assert_eq!(rig.call("s__result", structured).await, r#"{"n":1}"#);

    assert_has(
        &of(json!({ "type": "image", "mimeType": "image/png", "data": "aGk=" })).await,
        "[Image omitted: it could",
    );
    assert_has(&of(json!({ "type": "image", "mimeType": "image/png", "data": "?" })).await, "not valid base64");
    assert_eq!(of(json!({ "type": "image", "mimeType": "image/svg+xml", "data": "PHN2Zy8+" })).await, "<svg/>");
    assert_eq!(saved(&of(json!({ "type": "audio", "mimeType": "audio/wav", "data": "aGk=" })).await), b"hi");
    let blob = json!({ "type": "resource", "resource": { "uri": "x:/a", "mimeType": "a/../../b", "blob": "aGk=" } });
    assert!(of(blob).await.ends_with(".bin]"));
}

#[tokio::test]
async fn a_large_result_is_cut_and_saved_without_secrets_and_a_huge_one_is_refused() {
    let rig = Rig::new().setting("SOME_TOKEN", "token-0123456789").serving(json!({ "s": awkward(json!({})) })).await;
    let result = rig.call("s__repeat", json!({ "text": "é token-0123456789", "times": 200_000 })).await;
    assert!(result.len() < 52_000 && !result.contains("token-"));
    assert!(saved(&result) == "é [redacted]".repeat(200_000).as_bytes());
    let lines = rig.call("s__repeat", json!({ "text": "a\n", "times": 2001 })).await;
    assert_has(&lines, "[Showing 3999 of 4002 bytes.");

    let huge = rig.call("s__repeat", json!({ "text": "a", "times": 17 << 20 })).await;
    assert_has(&huge, "its answer is larger than 16 MiB");
    assert_eq!(rig.call("s__repeat", json!({ "text": "a", "times": 2 })).await, "aa");
}

#[tokio::test]
async fn a_result_may_have_nearly_16_mib_and_20_attachments() {
    let rig = Rig::with(json!({ "s": awkward(json!({})) })).await;
    let length = (16 << 20) - 200;
    assert_eq!(saved(&rig.call("s__repeat", json!({ "text": "a", "times": length })).await).len(), length);

    let audio = json!({ "type": "audio", "mimeType": "audio/wav", "data": "aGk=" });
    let result = rig.call("s__result", json!({ "content": vec![audio; 21] })).await;
    assert_eq!(result.matches(".wav]").count(), 20);
    assert_has(&result, "omitted: a result has at most 20 attachments.");
}

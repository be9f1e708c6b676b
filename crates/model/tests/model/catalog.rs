use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use pier_model::{Request, ThinkingLevel};
use pier_testkit::{Answer, ScriptedModel, Wire};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_catalog_matches_the_pinned_package() {
    let check = Command::new(repository().join("scripts/update-catalog")).arg("--check").output().unwrap();
    assert!(check.status.success(), "{}", String::from_utf8_lossy(&check.stderr));
}

#[test]
fn every_line_of_the_catalog_on_one_of_the_four_apis_is_a_model() {
    let files = std::fs::read_dir(repository().join("crates/model/catalog")).unwrap();
    let text: String = files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    let lines: usize = Wire::ALL.iter().map(|wire| text.matches(&format!(r#""api":"{}""#, wire.api())).count()).sum();
    assert!(lines > 1000);
    assert_eq!(Home::new().load().models().len(), lines);
}

#[tokio::test]
async fn every_kind_of_catalog_model_makes_a_request_that_the_stand_in_accepts() {
    let mut models = Home::new().load().models();
    let mut kinds = BTreeSet::new();
    models.retain(|model| kinds.insert(json!([model.provider, model.api, model.compat, model.reasoning]).to_string()));
    let server = ScriptedModel::start(|_| Answer::text("Done."));
    let providers: BTreeMap<_, Value> =
        models.iter().map(|model| (&model.provider, json!({ "baseUrl": server.url() }))).collect();
    let registry = Home::new().providers(json!(providers)).load();

    let thread = [user("Go"), foreign(json!([call("a", "read")])), result_of("a", json!([image("Aaaa")]), false)];
    let tools = [tool("read", json!({ "type": "object" }))];
    for model in &models {
        let name = format!("{}/{}", model.provider, model.id);
        let client = registry.client(registry.find(&name).unwrap()).await.unwrap();
        for thinking in [ThinkingLevel::Off, ThinkingLevel::Max] {
            // The stand-in is a Gemini 3, and wants a signature that older models do not.
            let is_old_gemini = model.compat.get("thinkingConfig").is_some_and(|config| config == "budget");
            let messages = if is_old_gemini { &thread[..1] } else { &thread };
            let request = Request { thinking, tools: &tools, ..request(messages) };
            stream(&client, request).await.unwrap_or_else(|error| panic!("{name}: {error}"));
        }
    }
}

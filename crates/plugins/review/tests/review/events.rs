use std::collections::BTreeSet;

use pier_review::{Change, Event, Place};
use serde::Deserialize;
use serde_json::value::RawValue;

const EXAMPLES: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../../../node_modules/@octokit/webhooks-examples/api.github.com/index.json");

#[derive(Deserialize)]
struct Examples {
    name: String,
    examples: Vec<Box<RawValue>>,
}

#[test]
fn every_example_of_githubs_parses_and_only_these_mean_something() {
    let all: Vec<Examples> = serde_json::from_slice(&std::fs::read(EXAMPLES).unwrap()).unwrap();
    let mut meanings = BTreeSet::new();
    for Examples { name, examples } in all {
        for example in examples {
            let Some(event) = Event::parse(&name, example.get().as_bytes()).unwrap() else { continue };
            let meaning = match event.change {
                Change::Proposed { is_renewed: true, .. } => "renewed",
                Change::Proposed { before: Some(_), .. } => "pushed",
                Change::Proposed { .. } => "proposed",
                Change::Closed { .. } => "closed",
                Change::Drafted { .. } => "drafted",
                Change::Commented { place: Place::Diff, .. } => "commented on the diff",
                Change::Commented { .. } => "commented",
                Change::Withdrawn { repositories: None } => "all withdrawn",
                Change::Withdrawn { .. } => "some withdrawn",
            };
            let example: serde_json::Value = serde_json::from_str(example.get()).unwrap();
            meanings.insert(format!("{name} {}: {meaning}", example["action"].as_str().unwrap()));
        }
    }
    // The examples' `issue_comment` events are all on plain issues.
    let expected = [
        "installation deleted: all withdrawn",
        "installation suspend: all withdrawn",
        "installation_repositories removed: some withdrawn",
        "pull_request closed: closed",
        "pull_request converted_to_draft: drafted",
        "pull_request opened: proposed",
        "pull_request ready_for_review: renewed",
        "pull_request reopened: renewed",
        "pull_request synchronize: pushed",
        "pull_request_review_comment created: commented on the diff",
    ];
    assert_eq!(Vec::from_iter(meanings), expected);
}

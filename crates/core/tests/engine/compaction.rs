use pier_core::FaultCode;
use pier_testkit::{Answer, ScriptedModel, Seen, Wire};
use serde_json::json;

use crate::rig::{Rig, code, named, transcript};

const OVERFLOW: &str = "Your input exceeds the context window of this model";

fn is_summary_request(request: &Seen) -> bool {
    request.system.contains("hand-over note")
}

fn bytes(request: &Seen) -> usize {
    transcript(request).concat().len()
}

/// A model that refuses more than `window` bytes of messages, whatever the catalog says, and otherwise follows `script`.
fn with_true_window(window: usize, script: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Rig {
    Rig::with_model(ScriptedModel::start(move |request| match request {
        _ if bytes(request) > window => Answer::error(400, OVERFLOW),
        _ if is_summary_request(request) => Answer::text("SUMMARY"),
        _ => script(request),
    }))
}

#[tokio::test]
async fn an_overflow_is_compacted_retried_and_finished() {
    for wire in Wire::ALL {
        let answers = [Answer::text("one"), Answer::error(400, OVERFLOW), Answer::text("SUMMARY"), Answer::text("two")];
        let mut rig = Rig::new(answers);
        rig.wire = wire;
        rig.ask("first prompt").await;

        assert_eq!(rig.ask("second prompt").await.text, "two");

        assert!(transcript(&rig.model.requests()[2]).concat().contains("first prompt"));
        let last = rig.transcript().concat();
        assert!(
            last.contains("SUMMARY") && !last.contains("first prompt") && last.ends_with("second prompt"),
            "{last}"
        );
    }
}

#[tokio::test]
async fn a_thread_near_its_limit_is_compacted_first_and_stays_so_after_a_restart() {
    let nearly_full = Answer::text("one").usage(190_000, 10);
    let rig = Rig::new([nearly_full, Answer::text("SUMMARY"), Answer::text("two"), Answer::text("three")]);
    rig.ask(&"long ".repeat(20_000)).await;

    rig.ask("second").await;
    rig.ask("third").await;

    assert_eq!(rig.events("compaction_start"), [json!({ "type": "compaction_start", "reason": "threshold" })]);
    let last = rig.transcript();
    assert!(last.concat().contains("SUMMARY") && !last.concat().contains("long"));
    assert_eq!(last[last.len() - 4..], ["model: one", "user: second", "model: two", "user: third"]);
}

#[tokio::test]
async fn a_result_larger_than_the_window_is_clipped() {
    let rig = with_true_window(600_000, |request| match request.turns.len() {
        1 => Answer::call("act", json!({ "name": "huge", "size": 10_000_000 })).and_call("act", named("small")),
        _ => Answer::text("done"),
    });

    assert_eq!(rig.ask("go").await.text, "done");

    let last = rig.transcript();
    assert_eq!((last[0].as_str(), last[3].as_str()), ("user: go", "result: small"));
    assert!(last[2].starts_with("result: huge...") && last[2].contains("left out"));
    assert_eq!(rig.model.requests().len(), 2);
}

#[tokio::test]
async fn a_prompt_that_cannot_fit_fails_alone() {
    let rig = with_true_window(10_000, |_| Answer::text("done"));

    assert_eq!(code(&rig.ask(&"long ".repeat(10_000)).await), Some(FaultCode::ContextOverflow));
    assert_eq!(rig.ask("short").await.text, "done");

    assert_eq!(rig.transcript(), ["user: short"]);
}

#[tokio::test]
async fn a_prompt_far_over_the_window_costs_the_thread_no_summary() {
    for enabled in [true, false] {
        let mut rig = with_true_window(800_000, |_| Answer::text("done"));
        rig.policy.compaction.enabled = enabled;
        rig.ask("first").await;

        assert_eq!(code(&rig.ask(&"long ".repeat(400_000)).await), Some(FaultCode::ContextOverflow));
        rig.ask("short").await;

        assert_eq!(rig.transcript(), ["user: first", "model: done", "user: short"]);
    }
}

#[tokio::test]
async fn a_failed_summary_loses_no_history() {
    let rig = Rig::new([
        Answer::text("one"),
        Answer::error(400, OVERFLOW),
        Answer::text("SUMM").truncated(),
        Answer::text("two"),
    ]);
    rig.ask("first").await;

    assert_eq!(code(&rig.ask("second").await), Some(FaultCode::ModelRejected));
    rig.ask("third").await;

    assert_eq!(rig.transcript(), ["user: first", "model: one", "user: third"]);
}

#[tokio::test]
async fn any_mix_of_result_sizes_ends_in_an_answer_under_any_true_window() {
    for seed in 0..24 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (window, wire, capped) = (random.usize(8_000..60_000), Wire::ALL[seed as usize % 4], random.bool());
        let random = parking_lot::Mutex::new(random);
        let mut rig = with_true_window(window, move |_| {
            let mut random = random.lock();
            let calls = if random.u8(..6) == 0 { 0 } else { random.usize(1..4) };
            let mut sized = || json!({ "name": "r", "size": 3_usize.pow(random.u32(..13)) });
            (0..calls).fold(Answer::text("words"), |answer, _| answer.and_call("act", sized()))
        });
        (rig.wire, rig.policy.context_cap) = (wire, capped.then_some(window as u64 / 4));

        for _ in 0..3 {
            assert_eq!(rig.ask("go").await.error, None, "seed {seed}");
        }
    }
}

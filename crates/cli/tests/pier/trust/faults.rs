use serde_json::{Value, json};

use super::{ENGINES, probe, probing, probing_home, results_of};

/// Counts, makes the calls and counts again. A second count of 1 shows that the guest was replaced.
fn around(engine: &str, flags: &str, timeout: &str, calls: &[Value]) -> (Vec<String>, String) {
    let (home, count) = (probing_home(), [probe("count", "")]);
    let mut command = probing(&home, engine, flags, &[&count, calls, &count].concat());
    let (mut results, ran) = results_of(&home, command.env("PIER_TOOL_TIMEOUT", timeout));
    assert_eq!(results.remove(0), "ok: 1");
    (results, ran.stderr)
}

#[test]
fn an_endless_loop_ends_at_the_deadline_and_the_guest_is_replaced() {
    for engine in ENGINES {
        let (results, stderr) = around(engine, "--execution sandboxed", "1", &[probe("spin", "")]);
        assert!(!stderr.contains("outside any call"), "{stderr}");
        assert!(results[0].contains("did not finish within 1 s") && results[1] == "ok: 1", "{results:?}");
    }
}

#[test]
fn a_promise_that_never_settles_ends_alone() {
    for engine in ENGINES {
        let (results, _) = around(engine, "", "1", &[probe("hang", "")]);
        assert!(results[0].contains("did not finish within 1 s") && results[1] == "ok: 2", "{results:?}");
    }
}

fn until_guest_is_gone() -> Value {
    json!({ "command": "while [ $(cat /proc/$PPID/task/*/children | wc -w) -gt 2 ]; do sleep 0.1; done" })
}

#[test]
fn a_guest_that_spins_in_a_timer_is_replaced_with_no_call_in_flight() {
    for engine in ENGINES {
        let (results, stderr) = around(engine, "", "1", &[probe("spinLater", ""), until_guest_is_gone()]);
        assert_eq!(results[2], "ok: 1");
        assert!(stderr.contains("probe.ts") && stderr.contains("stuck outside any call"), "{stderr}");
    }
}

#[test]
fn a_confined_guest_that_hoards_in_a_timer_is_replaced_with_no_call_in_flight() {
    let calls = [probe("hoardLater", ""), until_guest_is_gone()];
    let (results, stderr) = around("node", "--execution sandboxed", "600", &calls);
    assert_eq!(results[2], "ok: 1");
    assert!(stderr.contains("more than 1 GiB") && !stderr.contains("went unnoticed"), "{stderr}");
}

#[test]
fn runaway_memory_is_stopped_and_the_run_goes_on() {
    for engine in ENGINES {
        for (flags, hoard) in [("", "hoardBuffers"), ("--execution sandboxed", "hoardObjects")] {
            let (results, _) = around(engine, flags, "600", &[probe(hoard, "")]);
            assert!(!results[0].starts_with("ok") && results[1].starts_with("ok"), "{engine} {hoard}: {results:?}");
        }
    }
}

#[test]
fn exiting_and_throwing_in_a_timer_harm_nobody_else() {
    for engine in ENGINES {
        let (results, stderr) = around(engine, "", "600", &[probe("throwLater", "")]);
        assert_eq!(results, ["ok: ", "ok: 2"]);
        assert!(stderr.contains("probe.ts") && stderr.contains("thrown by a timer"), "{stderr}");

        let (results, _) = around(engine, "", "600", &[probe("exit", "")]);
        assert!(!results[0].starts_with("ok") && results[1].starts_with("ok"), "{results:?}");
    }
}

#[test]
fn a_flood_of_logs_is_cut_short() {
    for engine in ENGINES {
        let (results, stderr) = around(engine, "", "600", &[probe("flood", "")]);
        assert_eq!(results, ["ok: ", "ok: 2"]);
        assert!(stderr.len() < 5 << 20 && stderr.contains("is dropped"), "{}", stderr.len());
    }
}

//! Input that is just past a stated size, and input that no memory would hold.

use std::fs::File;

use pier_testkit::{Answer, cap_memory};
use serde_json::json;

use crate::home::{Home, finish};

fn sizes_past(mebibytes: u64) -> [u64; 2] {
    [(mebibytes << 20) + 1, 64 << 30]
}

fn capped_home(answers: impl Into<Vec<Answer>>) -> Home {
    cap_memory();
    Home::new(answers)
}

#[test]
fn a_source_file_may_have_64_mib() {
    let home = capped_home([Answer::text("loaded")]);
    let run_with = |size| {
        home.write_padded("work/large.js", "export default () => {}; //", size);
        home.run(&["-e", "large.js", "go"])
    };

    for ran in sizes_past(64).map(run_with) {
        assert!(ran.failure().ends_with("large.js: it is larger than 64 MiB"), "{ran:?}");
    }
    assert_eq!(run_with(64 << 20).answer(), "loaded");
}

#[test]
fn an_env_file_may_have_16_mib() {
    let home = capped_home([Answer::text("read")]);
    let run = || home.run(&["--env-file", "env", "go"]);

    for size in sizes_past(16) {
        home.write_padded("work/env", "#", size);
        assert!(run().refusal().ends_with("it is larger than 16 MiB"));
    }
    home.write("work/env", &"#".repeat(16 << 20));
    assert_eq!(run().answer(), "read");
}

#[test]
fn instructions_past_1_mib_are_refused() {
    let home = capped_home([]);
    for size in sizes_past(1) {
        home.write_padded("work/AGENTS.md", "Be brief.", size);
        assert!(home.run(&["go"]).refusal().ends_with("is not a file of at most 1 MiB"));
    }
}

#[test]
fn standard_input_past_32_mib_is_refused() {
    let home = capped_home([]);
    for size in sizes_past(32) {
        home.write_padded("prompt", "go", size);
        let ran = finish(home.pier_run(&[]).stdin(File::open(home.path("prompt")).unwrap()));
        assert_eq!(ran.failure(), "standard input is larger than 32 MiB");
    }
}

#[test]
fn an_image_past_64_mb_is_not_read() {
    for size in sizes_past(64) {
        let home = capped_home([Answer::call("read", json!({ "path": "a.gif" })), Answer::text("done")]);
        home.write_padded("work/a.gif", "GIF89a", size);
        home.run(&["go"]).answer();
        assert!(home.results()[0].contains("the file is larger than 64.0MB"), "{:?}", home.results());
    }
}

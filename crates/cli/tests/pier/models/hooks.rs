use pier_testkit::{Answer, Turn};

use super::*;

#[test]
fn hooks_see_and_edit_a_request_on_every_api_but_cannot_raise_its_token_limit() {
    for wire in Wire::ALL {
        let home =
            Home::new([Answer::error(503, "busy").retry_after(0), Answer::text("Bye now").header("x-left", "7")]);
        home.write(".pi/agent/settings.json", r#"{"retry": {"baseDelayMs": 1}}"#);
        let seen = notes(&mut with(&home, "hooks", &["--model", &wire.model(), "Hello"]));
        assert_eq!(seen, json!([[503, null], [200, "7"], true]));
        let seen = home.model.requests().pop().unwrap();
        assert_eq!((seen.turns, seen.max_tokens), (vec![Turn::User("Goodbye".into())], Some(32_000)));
        assert!(seen.headers["x-trace"] == "abc" && seen.tools.len() == 4 && !seen.system.is_empty());
    }
}

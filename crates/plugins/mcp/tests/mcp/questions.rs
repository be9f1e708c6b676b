use pier_core::{Answer, Question};
use pier_testkit::until;
use serde_json::json;

use crate::rig::{Person, Rig, assert_has, everything};

const ASKING: &str = "all__trigger-elicitation-request";

async fn rig() -> Rig {
    let rig = Rig::with(json!({ "all": everything() })).await;
    until(async || rig.names().await.contains(&format!("mcp__{ASKING}"))).await;
    rig
}

#[tokio::test]
async fn a_person_fills_in_a_form_or_declines_and_nobody_agrees_in_their_absence() {
    let mut rig = rig().await;
    assert_has(&rig.call(ASKING, json!({})).await, r#""action": "cancel""#);

    rig.person = Person::new(|_| Some(Answer::Confirmed(false)));
    assert_has(&rig.call(ASKING, json!({})).await, r#""action": "decline""#);

    rig.person = Person::new(|question| match question {
        Question::Confirm { .. } => Some(Answer::Confirmed(true)),
        Question::Select { options, .. } => Some(Answer::Text(options[0].clone())),
        Question::Input { title, .. } if title.contains("legal name") => Some(Answer::Text("Example".into())),
        Question::Input { title, .. } if title.contains("favorite integer") => Some(Answer::Text(" 7 ".into())),
        _ => None,
    });
    let result = rig.call(ASKING, json!({})).await;
    for field in [r#""name": "Example""#, r#""integer": 7"#, r#""check": true"#, r#""number": 3.14"#] {
        assert_has(&result, field);
    }
}

#[tokio::test]
async fn a_question_is_not_asked_while_it_could_be_another_threads() {
    let mut rig = rig().await;
    rig.person = Person::new(|_| Some(Answer::Confirmed(false)));
    let asking = async {
        // The person is asked until the other thread's call has reached the server.
        until(async || rig.call(ASKING, json!({})).await.contains(r#""action": "cancel""#)).await;
        rig.person.as_ref().unwrap().asked.lock().clear();
        rig.call(ASKING, json!({})).await
    };
    tokio::select! {
        result = rig.call("all__trigger-long-running-operation", json!({ "duration": 600 })) => panic!("{result}"),
        result = asking => assert_has(&result, r#""action": "cancel""#),
    }
    assert_eq!(*rig.person.as_ref().unwrap().asked.lock(), []);
}

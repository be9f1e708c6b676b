use pier_config::Secrets;
use pier_core::{Delivery, Input, Instance};
use pier_model::Message;

use crate::Home;

async fn screened(thread: &dyn Instance, text: &str, expands: bool) -> String {
    let mut input =
        Input { expands, ..Input::of_person(text, Vec::new(), Delivery::Start, &Secrets::default()).unwrap() };
    assert!(thread.screen_input(&mut input).await);
    let Message::User(message) = &*input.message else { panic!("not a user's message") };
    message.content.text()
}

#[tokio::test]
async fn a_skill_s_command_puts_its_instructions_before_the_request() {
    let home = Home::new();
    let thread = home.thread("", false).await;
    let skill = "---\r\ndescription: Ships\r\ndisable-model-invocation: true\r\n---\r\n\r\nBuild.\r\n---\r\nPush.\r\n";
    home.write("work/skills/deploy/SKILL.md", skill);

    let folder = home.path("work/skills/deploy").display().to_string();
    let block = format!(
        "<skill name=\"deploy\" location=\"{folder}/SKILL.md\">\nReferences are relative to {folder}.\n\nBuild.\n---\nPush.\n</skill>"
    );
    assert_eq!(screened(&*thread, "/skill:deploy", true).await, block);
    assert_eq!(screened(&*thread, "/skill:deploy\nto staging", true).await, format!("{block}\n\nto staging"));
}

#[tokio::test]
async fn any_other_input_stays_as_it_was_typed() {
    let home = Home::new();
    home.add_skill("work/skills/deploy", "deploy", "Ships");
    home.write("work/skills/huge/SKILL.md", format!("---\ndescription: Long\n---\n{}", "x".repeat(1 << 20)));
    let thread = home.thread("", false).await;

    for (text, expands) in
        [("/skill:other", true), ("use /skill:deploy", true), ("/skill:huge", true), ("/skill:deploy", false)]
    {
        assert_eq!(screened(&*thread, text, expands).await, text);
    }
}

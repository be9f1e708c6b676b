//! The hooks that shape what the model reads.

use std::sync::Arc;

use pier_core::{ModelInput, Prompt};
use pier_model::{Content, Message};

use crate::harness::{Project, Thread};
use crate::host::{read_tool, user};

async fn request(thread: &Thread, messages: &[Arc<Message>]) -> ModelInput {
    let mut input =
        ModelInput { system: "Be brief.".into(), tools: vec![read_tool()], messages: messages.to_vec().into() };
    thread.instance.before_request(&mut input).await;
    input
}

#[tokio::test]
async fn before_agent_start_chains_the_prompt_and_collects_messages() {
    let project = Project::of(&[
        "pi.on('before_agent_start', (event) => { event.systemPromptOptions.sections.mood = 'calm';
            return { message: { customType: 'note', content: event.prompt } } })",
        "pi.on('before_agent_start', (event) => ({ systemPrompt: event.systemPrompt + ' One.' }))",
        "pi.on('before_agent_start', (_, ctx) => ({ systemPrompt: ctx.getSystemPrompt() + ' Two.' }))",
    ]);
    let thread = project.attach().await;
    let mut prompt = Prompt { custom_prompt: Some("Base.".into()), ..Prompt::default() };
    let input = user("hi");
    let added = thread.instance.before_run(&input, &mut prompt).await;
    assert_eq!(prompt.render(), "Base.\n\n<mood>\ncalm\n</mood> One. Two.");
    assert_eq!(
        added.iter().map(|note| (&*note.custom_type, &note.content)).collect::<Vec<_>>(),
        [("note", &Content::Text("hi".into()))]
    );
}

#[tokio::test]
async fn only_what_a_context_handler_changed_comes_back_and_edits_do_not_pile_up() {
    let project = Project::of(&[
        "pi.on('context', ({ messages }) => { messages[500].content += '!'; messages.shift() })",
        "pi.on('context', ({ messages }) => ({ messages: messages.map((message) => ({ ...message })) }))",
    ]);
    let thread = project.attach().await;
    let history: Vec<_> = (0..1002).map(user).collect();
    for length in 1000..=1002 {
        let messages = request(&thread, &history[..length]).await.messages;
        let mut expected = history[1..length].to_vec();
        expected[499] = user("500!");
        assert_eq!(*messages, expected);
        let crossed = messages.iter().zip(&history[1..]).filter(|(got, sent)| !Arc::ptr_eq(got, sent)).count();
        assert!(crossed <= 2, "{crossed} messages crossed the pipe");
    }
}

#[tokio::test]
async fn any_edit_of_any_history_comes_back_as_the_handler_made_it() {
    let project = Project::of(&["pi.on('context', ({ messages }) => {
        for (const message of messages) if (message.content % 5 === 0) message.content = `-${message.content}`;
        return { messages: messages.filter(({ content }) => content % 3 !== 0).reverse() } })"]);
    let thread = project.attach().await;
    let mut random = fastrand::Rng::with_seed(3);
    let mut history: Vec<(u32, Arc<Message>)> = Vec::new();
    for _ in 0..100 {
        history.retain(|_| random.u8(..8) > 0);
        for _ in 0..random.u8(..4) {
            let number = random.u32(1..30);
            history.insert(random.usize(..=history.len()), (number, user(number)));
        }
        let kept = history.iter().rev().filter(|(number, _)| number % 3 != 0);
        let edited =
            kept.map(|(number, _)| user(if number % 5 == 0 { format!("-{number}") } else { number.to_string() }));
        let sent: Vec<_> = history.iter().map(|(_, message)| message.clone()).collect();
        assert_eq!(*request(&thread, &sent).await.messages, edited.collect::<Vec<_>>());
    }
}

#[tokio::test]
async fn only_context_with_system_sees_the_prompt_and_the_tools() {
    let project = Project::of(&[
        "pi.on('context_with_system', ({ messages }) => { messages[0].content += ' ' + messages[1].content;
            messages.push({ role: 'system', content: 'More.', toolsRemoved: messages[0].toolsAdded }) })",
        "pi.on('context', ({ messages }) => { messages[0].content = messages[0].role })",
    ]);
    let input = request(&project.attach().await, &[user("hi")]).await;
    assert_eq!(
        (&*input.system, input.tools, input.messages.to_vec()),
        ("Be brief. user\n\nMore.", vec![], vec![user("user")])
    );
}

#[tokio::test]
async fn a_bad_list_of_messages_is_reported_and_changes_nothing() {
    let project = Project::of(&[
        "pi.on('context', () => ({ messages: [null] }))",
        "pi.on('context', ({ messages }) => { messages.push({ role: 'user' }) })",
    ]);
    let thread = project.attach().await;
    assert_eq!(*request(&thread, &[user("hi")]).await.messages, [user("hi")]);
    let expected = [
        "a.ts context: The handler left something other than a list of messages",
        "a.ts, b.ts context: The handler gave an invalid value: [1]: missing field `content`",
    ];
    assert_eq!(thread.problems(), expected);
}

//! A workspace's own bot, set up while the service runs.

use pier_service::{Actor, ModelSettings, Operator, Revised, Role};
use pier_store::DEFAULT_WORKSPACE;
use pier_telegram::admin::{self, BotSettings, BotState, TokenSource, UserLink};
use pier_testkit::{BotApi, ScriptedModel, Wire, until};
use serde_json::json;

use crate::rig::{ANN, BOB, GROUP, Rig, STRANGER, expect, mention, texts, user_texts};

const TOKEN: &str = "7000002:a-teams-token_0123456789abcdefghijk";
const NEXT_TOKEN: &str = "7000003:the-next-token_0123456789abcdefghij";

/// A workspace with a model, in which Ann and Bob are members.
struct Team {
    rig: Rig,
    api: BotApi,
    operator: Operator,
    id: String,
}

impl Team {
    async fn start() -> Self {
        let rig = Rig::start().await;
        let operator = rig.service.accounts.add_operator("operator", "a long enough password".into()).await.unwrap();
        let id = rig.service.workspaces.create(&operator, "team").await.unwrap().id;
        let team = Self { api: rig.api.another_bot(TOKEN), rig, operator, id };
        let (workspaces, wire) = (&team.rig.service.workspaces, Wire::Anthropic);

        let mut provider = team.rig.model.models_json()["providers"][wire.provider()].as_object().unwrap().clone();
        provider.remove("apiKey");
        let providers = [(wire.provider().to_owned(), provider)].into();
        let value = ModelSettings { model: Some(wire.model()), thinking: None, providers };
        workspaces.save_model(&team.by().await, Revised { revision: 0, value }).await.unwrap();
        workspaces.set_key(&team.by().await, wire.provider(), Some(ScriptedModel::API_KEY)).await.unwrap();
        let mut users = Vec::new();
        for (telegram_id, name) in [(11, "Ann"), (22, "Bob")] {
            let member = workspaces.put_member(&team.by().await, None, name, Role::Member).await.unwrap().id;
            users.push(UserLink { telegram_id, member });
        }
        team.change(|settings| settings.users = users).await;
        team.set_token(Some(TOKEN)).await;
        team
    }

    async fn by(&self) -> Actor {
        self.rig.service.workspaces.enter(&self.operator, &self.id).await.unwrap()
    }

    async fn change(&self, change: impl FnOnce(&mut BotSettings)) {
        let admin::TelegramBot { revision, mut value, .. } = admin::view(&self.rig.service, &self.id).await.unwrap();
        change(&mut value);
        admin::save(&self.rig.service, &self.by().await, Revised { revision, value }).await.unwrap();
    }

    async fn set_token(&self, token: Option<&str>) {
        admin::set_token(&self.rig.service, &self.by().await, token).await.unwrap();
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_teams_bot_answers_its_members_apart_from_the_owners() {
    let team = Team::start().await;
    team.rig.ask(ANN, "to the owner's bot");

    team.api.say(STRANGER, "hello");
    team.api.say(ANN, "to the team's bot");
    expect(&team.api, ANN, &["re: to the team's bot"]);
    team.api.say(ANN, "/status");

    assert!(!team.api.wait_for_text(ANN, "This chat").text.contains("All chats"));
    assert_eq!(user_texts(&team.rig.last_request()), ["to the team's bot"]);
    assert!(team.rig.last_request().tools.iter().all(|tool| tool.name != "bash"));
    let view = admin::view(&team.rig.service, &team.id).await.unwrap();
    assert_eq!((view.token_source, view.status.state), (TokenSource::Saved, BotState::Polling));
    assert!(!json!(view).to_string().contains(TOKEN) && !team.rig.stored_text().contains(TOKEN));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_teams_bot_sends_no_file_from_outside_its_folder() {
    let team = Team::start().await;
    let path = team.rig.home.path().join("owners.txt");
    std::fs::write(&path, "the owner's").unwrap();
    let call = format!("call telegram_send_file {}", json!({ "path": path }));

    team.api.say(ANN, &call);
    team.rig.api.say(ANN, &call);

    assert_eq!(team.api.wait_for_messages(ANN, 1)[0].file, None);
    assert_eq!(team.rig.api.wait_for_messages(ANN, 1)[0].file.clone().unwrap().1, b"the owner's");
}

#[tokio::test(flavor = "multi_thread")]
async fn without_the_core_tools_the_owners_bot_keeps_to_the_working_folder() {
    let (rig, elsewhere) = (Rig::start().await, tempfile::tempdir().unwrap());
    let (inside, outside) = (rig.home.path().join("report.txt"), elsewhere.path().join("diary.txt"));
    for path in [&inside, &outside] {
        std::fs::write(path, "contents").unwrap();
    }
    let owner = rig.owner().await;
    let mut settings = rig.service.plugins.settings(&owner.workspace).unwrap();
    settings.value.core_tools = Some(false);
    rig.service.save_plugins(&owner, settings).await.unwrap();
    let send = |path| rig.ask(ANN, &format!("call telegram_send_file {}", json!({ "path": path })));

    assert!(send(outside).text.contains("Access denied"));
    assert!(send(rig.service.config.paths.data.join("pier.sqlite")).text.contains("Access denied"));
    assert_eq!(send(inside).file.unwrap().1, b"contents");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_group_is_answered_when_a_member_mentions_the_bot_or_replies_to_it() {
    let team = Team::start().await;

    team.api.post(ANN, GROUP, json!({ "text": "among ourselves" }));
    team.api.post(STRANGER, GROUP, mention("from a stranger"));
    team.api.post(ANN, GROUP, mention("say to ann"));
    expect(&team.api, GROUP, &["to ann"]);
    team.api.post(BOB, GROUP, json!({ "text": "and me", "reply_to_message": team.api.messages(GROUP)[0].json }));
    team.rig.until_requests(2);

    let said = user_texts(&team.rig.last_request());
    assert!(said.len() == 2 && said[0].starts_with("[Ann] ") && said[1].starts_with("[Bob] "), "{said:?}");
    assert!(!team.rig.stored_text().contains("among ourselves"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_member_cannot_stop_anothers_run() {
    let team = Team::start().await;
    team.api.post(ANN, GROUP, mention("hang"));
    team.rig.until_requests(1);

    team.api.post(BOB, GROUP, json!({ "text": format!("/stop@{}", BotApi::USERNAME) }));

    team.api.wait_for_text(GROUP, "only the person who asked, or an admin, can stop that");
    assert_eq!(team.rig.count("runs WHERE cancelled IS NOT NULL"), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn changes_take_effect_without_a_restart() {
    let team = Team::start().await;
    let (rig, next) = (&team.rig, team.api.another_bot(NEXT_TOKEN));
    team.api.say(ANN, "first");
    team.api.wait_for_messages(ANN, 1);

    team.set_token(Some("7000009:a-token-that-telegram-does-not-know")).await;
    rig.until_state(&team.id, BotState::Unauthorized).await;
    team.set_token(Some(NEXT_TOKEN)).await;
    team.change(|settings| settings.users.retain(|link| link.telegram_id == 11)).await;
    next.say(BOB, "unlinked");
    // Its number, and perhaps its date, are those of the old bot's first message.
    next.say(ANN, "second");
    expect(&next, ANN, &["re: second"]);
    assert_eq!((user_texts(&rig.last_request()), texts(&next, BOB)), (vec!["first".into(), "second".into()], vec![]));

    team.change(|settings| settings.enabled = false).await;
    until(async || rig.count("seats") == 1).await;
    team.change(|settings| settings.enabled = true).await;
    rig.until_state(&team.id, BotState::Polling).await;
    rig.service.workspaces.delete(&team.by().await.workspace).await.unwrap();
    assert_eq!([rig.count("seats"), rig.count("inbox"), rig.count("outbox")], [1, 0, 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_token_serves_one_workspace_and_bad_settings_are_refused() {
    let team = Team::start().await;
    let (rig, service) = (&team.rig, &team.rig.service);
    rig.until_state(DEFAULT_WORKSPACE, BotState::Polling).await;

    team.set_token(Some(BotApi::TOKEN)).await;
    until(async || rig.count("seats") == 1).await;
    assert_eq!(
        rig.until_state(&team.id, BotState::Conflict).await.detail.unwrap(),
        "another workspace uses this token"
    );
    team.set_token(None).await;
    rig.until_state(&team.id, BotState::Off).await;

    let (by, view) = (team.by().await, admin::view(service, &team.id).await.unwrap());
    let save = async |revision, users| {
        let value = BotSettings { users, ..view.value.clone() };
        admin::save(service, &by, Revised { revision, value }).await.err().unwrap()
    };
    let nobody = UserLink { telegram_id: 5, member: "nobody".into() };
    assert!(save(view.revision, vec![nobody]).await.message.contains("linked to no member"));
    assert!(save(view.revision, vec![view.value.users[0].clone(); 2]).await.message.contains("listed twice"));
    assert_eq!(save(0, Vec::new()).await.code, "version_conflict");
    assert_eq!(admin::set_token(service, &by, Some("nonsense")).await.unwrap_err().code, "input_invalid");
    assert_eq!(
        admin::set_token(service, &rig.owner().await, Some(TOKEN)).await.unwrap_err().code,
        "token_in_environment"
    );
}

use async_trait::async_trait;
use pier_core::{Event, Host, Instance, Plugin, PluginError};
use pier_service::Actor;
use pier_service::chats::Turn as ChatTurn;
use pier_store::{DEFAULT_WORKSPACE, SeatKey};
use pier_testkit::hold_paused_clock;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use super::*;

/// Hands over its host once the agent has answered, and keeps the run from going on.
struct Stalling(UnboundedSender<Arc<dyn Host>>);

struct Stalled(UnboundedSender<Arc<dyn Host>>, Arc<dyn Host>);

#[async_trait]
impl Plugin for Stalling {
    async fn attach(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Instance>, PluginError> {
        Ok(Arc::new(Stalled(self.0.clone(), host)))
    }
}

#[async_trait]
impl Instance for Stalled {
    async fn observe(&self, event: &Event) {
        if matches!(event, Event::AgentEnd { .. }) && self.0.send(self.1.clone()).is_ok() {
            std::future::pending::<()>().await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_reply_is_stored_before_a_notice_about_it_is_posted_to_the_chat() {
    // So the commit that follows any change within moments never comes.
    let _held = hold_paused_clock();
    let (rig, _working) = Rig::start().await;
    let (service, (answered, mut hosts)) = (&rig.pier.service, unbounded_channel());
    let (chats, store) = (service.chats(), &service.config.store);
    chats.register("probe", Arc::new(Stalling(answered)));
    let key = SeatKey { workspace: DEFAULT_WORKSPACE.into(), channel: "probe", account: "bot".into() };
    let seat = store.take_seat(key).await.unwrap().unwrap();
    let owner = Actor::of_member(service.workspaces.snapshot(DEFAULT_WORKSPACE).await.unwrap(), "owner").unwrap();
    let turn = ChatTurn { seat: &seat, by: &owner, thread: "chat:probe:1", arrivals: &["first".into()] };
    chats.say(&turn, "plan".into()).await.unwrap();
    let host = hosts.recv().await.unwrap();
    let run = chats.current_run(&turn).await.unwrap().unwrap().id;
    let has_reply = async || {
        let entries = store.run_entries(DEFAULT_WORKSPACE, &run, 0, 100).await.unwrap();
        entries.iter().any(|entry| entry.body.contains("you said"))
    };
    assert!(!has_reply().await);

    host.control().unwrap().dialogs().unwrap().notify("See above", "info");
    // The clock is held, so this cannot sleep.
    let began = std::time::Instant::now();
    while store.posted_by(DEFAULT_WORKSPACE, &run).await.unwrap().is_empty() {
        assert!(began.elapsed().as_secs() < 120, "the notice was never posted");
    }

    assert!(has_reply().await);
}

//! `fire_timers` takes the time as an argument, so these tests can skip ahead.

use jiff::{SignedDuration, Timestamp};

use super::*;

const ON: (&str, &str) = ("PI_PLUGINS", "reminders,helpers");

async fn start(variables: &[(&str, &str)]) -> (Rig, Working) {
    let rig = Rig::idle(&[&[ON], variables].concat()).await;
    let working = rig.work(Duration::ZERO);
    (rig, working)
}

fn add_in(minutes: u32, text: &str) -> Value {
    json!({ "op": "add", "in": minutes, "text": text })
}

impl Caller {
    async fn remind(&self, thread: &str, arguments: Value) -> String {
        let run = self.ask_in(thread, &calls("remind", [arguments])).await;
        outcome(&run).1.strip_prefix("it gave ").unwrap().to_owned()
    }

    /// The runs that reminders have started, oldest first, once they have ended.
    async fn wakeups(&self) -> Vec<Value> {
        let mut woken = Vec::new();
        for run in self.all_runs().await.iter().filter(|run| run["requestId"].is_string()) {
            woken.push(self.ended(&path_of(run)).await);
        }
        woken
    }
}

impl Rig {
    /// Returns whether any timer is left.
    async fn skip_ahead(&self, minutes: i64) -> bool {
        self.pier.service.fire_timers(Timestamp::now() + SignedDuration::from_mins(minutes)).await.unwrap().is_some()
    }
}

#[tokio::test]
async fn two_reminders_that_fall_due_together_wake_the_agent_exactly_twice() {
    let (rig, _working) = start(&[]).await;
    let other = Rig::of(rig.pier.home.clone(), rig.model.clone(), &[ON]).await;
    let _also_working = other.work(Duration::ZERO);
    let add = json!({ "op": "add", "at": Timestamp::now() + SignedDuration::from_secs(4), "text": calls("remind", [json!({ "op": "list" })]) });
    rig.owner.ask_in("t", &calls("remind", [add.clone(), add])).await;

    until(async || rig.owner.all_runs().await.len() >= 3).await;

    let woken = rig.owner.wakeups().await;
    assert!(
        woken.iter().all(|run| run["thread"] == "t" && outcome(run).1.starts_with("it gave It is now")),
        "{woken:?}"
    );
    assert_eq!((rig.skip_ahead(60).await, rig.owner.wakeups().await.len()), (false, 2));
    assert!(rig.model.requests().iter().all(|request| !format!("{:?}", request.turns).contains("is late")));
}

#[tokio::test]
async fn a_missed_repeat_fires_once_marked_late_and_goes_on_until_it_is_cancelled() {
    let (rig, _working) = start(&[("PI_TIMEZONE", "Asia/Kathmandu")]).await;
    let set = rig.owner.remind("t", json!({ "op": "add", "in": 10, "every": 60, "text": "stretch", "at": "" })).await;
    assert!(
        set.starts_with("Reminder r1 is set") && set.ends_with("(Asia/Kathmandu), then every 60 minutes."),
        "{set}"
    );

    for minutes in [9, 11, 11, 600, 600] {
        assert!(rig.skip_ahead(minutes).await);
    }

    let woken = rig.owner.wakeups().await;
    let [on_time, late] = &woken[..] else { panic!("{woken:?}") };
    let said = outcome(on_time).1;
    assert!(said.starts_with("you said [reminder r1, set ") && said.ends_with("] stretch"), "{said}");
    assert!(outcome(late).1.contains("is late") && late["requestId"].as_str().unwrap().starts_with("remind:r1:"));
    let cancel = json!({ "op": "cancel", "id": "r1" });
    assert!(rig.owner.remind("another", cancel.clone()).await.contains("no pending reminder"));
    assert_eq!(rig.owner.remind("t", cancel).await, "Reminder r1 is cancelled: stretch");
    assert!(!rig.skip_ahead(0).await);

    let today = Timestamp::now().in_tz("Asia/Kathmandu").unwrap().date().to_string();
    let prompts: std::collections::HashSet<_> =
        rig.model.requests().into_iter().map(|request| request.system).collect();
    assert_eq!(
        prompts.iter().filter(|prompt| prompt.contains(&format!("{today}. The time zone is Asia/Kathmandu"))).count(),
        1
    );
}

#[tokio::test]
async fn a_list_is_soonest_first_and_bad_calls_are_refused() {
    let (rig, _working) = start(&[]).await;
    for (arguments, cause) in [
        (add_in(5, " "), "needs `text`"),
        (add_in(5, &"x".repeat(2001)), "2000"),
        (add_in(600_000, "x"), "366 days"),
        (json!({ "op": "add", "text": "x" }), "exactly one"),
        (json!({ "op": "add", "text": "x", "in": 5, "at": "2030-01-01T10:00" }), "exactly one"),
        (json!({ "op": "add", "text": "x", "at": "2001-01-01T10:00" }), "in the past"),
        (json!({ "op": "cancel" }), "needs `id`"),
    ] {
        let refusal = rig.owner.remind("t", arguments).await;
        assert!(refusal.contains(cause), "{refusal}");
    }

    let many = (1..=100).rev().map(|minutes| add_in(minutes + 10, &format!("{minutes}\n{}", "é".repeat(100))));
    rig.owner.ask_in("t", &calls("remind", many)).await;

    assert!(rig.owner.remind("t", add_in(5, "x")).await.contains("the limit"));
    let list = rig.owner.remind("t", json!({ "op": "list" })).await;
    assert_eq!(list.lines().count(), 101);
    assert!(list.lines().nth(1).unwrap().ends_with(&format!("once: 1 {}…", "é".repeat(77))), "{list}");
}

#[tokio::test]
async fn a_reminder_waits_out_a_pause_and_is_dropped_with_its_member_or_its_plugin() {
    let (rig, _working) = start(&[]).await;
    let (leaver, id) = rig.pier.member(&rig.owner, DEFAULT, "member").await;
    leaver.remind("theirs", add_in(5, "never")).await;
    rig.owner.remind("t", add_in(5, "after the pause")).await;
    rig.owner.remind("t", json!({ "op": "add", "in": 60, "every": "daily", "text": "never" })).await;
    rig.owner.delete(&format!("{DEFAULT}/members/{id}")).await.ok();

    rig.owner.set(DEFAULT, json!({ "paused": true })).await;
    rig.skip_ahead(6).await;
    assert_eq!(rig.owner.wakeups().await.len(), 0);
    rig.owner.set(DEFAULT, json!({})).await;
    assert!(rig.skip_ahead(30).await);
    assert!(!rig.another_process().await.skip_ahead(61).await);

    let woken = rig.owner.wakeups().await;
    assert_eq!((woken.len(), &woken[0]["thread"], outcome(&woken[0]).0), (1, &json!("t"), "completed"));
}

#[tokio::test]
async fn a_helper_s_reminder_goes_to_the_main_thread() {
    let (rig, _working) = start(&[]).await;
    rig.owner.ask_in("t", &calls("helper", [json!({ "task": calls("remind", [add_in(5, "tea")]) })])).await;

    assert!(!rig.skip_ahead(5).await);

    let woken = rig.owner.wakeups().await;
    assert_eq!((woken.len(), &woken[0]["thread"], &woken[0]["member"]), (1, &json!("t"), &json!("owner")));
}

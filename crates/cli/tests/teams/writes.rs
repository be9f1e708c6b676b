//! What must hold for every write to an outside service. `write_checks!` makes the tests for one.

use serde_json::Value;

use crate::team::Team;

pub enum Trouble {
    /// The request arrives, has no effect and gets no answer.
    HoldBefore,
    /// It has its effect, and gets no answer.
    HoldAfter,
    /// A 5xx, with no effect.
    ServerError,
    RateLimit,
}

pub trait OutsideWrite: Sized {
    /// Whether its effect can be seen afterwards.
    const CAN_BE_FOUND: bool = true;

    /// Starts the stand-in, and lets Ann propose.
    async fn set_up(team: &Team) -> Self;
    /// The tool and its arguments.
    fn call(&self) -> (&'static str, Value);
    /// For the next write only.
    async fn trouble(&self, trouble: Trouble);
    async fn until_held(&self);
    /// Ends the held request where it is.
    async fn cut_off(&self);
    /// The writes that have arrived, whatever became of them.
    async fn requests(&self) -> usize;
    /// It asserts that each is exactly what `call` asked for.
    async fn effects(&self) -> usize;
    /// Takes the grant away through the settings.
    async fn revoke(&self, team: &Team);
}

#[macro_export]
macro_rules! write_checks {
    ($write:ty) => {
        $crate::write_checks!($write:
            a_crash_before_the_send_leaves_it_to_be_approved,
            a_crash_during_the_send_repeats_nothing,
            a_crash_after_the_send_repeats_nothing,
            a_server_error_is_unknown_and_not_retried,
            a_rate_limit_is_a_failure_and_not_retried,
            a_revoked_grant_voids_the_approval,
            only_the_requester_s_first_tap_sends_it
        );
    };
    ($write:ty: $($check:ident),*) => {$(
        #[tokio::test(flavor = "multi_thread")]
        async fn $check() {
            let team = $crate::team::Team::start().await;
            let write = <$write as $crate::writes::OutsideWrite>::set_up(&team).await;
            $crate::writes::$check(&team, &write).await;
        }
    )*};
}

pub async fn a_crash_before_the_send_leaves_it_to_be_approved(team: &Team, write: &impl OutsideWrite) {
    let action = propose(team, write).await;
    team.restart().await;
    assert_eq!(traffic(write).await, (0, 0));

    assert_eq!(team.ann.approve(&action).await.ok()["state"], "succeeded");

    assert_is_spent(team, &action).await;
    assert_eq!(traffic(write).await, (1, 1));
}

pub async fn a_crash_during_the_send_repeats_nothing(team: &Team, write: &impl OutsideWrite) {
    let action = propose(team, write).await;
    write.trouble(Trouble::HoldBefore).await;

    team.ann.approve_and_leave(&action);
    crash_while_held(team, write).await;

    assert_is_spent(team, &action).await;
    let state = team.ann.reconcile(&action).await["state"].take();
    assert!(state == "sending" || state == "unknown", "{state}");
    assert_eq!(traffic(write).await, (1, 0));
}

pub async fn a_crash_after_the_send_repeats_nothing<W: OutsideWrite>(team: &Team, write: &W) {
    let ((tool, arguments), ann) = (write.call(), team.ann.telegram);
    let card = team.propose_in_chat(&team.ann, tool, arguments);
    write.trouble(Trouble::HoldAfter).await;

    team.telegram.tap(ann, &card, "Approve");
    crash_while_held(team, write).await;

    let doubt = team.hear(ann, "may or may not");
    if W::CAN_BE_FOUND {
        team.telegram.tap(ann, &doubt, "Check again");
        team.hear(ann, &format!("{tool}: done."));
    }
    assert_eq!(traffic(write).await, (1, 1));
}

pub async fn a_server_error_is_unknown_and_not_retried(team: &Team, write: &impl OutsideWrite) {
    assert_ends_as(team, write, Trouble::ServerError, "unknown").await;
}

pub async fn a_rate_limit_is_a_failure_and_not_retried(team: &Team, write: &impl OutsideWrite) {
    assert_ends_as(team, write, Trouble::RateLimit, "failed").await;
}

pub async fn a_revoked_grant_voids_the_approval(team: &Team, write: &impl OutsideWrite) {
    let action = propose(team, write).await;
    write.revoke(team).await;

    let reply = team.ann.approve(&action).await;

    assert!([(409, "approval_stale"), (403, "access_denied")].contains(&reply.refusal()), "{reply:?}");
    assert_eq!(traffic(write).await, (0, 0));
}

pub async fn only_the_requester_s_first_tap_sends_it(team: &Team, write: &impl OutsideWrite) {
    let ((tool, arguments), ann, other) = (write.call(), team.ann.telegram, team.member("olga", "owner").await);
    let card = team.propose_in_chat(&team.ann, tool, arguments);
    let answer_to_tap = |number: usize| {
        let call =
            team.telegram.wait_until("a tap's answer", |api| api.calls("answerCallbackQuery").into_iter().nth(number));
        call.params["text"].as_str().unwrap_or_default().to_owned()
    };

    team.telegram.tap(other.telegram, &card, "Approve");
    assert_eq!(answer_to_tap(0), "only the member who asked for an action may decide on it");
    assert_eq!(traffic(write).await, (0, 0));
    team.telegram.tap(ann, &card, "Approve");
    team.telegram.tap(ann, &card, "Approve");

    assert_eq!(answer_to_tap(2), "the action has been decided already");
    team.hear(ann, &format!("{tool}: done."));
    assert_eq!(traffic(write).await, (1, 1));
}

async fn propose(team: &Team, write: &impl OutsideWrite) -> Value {
    let (tool, arguments) = write.call();
    team.ann.propose(tool, arguments).await
}

async fn crash_while_held(team: &Team, write: &impl OutsideWrite) {
    write.until_held().await;
    team.kill();
    write.cut_off().await;
    team.restart().await;
}

async fn assert_ends_as(team: &Team, write: &impl OutsideWrite, trouble: Trouble, state: &str) {
    let action = propose(team, write).await;
    write.trouble(trouble).await;

    assert_eq!(team.ann.approve(&action).await.ok()["state"], state);

    assert_is_spent(team, &action).await;
    assert_eq!(team.ann.reconcile(&action).await["state"], state);
    assert_eq!(traffic(write).await, (1, 0));
}

async fn assert_is_spent(team: &Team, action: &Value) {
    assert_eq!(team.ann.approve(action).await.refusal(), (409, "approval_consumed"));
}

/// Requests, and effects.
async fn traffic(write: &impl OutsideWrite) -> (usize, usize) {
    (write.requests().await, write.effects().await)
}

//! Several workers with one bot.

use pier_testkit::{Answer, Postgres, ScriptedModel};
use rustix::process::Signal;

use super::{ANN, Host, obedient_model, user_texts};

const RECEIVING: &str = "The Telegram bot is receiving";

#[test]
fn one_of_three_workers_polls_and_another_takes_over_from_one_that_dies_leaves_or_stalls() {
    let database = Postgres::start().unwrap();
    let lines = format!("PIER_DATABASE_URL={}\nPIER_LEASE_SECONDS=2", database.url());
    let host = Host::new(obedient_model(), &lines);
    let started = |count| host.until("a start", || host.home.read("log").matches("Listening on").count() == count);
    let exchange = |text: &str| {
        host.api.say(ANN, text);
        host.expect(&[&format!("re: {text}")]);
    };
    let first = host.serve(&[]);
    exchange("one");
    let second = host.serve(&[]);
    started(2);
    exchange("two");
    assert_eq!(host.home.read("log").matches(RECEIVING).count(), 1);

    drop(first);
    exchange("three");
    let third = host.serve(&[]);
    started(3);
    second.terminate();
    exchange("four");
    let _fourth = host.serve(&[]);
    started(4);
    third.signal(Signal::STOP);
    exchange("five");
    third.signal(Signal::CONT);
    host.until("the stalled worker to yield", || host.home.read("log").contains("has taken over the Telegram bot"));
    exchange("six");

    let said = ["one", "two", "three", "four", "five", "six"];
    assert_eq!(user_texts(&host.home.model.requests().pop().unwrap().turns), said);
    let mut texts = host.texts(ANN);
    texts.dedup();
    assert_eq!(texts, said.map(|text| format!("re: {text}")));
}

#[test]
fn answers_from_any_worker_reach_the_chat() {
    let database = Postgres::start().unwrap();
    let model = ScriptedModel::start(|request| match user_texts(&request.turns).pop().unwrap() {
        "hang" => Answer::text("so far").hang(),
        said => Answer::text(format!("re: {said}")),
    });
    let host = Host::new(model, &format!("PIER_DATABASE_URL={}", database.url()));
    // The poller has room for one run, which Ann takes.
    let _poller = host.serve(&[("PIER_WORKER_RUNS", "1")]);
    host.api.say(ANN, "hang");
    host.until("the run", || host.home.model.requests().len() == 1);

    host.api.say(12, "elsewhere");
    let _other = host.serve(&[]);

    host.api.wait_for_text(12, "re: elsewhere");
    host.api.say(12, "/status");
    host.api.wait_for_text(12, "This chat: $0.0");
    assert!(host.api.calls("getUpdates").iter().all(|poll| poll.status != 409));
}

//! `kill -9`, at chosen points and at random ones.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use pier_testkit::{Answer, Fault, ScriptedModel, Seen, Turn};
use serde_json::{Value, json};

use super::{ANN, Host, Process, obedient_model, user_texts};

/// Kills the process while the first request that `is_it` is on its way, so that the request never arrives.
fn kill_at(host: &Host, is_it: fn(&str, &Value) -> bool, start: impl FnOnce() -> Process) {
    let ((arrive, arrived), (killed, kill)) = (mpsc::channel(), mpsc::channel::<()>());
    let mut arrive = Some(arrive);
    host.api.fail_when(move |method, params| {
        arrive.take_if(|_| is_it(method, params))?.send(()).unwrap();
        kill.recv().err().map(|_| Fault::DropBefore)
    });
    let process = start();
    arrived.recv().unwrap();
    drop((process, killed));
}

#[test]
fn a_kill_before_storing_before_confirming_or_before_sending_leaves_one_run_and_one_answer() {
    let points: [fn(&str, &Value) -> bool; 4] = [
        |method, _| method == "getUpdates",
        |method, params| method == "getUpdates" && params["offset"].is_number(),
        |method, _| method == "getFile",
        |method, _| method == "sendRichMessage",
    ];
    for is_it in points {
        let host = Host::new(obedient_model(), "");
        host.api.post(ANN, ANN, json!({ "caption": "first", "document": host.api.add_file("contents") }));
        kill_at(&host, is_it, || host.serve(&[]));

        let _process = host.serve(&[]);
        host.api.wait_for_text(ANN, "first");
        host.api.say(ANN, "second");

        host.expect(&["re: second"]);
        assert_eq!((host.texts(ANN).len(), user_texts(&host.home.model.requests().pop().unwrap().turns).len()), (2, 2));
    }
}

#[test]
fn a_kill_between_parts_repeats_none_and_skips_none() {
    let (host, parts) =
        (Host::new(obedient_model(), "TELEGRAM_RICH=never"), ["a", "b", "c"].map(|it| it.repeat(3_000)));
    host.api.say(ANN, &parts.join("\n\n"));
    let is_second =
        |method: &str, params: &Value| method == "sendMessage" && params["text"].as_str().unwrap().starts_with('b');
    kill_at(&host, is_second, || host.serve(&[]));

    let _process = host.serve(&[]);

    host.expect(&[&parts[2]]);
    assert_eq!(host.texts(ANN), [format!("re: {}", parts[0]), parts[1].clone(), parts[2].clone()]);
}

#[test]
fn a_rate_limit_outlasts_a_restart() {
    let host = Host::new(obedient_model(), "");
    host.api.fail("sendRichMessage", 1, Fault::RateLimit(6));
    host.api.say(ANN, "hello");
    let process = host.serve(&[]);
    host.until("the 429", || !host.api.calls("sendRichMessage").is_empty());
    process.terminate();

    let _process = host.serve(&[]);

    host.expect(&["re: hello"]);
    host.until("the second try", || host.api.calls("sendRichMessage").len() == 2);
}

#[test]
fn the_reminder_of_a_user_who_is_no_longer_allowed_is_dropped() {
    let host = Host::new(obedient_model(), "PI_PLUGINS=reminders");
    let process = host.serve(&[]);
    host.until("the start", || host.api.is_polling());
    let at = Timestamp::now() + SignedDuration::from_secs(5);
    for user in [ANN, 12] {
        host.api.say(user, &format!("call remind {}", json!({ "op": "add", "text": format!("for {user}"), "at": at })));
    }
    host.until("two reminders", || [ANN, 12].iter().all(|user| host.texts(*user).len() == 1));
    process.terminate();

    let _process = host.serve(&[("TELEGRAM_ALLOWED_USER_IDS", "11")]);

    host.api.wait_for_text(ANN, "re: [reminder ");
    host.until("the drop", || host.home.read("log").contains("dropped"));
    assert_eq!((host.texts(12).len(), host.home.model.requests().len()), (1, 5));
}

/// The words such as `m7` and `due7` that name a message or a reminder.
fn marks<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let is_mark = |word: &&str| {
        ["m", "set", "due"].iter().any(|kind| word.strip_prefix(kind).is_some_and(|it| it.parse::<u32>().is_ok()))
    };
    texts.into_iter().flat_map(str::split_whitespace).filter(is_mark).map(Into::into).collect()
}

/// Sets the reminder `dueN` for each `setN`, and then names all that it has not answered yet.
fn secretary(Seen { turns, .. }: &Seen) -> Answer {
    let is_answer = |turn: &Turn| matches!(turn, Turn::Assistant { calls, .. } if calls.is_empty());
    let open = &turns[turns.iter().rposition(is_answer).map_or(0, |at| at + 1)..];
    // A time that has passed by the time the call runs is refused, and then it asks again.
    let was_added = |wanted: &str| {
        open.iter().any(|turn| matches!(turn, Turn::ToolResult { id, text } if id == wanted && !text.contains("past")))
    };
    let calls = open.iter().flat_map(|turn| if let Turn::Assistant { calls, .. } = turn { &calls[..] } else { &[] });
    let added: Vec<_> = calls.filter(|call| was_added(&call.id)).map(|call| &call.arguments["text"]).collect();
    let asked = marks(user_texts(open));
    let mut wanted = asked.iter().filter_map(|mark| Some(json!(format!("due{}", mark.strip_prefix("set")?))));
    match wanted.find(|text| !added.contains(&text)) {
        Some(text) => {
            let at = Timestamp::now() + SignedDuration::from_millis(1_500);
            Answer::call("remind", json!({ "op": "add", "text": text, "at": at }))
        }
        None => Answer::text(asked.join(" ")),
    }
}

#[test]
fn random_kills_across_200_messages_and_their_reminders_lose_none_and_start_none_twice() {
    const CHATS: [i64; 4] = [11, 12, 13, 14];
    const KILLS: usize = 25;
    let seed = std::env::var("PIER_CHAOS_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (mut random, host) =
        (fastrand::Rng::with_seed(seed), Host::new(ScriptedModel::start(secretary), "PI_PLUGINS=reminders"));
    let answers = |chat| marks(host.texts(chat).iter().map(String::as_str));
    let are_answered = |wanted: &BTreeSet<String>| wanted.is_subset(&CHATS.into_iter().flat_map(answers).collect());
    let events = || {
        host.home.model.requests().len() + host.api.calls("getUpdates").len() + host.api.calls("sendRichMessage").len()
    };
    let (mut sent, mut due) = (BTreeSet::new(), BTreeSet::new());

    for round in 0..KILLS {
        let _process = host.serve(&[]);
        // A run that is killed five times without getting further fails, as it should.
        if round % 3 == 0 {
            host.until("the answers so far", || are_answered(&sent));
        }
        let last_event = events() + random.usize(..14);
        for _ in 0..200 / KILLS {
            let (number, sets_reminder) = (sent.len(), random.usize(..4) == 0);
            let mark = format!("{}{number}", if sets_reminder { "set" } else { "m" });
            host.api.say(CHATS[random.usize(..CHATS.len())], &mark);
            sent.insert(mark);
            due.extend(sets_reminder.then(|| format!("due{number}")));
            std::thread::sleep(Duration::from_millis(random.u64(..4)));
        }
        host.until("the moment to kill", || events() >= last_event || are_answered(&sent));
        std::thread::sleep(Duration::from_micros(random.u64(..3_000)));
    }
    let (_process, all) = (host.serve(&[]), &sent | &due);
    host.until("every answer", || are_answered(&all));

    // The request for a last word holds all that its thread was ever given.
    let mut given = BTreeMap::<String, usize>::new();
    let mut doubles = 0;
    for chat in CHATS {
        host.api.say(chat, "m1000");
        host.api.wait_for_text(chat, "m1000");
        let request =
            host.home.model.requests().into_iter().rfind(|it| marks(user_texts(&it.turns)).contains(&"m1000".into()));
        let thread = marks(user_texts(&request.unwrap().turns));
        let mut texts = host.texts(chat);
        let count = texts.len();
        texts.dedup();
        doubles += count - texts.len();
        assert_eq!(marks(texts.iter().map(String::as_str)), thread, "seed {seed}: each is answered once, in order");
        thread.into_iter().filter(|mark| mark != "m1000").for_each(|mark| *given.entry(mark).or_default() += 1);
    }
    println!("seed {seed}: {} messages, {} reminders, {KILLS} kills, {doubles} sent twice", sent.len(), due.len());
    assert_eq!(given, all.into_iter().map(|mark| (mark, 1)).collect(), "seed {seed}");
    assert!(doubles <= KILLS, "seed {seed}: {doubles} messages were sent twice");
}

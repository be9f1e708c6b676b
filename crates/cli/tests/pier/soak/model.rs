//! A model that does as the prompt's last word says. The word before it is the run's name.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use pier_testkit::{Answer, ScriptedModel, Seen, Turn};
use serde_json::json;

#[derive(Default)]
pub struct Script {
    /// How many requests each run has made.
    requests: Mutex<HashMap<String, usize>>,
    /// The calls that it was told had succeeded.
    confirmed: Mutex<HashSet<String>>,
}

pub fn start() -> (Arc<Script>, ScriptedModel) {
    let script = Arc::new(Script::default());
    (script.clone(), ScriptedModel::start(move |request| script.answer(request)).unrecorded())
}

pub fn answer_to(name: &str) -> String {
    format!("Done with {name}. {}", ["And so on."; 20].join(" "))
}

impl Script {
    pub fn has_heard(&self, name: &str) -> bool {
        self.requests.lock().contains_key(name)
    }

    pub fn check_calls(&self, marks: &[String]) {
        let (mut ran, confirmed) = (HashSet::new(), self.confirmed.lock());
        marks.iter().for_each(|mark| assert!(ran.insert(mark), "{mark} ran twice"));
        confirmed.iter().for_each(|mark| assert!(ran.contains(mark), "{mark} never ran"));
        assert!(!confirmed.is_empty());
        println!("{} unsafe calls ran, and {} of them were cut off", ran.len(), ran.len() - confirmed.len());
    }

    fn answer(&self, request: &Seen) -> Answer {
        let prompt =
            request.turns.iter().rev().find_map(|turn| if let Turn::User(it) = turn { Some(it) } else { None });
        let mut words = prompt.unwrap().split_whitespace().rev();
        let (kind, name, results) = (words.next().unwrap(), words.next().unwrap(), request.latest_results());
        let attempt = *self.requests.lock().entry(name.into()).and_modify(|count| *count += 1).or_insert(1);
        self.confirmed.lock().extend(results.iter().filter_map(|it| it.strip_prefix("marked ")).map(Into::into));

        let (done, mark) = (Answer::text(answer_to(name)), |call| json!({ "mark": format!("{name}/{call}") }));
        match (kind, attempt, results.len()) {
            ("stall", ..) | ("silence", 1, _) => done.hang(),
            ("drop", 1, _) => Answer::call("mark", mark("a")).cut(),
            ("overload", 1, _) => Answer::error(529, "Overloaded"),
            ("junk", 1, _) => {
                let junk = ["<html>Bad gateway</html>", "data: {\"type\":\n\n", "event: ping\ndata: [\0]\n\n", ""];
                Answer::raw_body(junk[name.bytes().map(usize::from).sum::<usize>() % junk.len()])
            }
            ("slow", ..) => {
                std::thread::sleep(Duration::from_secs(1));
                done.in_pieces([1, 50])
            }
            // A time that has passed before the call runs is refused.
            ("remind", ..) if !results.iter().any(|it| it.contains("is set for")) => {
                let at = Timestamp::now() + SignedDuration::from_secs(2);
                Answer::call("remind", json!({ "op": "add", "at": at, "text": format!("{name}-due talk") }))
            }
            // No call is asked for again once it has a result of any kind.
            ("tools" | "drop", _, 0) => Answer::call("mark", mark("a")),
            ("tools", _, 1) => Answer::call("mark", mark("b")).and_call("mark", mark("c")),
            _ => done,
        }
    }
}

//! A reminder as a timer's body, and as the model reads it.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use pier_core::{Timer, Wakeup};
use serde::{Deserialize, Serialize};

use crate::{Every, Schedule, zone};

const LATE_AFTER: SignedDuration = SignedDuration::from_mins(2);
/// In characters.
const LONGEST_LISTED_TEXT: usize = 80;

pub struct Reminder {
    pub id: String,
    pub text: String,
    set_at: Timestamp,
    due: Timestamp,
    schedule: Schedule,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Body {
    text: String,
    set_at: Timestamp,
    /// `None` for a server's zone that has no name.
    zone: Option<String>,
    anchor: DateTime,
    every: Option<Every>,
}

impl Reminder {
    pub fn body(text: &str, schedule: &Schedule, now: Timestamp) -> Result<String, String> {
        let (zone, Schedule { anchor, every, .. }) = (schedule.zone.iana_name().map(Into::into), schedule);
        let body = Body { text: text.to_owned(), set_at: now, zone, anchor: *anchor, every: *every };
        serde_json::to_string(&body).map_err(|error| error.to_string())
    }

    /// `fallback` stands in for a zone that this machine cannot find by name.
    pub fn of(timer: &Timer, fallback: &TimeZone) -> Result<Self, String> {
        let unreadable = |error: &dyn std::error::Error| format!("Reminder {} is unreadable: {error}", timer.id);
        let Body { text, set_at, zone, anchor, every } =
            serde_json::from_str(&timer.body).map_err(|error| unreadable(&error))?;
        let due = Timestamp::from_millisecond(timer.due_at).map_err(|error| unreadable(&error))?;
        let zone = zone.as_deref().and_then(zone::find).unwrap_or_else(|| fallback.clone());
        Ok(Self { id: timer.id.clone(), text, set_at, due, schedule: Schedule { zone, anchor, every } })
    }

    pub fn wakeup(&self, now: Timestamp) -> Wakeup {
        let Self { id, text, set_at, due, schedule } = self;
        let mut prompt = format!("[reminder {id}, set {}] {text}", schedule.show(*set_at));
        if due.duration_until(now) > LATE_AFTER {
            let (due, now) = (schedule.show(*due), schedule.show(now));
            prompt += &format!("\n(This reminder is late: it was due {due}, and it is now {now}.)");
        }
        Wakeup { prompt, request_id: format!("remind:{id}:{}", due.as_millisecond()), next: schedule.next(*due, now) }
    }

    /// Its next time, its zone and how it repeats.
    pub fn timing(&self) -> String {
        let (time, zone) = (self.schedule.show(self.due), zone::name(&self.schedule.zone));
        match self.schedule.every {
            Some(every) => format!("{time} ({zone}), then {every}"),
            None => format!("{time} ({zone}), once"),
        }
    }

    /// Its line in a list.
    pub fn summary(&self) -> String {
        let mut text = self.text.split_whitespace().collect::<Vec<_>>().join(" ");
        if text.chars().count() > LONGEST_LISTED_TEXT {
            text = text.chars().take(LONGEST_LISTED_TEXT - 1).chain(['…']).collect();
        }
        format!("{}: {}: {text}", self.id, self.timing())
    }
}

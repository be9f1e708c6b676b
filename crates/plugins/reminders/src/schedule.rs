//! When a reminder is due. Nothing here reads the clock, and errors are for the model.

use std::fmt;
use std::str::FromStr;

use jiff::civil::{Date, DateTime, Weekday};
use jiff::tz::{AmbiguousOffset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

const FURTHEST_DAYS: i64 = 366;
const FURTHEST_MINUTES: i64 = FURTHEST_DAYS * 24 * 60;
const SHORTEST_PERIOD_MINUTES: i64 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Every {
    Daily,
    Weekdays,
    Weekly,
    /// Of elapsed time, whatever the clock does.
    Minutes(i64),
}

pub enum Start<'a> {
    /// An ISO date and time, which is local unless it has an offset.
    At(&'a str),
    InMinutes(i64),
}

#[derive(Clone, Debug)]
pub struct Schedule {
    pub zone: TimeZone,
    /// The local time that was asked for. Repeats keep its time of day, and weekly ones its weekday.
    pub anchor: DateTime,
    pub every: Option<Every>,
}

impl Schedule {
    /// Also returns the first due time.
    pub fn new(
        start: Start,
        every: Option<Every>,
        zone: TimeZone,
        now: Timestamp,
    ) -> Result<(Self, Timestamp), String> {
        let too_far = || format!("A reminder can be at most {FURTHEST_DAYS} days ahead.");
        let asked = match start {
            Start::At(text) => parse_time(text, &zone, now)?,
            Start::InMinutes(minutes @ 1..=FURTHEST_MINUTES) => now + SignedDuration::from_mins(minutes),
            Start::InMinutes(..1) => return Err("`in` must be at least 1 minute.".into()),
            Start::InMinutes(_) => return Err(too_far()),
        };
        let schedule = Self { anchor: zone.to_datetime(asked), zone, every };
        if asked <= now {
            return Err(format!("{} is in the past: it is now {}.", schedule.show(asked), schedule.show(now)));
        }
        let first = if schedule.falls_on(schedule.anchor.date()) { Some(asked) } else { schedule.next(asked, asked) };
        let first = first.filter(|first| now.duration_until(*first) <= SignedDuration::from_mins(FURTHEST_MINUTES));
        Ok((schedule, first.ok_or_else(too_far)?))
    }

    /// The first due time after both `due` and `now`. Those in between are not caught up on.
    pub fn next(&self, due: Timestamp, now: Timestamp) -> Option<Timestamp> {
        let now = now.max(due);
        if let Every::Minutes(period) = self.every? {
            let periods = due.duration_until(now).as_mins() / period + 1;
            return due.checked_add(SignedDuration::from_mins(periods * period)).ok();
        }
        let date_of = |time| self.zone.to_datetime(time).date();
        // A skipped time may move past midnight, so yesterday's can still be ahead.
        let dates = std::iter::successors(date_of(now).yesterday().ok(), |date| date.tomorrow().ok());
        // Of a time that comes twice this takes the first, and a skipped one moves on by the length of the gap.
        let time_on = |date: Date| self.zone.to_timestamp(date.to_datetime(self.anchor.time())).ok();
        let mut times = dates.filter(|date| self.falls_on(*date)).map_while(time_on);
        times.find(|time| *time > now && date_of(*time) > date_of(due))
    }

    pub fn show(&self, time: Timestamp) -> String {
        show(&self.zone, time)
    }

    fn falls_on(&self, date: Date) -> bool {
        match self.every {
            Some(Every::Weekdays) => !matches!(date.weekday(), Weekday::Saturday | Weekday::Sunday),
            Some(Every::Weekly) => date.weekday() == self.anchor.weekday(),
            _ => true,
        }
    }
}

/// Such as `Fri 2027-01-01 09:30`.
pub fn show(zone: &TimeZone, time: Timestamp) -> String {
    zone.to_datetime(time).strftime("%a %Y-%m-%d %H:%M").to_string()
}

fn parse_time(text: &str, zone: &TimeZone, now: Timestamp) -> Result<Timestamp, String> {
    let text = text.trim();
    if let Ok(exact) = text.parse() {
        return Ok(exact);
    }
    let unreadable =
        || "`at` must be a date and a time, such as 2027-03-01T09:00 or 2027-03-01T09:00+01:00.".to_owned();
    // The parser would take a bare date for midnight, and pass over a zone in brackets.
    let is_local_time = text.contains(['T', 't', ' ']) && !text.contains('[');
    let local: DateTime = text.parse().ok().filter(|_| is_local_time).ok_or_else(unreadable)?;
    let candidates = zone.to_ambiguous_timestamp(local);
    if let AmbiguousOffset::Gap { .. } = candidates.offset() {
        let (time, zone) = (local.strftime("%Y-%m-%d %H:%M"), crate::zone::name(zone));
        return Err(format!("{time} does not exist in {zone}: the clock change skips it. Choose another time."));
    }
    candidates.earlier().ok().filter(|time| *time > now).or(candidates.later().ok()).ok_or_else(unreadable)
}

impl FromStr for Every {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_ascii_lowercase().as_str() {
            "daily" => Ok(Self::Daily),
            "weekdays" => Ok(Self::Weekdays),
            "weekly" => Ok(Self::Weekly),
            other => match other.parse() {
                Ok(minutes @ SHORTEST_PERIOD_MINUTES..=FURTHEST_MINUTES) => Ok(Self::Minutes(minutes)),
                _ => Err(format!(
                    "`every` must be daily, weekdays, weekly, or a number of minutes \
                     from {SHORTEST_PERIOD_MINUTES} to {FURTHEST_MINUTES}."
                )),
            },
        }
    }
}

impl fmt::Display for Every {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Daily => formatter.write_str("daily"),
            Self::Weekdays => formatter.write_str("on weekdays"),
            Self::Weekly => formatter.write_str("weekly"),
            Self::Minutes(minutes) => write!(formatter, "every {minutes} minutes"),
        }
    }
}

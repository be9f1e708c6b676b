//! Schedules, against the machine's zone database. The tool and the timers are tested in `pier serve`.
#![allow(clippy::unwrap_used, reason = "test helpers fail by panicking")]

use jiff::civil::Weekday;
use jiff::tz::{self, AmbiguousOffset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use pier_reminders::{Every, Schedule, Start};

fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

fn plan(zone: &str, now: &str, at: &str, every: &str) -> Result<(Schedule, Timestamp), String> {
    let every = (!every.is_empty()).then(|| every.parse()).transpose()?;
    Schedule::new(Start::At(at), every, TimeZone::get(zone).unwrap(), time(now))
}

/// The first due times, each fired on the dot.
fn times(zone: &str, now: &str, at: &str, every: &str, count: usize) -> Vec<String> {
    let (schedule, first) = plan(zone, now, at, every).unwrap();
    let all = std::iter::successors(Some(first), |due| schedule.next(*due, *due));
    all.take(count).map(|due| due.strftime("%m-%dT%H:%M").to_string()).collect()
}

#[test]
fn a_time_that_comes_twice_fires_once() {
    let due = times("Europe/Oslo", "2027-10-29T12:00Z", "2027-10-30T02:30", "daily", 3);
    assert_eq!(due, ["10-30T00:30", "10-31T00:30", "11-01T01:30"]);
    assert_eq!(times("Europe/Oslo", "2027-10-31T00:45Z", "2027-10-31T02:30", "", 2), ["10-31T01:30"]);
}

#[test]
fn a_skipped_time_is_refused_and_a_repeat_moves_past_it_for_that_day() {
    assert!(plan("Europe/Berlin", "2027-03-01T00:00Z", "2027-03-28T02:30", "").unwrap_err().contains("skips it"));
    let due = times("Europe/Berlin", "2027-03-01T00:00Z", "2027-03-27T02:30", "daily", 3);
    assert_eq!(due, ["03-27T01:30", "03-28T01:30", "03-29T00:30"]);
}

#[test]
fn a_missed_repeat_goes_on_from_its_next_time() {
    let (daily, due) = plan("Europe/Berlin", "2027-03-27T12:00Z", "2027-03-28T01:30", "daily").unwrap();
    assert_eq!(due, time("2027-03-28T00:30Z"));
    assert_eq!(daily.next(due, time("2027-03-28T01:05Z")), Some(time("2027-03-28T23:30Z")));
    assert_eq!(daily.next(due, time("2027-06-01T12:00Z")), Some(time("2027-06-01T23:30Z")));

    let (hourly, due) = plan("Europe/Berlin", "2027-03-27T12:00Z", "2027-03-28T01:30", "60").unwrap();
    assert_eq!(hourly.next(due, time("2027-03-28T05:30Z")), Some(time("2027-03-28T06:30Z")));
}

#[test]
fn weekdays_begin_on_a_weekday_and_an_offset_fixes_only_the_first_time() {
    assert_eq!(times("UTC", "2027-01-01T12:00Z", "2027-01-02 09:00", "weekdays", 2), ["01-04T09:00", "01-05T09:00"]);
    let due = times("America/New_York", "2027-03-01T00:00Z", "2027-03-08T15:00+01:00", "Weekly", 2);
    assert_eq!(due, ["03-08T14:00", "03-15T13:00"]);
}

#[test]
fn bad_times_and_periods_are_refused_with_the_cause() {
    for (at, every, cause) in [
        ("2027-01-01T12:00Z", "", "in the past"),
        ("2028-01-02T12:01Z", "", "366 days"),
        ("9999-12-25T12:00", "weekdays", "366 days"),
        ("2027-01-05", "", "a date and a time"),
        ("09:00", "", "a date and a time"),
        ("2027-02-30T09:00", "", "a date and a time"),
        ("2027-01-05T09:00[Asia/Tokyo]", "", "a date and a time"),
        ("2027-01-05T09:00", "4", "from 5"),
        ("2027-01-05T09:00", "monthly", "daily, weekdays"),
    ] {
        let refusal = plan("Europe/Berlin", "2027-01-01T12:00Z", at, every).unwrap_err();
        assert!(refusal.contains(cause), "{at} {every}: {refusal}");
    }
    let within = |minutes| Schedule::new(Start::InMinutes(minutes), None, TimeZone::UTC, Timestamp::UNIX_EPOCH).is_ok();
    assert_eq!([0, 1, 527_040, 527_041, i64::MAX].map(within), [false, true, true, false, false]);
}

/// In every zone, a reminder at about the time of a real clock change, fired on time or after an outage.
#[test]
fn repeats_keep_their_local_time_across_every_zones_clock_changes() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut names: Vec<_> = tz::db().available().map(|name| name.as_str().to_owned()).collect();
    names.sort();
    let (mut gaps, mut folds) = (0, 0);
    for name in &names {
        let zone = TimeZone::get(name).unwrap();
        for _ in 0..6 {
            let from = time("2005-01-01T00:00Z") + SignedDuration::from_hours(random.i64(0..30 * 365 * 24));
            let change = zone.following(from).next().map_or(from, |change| change.timestamp());
            let before = SignedDuration::from_mins(random.i64(1..=7) * 24 * 60 + random.i64(-8..=8) * 15);
            let every = [Every::Daily, Every::Weekdays, Every::Weekly][random.usize(..3)];
            let now = change - before - SignedDuration::from_mins(1);
            let (schedule, mut due) = Schedule::new(Start::InMinutes(1), Some(every), zone.clone(), now).unwrap();
            while due < change + SignedDuration::from_hours(24) {
                let outage = if random.u8(..5) == 0 { random.i64(0..3 * 24 * 60) } else { 0 };
                let now = due + SignedDuration::from_mins(outage);
                let next = schedule.next(due, now).unwrap();
                assert_eq!(next, by_search(&schedule, due, now), "{name} {schedule:?} due {due} now {now}");
                let wanted = zone.to_datetime(next).date().to_datetime(schedule.anchor.time());
                match zone.to_ambiguous_timestamp(wanted).offset() {
                    AmbiguousOffset::Gap { .. } => gaps += 1,
                    AmbiguousOffset::Fold { .. } => folds += 1,
                    AmbiguousOffset::Unambiguous { .. } => {}
                }
                due = next;
            }
        }
    }
    assert!(gaps > 20 && folds > 20, "only {gaps} skipped and {folds} repeated times in {} zones", names.len());
}

/// Watches the clock by the quarter hour, with no conversion from local times. When the clock jumps forward, a watch
/// that nobody has reset goes on for as long as the gap.
fn by_search(Schedule { zone, anchor, every }: &Schedule, due: Timestamp, now: Timestamp) -> Timestamp {
    let (mut time, mut latest, mut unset) = (due, zone.to_datetime(due), None);
    loop {
        let before = zone.to_offset(time);
        time += SignedDuration::from_mins(15);
        let local = zone.to_datetime(time);
        if zone.to_offset(time) > before {
            unset = Some((before, time + before.duration_until(zone.to_offset(time))));
        }
        let skipped = unset.filter(|(_, until)| time < *until).map(|(offset, _)| offset.to_datetime(time));
        let is_hit = [Some(local).filter(|local| *local > latest), skipped].into_iter().flatten().any(|shown| {
            let is_its_day = match every {
                Some(Every::Weekdays) => ![Weekday::Saturday, Weekday::Sunday].contains(&shown.weekday()),
                Some(Every::Weekly) => shown.weekday() == anchor.weekday(),
                _ => true,
            };
            is_its_day && shown.time() == anchor.time()
        });
        if is_hit && time > now && local.date() > zone.to_datetime(due).date() {
            return time;
        }
        latest = latest.max(local);
    }
}

#[test]
fn a_period_in_minutes_keeps_its_phase_and_never_catches_up() {
    let mut random = fastrand::Rng::with_seed(11);
    for _ in 0..10_000 {
        let (period, zone) = (random.i64(5..10_000), TimeZone::get("Australia/Lord_Howe").unwrap());
        let set = time("2027-01-01T00:00Z") + SignedDuration::from_millis(random.i64(0..1 << 35));
        let (schedule, due) = Schedule::new(Start::InMinutes(1), Some(Every::Minutes(period)), zone, set).unwrap();
        let now = due + SignedDuration::from_millis(random.i64(0..1 << 32) >> random.u32(..32));
        let next = schedule.next(due, now).unwrap();
        assert!(next > now && now.duration_until(next) <= SignedDuration::from_mins(period), "{period} {due} {now}");
        assert_eq!(due.duration_until(next).as_millis() % i128::from(period * 60_000), 0);
    }
}

#[test]
fn a_damaged_time_or_period_is_refused_or_gives_times_that_advance() {
    let samples = ["2027-03-28T01:30|daily", "2027-10-31 02:30:15.5+01:00|weekdays", "2027-12-31T23:59Z|527040"];
    let now = "2027-03-01T00:00Z";
    pier_testkit::fuzz_text(&samples, |text| {
        let (at, every) = text.split_once('|').unwrap_or((text, ""));
        if let Ok((schedule, first)) = plan("Europe/Berlin", now, at, every) {
            assert!(first > time(now) && schedule.next(first, first).is_none_or(|next| next > first));
        }
    });
}

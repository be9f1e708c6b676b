//! A mixed load on three processes, while guests and two of the processes are killed, the disk fills and the model
//! misbehaves. `scripts/soak` runs it for longer than the few seconds that it takes here.

mod disk;
mod fleet;
mod gauges;
mod load;
mod model;

use std::collections::BTreeMap;
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use disk::Disk;
use fastrand::Rng;
use fleet::Fleet;
use gauges::Gauges;
use load::Load;
use pier_testkit::Postgres;

/// Conversations under way.
const AT_ONCE: usize = 16;

/// How long the soak lasts, and the mean time between its events.
#[derive(Clone, Copy)]
struct Pace {
    length: Duration,
    conversation: Duration,
    blow: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Blow {
    KillGuest,
    KillWorker,
    FillDisk,
}

/// Dealt in a seeded order, over and over, and at least once.
const BLOWS: [Blow; 6] = {
    use Blow::*;
    [KillGuest, KillGuest, KillGuest, KillWorker, KillWorker, FillDisk]
};

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().unwrap())
}

impl Pace {
    fn chosen() -> Self {
        let (length, conversation, blow) = match setting("PIER_SOAK_MINUTES") {
            Some(minutes) => (minutes * 60_000, 700, 10_000),
            None => (5_000, 150, 600),
        };
        let [length, conversation, blow] = [length, conversation, blow].map(Duration::from_millis);
        Self { length, conversation, blow }
    }
}

fn strike(fleet: &Fleet, disk: &Disk, pace: Pace, mut random: Rng) -> BTreeMap<Blow, u32> {
    let (began, mut deck, mut dealt) = (Instant::now(), BLOWS, BTreeMap::new());
    for round in 0.. {
        if round % deck.len() == 0 {
            random.shuffle(&mut deck);
        }
        if round >= deck.len() && began.elapsed() > pace.length {
            break;
        }
        sleep(pace.blow.mul_f64(0.5 + random.f64()));
        // Most of the time nothing is under way, so a blow waits a little for a tool call.
        let (before, waiting) = (fleet.marked_bytes(), Instant::now());
        while fleet.marked_bytes() == before && waiting.elapsed() < pace.blow / 2 {
            sleep(Duration::from_millis(5));
        }
        let blow = deck[round % deck.len()];
        match blow {
            Blow::KillGuest => fleet.kill_guest(&mut random),
            Blow::KillWorker => fleet.kill_worker(&mut random),
            Blow::FillDisk => {
                disk.fill_for(pace.blow.mul_f64(0.5 + random.f64()));
                fleet.revive_database();
            }
        }
        *dealt.entry(blow).or_default() += 1;
    }
    dealt
}

fn soak(disk: &Disk, database: Option<Postgres>) {
    let (pace, mut random) = (Pace::chosen(), Rng::with_seed(setting("PIER_CHAOS_SEED").unwrap_or(1)));
    let (script, model) = model::start();
    let fleet = &Fleet::start(model, disk, database);
    let (load, mut gauges, began) = (&Load::new(fleet, &script), Gauges::of(fleet.survivor()), Instant::now());

    let (dealt, failed) = scope(|scope| {
        let for_blows = random.fork();
        let striker = scope.spawn(move || strike(fleet, disk, pace, for_blows));
        let (mut open, mut failed) = (Vec::new(), 0);
        for number in 0.. {
            if striker.is_finished() {
                break;
            }
            if open.len() < AT_ONCE {
                let (random, left) = (random.fork(), pace.length.saturating_sub(began.elapsed()));
                open.push(scope.spawn(move || load.converse(number, random, left)));
            }
            sleep(pace.conversation.mul_f64(2.0 * random.f64()));
            failed += open.extract_if(.., |it| it.is_finished()).filter_map(|it| it.join().err()).count();
            gauges.read();
        }
        (striker.join().unwrap(), failed + open.into_iter().filter_map(|it| it.join().err()).count())
    });

    println!("After {:.0?} and {dealt:?}:\n{load}\n{gauges}", began.elapsed());
    load.check_ends_are_kept();
    script.check_calls(&fleet.marks());
    gauges.check_flat();
    assert_eq!(failed, 0, "some conversations failed, as told above");
}

#[test]
fn on_sqlite() {
    Disk::with_own(|disk| soak(disk, None));
}

#[test]
fn on_postgres() {
    Disk::with_own(|disk| soak(disk, Some(Postgres::start_in(disk.path()).unwrap())));
}

use pier_store::Durability::Written;
use pier_store::{Budget, Change, Grant, Lease, Micros, Reservation, Store};

use crate::{claim, start};

const RUN: Budget = Budget { per_run: 1000, per_month: None, requests_per_run: 200 };
const MONTH: Budget = Budget { per_month: Some(1000), ..RUN };

async fn reserve(lease: &Lease, wanted: Micros, budget: Budget) -> Grant {
    lease.reserve(Reservation { model: "p/m".into(), wanted, least: wanted.min(200), budget }).await.unwrap()
}

fn settle(lease: &Lease, request: u32, cost: Micros) {
    lease.stage(Change::Settled { request, cost, usage: "{}".into() });
}

#[tokio::test]
async fn the_allowance_shrinks_to_fit_and_then_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let lease = start(&Store::open(folder.path()).unwrap(), "t").await.lease;

    assert_eq!(reserve(&lease, 800, RUN).await, Grant::Reserved { request: 0, amount: 800 });
    assert_eq!(reserve(&lease, 800, RUN).await, Grant::Wait);
    settle(&lease, 0, 450);
    assert_eq!(reserve(&lease, 800, RUN).await, Grant::Reserved { request: 1, amount: 550 });
    settle(&lease, 1, 450);
    assert_eq!(reserve(&lease, 800, RUN).await, Grant::OverRunBudget);
    assert_eq!(reserve(&lease, 0, RUN).await, Grant::Reserved { request: 2, amount: 0 });
    assert_eq!(reserve(&lease, 0, Budget { requests_per_run: 3, ..RUN }).await, Grant::TooManyRequests);
}

#[tokio::test]
async fn a_request_that_a_crash_cut_off_counts_at_its_reservation() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    let lease = start(&store, "t").await.lease;
    reserve(&lease, 700, RUN).await;
    let id = lease.run_id().to_owned();
    drop(lease);

    let lease = claim(&store, &id).await.lease;

    assert_eq!(reserve(&lease, 700, RUN).await, Grant::Reserved { request: 1, amount: 300 });
}

#[tokio::test]
async fn the_month_waits_for_live_reservations_and_not_for_dead_ones() {
    let folder = tempfile::tempdir().unwrap();
    let first = start(&Store::open(folder.path()).unwrap(), "a").await.lease;
    let second = start(&Store::open(folder.path()).unwrap(), "b").await.lease;

    reserve(&first, 900, MONTH).await;
    assert_eq!(reserve(&second, 900, MONTH).await, Grant::Wait);
    settle(&first, 0, 50);
    first.commit(Written).await.unwrap();
    assert_eq!(reserve(&second, 900, MONTH).await, Grant::Reserved { request: 0, amount: 900 });
    drop(second);
    assert_eq!(reserve(&first, 900, MONTH).await, Grant::OverMonthBudget);
}

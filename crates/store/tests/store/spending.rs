use futures_util::future::join_all;
use pier_store::Durability::Written;
use pier_store::{Budget, Change, Grant, Lease, Micros, Reservation};

use crate::{Place, claim, kill, on_both, start};

on_both![
    workers_that_reserve_together_never_overspend_the_month,
    the_allowance_shrinks_to_fit_and_then_is_refused,
    a_request_that_a_crash_cut_off_counts_at_its_reservation,
    the_month_waits_for_live_reservations_and_not_for_dead_ones
];

const RUN: Budget = Budget { per_run: 1000, per_month: None, requests_per_run: 200 };
const MONTH: Budget = Budget { per_month: Some(1000), ..RUN };

async fn reserve(lease: &Lease, wanted: Micros, budget: Budget) -> Grant {
    lease
        .reserve(Reservation { model: "p/m".into(), wanted, least: wanted.min(200), budget, child: None })
        .await
        .unwrap()
}

fn settle(lease: &Lease, request: u32, cost: Micros) {
    lease.stage(Change::Settled { request, cost, usage: "{}".into() });
}

async fn the_allowance_shrinks_to_fit_and_then_is_refused(place: &Place) {
    let lease = start(&place.open().await, "t").await.lease;

    assert_eq!(reserve(&lease, 800, RUN).await, Grant::Reserved { request: 0, amount: 800 });
    assert_eq!(reserve(&lease, 800, RUN).await, Grant::Wait);
    settle(&lease, 0, 450);
    assert_eq!(reserve(&lease, 800, RUN).await, Grant::Reserved { request: 1, amount: 550 });
    settle(&lease, 1, 450);
    assert_eq!(reserve(&lease, 800, RUN).await, Grant::OverRunBudget);
    assert_eq!(reserve(&lease, 0, RUN).await, Grant::Reserved { request: 2, amount: 0 });
    assert_eq!(reserve(&lease, 0, Budget { requests_per_run: 3, ..RUN }).await, Grant::TooManyRequests);
}

async fn a_request_that_a_crash_cut_off_counts_at_its_reservation(place: &Place) {
    let store = place.open().await;
    let lease = start(&store, "t").await.lease;
    reserve(&lease, 700, RUN).await;
    let id = lease.run_id().to_owned();
    drop(lease);

    let lease = claim(&store, &id).await.lease;

    assert_eq!(reserve(&lease, 700, RUN).await, Grant::Reserved { request: 1, amount: 300 });
}

async fn the_month_waits_for_live_reservations_and_not_for_dead_ones(place: &Place) {
    let first = start(&place.open().await, "a").await.lease;
    let doomed = place.open().await;
    let second = start(&doomed, "b").await.lease;

    reserve(&first, 900, MONTH).await;
    assert_eq!(reserve(&second, 900, MONTH).await, Grant::Wait);
    settle(&first, 0, 50);
    first.commit(Written).await.unwrap();
    assert_eq!(reserve(&second, 900, MONTH).await, Grant::Reserved { request: 0, amount: 900 });
    kill(doomed, second).await;
    assert_eq!(reserve(&first, 900, MONTH).await, Grant::OverMonthBudget);
}

async fn workers_that_reserve_together_never_overspend_the_month(place: &Place) {
    let workers = [place.open().await, place.open().await, place.open().await];
    let mut leases = Vec::new();
    for n in 0..36 {
        leases.push(start(&workers[n % 3], &format!("t{n}")).await.lease);
    }

    let grants = join_all(leases.iter().map(|lease| reserve(lease, 70, MONTH))).await;

    assert_eq!(grants.iter().filter(|grant| matches!(grant, Grant::Reserved { .. })).count(), 14);
    assert_eq!(place.number("SELECT committed FROM monthly_spending").await, 980);
}

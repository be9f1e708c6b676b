use pier_store::Durability::Written;
use pier_store::{Budget, Certainty, Change, DEFAULT_WORKSPACE as HOME, Reservation, Store};

use crate::{Place, finish, on_both, serve, submission};

on_both![a_request_counts_once_before_and_after_its_run_ends, retention_takes_old_days_but_not_this_months];

/// What is reserved, unknown and settled.
async fn sums(store: &Store, member: Option<&str>) -> [i64; 3] {
    let mut sums = [0; 3];
    for group in store.costs(HOME, member.map(Into::into), 0).await.unwrap() {
        sums[group.certainty as usize] += group.cost;
    }
    sums
}

/// Leaves one request settled at 3, and one in flight at 10.
async fn spend(store: &Store, thread: &str) -> pier_store::Lease {
    let lease = serve(store, submission(HOME, thread)).await;
    let budget = Budget { per_run: 100, per_month: None, requests_per_run: 2 };
    for _ in 0..2 {
        lease.reserve(Reservation { model: "p/m".into(), wanted: 10, least: 10, budget, child: None }).await.unwrap();
    }
    lease.stage(Change::Settled { request: 0, cost: 3, usage: "{}".into() });
    lease.commit(Written).await.unwrap();
    lease
}

async fn a_request_counts_once_before_and_after_its_run_ends(place: &Place) {
    let store = place.open().await;
    let (first, second) = (spend(&store, "a").await, spend(&store, "b").await);
    assert_eq!(sums(&store, None).await, [20, 0, 6]);

    let id = first.run_id().to_owned();
    finish(first).await;
    assert_eq!(sums(&store, None).await, [10, 10, 6]);
    finish(second).await;
    assert_eq!((sums(&store, Some("ada")).await, sums(&store, Some("other")).await), ([0, 20, 6], [0; 3]));

    let requests = store.run_requests(HOME, &id).await.unwrap();
    let requests: Vec<_> = requests.iter().map(|request| (request.certainty, request.cost)).collect();
    assert!(matches!(requests[..], [(Certainty::Settled, 3), (Certainty::Unknown, 10)]));
}

async fn retention_takes_old_days_but_not_this_months(place: &Place) {
    let store = place.open().await;
    finish(spend(&store, "a").await).await;
    place.execute("UPDATE daily_costs SET day = day - 40 WHERE certainty = 1").await;

    let in_two_days = jiff::Timestamp::now().as_millisecond() + 2 * 86_400_000;
    while store.expire(HOME, in_two_days).await.unwrap() > 0 {}

    assert_eq!(sums(&store, None).await, [0, 0, 3]);
}

use pier_store::{Charge, DEFAULT_WORKSPACE as HOME, JobKey, NewLetter, RecordBatch, Store, StoreError, StoredRecord};

use crate::{Place, on_both};

on_both![
    a_batch_is_made_whole_or_not_at_all,
    of_writers_that_race_one_wins,
    an_expired_record_is_absent_and_its_key_is_free,
    a_list_keeps_to_its_kind_and_prefix_and_pages,
    a_job_has_one_holder_and_a_dead_one_can_write_no_more,
    a_job_that_saved_nothing_rests_until_it_is_saved,
    a_notice_is_posted_once_even_after_its_letter_is_forgotten,
    charges_keep_within_the_month_s_limit,
];

fn record(key: &str, revision: i64) -> StoredRecord {
    StoredRecord { key: key.into(), revision, body: "{}".into(), due_at: None, expires_at: None }
}

fn due(key: &str, revision: i64) -> StoredRecord {
    StoredRecord { due_at: Some(1), ..record(key, revision) }
}

fn batch(records: impl IntoIterator<Item = StoredRecord>) -> RecordBatch {
    RecordBatch { saves: records.into_iter().map(|record| ("task".into(), record)).collect(), ..RecordBatch::default() }
}

async fn commit(store: &Store, batch: RecordBatch) -> bool {
    store.commit_records(HOME, batch).await.unwrap()
}

async fn keys(store: &Store, prefix: &str, before: Option<&str>, limit: u32) -> Vec<String> {
    let records = store.list_records(HOME, "task", prefix, before.map(Into::into), limit).await.unwrap();
    records.into_iter().map(|record| record.key).collect()
}

/// The job and its revision.
async fn claim(store: &Store) -> Option<(JobKey, i64)> {
    let job = store.survey_jobs().await.unwrap().free.pop()?;
    Some((job.key.clone(), store.claim_job(&job).await.unwrap()?))
}

async fn a_batch_is_made_whole_or_not_at_all(place: &Place) {
    let store = place.open().await;
    assert!(commit(&store, batch([record("a", 0)])).await);
    let deleting =
        |revision| RecordBatch { deletions: vec![("task".into(), "a".into(), revision)], ..batch([record("b", 0)]) };

    assert!(!commit(&store, batch([record("b", 0), record("a", 0)])).await);
    assert!(!commit(&store, deleting(2)).await);
    assert!(!commit(&store, RecordBatch { workspace_revision: Some(7), ..deleting(1) }).await);
    assert_eq!(keys(&store, "", None, 9).await, ["a"]);

    assert!(commit(&store, RecordBatch { workspace_revision: Some(0), ..deleting(1) }).await);
    assert_eq!(store.list_records(HOME, "task", "", None, 9).await.unwrap(), [record("b", 1)]);
}

async fn of_writers_that_race_one_wins(place: &Place) {
    let (one, other) = (place.open().await, place.open().await);
    for revision in 0..10 {
        let write = |store| commit(store, batch([record("a", revision)]));
        let (first, second) = tokio::join!(write(&one), write(&other));
        assert_ne!(first, second);
    }
}

async fn an_expired_record_is_absent_and_its_key_is_free(place: &Place) {
    let store = place.open().await;
    let expired = |key| StoredRecord { expires_at: Some(1), ..due(key, 0) };
    assert!(commit(&store, batch([expired("a"), expired("b")])).await);

    assert_eq!(store.record(HOME, "task", "a").await.unwrap(), None);
    assert_eq!((keys(&store, "", None, 9).await.len(), claim(&store).await), (0, None));
    assert!(commit(&store, batch([record("a", 0)])).await);
    store.forget_expired_records(HOME, 2).await.unwrap();
    assert_eq!(place.number("SELECT COUNT(*) FROM records").await, 1);
}

async fn a_list_keeps_to_its_kind_and_prefix_and_pages(place: &Place) {
    let store = place.open().await;
    place.add_workspace("other").await;
    store.commit_records("other", batch([record("a9", 0)])).await.unwrap();
    let mut all = batch(["a1", "a2", "a3", "b1"].map(|key| record(key, 0)));
    all.saves.push(("receipt".into(), record("a8", 0)));
    commit(&store, all).await;

    assert_eq!(keys(&store, "a", None, 2).await, ["a3", "a2"]);
    assert_eq!(keys(&store, "a", Some("a2"), 2).await, ["a1"]);
    assert_eq!(keys(&store, "%", None, 2).await, [""; 0]);
    store.purge("other").await.unwrap();
    assert_eq!(place.number("SELECT COUNT(*) FROM records").await, 5);
}

async fn a_job_has_one_holder_and_a_dead_one_can_write_no_more(place: &Place) {
    let (first, second) = (place.open().await, place.open().await);
    commit(&first, batch([due("a", 0), StoredRecord { due_at: Some(i64::MAX), ..record("later", 0) }])).await;
    let seen = second.survey_jobs().await.unwrap();
    let (job, _) = claim(&first).await.unwrap();
    assert_eq!((second.claim_job(&seen.free[0]).await.unwrap(), claim(&second).await), (None, None));
    assert_eq!(seen.next_ms, Some(i64::MAX));
    let fenced = |revision| RecordBatch { job: Some(job.clone()), ..batch([due("a", revision)]) };
    assert!(commit(&first, fenced(1)).await);

    place.forget_processes().await;
    let third = place.open().await;

    assert_eq!(claim(&third).await, Some((job.clone(), 2)));
    assert!(matches!(first.commit_records(HOME, fenced(2)).await, Err(StoreError::LeaseLost(_))));
    assert_eq!((first.survey_jobs().await.unwrap().held.len(), commit(&third, fenced(2)).await), (0, true));
}

async fn a_job_that_saved_nothing_rests_until_it_is_saved(place: &Place) {
    let store = place.open().await;
    commit(&store, batch([due("a", 0)])).await;
    let (job, revision) = claim(&store).await.unwrap();

    store.release_job(job.clone(), revision, 600_000).await.unwrap();
    assert_eq!(claim(&store).await, None);

    commit(&store, batch([due("a", 1)])).await;
    let (_, revision) = claim(&store).await.unwrap();
    commit(&store, batch([due("a", 2)])).await;
    store.release_job(job.clone(), revision, 600_000).await.unwrap();
    assert_eq!(claim(&store).await, Some((job, 3)));
}

async fn a_notice_is_posted_once_even_after_its_letter_is_forgotten(place: &Place) {
    let store = place.open().await;
    let notice = || {
        let letter = NewLetter { id: "n".into(), thread: "chat:test:1".into(), run: None, body: "{}".into() };
        RecordBatch { notices: vec![("notice".into(), record("n", 0), letter)], ..RecordBatch::default() }
    };

    assert!(commit(&store, notice()).await);
    assert_eq!(place.number("SELECT COUNT(*) FROM outbox").await, 1);
    place.execute("DELETE FROM outbox").await;
    assert!(commit(&store, notice()).await);
    assert_eq!(place.number("SELECT COUNT(*) FROM outbox").await, 0);
}

async fn charges_keep_within_the_month_s_limit(place: &Place) {
    let (store, at) = (place.open().await, jiff::Timestamp::now());
    let wanted = Charge { workspace: HOME.into(), member: "ada".into(), model: "m".into(), amount: 60, at };
    let charge = async || store.charge(wanted.clone(), 10, Some(100)).await.unwrap();

    let (first, second) = (charge().await.unwrap(), charge().await.unwrap());
    assert_eq!((first.amount, second.amount, charge().await.is_none()), (60, 40, true));
    store.settle_charge(first, 5).await.unwrap();

    assert_eq!(place.number("SELECT committed FROM monthly_spending").await, 45);
    assert_eq!(place.number("SELECT cost FROM daily_costs WHERE certainty = 1 AND requests = 1").await, 40);
    assert_eq!(place.number("SELECT cost FROM daily_costs WHERE certainty = 2 AND requests = 1").await, 5);
}

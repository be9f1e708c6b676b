use std::time::Instant;

use pier_store::{DEFAULT_WORKSPACE as HOME, Page, QueueDepth, RunFilter, StateFilter, StoredEntry};

use crate::{Place, entry, finish, on_both, serve, submission};

on_both![lists_are_filtered_and_paged_among_many_runs, entries_are_read_by_thread_or_run_in_bounded_pages];

fn page(before: Option<&str>) -> Page {
    Page { before: before.map(Into::into), limit: 2 }
}

/// Prints how long each read takes.
async fn lists_are_filtered_and_paged_among_many_runs(place: &Place) {
    let store = place.open().await;
    place.execute(include_str!("many_runs.sql")).await;
    let failed = || Some(StateFilter::Ended("failed".into()));

    for (member, thread, state, before, expected) in [
        (None, None, None, None, &["01099999", "01099998"][..]),
        (None, None, None, Some("01000001"), &["01000000"]),
        (Some("m3"), None, None, Some("01050030"), &["01049939", "01049938"]),
        (None, None, failed(), None, &["01000007"]),
        (Some("m0"), None, failed(), None, &["01000007"]),
        (Some("m1"), None, failed(), None, &[]),
        (None, Some("t100002"), None, None, &["01000029", "01000028"]),
        (Some("m2"), Some("t100002"), None, Some("01000021"), &["01000020"]),
        (Some("m3"), Some("t100002"), None, None, &[]),
        (None, Some("none\0"), None, None, &[]),
        (None, None, Some(StateFilter::Active), Some("01098001"), &["01098000"]),
        (Some("m5"), None, Some(StateFilter::Queued), None, &["01099959", "01099958"]),
        (None, None, Some(StateFilter::Running), None, &[]),
    ] {
        let filter = RunFilter { member: member.map(Into::into), thread: thread.map(Into::into), state };
        let began = Instant::now();
        let runs = store.runs("big", filter.clone(), page(before)).await.unwrap();
        println!("{:?} {filter:?}", began.elapsed());
        assert_eq!(runs.iter().map(|run| &run.id).collect::<Vec<_>>(), expected, "{filter:?}");
    }

    let threads = store.threads("big", Some("m4"), "t1".into(), page(Some("0100024"))).await.unwrap();
    assert_eq!(threads.iter().map(|thread| &thread.name).collect::<Vec<_>>(), ["t100014", "t100004"]);
    assert_eq!(store.threads(HOME, None, String::new(), page(None)).await.unwrap(), []);
    let began = Instant::now();
    let claimed = store.claim_next(10).await.unwrap();
    println!("{:?} for ten claims", began.elapsed());
    assert_eq!(claimed[9].run.lease.run_id(), "01098090");
    assert_eq!(store.queue_depth().await.unwrap(), QueueDepth { due: 190, running: 10 });
}

async fn entries_are_read_by_thread_or_run_in_bounded_pages(place: &Place) {
    let store = place.open().await;
    let (mut runs, mut thread_id) = (Vec::new(), String::new());
    for (places, size) in [(0..2, 1), (2..2, 0), (2..6, 3 << 20)] {
        let lease = serve(&store, submission(HOME, "t")).await;
        places.for_each(|seq| lease.stage(entry(seq, &"x".repeat(size))));
        runs.push(lease.run_id().to_owned());
        thread_id = lease.thread_id().to_owned();
        finish(lease).await;
    }
    let places = |entries: Vec<StoredEntry>| entries.iter().map(|entry| entry.seq).collect::<Vec<_>>();

    for (run, from, expected) in [(0, 0, &[0, 1][..]), (0, 2, &[]), (1, 0, &[]), (2, 0, &[2, 3]), (2, 5, &[5])] {
        assert_eq!(places(store.run_entries(HOME, &runs[run], from, 100).await.unwrap()), expected);
    }
    assert_eq!(places(store.thread_entries(HOME, &thread_id, 1, 2).await.unwrap()), [1, 2]);
    assert_eq!(store.thread_entries("other", &thread_id, 0, 2).await.unwrap(), []);
}

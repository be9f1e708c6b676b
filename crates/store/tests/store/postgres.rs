//! What can go wrong only with a server.

use std::process::Command;
use std::time::Duration;

use futures_util::future::join_all;
use pier_store::Durability::{Synced, Written};
use pier_store::{Change, DEFAULT_WORKSPACE as HOME, RecordedCall, Store, StoreError, Topic};
use pier_testkit::Postgres;

use crate::place::client;
use crate::{Place, ending, finish, next_due, serve, soon, submission};

const LEASE: Duration = Duration::from_secs(2);

async fn until_waiting_for(place: &Place, event: &str) {
    let sql =
        format!("SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = '{event}'");
    while place.number(&sql).await == 0 {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

#[tokio::test]
async fn processes_that_start_together_migrate_once_and_refuse_a_newer_schema() {
    let place = Place::postgres().await;
    let Place::Postgres { url } = &place else { unreachable!() };

    join_all((0..6).map(|_| place.open())).await;
    assert_eq!(place.number("SELECT COUNT(*) FROM processes").await, 6);

    place.execute("INSERT INTO schema_versions VALUES (99)").await;
    assert!(matches!(Store::connect(url, LEASE).await, Err(StoreError::TooNew { found: 99, .. })));
}

#[tokio::test]
async fn a_process_whose_heartbeat_stops_loses_its_runs() {
    let place = Place::postgres().await;
    let Place::Postgres { url } = &place else { unreachable!() };
    let silent = Store::connect(url, Duration::from_millis(500)).await.unwrap();
    drop(serve(&silent, submission(HOME, "t")).await);
    drop(silent);

    let heir = Store::connect(url, LEASE).await.unwrap();

    assert_eq!(next_due(&heir).await.run.crashes, 1);
}

#[tokio::test]
async fn a_run_that_meets_a_full_disk_comes_due_again_without_a_crash() {
    let place = Place::postgres().await;
    let store = place.open().await;
    let refusal = "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
        CREATE TRIGGER no_room BEFORE INSERT ON entries EXECUTE FUNCTION refuse()";
    place.execute(refusal).await;
    let lease = serve(&store, submission(HOME, "t")).await;

    lease.stage(crate::entry(0, "too much"));
    assert!(matches!(lease.commit(Written).await, Err(StoreError::ServerDiskFull(_))));
    drop(lease);

    assert_eq!(next_due(&store).await.run.crashes, 0);
}

#[tokio::test]
async fn a_restart_longer_than_the_lease_costs_no_run_and_no_wake_up() {
    let server = Postgres::start().unwrap();
    let (one, other) =
        (Store::connect(&server.url(), LEASE).await.unwrap(), Store::connect(&server.url(), LEASE).await.unwrap());
    let lease = serve(&one, submission(HOME, "t")).await;
    let (_work, mut workspace) = (other.subscribe(Topic::Work), other.subscribe(Topic::Workspace(HOME.into())));

    server.stop().unwrap();
    one.announce(Topic::Workspace(HOME.into()));
    let outage = async {
        assert!(matches!(other.ping().await, Err(StoreError::Unavailable(_))));
        tokio::time::sleep(LEASE / 4).await;
        server.resume().unwrap();
    };
    let (commit, ()) = tokio::join!(lease.commit(Synced), outage);

    commit.unwrap();
    soon(workspace.changed()).await;
    tokio::time::sleep(LEASE).await;
    finish(lease).await;
}

#[tokio::test]
async fn a_commit_whose_answer_is_lost_is_not_repeated_and_its_call_counts_as_started() {
    let server = Postgres::start().unwrap();
    let place = Place::Postgres { url: server.url() };
    let store = place.open().await;
    let lease = serve(&store, submission(HOME, "t")).await;
    lease.stage(Change::Call { step: 1, position: 0, result: None });
    // A synced commit now happens, and then waits for a standby that there is not.
    server.stop().unwrap();
    server.configure(&["synchronous_standby_names = 'absent'"]).unwrap();
    server.resume().unwrap();

    let cut = async {
        soon(until_waiting_for(&place, "SyncRep")).await;
        place.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'").await;
    };
    let (commit, ()) = tokio::join!(lease.commit(Synced), cut);
    assert!(matches!(commit, Err(StoreError::CommitUnknown(_))), "{commit:?}");
    drop(lease);

    let run = next_due(&store).await.run;
    assert_eq!((run.crashes, run.calls), (1, vec![RecordedCall { step: 1, position: 0, result: None }]));
    run.lease.commit(Written).await.unwrap();
}

#[tokio::test]
async fn a_deadlocks_victim_is_run_again() {
    let place = Place::postgres().await;
    let Place::Postgres { url } = &place else { unreachable!() };
    let lease = serve(&place.open().await, submission(HOME, "t")).await;
    let rival = client(url).await;
    rival.batch_execute("SET deadlock_timeout = '1h'; BEGIN; SELECT 1 FROM threads FOR UPDATE").await.unwrap();

    let close_the_circle = async {
        soon(until_waiting_for(&place, "transactionid")).await;
        rival.batch_execute("SELECT 1 FROM runs FOR UPDATE; COMMIT").await.unwrap();
    };
    let (finished, ()) = tokio::join!(lease.finish(ending("completed")), close_the_circle);

    assert!(finished.unwrap());
}

#[tokio::test]
async fn tls_checks_the_server_and_no_error_holds_the_password() {
    let (server, keys) = (Postgres::start().unwrap(), tempfile::tempdir().unwrap());
    let request = "req -x509 -newkey rsa:2048 -nodes -keyout server.key -out server.crt -subj /CN=pier \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -config /dev/null";
    assert!(Command::new("openssl").args(request.split(' ')).current_dir(&keys).output().unwrap().status.success());
    for name in ["server.key", "server.crt"] {
        server.write(name, &std::fs::read(keys.path().join(name)).unwrap()).unwrap();
    }
    client(&server.url()).await.batch_execute("ALTER ROLE pier PASSWORD 'hunter2@'").await.unwrap();
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    server.write("pg_hba.conf", b"hostssl all all 127.0.0.1/32 scram-sha-256").unwrap();
    server.configure(&["ssl = on", "listen_addresses = '127.0.0.1'", &format!("port = {port}")]).unwrap();
    server.stop().and_then(|()| server.resume()).unwrap();
    let url = |password: &str, options: &str| format!("postgres://pier:{password}@127.0.0.1:{port}/postgres?{options}");
    let trusted = format!("sslmode=verify-full&sslrootcert={}", keys.path().join("server.crt").display());

    Store::connect(&url("hunter2%40", &trusted), LEASE).await.unwrap().ping().await.unwrap();
    for (url, cause) in [
        (url("hunter2%40", "sslmode=require"), "certificate"),
        (url("hunter2", &trusted), "password authentication failed"),
        (url("hunter2%40", "sslmode=disable"), "pg_hba.conf"),
        (url("hunter2%40", "hunter2=1"), "percent-encoded"),
        ("pier:hunter2".into(), "postgres://USER"),
    ] {
        let error = Store::connect(&url, LEASE).await.err().unwrap();
        assert!(error.to_string().contains(cause) && !format!("{error:?}").contains("hunter2"), "{error}");
    }
}

//! How processes know of each other: heartbeats, and wake-ups through `LISTEN` and `NOTIFY`.
//!
//! Wake-ups are sent after their commits, since a transaction that notifies waits for every other one's sync.
//! Wherever one may have been lost, with a connection or with a process, everyone is told to look at everything.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, MissedTickBehavior, timeout};
use tokio_postgres::Client;

use super::failure::Failure;
use super::migrate::migrate;
use super::server::Server;
use crate::wakes::Wakes;
use crate::{StoreError, Topic};

const BEATS_PER_LEASE: u32 = 5;
const RECONNECT_PAUSE: Duration = Duration::from_millis(250);
/// A payload holds 8,000 bytes.
const TOPICS_PER_PAYLOAD: usize = 128;
const EVERYTHING: &str = "*";
/// How long a process that is ending waits to say so.
const FAREWELL: Duration = Duration::from_secs(2);

crate::statements! {
    BEAT = "INSERT INTO processes (id, seen_at, lease_ms) VALUES ($1, EXTRACT(EPOCH FROM now()) * 1000, $2)
        ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at";
    // `$1` is how long this connection has lasted. After an outage, everyone has a whole lease to come back in.
    BURY = "DELETE FROM processes WHERE id IN (SELECT id FROM processes
        WHERE lease_ms < $1 AND seen_at + lease_ms < EXTRACT(EPOCH FROM now()) * 1000 FOR UPDATE SKIP LOCKED)";
    LEAVE = "DELETE FROM processes WHERE id = $1";
    NOTIFY = "SELECT pg_notify('pier', $1)";
}

/// Dropping it stops the heartbeat, as death would.
pub(in crate::database) struct Beacon {
    farewells: mpsc::Sender<oneshot::Sender<()>>,
}

impl Beacon {
    pub(super) async fn start(
        server: Arc<Server>,
        me: &str,
        lease: Duration,
    ) -> Result<(Self, Arc<Wakes>), StoreError> {
        let ((relay, outgoing), (farewells, leaving)) = (mpsc::unbounded_channel(), mpsc::channel(1));
        let wakes = Arc::new(Wakes::relayed(relay));
        let keeper = Keeper { server, me: me.to_owned(), lease, wakes: wakes.clone(), outgoing, leaving };
        let (started, start) = oneshot::channel();
        super::spawn("pier-beacon", move |runtime| runtime.block_on(keeper.serve(started)))?;
        start.await.map_err(|_| StoreError::Database("its connection's thread did not start".into()))??;
        Ok((Self { farewells }, wakes))
    }

    /// Tells the others that this process has gone, so that they need not wait out its lease.
    pub async fn leave(&self) {
        let (done, left) = oneshot::channel();
        if self.farewells.try_send(done).is_ok() {
            // If the database is away, the lease runs out instead.
            let _ = timeout(FAREWELL, left).await;
        }
    }
}

struct Keeper {
    server: Arc<Server>,
    me: String,
    lease: Duration,
    wakes: Arc<Wakes>,
    outgoing: mpsc::UnboundedReceiver<Topic>,
    leaving: mpsc::Receiver<oneshot::Sender<()>>,
}

impl Keeper {
    async fn serve(mut self, started: oneshot::Sender<Result<(), StoreError>>) {
        let first = self.join().await;
        let _ = started.send(first.as_ref().map(drop).map_err(|failure| failure.clone().into()));
        let Ok(mut client) = first else { return };
        while self.keep(&client).await.is_err() {
            client = loop {
                if timeout(RECONNECT_PAUSE, self.leaving.recv()).await.is_ok() {
                    return;
                }
                while self.outgoing.try_recv().is_ok() {}
                if let Ok(client) = self.rejoin().await {
                    break client;
                }
            };
        }
    }

    async fn join(&self) -> Result<Client, Failure> {
        let client = self.listen().await?;
        migrate(&client).await?;
        self.beat(&client).await?;
        Ok(client)
    }

    async fn rejoin(&self) -> Result<Client, Failure> {
        let client = self.listen().await?;
        self.wake_everyone(&client).await?;
        Ok(client)
    }

    async fn listen(&self) -> Result<Client, Failure> {
        let (wakes, me) = (self.wakes.clone(), self.me.clone());
        let client = self.server.connect(move |payload| hear(&wakes, &me, payload)).await?;
        client.batch_execute("SET synchronous_commit = off; LISTEN pier").await?;
        Ok(client)
    }

    /// Returns when the process leaves or the connection fails.
    async fn keep(&mut self, client: &Client) -> Result<(), Failure> {
        let (connected, mut topics) = (Instant::now(), Vec::new());
        let mut beats = tokio::time::interval(self.lease / BEATS_PER_LEASE);
        beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                biased;
                _ = beats.tick() => {
                    self.beat(client).await?;
                    if client.execute(BURY, &[&(connected.elapsed().as_millis() as i64)]).await? > 0 {
                        self.wake_everyone(client).await?;
                    }
                }
                farewell = self.leaving.recv() => {
                    if farewell.is_some() {
                        client.execute(LEAVE, &[&self.me]).await?;
                        self.wake_everyone(client).await?;
                    }
                    return Ok(());
                }
                _ = self.outgoing.recv_many(&mut topics, TOPICS_PER_PAYLOAD) => {
                    let lines: HashSet<_> = topics.drain(..).map(|topic| encode(&topic)).collect();
                    self.notify(client, &Vec::from_iter(lines).join("\n")).await?;
                }
            }
        }
    }

    async fn beat(&self, client: &Client) -> Result<(), Failure> {
        client.execute(BEAT, &[&self.me, &(self.lease.as_millis() as i64)]).await?;
        Ok(())
    }

    async fn wake_everyone(&self, client: &Client) -> Result<(), Failure> {
        self.wakes.wake_all();
        self.notify(client, EVERYTHING).await
    }

    async fn notify(&self, client: &Client, lines: &str) -> Result<(), Failure> {
        let payload = format!("{}\n{lines}", self.me);
        client.query_typed(NOTIFY, &[(&payload, tokio_postgres::types::Type::TEXT)]).await?;
        Ok(())
    }
}

fn encode(topic: &Topic) -> String {
    match topic {
        Topic::Work => "work ".into(),
        Topic::Timers => "timers ".into(),
        Topic::Jobs => "jobs ".into(),
        Topic::Actions => "actions ".into(),
        Topic::Run(id) => format!("run {id}"),
        Topic::Orders(id) => format!("orders {id}"),
        Topic::Workspace(id) => format!("workspace {id}"),
        Topic::Outbox(id) => format!("outbox {id}"),
        Topic::Channels => "channels ".into(),
    }
}

/// A payload names its sender, and then a topic on each line.
fn hear(wakes: &Wakes, me: &str, payload: &str) {
    let mut lines = payload.lines();
    if lines.next() == Some(me) {
        return;
    }
    for line in lines {
        match line.split_once(' ') {
            Some(("work", _)) => wakes.wake(&Topic::Work),
            Some(("timers", _)) => wakes.wake(&Topic::Timers),
            Some(("jobs", _)) => wakes.wake(&Topic::Jobs),
            Some(("actions", _)) => wakes.wake(&Topic::Actions),
            Some(("run", id)) => wakes.wake(&Topic::Run(id.into())),
            Some(("orders", id)) => wakes.wake(&Topic::Orders(id.into())),
            Some(("workspace", id)) => wakes.wake(&Topic::Workspace(id.into())),
            Some(("outbox", id)) => wakes.wake(&Topic::Outbox(id.into())),
            Some(("channels", _)) => wakes.wake(&Topic::Channels),
            _ => wakes.wake_all(),
        }
    }
}

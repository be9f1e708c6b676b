//! The right to receive and send for a workspace's channel. It lasts as long as its process.

use std::sync::Arc;

use crate::{Durability, Row, Store, StoreError, Topic, Tx};

crate::statements! {
    RIVALS = "SELECT workspace_id, owner, status FROM seats WHERE channel = $2 AND (workspace_id = $1 OR account = $3)";
    TAKE = "INSERT INTO seats (workspace_id, channel, account, owner) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
    VACATE = "DELETE FROM seats WHERE workspace_id = $1 AND channel = $2 AND owner = $3";
    HELD = "SELECT 1 FROM seats WHERE workspace_id = $1 AND channel = $2 AND owner = $3";
    REPORT = "UPDATE seats SET status = $3 WHERE workspace_id = $1 AND channel = $2";
}

#[derive(Clone)]
pub struct SeatKey {
    pub workspace: String,
    pub channel: &'static str,
    /// Stands for the account on the channel. It must not be guessable, nor give away a secret.
    pub account: String,
}

/// Once another process has taken the seat, every method fails with [`StoreError::SeatLost`].
#[derive(Clone)]
pub struct Seat {
    store: Store,
    key: Arc<SeatKey>,
}

pub enum Occupancy {
    Vacant,
    /// With what its holder last reported.
    Held(Option<String>),
    /// Another workspace uses the account.
    Elsewhere,
}

struct Rival {
    workspace: String,
    owner: String,
    status: Option<String>,
}

impl Store {
    /// `None` while a live process has the workspace's channel, or the account for another workspace.
    pub async fn take_seat(&self, key: SeatKey) -> Result<Option<Seat>, StoreError> {
        let seat = Seat { store: self.clone(), key: Arc::new(key) };
        let (owners, key) = (self.owners.clone(), seat.key.clone());
        let take = move |tx: &Tx| {
            if !owners.may_claim(tx)? {
                return Ok(false);
            }
            for Rival { workspace, owner, .. } in rivals(tx, &key)? {
                let is_own = owner == owners.me && workspace == key.workspace;
                if !is_own && owners.is_alive(tx, &owner)? {
                    return Ok(false);
                }
                tx.execute(VACATE, &[&workspace, &key.channel, &owner])?;
            }
            Ok(tx.execute(TAKE, &[&key.workspace, &key.channel, &key.account, &owners.me])? > 0)
        };
        Ok(self.database.transact(Durability::Written, take).await?.then_some(seat))
    }

    pub async fn occupancy(&self, key: SeatKey) -> Result<Occupancy, StoreError> {
        let owners = self.owners.clone();
        let look = move |tx: &Tx| {
            for Rival { workspace, owner, status } in rivals(tx, &key)? {
                if owners.is_alive(tx, &owner)? {
                    return Ok(if workspace == key.workspace { Occupancy::Held(status) } else { Occupancy::Elsewhere });
                }
            }
            Ok(Occupancy::Vacant)
        };
        self.database.read(look).await
    }
}

impl Seat {
    pub async fn check(&self) -> Result<(), StoreError> {
        self.read(|_, _| Ok(())).await
    }

    pub async fn report(&self, status: String) -> Result<(), StoreError> {
        let report = move |tx: &Tx, key: &SeatKey| tx.execute(REPORT, &[&key.workspace, &key.channel, &status]);
        self.write(Durability::Written, report).await.map(drop)
    }

    pub async fn leave(&self) -> Result<(), StoreError> {
        let me = self.store.owners.me.clone();
        let leave = move |tx: &Tx, key: &SeatKey| {
            tx.announce(Topic::Channels);
            tx.execute(VACATE, &[&key.workspace, &key.channel, &me]).map(drop)
        };
        self.write(Durability::Written, leave).await
    }

    pub(super) async fn read<T: Send + 'static>(
        &self,
        work: impl Fn(&Tx, &SeatKey) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (key, me) = (self.key.clone(), self.store.owners.me.clone());
        self.store.database.read(move |tx| check(tx, &key, &me).and_then(|()| work(tx, &key))).await
    }

    pub(super) async fn write<T: Send + 'static>(
        &self,
        durability: Durability,
        work: impl Fn(&Tx, &SeatKey) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (key, me) = (self.key.clone(), self.store.owners.me.clone());
        self.store.database.transact(durability, move |tx| check(tx, &key, &me).and_then(|()| work(tx, &key))).await
    }
}

fn check(tx: &Tx, key: &SeatKey, me: &str) -> Result<(), StoreError> {
    tx.one(HELD, &[&key.workspace, &key.channel, &me], |_| Ok(()))?.ok_or(StoreError::SeatLost)
}

fn rivals(tx: &Tx, key: &SeatKey) -> Result<Vec<Rival>, StoreError> {
    let read = |row: &Row| Ok(Rival { workspace: row.get(0)?, owner: row.get(1)?, status: row.get(2)? });
    tx.all(RIVALS, &[&key.workspace, &key.channel, &key.account], read)
}

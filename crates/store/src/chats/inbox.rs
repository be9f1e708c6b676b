//! What a channel has received and not yet dealt with.

use crate::queue::admission::RUN_OF_REQUEST;
use crate::queue::orders;
use crate::{Durability, Row, Seat, SeatKey, StoreError, Tx, now_ms};

crate::statements! {
    RECEIVE = "INSERT INTO inbox (workspace_id, channel, id, body, created_at, seq) VALUES ($1, $2, $3, $4, $5,
        (SELECT COALESCE(MAX(seq), 0) + 1 FROM inbox WHERE workspace_id = $1 AND channel = $2 AND body IS NOT NULL))
        ON CONFLICT DO NOTHING";
    UNSETTLED = "SELECT id, body FROM inbox WHERE workspace_id = $1 AND channel = $2 AND body IS NOT NULL ORDER BY seq";
    IS_UNSETTLED = "SELECT 1 FROM inbox WHERE workspace_id = $1 AND id = $2 AND body IS NOT NULL FOR UPDATE";
    SETTLE = "UPDATE inbox SET body = NULL WHERE workspace_id = $1 AND id = $2";
}

pub struct Arrival {
    /// Unique in the workspace. It is also the request id of the run that the arrival starts, if it starts one.
    pub id: String,
    pub body: String,
}

impl Seat {
    /// Returns once they are on disk, and says of each whether it is new.
    pub async fn receive(&self, arrivals: Vec<Arrival>) -> Result<Vec<bool>, StoreError> {
        let receive = move |tx: &Tx, key: &SeatKey| {
            let add = |Arrival { id, body }: &Arrival| {
                Ok(tx.execute(RECEIVE, &[&key.workspace, &key.channel, id, body, &now_ms()])? > 0)
            };
            arrivals.iter().map(add).collect()
        };
        self.write(Durability::Synced, receive).await
    }

    /// Oldest first.
    pub async fn unsettled(&self) -> Result<Vec<Arrival>, StoreError> {
        let read = |row: &Row| Ok(Arrival { id: row.get(0)?, body: row.get(1)? });
        self.read(move |tx, key| tx.all(UNSETTLED, &[&key.workspace, &key.channel], read)).await
    }

    pub async fn settle(&self, ids: Vec<String>) -> Result<(), StoreError> {
        self.write(Durability::Written, move |tx, key| settle(tx, key, &ids)).await
    }

    /// Settles arrivals by giving a run one more input, unless the first of them has been admitted already.
    /// False, with nothing changed, if the run has finished.
    pub async fn settle_by_steering(&self, ids: Vec<String>, run: String, input: String) -> Result<bool, StoreError> {
        let steer = move |tx: &Tx, key: &SeatKey| {
            let finds = |sql| tx.one(sql, &[&key.workspace, &ids.first()], |_| Ok(())).map(|row| row.is_some());
            let is_new = finds(IS_UNSETTLED)? && !finds(RUN_OF_REQUEST)?;
            if is_new && !orders::steer(tx, &key.workspace, &run, &input)? {
                return Ok(false);
            }
            settle(tx, key, &ids).map(|()| true)
        };
        self.write(Durability::Written, steer).await
    }
}

fn settle(tx: &Tx, key: &SeatKey, ids: &[String]) -> Result<(), StoreError> {
    ids.iter().try_for_each(|id| tx.execute(SETTLE, &[&key.workspace, id]).map(drop))
}

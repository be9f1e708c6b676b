//! The checks that every outside write must pass, for each of the four.

use serde_json::{Value, json};

use super::stand_in::{COM, Cloudflare, ORG, PROPOSE, RECORD, create, delete, purge, update};
use crate::team::Team;
use crate::writes::{OutsideWrite, Trouble};

const CREATE: u8 = 0;
const UPDATE: u8 = 1;
const DELETE: u8 = 2;
const PURGE: u8 = 3;

struct Write<const KIND: u8>(Cloudflare);

impl<const KIND: u8> Write<KIND> {
    /// The tool's arguments, and the request that they stand for.
    fn plan() -> (Value, Value) {
        let (zone, record) = (json!({ "zone": COM }), json!({ "zone": COM, "record": RECORD }));
        let (arguments, operation, params, body) = match KIND {
            CREATE => (create(), "dns.records.create", zone, create()["record"].clone()),
            UPDATE => (update(), "dns.records.edit", record, update()["record"].clone()),
            DELETE => (delete(), "dns.records.delete", record, Value::Null),
            _ => (purge(), "cache.purge", zone, json!({ "files": purge()["files"] })),
        };
        (arguments, json!({ "operation": operation, "params": params, "body": body }))
    }

    fn operation() -> String {
        Self::plan().1["operation"].as_str().unwrap().into()
    }
}

impl<const KIND: u8> OutsideWrite for Write<KIND> {
    const CAN_BE_FOUND: bool = KIND != PURGE;

    async fn set_up(team: &Team) -> Self {
        Self(Cloudflare::connected(team).await)
    }

    fn call(&self) -> (&'static str, Value) {
        (PROPOSE, Self::plan().0)
    }

    async fn trouble(&self, trouble: Trouble) {
        self.0.trouble(&Self::operation(), trouble).await;
    }

    async fn until_held(&self) {
        self.0.until_held().await;
    }

    async fn cut_off(&self) {
        self.0.cut_off().await;
    }

    async fn requests(&self) -> usize {
        self.0.writes().await
    }

    async fn effects(&self) -> usize {
        let effects = self.0.effects().await;
        effects.iter().for_each(|effect| assert_eq!(*effect, Self::plan().1));
        effects.len()
    }

    async fn revoke(&self, team: &Team) {
        self.0.save(team, json!({ "zoneIds": [ORG] })).await.ok();
    }
}

mod create_dns_record {
    crate::write_checks!(super::Write<{ super::CREATE }>);
}

mod update_dns_record {
    crate::write_checks!(super::Write<{ super::UPDATE }>);
}

mod delete_dns_record {
    crate::write_checks!(super::Write<{ super::DELETE }>);
}

mod purge_cache {
    crate::write_checks!(super::Write<{ super::PURGE }>);
}

//! Operators and their logins, and the deployment's own settings. Tokens arrive here already hashed.

use crate::{DEFAULT_WORKSPACE, Durability, Store, StoreError, Tx, new_id, now_ms};

crate::statements! {
    SET_ONCE = "INSERT INTO deployment (name, value) VALUES ($1, $2) ON CONFLICT (name) DO NOTHING";
    SET = "INSERT INTO deployment (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value";
    GET = "SELECT value FROM deployment WHERE name = $1";
    FORGET_SETUP_TOKENS = "DELETE FROM deployment WHERE value = 'setup token'";
    TOUCH_ALL = "UPDATE workspaces SET revision = revision + 1 RETURNING id";

    ADD_OPERATOR = "INSERT INTO operators (id, name, password_hash, created_at) VALUES ($1, $2, $3, $4)
        ON CONFLICT (name) DO NOTHING";
    OWN_WORKSPACE = "UPDATE workspaces SET operator_id = $2, revision = revision + 1 WHERE id = $1";
    LINK_OWNER = "UPDATE members SET operator_id = $2, name = $3 WHERE workspace_id = $1 AND id = 'owner'";
    OPERATORS = "SELECT id, name FROM operators ORDER BY id";
    PASSWORD = "SELECT id, password_hash FROM operators WHERE name = $1";
    SET_PASSWORD = "UPDATE operators SET password_hash = $2 WHERE id = $1";

    FORGET_ATTEMPTS_BEFORE = "DELETE FROM login_attempts WHERE first_at < $1";
    FORGET_ATTEMPTS = "DELETE FROM login_attempts WHERE name = $1";
    COUNT_ATTEMPT = "INSERT INTO login_attempts (name, attempts, first_at) VALUES ($1, 1, $2)
        ON CONFLICT (name) DO UPDATE SET attempts = login_attempts.attempts + 1 RETURNING attempts";
    ADD_LOGIN = "INSERT INTO logins (token_hash, operator_id, expires_at) VALUES ($1, $2, $3)";
    LOGIN = "SELECT o.id, o.name FROM logins l JOIN operators o ON o.id = l.operator_id
        WHERE l.token_hash = $1 AND l.expires_at > $2";
    END_LOGIN = "DELETE FROM logins WHERE token_hash = $1 OR expires_at <= $2";
    END_LOGINS = "DELETE FROM logins WHERE operator_id = $1";
}

pub(crate) const FIRST_OPERATOR: &str = "first operator";
const PAUSED: &str = "paused";

#[derive(Clone, Debug, PartialEq)]
pub struct OperatorRecord {
    pub id: String,
    pub name: String,
}

pub struct LoginAttempt {
    /// With this one, since the count last started.
    pub attempts: u32,
    /// The operator's id and password hash, if there is one of that name.
    pub operator: Option<(String, String)>,
}

impl Store {
    /// The value that `name` has, which is `value` unless it had one.
    pub async fn set_once(&self, name: &'static str, value: String) -> Result<String, StoreError> {
        let set = move |tx: &Tx| {
            tx.execute(SET_ONCE, &[&name, &value])?;
            Ok(get(tx, name)?.unwrap_or_default())
        };
        self.database.transact(Durability::Synced, set).await
    }

    pub async fn first_operator(&self) -> Result<Option<String>, StoreError> {
        self.database.read(|tx| get(tx, FIRST_OPERATOR)).await
    }

    pub async fn offer_setup(&self, token_hash: String) -> Result<(), StoreError> {
        let offer = move |tx: &Tx| tx.execute(SET_ONCE, &[&token_hash, &"setup token"]).map(drop);
        self.database.transact(Durability::Written, offer).await
    }

    pub async fn is_setup_token(&self, token_hash: String) -> Result<bool, StoreError> {
        self.database.read(move |tx| Ok(get(tx, &token_hash)?.is_some())).await
    }

    /// Makes the operator of the default workspace, and voids every set-up token. `None` if there already is one.
    pub async fn add_first_operator(&self, name: String, password_hash: String) -> Result<Option<String>, StoreError> {
        let add = move |tx: &Tx| {
            let id = new_id();
            if tx.execute(SET_ONCE, &[&FIRST_OPERATOR, &id])? == 0 {
                return Ok(None);
            }
            tx.execute(FORGET_SETUP_TOKENS, &[])?;
            tx.execute(ADD_OPERATOR, &[&id, &name, &password_hash, &now_ms()])?;
            tx.execute(OWN_WORKSPACE, &[&DEFAULT_WORKSPACE, &id])?;
            tx.execute(LINK_OWNER, &[&DEFAULT_WORKSPACE, &id, &name])?;
            Ok(Some(id))
        };
        self.database.transact(Durability::Synced, add).await
    }

    /// `None` if the name is taken.
    pub async fn add_operator(&self, name: String, password_hash: String) -> Result<Option<String>, StoreError> {
        let add = move |tx: &Tx| {
            let id = new_id();
            Ok((tx.execute(ADD_OPERATOR, &[&id, &name, &password_hash, &now_ms()])? > 0).then_some(id))
        };
        self.database.transact(Durability::Synced, add).await
    }

    pub async fn operators(&self) -> Result<Vec<OperatorRecord>, StoreError> {
        let list = |tx: &Tx| tx.all(OPERATORS, &[], |row| Ok(OperatorRecord { id: row.get(0)?, name: row.get(1)? }));
        self.database.read(list).await
    }

    /// Also ends all the operator's logins.
    pub async fn set_password(&self, operator_id: String, password_hash: String) -> Result<(), StoreError> {
        let set = move |tx: &Tx| {
            tx.execute(SET_PASSWORD, &[&operator_id, &password_hash])?;
            tx.execute(END_LOGINS, &[&operator_id]).map(drop)
        };
        self.database.transact(Durability::Synced, set).await
    }

    /// Counts an attempt before its password is checked, so that many at once cannot pass the limit.
    pub async fn count_login_attempt(&self, name: String, window_ms: i64) -> Result<LoginAttempt, StoreError> {
        let count = move |tx: &Tx| {
            tx.execute(FORGET_ATTEMPTS_BEFORE, &[&(now_ms() - window_ms)])?;
            let attempts = tx.one(COUNT_ATTEMPT, &[&name, &now_ms()], |row| row.get(0))?.unwrap_or(u32::MAX);
            Ok(LoginAttempt { attempts, operator: tx.one(PASSWORD, &[&name], |row| Ok((row.get(0)?, row.get(1)?)))? })
        };
        self.database.transact(Durability::Written, count).await
    }

    pub async fn add_login(
        &self,
        operator: OperatorRecord,
        token_hash: String,
        lasts_ms: i64,
    ) -> Result<(), StoreError> {
        let add = move |tx: &Tx| {
            tx.execute(FORGET_ATTEMPTS, &[&operator.name])?;
            tx.execute(END_LOGIN, &[&token_hash, &now_ms()])?;
            tx.execute(ADD_LOGIN, &[&token_hash, &operator.id, &(now_ms() + lasts_ms)]).map(drop)
        };
        self.database.transact(Durability::Written, add).await
    }

    pub async fn operator_of_login(&self, token_hash: String) -> Result<Option<OperatorRecord>, StoreError> {
        let find = move |tx: &Tx| {
            tx.one(LOGIN, &[&token_hash, &now_ms()], |row| Ok(OperatorRecord { id: row.get(0)?, name: row.get(1)? }))
        };
        self.database.read(find).await
    }

    pub async fn end_login(&self, token_hash: String) -> Result<(), StoreError> {
        let end = move |tx: &Tx| tx.execute(END_LOGIN, &[&token_hash, &now_ms()]).map(drop);
        self.database.transact(Durability::Synced, end).await
    }

    /// Raises every workspace's revision, so that all runs notice. The default workspace's audit has the entry.
    pub async fn pause_deployment(&self, paused: bool, entry: crate::Audit) -> Result<(), StoreError> {
        let pause = move |tx: &Tx| {
            tx.execute(SET, &[&PAUSED, &paused.to_string()])?;
            for workspace in tx.all(TOUCH_ALL, &[], |row| row.get::<String>(0))? {
                tx.announce(crate::Topic::Workspace(workspace));
            }
            crate::workspaces::audit(tx, DEFAULT_WORKSPACE, &entry)
        };
        self.database.transact(Durability::Synced, pause).await
    }
}

pub(crate) fn is_paused(tx: &Tx) -> Result<bool, StoreError> {
    Ok(get(tx, PAUSED)?.is_some_and(|value| value == "true"))
}

fn get(tx: &Tx, name: &str) -> Result<Option<String>, StoreError> {
    tx.one(GET, &[&name], |row| row.get(0))
}

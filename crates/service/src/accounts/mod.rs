//! Operators: the people with a password, who run the deployment and configure its workspaces.

pub mod token;

use std::time::Duration;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use pier_store::{Audit, OperatorRecord, Store};
use serde::Serialize;
use tokio::sync::Semaphore;
use utoipa::ToSchema;

use crate::error::checked_name;
use crate::{ErrorKind, ServiceError};

const ATTEMPTS: u32 = 10;
const ATTEMPT_WINDOW: Duration = Duration::from_secs(15 * 60);
const PASSWORD_LENGTHS: std::ops::RangeInclusive<usize> = 12..=1024;

pub struct Accounts {
    store: Store,
    /// Hashing takes 19 MB and tens of milliseconds, so a flood of logins may use one core.
    hashing: Semaphore,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Operator {
    pub id: String,
    pub name: String,
}

/// An operator who has logged in.
pub struct Login {
    pub operator: Operator,
    /// What the cookie holds.
    pub token: String,
}

impl Login {
    pub const LASTS: Duration = Duration::from_secs(7 * 24 * 60 * 60);

    /// Goes with every change. A page that cannot read this login's replies cannot know it.
    pub fn csrf_token(&self) -> String {
        token::hash(&format!("csrf {}", self.token))
    }

    pub fn has_csrf_token(&self, given: &str) -> bool {
        token::hash(given) == token::hash(&self.csrf_token())
    }
}

impl Operator {
    pub(crate) fn record(&self) -> OperatorRecord {
        OperatorRecord { id: self.id.clone(), name: self.name.clone() }
    }

    pub(crate) fn audit(&self, action: &str, target: &str) -> Audit {
        Audit { actor: format!("operator:{}", self.id), action: action.into(), target: target.into(), version: None }
    }
}

impl Accounts {
    pub(crate) fn new(store: Store) -> Self {
        Self { store, hashing: Semaphore::new(1) }
    }

    pub async fn needs_setup(&self) -> Result<bool, ServiceError> {
        Ok(self.store.first_operator().await?.is_none())
    }

    /// A token that makes the first account, for whoever can read the service's output. `None` once there is one.
    pub async fn offer_setup(&self) -> Result<Option<String>, ServiceError> {
        if !self.needs_setup().await? {
            return Ok(None);
        }
        let token = token::generate("pier_setup")?;
        self.store.offer_setup(token::hash(&token)).await?;
        Ok(Some(token))
    }

    pub async fn set_up(&self, setup_token: &str, name: &str, password: String) -> Result<Login, ServiceError> {
        let refused = || ServiceError::unauthenticated("that is not a set-up token, or it has been used");
        if !self.store.is_setup_token(token::hash(setup_token.trim())).await? {
            return Err(refused());
        }
        let name = account_name(name)?;
        let id = self.store.add_first_operator(name.clone(), self.hash(password).await?).await?;
        self.start_login(Operator { id: id.ok_or_else(refused)?, name }).await
    }

    pub async fn log_in(&self, name: &str, password: String) -> Result<Login, ServiceError> {
        let operator = self.check_password(account_name(name)?, password).await?;
        self.start_login(operator).await
    }

    pub async fn login(&self, token: &str) -> Result<Login, ServiceError> {
        let found = self.store.operator_of_login(token::hash(token)).await?;
        let OperatorRecord { id, name } = found.ok_or_else(|| ServiceError::unauthenticated("the login has ended"))?;
        Ok(Login { operator: Operator { id, name }, token: token.to_owned() })
    }

    pub async fn log_out(&self, login: &Login) -> Result<(), ServiceError> {
        Ok(self.store.end_login(token::hash(&login.token)).await?)
    }

    /// Ends all the operator's logins, and starts a new one.
    pub async fn change_password(
        &self,
        operator: Operator,
        current: String,
        new: String,
    ) -> Result<Login, ServiceError> {
        self.check_password(operator.name.clone(), current).await?;
        self.store.set_password(operator.id.clone(), self.hash(new).await?).await?;
        self.start_login(operator).await
    }

    /// The first operator alone adds others and pauses the deployment.
    pub async fn is_first(&self, operator: &Operator) -> Result<bool, ServiceError> {
        Ok(self.store.first_operator().await?.is_some_and(|id| id == operator.id))
    }

    pub async fn operators(&self) -> Result<Vec<Operator>, ServiceError> {
        Ok(self.store.operators().await?.into_iter().map(|OperatorRecord { id, name }| Operator { id, name }).collect())
    }

    pub async fn add_operator(&self, name: &str, password: String) -> Result<Operator, ServiceError> {
        let name = account_name(name)?;
        let id = self.store.add_operator(name.clone(), self.hash(password).await?).await?;
        Ok(Operator { id: id.ok_or_else(ServiceError::name_taken)?, name })
    }

    pub async fn pause_deployment(&self, by: &Operator, paused: bool) -> Result<(), ServiceError> {
        let action = if paused { "deployment.pause" } else { "deployment.resume" };
        Ok(self.store.pause_deployment(paused, by.audit(action, "deployment")).await?)
    }

    async fn start_login(&self, operator: Operator) -> Result<Login, ServiceError> {
        let token = token::generate("pier_login")?;
        self.store.add_login(operator.record(), token::hash(&token), Login::LASTS.as_millis() as i64).await?;
        Ok(Login { operator, token })
    }

    /// Takes as long, and counts the same, whether or not the account exists.
    async fn check_password(&self, name: String, password: String) -> Result<Operator, ServiceError> {
        // A name that is nobody's may be a password in the wrong field, so it is not stored as it is.
        let is_known = self.store.operators().await?.iter().any(|operator| operator.name == name);
        let counted = if is_known { name.clone() } else { token::hash(&name) };
        let attempt = self.store.count_login_attempt(counted, ATTEMPT_WINDOW.as_millis() as i64).await?;
        if attempt.attempts > ATTEMPTS {
            return Err(ServiceError::new(
                ErrorKind::TooMany,
                "too_many_attempts",
                "too many attempts: wait 15 minutes",
            ));
        }
        let verified = self.with_argon2(move |argon2| match attempt.operator {
            Some((id, hash)) => {
                argon2.verify_password(password.as_bytes(), &PasswordHash::new(&hash).ok()?).ok().map(|()| id)
            }
            None => argon2.hash_password(password.as_bytes()).ok().and(None),
        });
        let id = verified.await?.ok_or_else(|| ServiceError::unauthenticated("wrong name or password"))?;
        Ok(Operator { id, name })
    }

    async fn hash(&self, password: String) -> Result<String, ServiceError> {
        if !PASSWORD_LENGTHS.contains(&password.chars().count()) {
            return Err(ServiceError::invalid("a password must have 12 to 1,024 characters"));
        }
        let hashed =
            self.with_argon2(move |argon2| argon2.hash_password(password.as_bytes()).map(|hash| hash.to_string()));
        hashed.await?.map_err(ServiceError::internal)
    }

    async fn with_argon2<T: Send + 'static>(
        &self,
        work: impl FnOnce(Argon2) -> T + Send + 'static,
    ) -> Result<T, ServiceError> {
        let _turn = self.hashing.acquire().await.map_err(ServiceError::internal)?;
        tokio::task::spawn_blocking(|| work(Argon2::default())).await.map_err(ServiceError::internal)
    }
}

fn account_name(name: &str) -> Result<String, ServiceError> {
    checked_name(name).map(|name| name.to_lowercase())
}

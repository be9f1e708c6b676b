//! Encrypts workspaces' secrets with AES-256-GCM, under a key that is not in the database.

use std::io::Write;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use pier_config::{ConfigError, Env, read_text};
use pier_store::{Inspection, Store};
use ring::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::digest::{SHA256, digest};

use crate::ServiceError;
use crate::accounts::token;

const VARIABLE: &str = "PIER_SECRET_KEY";
const FILE_NAME: &str = "secret.key";
const FINGERPRINT: &str = "key fingerprint";
const SHORTEST_KEY: usize = 32;

pub struct Vault(LessSafeKey);

/// Where the key to a database's secrets is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum VaultKey {
    Variable,
    File,
    /// The service has never started. It makes a file when it does.
    NotMade,
}

impl VaultKey {
    /// Fails as a start of the service would, and makes no key.
    pub fn find(env: &Env, data: &Path, database: &Inspection) -> Result<Self, ConfigError> {
        let known = database.deployment.get(FINGERPRINT);
        let (place, secret) = match (env.get(VARIABLE), known) {
            (Some(secret), _) => (Self::Variable, secret.to_owned()),
            (None, None) if !data.join(FILE_NAME).exists() => return Ok(Self::NotMade),
            (None, _) => (Self::File, read_text(&data.join(FILE_NAME))?.ok_or_else(another_key)?),
        };
        let found = fingerprint(secret.trim())?;
        if known.is_some_and(|known| *known != found) { Err(another_key()) } else { Ok(place) }
    }
}

impl Vault {
    /// The key is `PIER_SECRET_KEY`, or else a file in the data folder. A database keeps to the key that it first met.
    pub async fn open(env: &Env, data: &Path, store: &Store) -> Result<Self, ServiceError> {
        let secret = env.get(VARIABLE).map_or_else(|| key_file(data), |secret| Ok(secret.to_owned()))?;
        let secret = secret.trim();
        let fingerprint = fingerprint(secret)?;
        if store.set_once(FINGERPRINT, fingerprint.clone()).await? != fingerprint {
            return Err(another_key().into());
        }
        let key = UnboundKey::new(&AES_256_GCM, digest(&SHA256, secret.as_bytes()).as_ref());
        Ok(Self(LessSafeKey::new(key.map_err(ServiceError::internal)?)))
    }

    /// The result opens only for the same `owner`, so it is of no use in another workspace's row.
    pub fn seal(&self, owner: &str, secret: &str) -> Result<String, ServiceError> {
        let (nonce, mut sealed) = (token::random::<NONCE_LEN>()?, secret.as_bytes().to_vec());
        let done = self.0.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(owner), &mut sealed);
        done.map_err(ServiceError::internal)?;
        Ok(BASE64_STANDARD.encode([&nonce[..], &sealed].concat()))
    }

    pub fn unseal(&self, owner: &str, sealed: &str) -> Option<String> {
        let mut bytes = BASE64_STANDARD.decode(sealed).ok()?;
        let (nonce, rest) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
        let secret = self.0.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(owner), rest).ok()?;
        String::from_utf8(secret.to_vec()).ok()
    }
}

fn fingerprint(secret: &str) -> Result<String, ConfigError> {
    if secret.len() < SHORTEST_KEY {
        return Err(ConfigError::variable(VARIABLE, format!("needs at least {SHORTEST_KEY} random characters")));
    }
    Ok(token::hash(&format!("fingerprint {secret}")))
}

fn another_key() -> ConfigError {
    let problem = "the database was set up with another key: give every process the same one, \
        which is in the first process's data folder as secret.key unless it had this variable";
    ConfigError::variable(VARIABLE, problem)
}

/// Processes that start together agree on one file, since it appears whole or not at all.
fn key_file(data: &Path) -> Result<String, ServiceError> {
    let path = data.join(FILE_NAME);
    if !path.exists() {
        let key = token::generate("pier_key")?;
        let write = || -> std::io::Result<()> {
            std::os::unix::fs::DirBuilderExt::mode(std::fs::DirBuilder::new().recursive(true), 0o700).create(data)?;
            let mut draft = tempfile::NamedTempFile::new_in(data)?;
            draft.write_all(key.as_bytes())?;
            draft.as_file().sync_all()?;
            match draft.persist_noclobber(&path) {
                Err(failure) if !path.exists() => Err(failure.error),
                _ => std::fs::File::open(data)?.sync_all(),
            }
        };
        write().map_err(|error| ConfigError::file(&path, error))?;
    }
    Ok(read_text(&path)?.unwrap_or_default())
}

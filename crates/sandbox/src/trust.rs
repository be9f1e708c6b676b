//! Executions and grants, as people type them and as runs record them.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::de::value::{Error as NameError, StrDeserializer};
use serde::{Deserialize, Serialize};

use crate::{NetGrant, ShellMode};

#[derive(Debug, thiserror::Error)]
pub enum TrustError {
    #[error("expected read=PATH, write=PATH, net=HOST, env=NAME, exec, sockets or providers")]
    UnknownGrant,
    #[error("{0} takes no value but true")]
    NotASwitch(String),
    #[error("{0:?} is not the name of a variable")]
    Variable(String),
    #[error("{0:?} is not HOST, HOST:PORT, *.DOMAIN or *")]
    Host(String),
    #[error("a read-only plugin cannot have the grant {0}: that needs the sandboxed execution")]
    BeyondReadOnly(Grant),
    #[error("the grant {0} would not limit a trusted plugin: choose the read-only or the sandboxed execution")]
    Unconfined(Grant),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Execution {
    ReadOnly,
    Sandboxed,
    #[default]
    Trusted,
}

/// What runs a plugin's JavaScript.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum JsEngine {
    #[default]
    Auto,
    Embedded,
    Node,
}

/// Types and prints an enum by the names that serde gives it.
macro_rules! named_by_serde {
    ($($name:ty),*) => {$(
        impl FromStr for $name {
            type Err = NameError;

            fn from_str(text: &str) -> Result<Self, NameError> {
                Self::deserialize(StrDeserializer::new(text))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(formatter)
            }
        }
    )*};
}

named_by_serde!(Execution, JsEngine, ShellMode);

/// One `KIND=VALUE`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Grant {
    Read(PathBuf),
    Write(PathBuf),
    Net(NetGrant),
    Env(String),
    Exec,
    /// Raw TCP and UDP, to any address: the kernel cannot tell a public one from a private one.
    Sockets,
    Providers,
}

impl FromStr for Grant {
    type Err = TrustError;

    fn from_str(text: &str) -> Result<Self, TrustError> {
        match text.split_once('=').unwrap_or((text, "")) {
            ("exec", "" | "true") => Ok(Self::Exec),
            ("sockets", "" | "true") => Ok(Self::Sockets),
            ("providers", "" | "true") => Ok(Self::Providers),
            (kind @ ("exec" | "sockets" | "providers"), _) => Err(TrustError::NotASwitch(kind.into())),
            (_, "") => Err(TrustError::UnknownGrant),
            ("read", path) => Ok(Self::Read(path.into())),
            ("write", path) => Ok(Self::Write(path.into())),
            ("net", host) => host.parse().map(Self::Net),
            ("env", name) if name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') => {
                Ok(Self::Env(name.into()))
            }
            // What follows a second `=` may be a secret.
            ("env", name) => Err(TrustError::Variable(name.split_inclusive('=').take(1).collect())),
            _ => Err(TrustError::UnknownGrant),
        }
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Read(path) => write!(formatter, "read={}", path.display()),
            Self::Write(path) => write!(formatter, "write={}", path.display()),
            Self::Net(host) => write!(formatter, "net={host}"),
            Self::Env(name) => write!(formatter, "env={name}"),
            Self::Exec => formatter.write_str("exec"),
            Self::Sockets => formatter.write_str("sockets"),
            Self::Providers => formatter.write_str("providers"),
        }
    }
}

impl Grant {
    pub fn least_execution(&self) -> Execution {
        match self {
            Self::Read(_) | Self::Net(_) | Self::Env(_) => Execution::ReadOnly,
            Self::Write(_) | Self::Exec | Self::Sockets | Self::Providers => Execution::Sandboxed,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grants {
    /// Absolute, as are those of `write`.
    pub read: Vec<PathBuf>,
    /// These may be read too.
    pub write: Vec<PathBuf>,
    pub net: Vec<NetGrant>,
    pub env: Vec<String>,
    pub exec: bool,
    pub sockets: bool,
    pub providers: bool,
}

/// The default is `trusted`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Trust {
    pub execution: Execution,
    #[serde(default)]
    pub grants: Grants,
}

impl Trust {
    /// Fails on a grant that the execution cannot have.
    pub fn new(execution: Execution, granted: impl IntoIterator<Item = Grant>) -> Result<Self, TrustError> {
        let mut grants = Grants::default();
        for grant in granted {
            match grant {
                _ if execution == Execution::Trusted => return Err(TrustError::Unconfined(grant)),
                _ if execution < grant.least_execution() => return Err(TrustError::BeyondReadOnly(grant)),
                Grant::Read(path) => grants.read.push(path),
                Grant::Write(path) => grants.write.push(path),
                Grant::Net(host) => grants.net.push(host),
                Grant::Env(name) => grants.env.push(name),
                Grant::Exec => grants.exec = true,
                Grant::Sockets => grants.sockets = true,
                Grant::Providers => grants.providers = true,
            }
        }
        Ok(Self { execution, grants })
    }

    pub fn is_confined(&self) -> bool {
        self.execution != Execution::Trusted
    }

    pub fn is_read_only(&self) -> bool {
        self.execution == Execution::ReadOnly
    }

    pub fn may_exec(&self) -> bool {
        self.may(self.grants.exec)
    }

    /// Whether the plugin may register providers, call models and see their keys.
    pub fn may_use_providers(&self) -> bool {
        self.may(self.grants.providers)
    }

    pub fn may_open_sockets(&self) -> bool {
        self.may(self.grants.sockets)
    }

    fn may(&self, granted: bool) -> bool {
        !self.is_confined() || (granted && !self.is_read_only())
    }
}

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::{ConfigError, env_file, read_text};

/// Pier's variables: the process environment over an optional env file.
///
/// The file's values never enter the process environment, so no child inherits them by accident.
#[derive(Clone, Default)]
pub struct Env {
    variables: BTreeMap<String, String>,
    file: Option<PathBuf>,
}

impl Env {
    pub fn load(file: Option<&Path>) -> Result<Self, ConfigError> {
        let mut env = Self::default();
        if let Some(file) = file {
            let text = read_text(file)?.ok_or_else(|| ConfigError::file(file, "no such file"))?;
            env.variables.extend(env_file::parse(&text).map_err(|error| ConfigError::file(file, error))?);
            env.file = Some(std::path::absolute(file).map_err(|error| ConfigError::file(file, error))?);
        }
        let text = |(name, value): (OsString, OsString)| Some((name.into_string().ok()?, value.into_string().ok()?));
        for (name, value) in std::env::vars_os().filter_map(text) {
            if !value.is_empty() || !env.variables.contains_key(&name) {
                env.variables.insert(name, value);
            }
        }
        Ok(env)
    }

    /// The value of `name`. An empty value counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The value of `name` as a `T`. Not for secrets: an error quotes the value.
    pub fn parse<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>, ConfigError> {
        let parse = |value: &str| {
            value.trim().parse().map_err(|error| ConfigError::variable(name, format!("cannot use {value:?}: {error}")))
        };
        self.get(name).map(parse).transpose()
    }

    /// Every variable, secrets included.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.variables.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// The absolute path of the env file.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Env {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        Self { variables: pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect(), file: None }
    }
}

//! `${NAME}`, and which values are secrets.

use pier_config::{Env, Secrets};

use crate::Site;

/// Replaces `${NAME}`, `${NAME:-default}`, `${env:NAME}` and `${workspaceFolder}`. Other text stays as it is, and
/// a variable's value is not searched again.
pub fn expand(text: &str, site: &Site) -> Result<String, String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${")
        && let Some((reference, after)) = after.split_once('}')
    {
        expanded.push_str(before);
        expanded.push_str(&value_of(reference, site)?);
        rest = after;
    }
    Ok(expanded + rest)
}

/// For the value of a header or a variable, whose name may show it to be a credential.
pub fn expand_named(name: &str, text: &str, site: &Site) -> Result<String, String> {
    if site.is_for_extensions() && text.starts_with('!') {
        return Err(format!("{name}: a value that runs a command is not supported"));
    }
    let value = expand(text, site)?;
    if may_name_secrets(site) {
        site.secrets.add_from_url(&value);
        let alone = Env::from_iter([(name.replace('-', "_"), value.as_str())]);
        if name.to_ascii_lowercase().ends_with("authorization") {
            site.secrets.add(value.split_whitespace().last().unwrap_or_default());
        } else if name.eq_ignore_ascii_case("cookie") {
            let cookies = value.split(';').filter_map(|cookie| cookie.split_once('='));
            cookies.for_each(|(_, value)| site.secrets.add(value));
        } else if Secrets::default().scrub(&alone).next().is_none() {
            site.secrets.add(&value);
        }
    }
    Ok(value)
}

/// For a server's address, which may hold a password or a key.
pub fn expand_url(text: &str, site: &Site) -> Result<String, String> {
    let url = expand(text, site)?;
    if may_name_secrets(site) {
        site.secrets.add_from_url(&url);
    }
    Ok(url)
}

/// Known secrets are masked in every workspace, so a confined extension must not choose them.
fn may_name_secrets(site: &Site) -> bool {
    site.has_owner_access() || !site.is_for_extensions()
}

fn value_of(reference: &str, site: &Site) -> Result<String, String> {
    if reference == "workspaceFolder" {
        return Ok(site.workdir.to_string_lossy().into_owned());
    }
    if reference.starts_with("input:") {
        return Err(format!("nobody can be asked for ${{{reference}}}: name a variable, as in ${{API_KEY}}"));
    }
    let bare = reference.strip_prefix("env:").unwrap_or(reference);
    let (name, default) = bare.split_once(":-").map_or((bare, None), |(name, default)| (name, Some(default)));
    let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if !is_name {
        return Ok(format!("${{{reference}}}"));
    }
    match site.variable(name) {
        Ok(value) => {
            if !describes_the_system(name) {
                site.secrets.add(value);
            }
            Ok(value.into())
        }
        Err(error) => default.map(Into::into).ok_or(error),
    }
}

/// Were `PATH` a secret, no command would be given it.
fn describes_the_system(name: &str) -> bool {
    ["HOME", "LANG", "LOGNAME", "PWD", "SHELL", "TERM", "TZ", "USER"].contains(&name)
        || ["PATH", "DIR", "_HOME"].iter().any(|ending| name.ends_with(ending))
}

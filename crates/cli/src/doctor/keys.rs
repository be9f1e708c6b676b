//! Whether the keys are there and kept private. No provider is asked whether it accepts one.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use pier_config::PiSettings;
use pier_model::{Registry, RegistryError};
use pier_store::Inspection;

use super::Finding;
use crate::{Context, channels};

const SHORTEST_SAFE_TOKEN: usize = 20;

/// The model that `pier run` would use. `extension_providers` are those that `PI_PLUGINS` register.
pub async fn model(
    context: &Context,
    settings: &PiSettings,
    models: &Registry,
    extension_providers: &[String],
    database: &Inspection,
) -> Finding {
    let usable = async {
        let model = context.choose_model(None, None, settings).find(models)?;
        let (name, status) = (model.full_name(), models.status(&model.provider));
        // Making a client would renew the login.
        if status.as_ref().is_some_and(|status| status.uses_oauth) {
            return Ok(format!("{name} has a login in auth.json"));
        }
        models.client(model).await?;
        Ok::<_, RegistryError>(match status.and_then(|status| status.source) {
            Some("stored") => format!("{name} has a key in auth.json"),
            Some("environment") => format!("{name} has a key in a variable"),
            Some(_) => format!("{name} has a key in models.json"),
            None => format!("{name} needs no key"),
        })
    };
    match usable.await {
        Ok(found) => Finding::ok(found),
        Err(error) if !extension_providers.is_empty() => Finding::warning(
            format!("without the providers of PI_PLUGINS ({}): {error}", extension_providers.join(", ")),
            "nothing, if the model is one of theirs; `pier run` tells",
        ),
        Err(error) if database.has_operator() => Finding::warning(
            format!("for `pier run`: {error}"),
            "nothing, if each workspace has its own key; the panel's model settings test those",
        ),
        Err(error) => Finding::failure(error, "give the provider a key, or choose another model with PI_MODEL"),
    }
}

/// Only what is wrong.
pub fn others(Context { env, paths, .. }: &Context) -> Vec<Finding> {
    let mut findings: Vec<_> = paths.private().into_iter().filter_map(exposed).collect();
    if env.get("PIER_API_TOKEN").is_some_and(|token| token.trim().len() < SHORTEST_SAFE_TOKEN) {
        let found = "PIER_API_TOKEN is short enough to guess, and gives the owner's shell";
        findings.push(Finding::warning(found, "set it to the output of `openssl rand -hex 32`"));
    }
    for channel in channels::ALL {
        if let Err(error) = (channel.check_variables)(env) {
            let fix = format!("correct it, or unset {} to go without the bot", channel.variable);
            findings.push(Finding::failure(error, fix));
        }
    }
    findings
}

fn exposed(path: PathBuf) -> Option<Finding> {
    let is_open = path.metadata().ok()?.permissions().mode() & 0o066 != 0;
    let name = path.to_string_lossy();
    let fix = format!("chmod go= {}", shlex::try_quote(&name).unwrap_or_default());
    is_open.then(|| Finding::warning(format!("{name} holds secrets, and is open to other users"), fix))
}

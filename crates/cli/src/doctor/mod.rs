//! `pier doctor`

mod database;
mod finding;
mod keys;
mod plugins;
mod runner;
mod system;

use std::io::Write;

use pier_config::{ConfigError, PiSettings};
use pier_core::Engine;
use pier_store::Store;

use crate::Context;
use crate::failure::{Failure, printable};
use finding::{Finding, Verdict};

pub fn main(context: &Context) -> Result<(), Failure> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let subjects = runtime.block_on(examine(context, Store::in_memory()?));

    let lines = subjects.iter().flat_map(|(subject, findings)| findings.iter().map(|finding| finding.lines(subject)));
    // Only now are all the secrets known, those of files and plugins included.
    std::io::stdout().write_all(printable(&context.secrets.redact(&lines.collect::<String>())).as_bytes())?;
    match subjects.iter().flat_map(|(_, findings)| findings).filter(|it| it.verdict == Verdict::Failure).count() {
        0 => Ok(()),
        1 => Err(Failure::new("1 check failed")),
        failures => Err(Failure::new(format!("{failures} checks failed"))),
    }
}

/// `scratch` stands in for the database, for what needs one to start.
async fn examine(context: &Context, scratch: Store) -> [(&'static str, Vec<Finding>); 7] {
    let (of_database, database) = database::examine(context).await;
    let (abilities, confinement, node) = system::examine(context);
    let (mut of_settings, mut of_keys, mut of_plugins) = (Vec::new(), Vec::new(), Vec::new());
    let mut extension_providers = Vec::new();

    let loaded = load_settings(context, scratch);
    if let Ok((_, engine)) = &loaded {
        of_plugins.extend(plugins::builtins(context, engine).await);
        of_plugins.extend(plugins::extensions(context, &abilities, &mut extension_providers).await);
    }
    of_plugins.extend(plugins::registered(context, &abilities, &database));
    match &loaded {
        Ok((settings, engine)) => {
            of_settings.push(Finding::ok("the variables and Pi's files can be read"));
            of_keys.push(keys::model(context, settings, &engine.models, &extension_providers, &database).await);
            if of_plugins.is_empty() {
                of_plugins.push(Finding::ok("there are none"));
            }
        }
        Err(error) => {
            of_settings.push(Finding::failure(error, "correct it; the model and PI_PLUGINS are checked after that"))
        }
    }
    of_keys.extend(keys::others(context));
    [
        ("settings", of_settings),
        ("keys", of_keys),
        ("confinement", confinement),
        ("node", vec![node]),
        ("database", of_database),
        ("plugins", of_plugins),
        ("runner", runner::examine(context, &database).await),
    ]
}

/// Reads all that a run would.
fn load_settings(context: &Context, store: Store) -> Result<(PiSettings, Engine), ConfigError> {
    let settings = PiSettings::load(&context.paths)?;
    let engine = context.engine(store, &settings)?;
    context.choose_thinking(None, None, &settings)?;
    context.instructions(&context.paths.workdir)?;
    context.optional_extension_options(Vec::new(), &context.paths.workdir)?;
    Ok((settings, engine))
}

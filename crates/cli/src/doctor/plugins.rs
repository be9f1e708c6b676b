//! Whether the plugins would load. None gets to write a file, start a program or use the network.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use pier_builtin::Setup;
use pier_core::Engine;
use pier_extensions::Survey;
use pier_guest::Graph;
use pier_sandbox::{Execution, Grants, JsEngine, Trust};
use pier_service::{ListedExtension, PinnedPlugin, PluginList, examine_builtin};
use pier_store::Inspection;

use super::Finding;
use super::system::{Abilities, GET_CONFINEMENT, get_node};
use crate::failure::Failure;
use crate::{Context, channels};

const OR_UNLIST: &str = "correct that, or take it out of PI_PLUGINS";
/// What a factory's error holds when confinement has stopped it.
const DENIALS: [&str; 5] = ["EACCES", "EPERM", "ERR_ACCESS_DENIED", "fetch failed", "grant"];

/// Those of `PI_PLUGINS`.
pub async fn builtins(context: &Context, engine: &Engine) -> Vec<Finding> {
    let mut findings = Vec::new();
    for name in PluginList::of(context).builtins {
        let problems = Arc::new(Mutex::new(Vec::new()));
        let reported = problems.clone();
        let setup = Setup {
            problem: Arc::new(move |text| reported.lock().push(text)),
            ..Setup::of_owner(context.env.clone(), context.paths.clone(), engine.clone())
        };
        let failure = examine_builtin(name, setup).await.err().map(|error| error.message);
        let problems: Vec<String> = problems.lock().drain(..).chain(failure).collect();
        findings.extend(problems.is_empty().then(|| Finding::ok(format!("{name} is set up"))));
        findings.extend(problems.iter().map(|problem| Finding::failure(format!("{name}: {problem}"), OR_UNLIST)));
    }
    findings
}

/// Those of `PI_PLUGINS`. It adds the providers that they register to `providers`.
pub async fn extensions(context: &Context, abilities: &Abilities, providers: &mut Vec<String>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for ListedExtension { name, path } in PluginList::of(context).extensions {
        let untried = |why: &str| {
            Finding::warning(
                format!("{name} cannot be tried confined: {why}"),
                "try it with `pier run`, which trusts it",
            )
        };
        let surveyed = match path {
            Ok(path) => survey(context, path).await.map_err(|failure| failure.message),
            Err(cause) => Err(cause),
        };
        findings.push(match surveyed {
            Ok(Survey { failure: None, registered, .. }) => {
                providers.extend(registered.providers);
                Finding::ok(format!("{name} loads"))
            }
            Ok(Survey { failure: Some(error), files, .. }) => {
                let graph = Graph::scan(&files);
                // Only a trusted plugin is told where the data folder is.
                let needs_data = graph.files.iter().any(|file| file.facts.properties.contains("dataDir"));
                match graph.need().filter(|_| !abilities.has_node) {
                    Some(need) => Finding::failure(format!("{name} needs Node: {need}"), get_node()),
                    None if !abilities.confines || needs_data || DENIALS.iter().any(|sign| error.contains(sign)) => {
                        untried(&error)
                    }
                    None => Finding::failure(error, OR_UNLIST),
                }
            }
            Err(cause) => Finding::failure(format!("{name}: {cause}"), OR_UNLIST),
        });
    }
    findings
}

/// Runs its factory with all that a trusted plugin can read, and nothing else that one can do.
async fn survey(context: &Context, plugin: PathBuf) -> Result<Survey, Failure> {
    let env = context.env.iter().map(|(name, _)| name.to_owned()).collect();
    let grants = Grants { read: vec!["/".into()], env, providers: true, ..Grants::default() };
    let trust = Trust { execution: Execution::Sandboxed, grants };
    let mut options = context.extension_options(vec![plugin], &context.paths.workdir, trust, JsEngine::Auto)?;
    // Packages are installed in the data folder.
    options.private.clear();
    Ok(pier_extensions::survey(options).await?)
}

/// Those that are enabled in workspaces' registries and in the manifest.
pub fn registered(context: &Context, abilities: &Abilities, database: &Inspection) -> Vec<Finding> {
    let judge = |plugin: &PinnedPlugin| {
        let PinnedPlugin { workspace, entry, .. } = plugin;
        let name = format!("{} in workspace {workspace}", entry.id);
        let needs_node = || match (entry.engine, entry.path.canonicalize()) {
            (JsEngine::Auto, Ok(real)) => Graph::scan(&[real.display().to_string()]).need().is_some(),
            (engine, _) => engine == JsEngine::Node,
        };
        if let Some(defect) = plugin.defect(context) {
            let fix = "put the pinned files back, or review the new ones and save the plugin with another version";
            Finding::failure(format!("{name}: {defect}"), fix)
        } else if entry.execution != Execution::Trusted && !abilities.confines {
            Finding::failure(format!("{name} is {}, and nothing can be confined", entry.execution), GET_CONFINEMENT)
        } else if !abilities.has_node && needs_node() {
            Finding::failure(format!("{name} needs Node"), get_node())
        } else {
            Finding::ok(format!("{name} has its pinned code"))
        }
    };
    match PinnedPlugin::all(context, &channels::tools(), database) {
        Ok(plugins) => plugins.iter().filter(|plugin| plugin.entry.enabled).map(judge).collect(),
        Err(error) => vec![Finding::failure(error, "correct it: until then `pier serve` cannot use these plugins")],
    }
}

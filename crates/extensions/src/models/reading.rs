//! The registry and the catalog as a guest reads them. Nothing here is a secret.

use std::sync::Arc;

use pier_model::{Protocol, Registry};

use crate::guest::{Request, Response};
use crate::thread::ThreadState;

pub fn respond(state: &Arc<ThreadState>, request: &Request) -> Result<Option<Response>, String> {
    let registry = || state.control().map(|control| control.registry());
    let response = match request.method {
        "providers" => Response::now((state.control()?.registry_revision(), registry()?.statuses())),
        "providerStatus" => Response::now(registry()?.status(&request.parse::<String>()?)),
        "modelsOf" => Response::now(registry()?.models_of(&request.parse::<String>()?)),
        "findModel" => {
            let (provider, id): (String, String) = request.parse()?;
            Response::now(registry()?.model(&provider, &id))
        }
        "wireApis" => Response::now(Protocol::all().map(Protocol::name).collect::<Vec<_>>()),
        "builtInProviders" => Response::now(Registry::built_in_providers()),
        "builtInModels" => {
            let (provider, id): (String, Option<String>) = request.parse()?;
            Response::now(Registry::built_in_models(&provider, id.as_deref()))
        }
        _ => return Ok(None),
    };
    response.map(Some)
}

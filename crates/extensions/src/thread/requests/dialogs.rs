//! A guest's questions to a person.

use std::sync::Arc;

use crate::guest::{Request, Response};
use crate::thread::ThreadState;

pub fn respond(state: &Arc<ThreadState>, request: &Request) -> Result<Option<Response>, String> {
    let dialogs = || state.host.control().and_then(|control| control.dialogs()).filter(|_| !state.trust.is_read_only());
    let present = || dialogs().ok_or("There is nobody to ask");
    let response = match request.method {
        "hasUI" => Response::now(dialogs().is_some()),
        "notify" => {
            let (text, level): (String, String) = request.parse()?;
            present()?.notify(&text, &level);
            Response::now(())
        }
        "ask" => {
            let (dialogs, question) = (present()?, request.parse()?);
            let pauses = (state.clock.pause(), state.command_clock.pause());
            let control = state.control()?;
            Response::later(async move {
                let _while_asking = pauses;
                // The person is shown what is stored, and the question may be about the latest reply.
                control.commit().await.ok();
                Ok(dialogs.ask(question).await)
            })
        }
        _ => return Ok(None),
    };
    response.map(Some)
}

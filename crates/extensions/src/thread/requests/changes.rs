//! What a guest does to its thread.

use std::sync::Arc;

use pier_core::{Control, ToolOutput};
use pier_model::ToolCall;

use crate::guest::{Request, Response};
use crate::thread::ThreadState;

pub fn respond(state: &Arc<ThreadState>, request: &Request) -> Result<Option<Response>, String> {
    let control = || state.control();
    let response = match request.method {
        "abort" => {
            state.host.abort();
            Response::now(())
        }
        "append" => {
            let id = control()?.append(request.parse()?)?;
            state.update_session_file();
            Response::now(id)
        }
        "send" => control()?.send(request.parse()?).and_then(Response::now),
        "setActiveTools" => control()?.choose_tools(&request.parse::<Vec<String>>()?).and_then(Response::now),
        "broadcast" => {
            let (channel, data) = request.parse()?;
            control()?.broadcast(state.voice, channel, data).and_then(Response::now)
        }
        "hold" => {
            let hold = control()?.hold()?;
            Response::later(async move {
                let _until_cancelled = hold;
                std::future::pending::<Result<(), String>>().await
            })
        }
        "compact" => {
            let (control, instructions) = (control()?, request.parse()?);
            Response::later(async move { control.compact(instructions).await })
        }
        "callTool" => {
            let (control, reporter) = (control()?, request.progress.clone());
            let (call, parent): (ToolCall, String) = request.parse()?;
            let progress = Arc::new(move |partial: ToolOutput| reporter.send(partial));
            Response::later(async move { control.call_tool(call, &parent, progress).await })
        }
        "waitForIdle" => for_command(state, |control| async move {
            control.until_idle().await;
            Ok(())
        }),
        "changeSession" => {
            let change = request.parse()?;
            for_command(state, |control| async move { control.change_session(change).await })
        }
        "startSession" => for_command(state, |control| async move {
            control.start_session().await;
            Ok(())
        }),
        "navigate" => {
            let navigation = request.parse()?;
            for_command(state, |control| async move { control.navigate(navigation).await })
        }
        _ => return Ok(None),
    };
    response.map(Some)
}

/// Work that does not count against the deadline of the command that waits for it.
fn for_command<T: serde::Serialize, F: Future<Output = Result<T, String>> + Send + 'static>(
    state: &ThreadState,
    work: impl FnOnce(Control) -> F,
) -> Result<Response, String> {
    let (work, pause) = (work(state.control()?), state.command_clock.pause());
    Response::later(async move {
        let _while_working = pause;
        work.await
    })
}

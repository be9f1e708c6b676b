//! What a guest does to its thread.

use std::sync::Arc;

use pier_core::{Control, Input, ToolOutput};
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
        "interrupt" => {
            control()?.interrupt();
            Response::now(())
        }
        "append" | "appendUnannounced" => {
            let (body, is_announced, thread) = (request.parse()?, request.method == "append", state.clone());
            state.change(move |control| {
                let id =
                    if is_announced { control.append(body)? } else { control.append_unannounced(body)?.id.clone() };
                thread.update_session_file();
                Ok(id)
            })
        }
        "moveLeaf" => {
            let id = request.parse()?;
            state.change(move |control| control.move_leaf(id))
        }
        "send" => {
            let (control, input) = (control()?, request.parse::<Input>()?);
            if !control.is_between_runs() && control.send(input.clone()).is_ok() {
                Response::now(())
            } else {
                state.change_later(|control| async move { control.send_or_leave(input).await })
            }
        }
        "setActiveTools" => {
            let names: Vec<String> = request.parse()?;
            state.change(move |control| control.choose_tools(&names))
        }
        "untilLullEnds" => {
            let state = state.clone();
            Response::later(async move {
                state.lull.until_over().await;
                Ok(())
            })
        }
        "broadcast" => {
            let (channel, data) = request.parse()?;
            control()?.broadcast(state.voice, channel, data).and_then(Response::now)
        }
        "hold" => {
            let control = control()?;
            let hold = if control.is_between_runs() { None } else { Some(control.hold()?) };
            state.change_later(|control| async move {
                let _until_cancelled = hold.map_or_else(|| control.hold(), Ok)?;
                std::future::pending::<Result<(), String>>().await
            })
        }
        "compact" => {
            let instructions = request.parse()?;
            state.change_later(|control| async move { control.compact(instructions).await })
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

use std::sync::Arc;
use std::time::Duration;

use pier_agent::plugin::Part;
use pier_agent::{Answer, CancellationToken, Change, ChangedFile, Event, Run, ThinkingLevel, Thread, Usage};
use pier_extensions::{Caller, Reporter, Request, Response};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Bridge;
use crate::tools::Declaration;
use crate::wire::{Bytes, Failure, Target};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Order {
    id: u64,
    agent: u64,
    prompt: String,
    schema: Option<Value>,
    tools: Vec<Declaration>,
    files: Vec<(String, Bytes)>,
    /// Without one, the run starts with the event `session`, which has the id of a new one.
    thread: Option<Thread>,
    /// Whether the reply has the thread.
    keeps_thread: bool,
    sandbox: Option<u64>,
    thinking: Option<ThinkingLevel>,
    budget_usd: Option<f64>,
    max_requests: Option<u32>,
    timeout_ms: Option<u64>,
    /// The types of the events that someone listens to.
    events: Vec<String>,
}

#[derive(Serialize)]
struct Reply {
    text: String,
    truncated: bool,
    files: Vec<File>,
    usage: Usage,
    thread: Option<Thread>,
}

#[derive(Serialize)]
struct File {
    path: String,
    change: Change,
    bytes: Bytes,
}

impl From<ChangedFile> for File {
    fn from(ChangedFile { path, change, bytes, .. }: ChangedFile) -> Self {
        Self { path, change, bytes: Bytes(bytes) }
    }
}

pub fn start(bridge: Arc<Bridge>, request: &Request) -> Result<Response, String> {
    let mut order: Order = match request.parse() {
        Ok(order) => order,
        Err(misfit) => {
            return Response::now(Err::<(), _>(Failure::invalid(misfit.replace("The extension", "The program"))));
        }
    };
    let (id, schema, kept) = (order.id, order.schema.take(), order.thread.clone().filter(|_| order.keeps_thread));
    let (cancel, target) = (bridge.closing.child_token(), Target { caller: Caller::of(request), id });
    let run = prepare(&bridge, order, &target, &cancel, request.progress.clone());
    let busy = bridge.busy.clone().try_read_owned().map_err(|_| "Pier is shutting down")?;
    bridge.runs.lock().insert(id, cancel);

    let check = move |value: Value| {
        let target = target.clone();
        async move { target.invoke::<()>("checkOutput", value).await }
    };
    // A request is dropped when the caller goes, and the run must still wind down.
    let task = tokio::spawn(async move {
        let reply = match (run, schema) {
            (Err(failure), _) => Err(failure),
            (Ok(run), Some(schema)) => finish(run.json_output(schema, check), kept).await,
            (Ok(run), None) => finish(run, kept).await,
        };
        bridge.runs.lock().remove(&id);
        drop(busy);
        reply
    });
    Response::later(async { task.await.map_err(|error| error.to_string()) })
}

fn prepare(
    bridge: &Bridge,
    order: Order,
    target: &Target,
    cancel: &CancellationToken,
    progress: Reporter,
) -> Result<Run, Failure> {
    let Order {
        agent,
        prompt,
        tools,
        files,
        thread,
        sandbox,
        thinking,
        budget_usd,
        max_requests,
        timeout_ms,
        events,
        ..
    } = order;
    let agent =
        bridge.agents.lock().get(&agent).cloned().ok_or_else(|| Failure::invalid("the agent is not defined"))??;
    let thread = thread.unwrap_or_else(|| {
        let new = Thread::new();
        progress.send(("session", new.id()));
        new
    });
    let mut run = agent.run(prompt).thread(&thread).cancel_on(cancel).on_event(move |event| {
        if let Some(event) = describe(event, &events) {
            progress.send(event);
        }
    });
    run = run.label(target.id.to_string());
    for tool in tools {
        run = run.tool(tool.into_tool(target.clone()));
    }
    for (path, Bytes(content)) in files {
        run = run.file(path, content);
    }
    if let Some(sandbox) = sandbox {
        run = run.sandbox(&crate::sandboxes::find(bridge, sandbox)?);
    }
    run = thinking.into_iter().fold(run, Run::thinking);
    run = budget_usd.into_iter().fold(run, Run::budget);
    run = max_requests.into_iter().fold(run, Run::max_requests);
    Ok(timeout_ms.map(Duration::from_millis).into_iter().fold(run, Run::timeout))
}

async fn finish<T: DeserializeOwned + Send + 'static>(run: Run<T>, thread: Option<Thread>) -> Result<Reply, Failure> {
    let answer = run.await?;
    let text = answer.prose();
    let Answer { files, usage, truncated, .. } = answer;
    Ok(Reply { text, truncated, files: files.into_iter().map(File::from).collect(), usage, thread })
}

/// The event's type and its payload, if it is among the `wanted`.
fn describe(event: &Event, wanted: &[String]) -> Option<(&'static str, Value)> {
    let of =
        |kind: &'static str, payload: &dyn Fn() -> Value| wanted.iter().any(|it| it == kind).then(|| (kind, payload()));
    match event {
        Event::Text(delta) => of("onText", &|| json!(delta)),
        Event::Reasoning(delta) => of("onReasoning", &|| json!(delta)),
        Event::ToolCall { id, name, input } => of("onToolCall", &|| json!({ "id": id, "name": name, "input": input })),
        Event::ToolResult { id, name, output } => of(
            "onToolResult",
            &|| json!({ "id": id, "name": name, "isError": output.is_error, "text": Part::join_text(&output.content) }),
        ),
        Event::FileChange(file) => of("onFileChange", &|| json!(File::from(file.clone()))),
        Event::Repair { attempt, reason } => of("onRepair", &|| json!({ "attempt": attempt, "reason": reason })),
        Event::Retry { attempt, delay, reason } => {
            of("onRetry", &|| json!({ "attempt": attempt, "delayMs": delay.as_millis() as u64, "reason": reason }))
        }
        Event::Warning { source, message } => of("onWarning", &|| json!({ "source": source, "message": message })),
        _ => None,
    }
}

//! The tool's three operations. An error is what the model reads.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use pier_core::{Control, Host, Replay, Timer, Timers, ToolInvocation, ToolSpec};
use pier_model::Tool;
use serde::Deserialize;
use serde_json::json;

use crate::reminder::Reminder;
use crate::{Schedule, Start, TIMER_KIND, TOOL, schedule, zone};

const MOST_PENDING: u32 = 100;
/// In characters.
const LONGEST_TEXT: usize = 2_000;

#[derive(Deserialize)]
struct Arguments {
    op: Operation,
    text: Option<String>,
    at: Option<String>,
    #[serde(rename = "in")]
    in_minutes: Option<f64>,
    every: Option<String>,
    id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Operation {
    Add,
    List,
    Cancel,
}

pub fn spec() -> ToolSpec {
    let text = |description: &str| json!({ "type": "string", "description": description });
    let properties = json!({
        "op": { "type": "string", "enum": ["add", "list", "cancel"] },
        "text": { "type": "string", "maxLength": LONGEST_TEXT, "description": "What to do or say when it is due" },
        "at": text("A local date and time such as 2027-03-01T09:00, or one with Z or an offset"),
        "in": { "type": "integer", "minimum": 1, "description": "Minutes from now" },
        "every": text("daily, weekdays, weekly, or a number of minutes (at least 5)"),
        "id": text("The reminder to cancel"),
    });
    let tool = Tool {
        name: TOOL.into(),
        description: include_str!("../prompts/remind.md").trim_end().into(),
        parameters: json!({ "type": "object", "properties": properties, "required": ["op"] }),
    };
    let prompt_snippet = Some("Set, list or cancel reminders that wake you later".into());
    ToolSpec { prompt_snippet, replay: Replay::Safe, ..ToolSpec::new(tool) }
}

pub async fn run(host: &dyn Host, zone: &TimeZone, call: ToolInvocation) -> Result<String, String> {
    let arguments = Arguments::deserialize(&call.arguments).map_err(|error| format!("Invalid arguments: {error}"))?;
    let control = host.control().ok_or("The thread has closed.")?;
    let timers = control.timers(TIMER_KIND, call.key)?;
    match arguments.op {
        Operation::Add => {
            let reminder = Reminder::of(&add(&timers, zone, &arguments).await?, zone)?;
            let mut reply = format!("Reminder {} is set for {}.", reminder.id, reminder.timing());
            if control.current_run().is_some_and(|run| run.member.is_none()) {
                reply += &format!(
                    " It is stored, and fires only while `pier serve` runs on this data folder with reminders on. \
                     Its answer will be in the thread {:?}. Tell the user so.",
                    host.thread().name
                );
            }
            Ok(reply)
        }
        Operation::List => list(&timers, zone).await,
        Operation::Cancel => {
            let id = given(&arguments.id).ok_or("`cancel` needs `id`.")?;
            let unknown = || "There is no pending reminder with that id. `list` shows the ids.".to_owned();
            let timer = end(&timers, id).await?;
            let Reminder { id, text, .. } = Reminder::of(&timer.ok_or_else(unknown)?, zone)?;
            Ok(format!("Reminder {id} is cancelled: {text}"))
        }
    }
}

/// For other plugins, during a run. Returns whether the thread had such a reminder.
pub async fn cancel(control: &Control, id: &str) -> Result<bool, String> {
    Ok(end(&control.timers(TIMER_KIND, None)?, id).await?.is_some())
}

async fn end(timers: &Timers, id: &str) -> Result<Option<Timer>, String> {
    // The database may refuse text that no id has.
    if id.contains(char::is_control) { Ok(None) } else { timers.cancel(id).await }
}

async fn add(timers: &Timers, zone: &TimeZone, arguments: &Arguments) -> Result<Timer, String> {
    // By the time a crash has the call repeated, its time may be past.
    if let Some(timer) = timers.receipt().await? {
        return Ok(timer);
    }
    let text = given(&arguments.text).ok_or("`add` needs `text`.")?;
    let start = match (given(&arguments.at), arguments.in_minutes) {
        (Some(time), None) => Start::At(time),
        (None, Some(minutes)) => Start::InMinutes(minutes as i64),
        _ => return Err("`add` needs exactly one of `at` and `in`.".into()),
    };
    let (every, now) = (given(&arguments.every).map(str::parse).transpose()?, Timestamp::now());
    let (schedule, due) = Schedule::new(start, every, zone.clone(), now)?;
    let timer = timers.set(due, Reminder::body(text, &schedule, now)?, MOST_PENDING).await?;
    timer.ok_or_else(|| {
        format!("There are {MOST_PENDING} pending reminders here, which is the limit. Cancel one first.")
    })
}

async fn list(timers: &Timers, zone: &TimeZone) -> Result<String, String> {
    let mut lines = vec![format!("It is now {} ({}).", schedule::show(zone, Timestamp::now()), zone::name(zone))];
    let pending = timers.pending().await?;
    if pending.is_empty() {
        lines.push("There are no pending reminders.".into());
    }
    for timer in &pending {
        lines.push(Reminder::of(timer, zone)?.summary());
    }
    Ok(lines.join("\n"))
}

/// Some models fill the parameters that they do not mean with empty strings.
fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

//! The `remind` tool. A reminder is one of the core's durable timers, with a text and a schedule.

mod reminder;
mod schedule;
mod tool;
mod zone;

use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use pier_builtin::{Builtin, Declaration, Setting, SettingKind, Setup};
use pier_core::{Host, Instance, Plugin, PluginError, Prompt, Timer, ToolInvocation, ToolOutput, ToolSpec, Wakeup};

pub use schedule::{Every, Schedule, Start};
pub use tool::cancel;

use reminder::Reminder;

const TOOL: &str = "remind";
const TIMER_KIND: &str = "reminder";
const SECTION: &str = include_str!("../prompts/section.md");

static DECLARATION: Declaration = Declaration {
    name: "reminders",
    title: "Reminders",
    summary: "Lets the agent wake itself at a set time, once or again and again.",
    tools: &[TOOL],
    settings: &[Setting {
        variable: zone::VARIABLE,
        label: "Time zone",
        help: "An IANA zone such as Europe/Berlin, for times without an offset and for the date in the prompt. \
               The server's zone if it is not set.",
        kind: SettingKind::Text,
    }],
};

pub struct Reminders;

struct Started {
    zone: TimeZone,
    spec: Arc<ToolSpec>,
}

struct ThreadReminders {
    zone: TimeZone,
    spec: Arc<ToolSpec>,
    host: Arc<dyn Host>,
}

#[async_trait]
impl Builtin for Reminders {
    fn declaration(&self) -> &'static Declaration {
        &DECLARATION
    }

    async fn start(&self, setup: Setup) -> Result<Arc<dyn Plugin>, PluginError> {
        Ok(Arc::new(Started { zone: zone::configured(&setup.env, &*setup.problem), spec: Arc::new(tool::spec()) }))
    }
}

#[async_trait]
impl Plugin for Started {
    async fn attach(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Instance>, PluginError> {
        Ok(Arc::new(ThreadReminders { zone: self.zone.clone(), spec: self.spec.clone(), host }))
    }

    async fn wake(&self, timer: &Timer, now: Timestamp) -> Option<Wakeup> {
        (timer.kind == TIMER_KIND).then(|| Some(Reminder::of(timer, &self.zone).ok()?.wakeup(now)))?
    }
}

#[async_trait]
impl Instance for ThreadReminders {
    fn tools(&self) -> Vec<Arc<ToolSpec>> {
        vec![self.spec.clone()]
    }

    /// Without the time of day, so that a provider's cache of the prompt lasts until midnight.
    fn extend_prompt(&self, prompt: &mut Prompt) {
        let date = self.zone.to_datetime(Timestamp::now()).strftime("%A, %Y-%m-%d").to_string();
        let text = SECTION.trim_end().replace("{date}", &date).replace("{zone}", &zone::name(&self.zone));
        prompt.sections.insert(DECLARATION.name.into(), text.into());
    }

    async fn run_tool(&self, call: ToolInvocation) -> ToolOutput {
        tool::run(&*self.host, &self.zone, call).await.map_or_else(ToolOutput::error, ToolOutput::text)
    }
}

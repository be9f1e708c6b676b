use std::fmt;

use pier_extensions::Registered;
use pier_sandbox::JsEngine;
use serde::Serialize;

use super::Needs;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    #[serde(flatten)]
    pub registered: Registered,
    pub engine: JsEngine,
    pub engine_reason: String,
    pub unsupported: Vec<String>,
    pub trust: Needs,
    /// Why the factory did not finish.
    pub error: Option<String>,
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut row = |label: &str, items: &[String], separator: &str| {
            let text = if items.is_empty() { "none".into() } else { items.join(separator) };
            writeln!(formatter, "{label:<13}{}", text.replace('\n', &format!("\n{:13}", "")))
        };
        if self.error.is_none() {
            let Registered { tools, hooks, commands, flags, providers, .. } = &self.registered;
            row("Tools", tools, ", ")?;
            row("Hooks", hooks, ", ")?;
            row("Commands", commands, ", ")?;
            row("Flags", flags, ", ")?;
            row("Providers", providers, ", ")?;
        }
        row("Engine", &[format!("{}: {}", self.engine, self.engine_reason)], "")?;
        row("Unsupported", &self.unsupported, "\n")?;
        row("Least trust", &self.trust.flags, " ")?;
        if self.trust.reasons.is_empty() { Ok(()) } else { row("Because", &self.trust.reasons, "\n") }
    }
}

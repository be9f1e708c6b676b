use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use pier_config::Secrets;

const MOST_PROBLEMS: usize = 20;

/// Whoever shows problems to a person.
#[derive(Clone)]
pub struct Audience {
    pub problem: Arc<dyn Fn(String) + Send + Sync>,
    /// Withdraws the problem that has this text.
    pub solved: Arc<dyn Fn(&str) + Send + Sync>,
}

/// One server's problems. Each is one line that names the server and holds no secret, and is told once.
pub struct Problems {
    subject: String,
    secrets: Secrets,
    audience: Audience,
    told: Mutex<HashSet<String>>,
}

impl Problems {
    pub fn new(server: &str, secrets: Secrets, audience: Audience) -> Self {
        Self { subject: format!("MCP server {server:?}"), secrets, audience, told: Mutex::default() }
    }

    /// Takes a sentence without its subject.
    pub fn tell(&self, predicate: &str) {
        let problem = self.secrets.redact(&format!("{} {predicate}", self.subject)).replace('\n', " ");
        let mut told = self.told.lock();
        if told.len() < MOST_PROBLEMS && told.insert(problem.clone()) {
            (self.audience.problem)(problem);
        }
    }

    pub fn did_not_start(&self, cause: &str) {
        self.tell(&format!("did not start: {cause}"));
    }

    pub fn has_started(&self) {
        let opening = format!("{} did not start", self.subject);
        self.told.lock().extract_if(|it| it.starts_with(&opening)).for_each(|it| (self.audience.solved)(&it));
    }
}

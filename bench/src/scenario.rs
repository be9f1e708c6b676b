use pier_testkit::{Answer, Seen, Turn};
use serde_json::json;

/// The prompt that builds a scenario's history before anything is measured.
pub const BUILD_HISTORY: &str = "Build the history.";
pub const BUILT: &str = "Built.";
pub const PROMPT: &str = "Use your tools, then answer.";

#[derive(Clone, Copy)]
pub struct Scenario {
    pub name: &'static str,
    pub rounds: usize,
    /// Each run gets an empty home, with no database and no cache.
    pub first_start: bool,
    /// Each run continues a thread of this many messages. Without any, it starts its own.
    pub history: usize,
    /// Loaded beside the standard extension: a folder of the repository, and names in it.
    pub extensions: (&'static str, &'static [&'static str]),
    /// The model's calls before its answer, one a reply.
    calls: fn() -> Vec<Answer>,
    /// What the results of those calls must hold.
    expected: &'static [&'static str],
    answer_words: usize,
}

const STANDARD: Scenario = Scenario {
    name: "standard",
    rounds: 31,
    first_start: false,
    history: 0,
    extensions: ("", &[]),
    calls: || vec![repeat(1); 3],
    expected: &["ok 1: word", "ok 2: word", "ok 3: word"],
    answer_words: 50,
};

/// The standard run in a server, where the extension's count may carry over from earlier runs.
pub const SERVED: Scenario = Scenario { history: 1_000, expected: &[": word"; 3], ..STANDARD };

pub const SCENARIOS: [Scenario; 10] = [
    STANDARD,
    Scenario { name: "first-start", rounds: 11, first_start: true, ..STANDARD },
    Scenario {
        name: "core-tools",
        rounds: 11,
        calls: core_tools,
        expected: &["wrote", "replaced", "last line", "2000"],
        ..STANDARD
    },
    Scenario {
        name: "1-mb-result",
        rounds: 11,
        calls: || vec![repeat(200_000)],
        expected: &["ok 1: word"],
        ..STANDARD
    },
    Scenario { name: "100k-token-answer", rounds: 5, answer_words: 100_000, ..STANDARD },
    Scenario { name: "1k-messages", rounds: 11, history: 1_000, ..STANDARD },
    Scenario { name: "10k-messages", rounds: 5, history: 10_000, ..STANDARD },
    Scenario { name: "ten-extensions", rounds: 11, extensions: (PI_EXAMPLES, &NINE_EXAMPLES), ..STANDARD },
    Scenario {
        name: "context-hook",
        rounds: 11,
        history: 1_000,
        extensions: ("bench", &["context.ts"]),
        expected: &["ok 1: word...", "ok 2: word...", "ok 3: word..."],
        ..STANDARD
    },
    Scenario {
        name: "node-package",
        rounds: 11,
        extensions: ("conformance/node_modules", &["pi-web-access"]),
        ..STANDARD
    },
];

const PI_EXAMPLES: &str = "node_modules/@earendil-works/pi-coding-agent/examples/extensions";
const NINE_EXAMPLES: [&str; 9] = [
    "claude-rules.ts",
    "dynamic-tools.ts",
    "permission-gate.ts",
    "plan-mode",
    "protected-paths.ts",
    "question.ts",
    "status-line.ts",
    "todo.ts",
    "truncated-tool.ts",
];

impl Scenario {
    pub fn answer(&self) -> String {
        vec!["word"; self.answer_words].join(" ")
    }

    /// The model's reply, and whether it is the run's last. A wrong tool result fails the run.
    pub fn reply(&self, request: &Seen) -> (Answer, bool) {
        let results = request.latest_results();
        let prompt = request.turns.iter().rfind(|turn| matches!(turn, Turn::User(_)));
        if prompt == Some(&Turn::User(BUILD_HISTORY.into())) {
            let batch = self.history.saturating_sub(request.turns.len()).min(100);
            let call = |answer: Answer, _| answer.and_call("repeat", json!({ "text": "word ", "times": 20 }));
            return ((0..batch).fold(Answer::text(BUILT), call), false);
        }
        if let Some((result, _)) =
            results.iter().zip(self.expected).find(|(result, expected)| !result.contains(**expected))
        {
            return (Answer::error(400, format!("unexpected tool result: {result:.200}")), false);
        }
        match (self.calls)().into_iter().nth(results.len()) {
            Some(call) => (call, false),
            None => (Answer::text(self.answer()), true),
        }
    }
}

fn repeat(times: usize) -> Answer {
    Answer::call("repeat", json!({ "text": "word ", "times": times }))
}

fn core_tools() -> Vec<Answer> {
    let content: String = (1..=2000).map(|line| format!("line {line}\n")).collect();
    vec![
        Answer::call("write", json!({ "path": "file", "content": content })),
        Answer::call("edit", json!({ "path": "file", "edits": [{ "oldText": "line 2000", "newText": "last line" }] })),
        Answer::call("read", json!({ "path": "file" })),
        Answer::call("bash", json!({ "command": "wc -l file" })),
    ]
}

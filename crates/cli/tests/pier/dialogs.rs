//! The command line has nobody to ask, so these drive a session of their own, with the real guest.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pier_config::{Env, Paths, PiSettings, Secrets};
use pier_core::{
    Answer as Reply, Dialogs, Engine, Mode, ModelChoice, Policy, Question, Session, SessionOptions, Stopper, ThreadInfo,
};
use pier_extensions::{ExtensionOptions, Extensions};
use pier_model::{Registry, ThinkingLevel};
use pier_store::{DEFAULT_WORKSPACE, Store};
use pier_testkit::{Answer, Wire};
use serde_json::json;

use crate::home::{Home, PIER};

const TOOL_TIMEOUT: Duration = Duration::from_secs(1);

/// Takes longer than a tool may over a confirmation, and never answers an `input`.
#[derive(Default)]
struct SlowPerson(Mutex<Vec<String>>);

#[async_trait::async_trait]
impl Dialogs for SlowPerson {
    async fn ask(&self, question: Question) -> Option<Reply> {
        match question {
            Question::Confirm { .. } => {
                tokio::time::sleep(TOOL_TIMEOUT * 3 / 2).await;
                Some(Reply::Confirmed(true))
            }
            Question::Select { mut options, .. } => options.pop().map(Reply::Text),
            Question::Editor { .. } => None,
            Question::Input { .. } => std::future::pending().await,
        }
    }

    fn notify(&self, text: &str, level: &str) {
        self.0.lock().push(format!("{level}: {text}"));
    }
}

#[tokio::test]
async fn a_person_answers_an_extension_s_dialogs_while_its_deadline_waits() {
    let home = Home::new([Answer::call("ask", json!({})), Answer::text("done")]);
    home.write(
        "work/x.ts",
        "export default (pi) => pi.registerTool({ name: 'ask', parameters: { type: 'object' }, async execute(...given) {
            const { ui, hasUI } = given[4];
            ui.notify('Asking', 'warning');
            const answers = [await ui.confirm('Sure?', ''), await ui.select('Pick', ['a', 'b']), await ui.editor('Edit'),
                await ui.input('Name', '', { timeout: 10 })];
            return { content: [{ type: 'text', text: JSON.stringify([hasUI, ...answers]) }] } } })",
    );
    let env = Arc::new(Env::from_iter([("HOME", home.path("").to_str().unwrap())]));
    let (paths, secrets, cwd) = (Paths::from_env(&env).unwrap(), Secrets::default(), home.path("work"));
    let (store, models) =
        (Store::open(&paths.data).unwrap(), Registry::load(&paths, env.clone(), secrets.clone()).unwrap());
    let policy = Policy::new(&env, &PiSettings::default()).unwrap();
    let engine = Engine { store, models, secrets: secrets.clone(), policy, settings: Arc::default() };
    let extensions = Extensions::start(ExtensionOptions {
        paths: vec![cwd.join("x.ts")],
        optional: Vec::new(),
        trust: Default::default(),
        engine: Default::default(),
        shell: Default::default(),
        guest_command: (PIER.into(), vec![pier_guest::ARGUMENT.into()]),
        cwd: cwd.clone(),
        cache_dir: paths.data.join("cache"),
        private: paths.private(),
        home: paths.home,
        sessions_dir: None,
        env,
        secrets,
        tool_timeout: TOOL_TIMEOUT,
        services: Default::default(),
    })
    .unwrap();
    let person = Arc::new(SlowPerson::default());
    let options = SessionOptions {
        thread: ThreadInfo {
            workspace: DEFAULT_WORKSPACE.into(),
            name: "t".into(),
            cwd,
            mode: Mode::Print,
            flags: Default::default(),
        },
        plugins: vec![Arc::new(extensions)],
        model: ModelChoice::Named(Wire::Anthropic.model()),
        thinking: ThinkingLevel::Off,
        context_files: Vec::new(),
        listener: Arc::new(|_| {}),
        dialogs: Some(person.clone()),
    };

    let session = Session::open(&engine, options).await.unwrap();
    session.execute_last(&session.submit("go", None, String::new()).await.unwrap(), &Stopper::default()).await.unwrap();

    assert_eq!(home.results(), [r#"[true,true,"b",null,null]"#]);
    assert_eq!(*person.0.lock(), ["warning: Asking"]);
}

//! The command line has nobody to ask, so these drive a session of their own, with the real guest.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pier_config::{Env, Paths, PiSettings, Secrets};
use pier_core::{
    Answer as Reply, Dialogs, Engine, Mode, ModelChoice, Question, Session, SessionOptions, Stopper, ThreadInfo,
};
use pier_extensions::{ExtensionOptions, Extensions};
use pier_model::ThinkingLevel;
use pier_store::{DEFAULT_WORKSPACE, Store};
use pier_testkit::{Answer, Wire, hold_paused_clock};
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

/// One run with the extension `x.ts`.
async fn run(home: &Home, person: Arc<dyn Dialogs>) {
    let env = Arc::new(Env::from_iter([("HOME", home.path("").to_str().unwrap())]));
    let (paths, secrets, cwd) = (Paths::from_env(&env).unwrap(), Secrets::default(), home.path("work"));
    let store = Store::open(&paths.data).unwrap();
    let engine = Engine::load(store, &paths, &env, &secrets, &PiSettings::default()).unwrap();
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
        dialogs: Some(person),
    };

    let session = Session::open(&engine, options).await.unwrap();
    let id = session.submit("go", None, String::new()).await.unwrap();
    session.execute_last(&id, &Stopper::default()).await.unwrap();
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
    let person = Arc::new(SlowPerson::default());

    run(&home, person.clone()).await;

    assert_eq!(home.results(), [r#"[true,true,"b",null,null]"#]);
    assert_eq!(*person.0.lock(), ["warning: Asking"]);
}

/// Notes whether the reply is in the database whenever they are told or asked something.
struct Onlooker {
    database: PathBuf,
    saw_reply: Mutex<Vec<bool>>,
}

impl Onlooker {
    fn look(&self) {
        let query = "SELECT EXISTS (SELECT 1 FROM entries WHERE body LIKE '%the plan%')";
        let database = rusqlite::Connection::open(&self.database).unwrap();
        self.saw_reply.lock().push(database.query_row(query, [], |row| row.get(0)).unwrap());
    }
}

#[async_trait::async_trait]
impl Dialogs for Onlooker {
    async fn ask(&self, _question: Question) -> Option<Reply> {
        self.look();
        None
    }

    fn notify(&self, _text: &str, _level: &str) {
        self.look();
    }
}

#[tokio::test(start_paused = true)]
async fn a_reply_is_stored_before_the_question_about_it_is_asked() {
    // So the commit that follows any change within moments never comes.
    let _held = hold_paused_clock();
    let home = Home::new([Answer::text("the plan")]);
    home.write(
        "work/x.ts",
        "export default (pi) => pi.on('agent_end', async (_, { ui }) => { ui.notify('Done'); await ui.confirm('Go on?', '') })",
    );
    let database = home.path(".local/state/pier/pier.sqlite");
    let person = Arc::new(Onlooker { database, saw_reply: Mutex::default() });

    run(&home, person.clone()).await;

    assert_eq!(*person.saw_reply.lock(), [false, true]);
}

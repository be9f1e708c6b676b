#![cfg(test)]

mod command;
mod folders;
mod headers;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use pier_builtin::{Builtin, Setup};
use pier_config::{Env, Paths, PiSettings, Secrets};
use pier_core::{Engine, Instance, Mode, NoSession, Prompt, ThreadInfo};
use pier_model::Message;
use pier_store::Store;
use serde_json::json;

/// A home folder with a `work` folder in it.
struct Home {
    folder: tempfile::TempDir,
    /// Those that stand, with paths from the home folder.
    problems: Arc<Mutex<Vec<String>>>,
}

impl Home {
    fn new() -> Self {
        let home = Self { folder: tempfile::tempdir().unwrap(), problems: Arc::default() };
        fs::create_dir(home.path("work")).unwrap();
        home
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(relative)
    }

    fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), content).unwrap();
    }

    fn add_skill(&self, folder: &str, name: &str, description: &str) {
        self.write(
            &format!("{folder}/SKILL.md"),
            format!("---\nname: {name}\ndescription: {description}\n---\nSteps...\n"),
        );
    }

    fn problems(&self) -> Vec<String> {
        self.problems.lock().iter().map(|text| text.replace(self.path("").to_str().unwrap(), "")).collect()
    }

    async fn thread(&self, more_folders: &str, is_tenant: bool) -> Arc<dyn Instance> {
        let (home, work) = (self.path("").display().to_string(), self.path("work").display().to_string());
        let env = Arc::new(Env::from_iter([
            ("HOME", home.as_str()),
            ("PI_WORKDIR", &work),
            ("PI_SKILLS_DIRS", more_folders),
        ]));
        let (paths, secrets) = (Paths::from_env(&env).unwrap(), Secrets::default());
        let store = Store::open(&paths.data).unwrap();
        let engine = Engine::load(store, &paths, &env, &secrets, &PiSettings::default()).unwrap();
        let (reported, solved) = (self.problems.clone(), self.problems.clone());
        let setup = Setup {
            is_tenant,
            problem: Arc::new(move |text| reported.lock().push(text)),
            solved: Arc::new(move |text| solved.lock().retain(|problem| problem != text)),
            ..Setup::of_owner(env, paths, engine)
        };
        let (workspace, name, cwd, flags) = Default::default();
        let host = NoSession { thread: ThreadInfo { workspace, name, cwd, mode: Mode::Print, flags }, report: drop };
        pier_skills::Skills.start(setup).await.unwrap().attach(Arc::new(host)).await.unwrap()
    }
}

/// The prompt of a run that starts now.
async fn prompt(thread: &dyn Instance) -> Prompt {
    let trigger: Message = serde_json::from_value(json!({ "role": "user", "content": "go", "timestamp": 0 })).unwrap();
    let mut prompt = Prompt { selected_tools: vec!["read".into()], ..Prompt::default() };
    thread.extend_prompt(&mut prompt);
    thread.before_run(&trigger, &mut prompt).await;
    prompt
}

/// Each as `name=description`.
async fn listed(thread: &dyn Instance) -> Vec<String> {
    let skills = prompt(thread).await.skills;
    skills
        .iter()
        .map(|it| format!("{}={}", it["name"].as_str().unwrap(), it["description"].as_str().unwrap()))
        .collect()
}

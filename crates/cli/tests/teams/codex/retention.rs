//! How long a task's records and its folder last.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use pier_testkit::eventually;
use serde_json::json;

use super::desk::{Desk, PROPOSE, Sleeper, proposal};
use super::{configure_at, done, edit};
use crate::github::REPO_ID;
use crate::scripted_codex::write;

impl Desk {
    /// The task's own, its logs and its patches.
    fn records_of(&self, id: &str) -> i64 {
        self.team.count(&format!("SELECT COUNT(*) FROM records WHERE kind LIKE 'codex.%' AND key LIKE 'codex:{id}%'"))
    }

    fn folders(&self) -> usize {
        self.team.data("cache/jobs").read_dir().unwrap().count()
    }

    async fn finished(&self) -> String {
        let id = self.approved().await;
        self.rested(&id, "succeeded").await;
        self.team.skip_waits().await;
        id
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_tasks_go_with_their_logs_and_patches_past_200_and_past_retention() {
    let desk = Desk::new(json!({}), |_| vec![write("a.txt", "a\n"), done("Add a", &["true"])]).await;
    let oldest = desk.finished().await;
    let whole = desk.records_of(&oldest);
    assert!(whole > 2);
    let copies = format!(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 199)
        INSERT INTO records (workspace_id, kind, key, revision, body)
        SELECT workspace_id, kind, 'codex:copy-' || i, 1, json_set(body, '$.id', 'copy-' || i)
        FROM records, n WHERE key = 'codex:{oldest}'"
    );
    desk.team.restart_after(&copies).await;
    let newest = desk.finished().await;
    assert_eq!([&*oldest, "copy-", &*newest].map(|id| desk.records_of(id)), [0, 199, whole]);

    // It applies to tasks that ended before it was set.
    edit(&desk.team, "settings", |settings| settings["retentionDays"] = json!(1)).await;
    let then = jiff::Timestamp::now() - Duration::from_secs(25 * 60 * 60);
    let aged =
        format!("UPDATE records SET body = json_set(body, '$.rested_at', '{then}') WHERE key = 'codex:{newest}'");
    desk.team.restart_after(&aged).await;
    eventually("retention", async || desk.team.log().contains("Applied retention").then_some(())).await;
    assert_eq!([&*newest, "copy-"].map(|id| desk.records_of(id)), [0, 199]);
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_folders_go_with_their_workspace_and_after_a_day_without_use() {
    let (desk, sleeper) = (Desk::new(json!({}), |_| Vec::new()).await, Sleeper::new());
    let (team, tenant) = (&desk.team, desk.team.tenant("other").await);
    desk.github.connect_at(&team.operator, &tenant.base).await;
    let setup = ["mkdir -p ~/locked/in; chmod 500 ~/locked".into(), sleeper.once()];
    let rules = json!({ "id": REPO_ID, "maintainers": [tenant.ann.id], "setup": setup });
    configure_at(team, &tenant.base, &desk.codex, rules).await;
    tenant.ann.approve(&tenant.ann.propose(PROPOSE, proposal()).await).await.ok();
    sleeper.started().await;
    let folder_of = |workspace: &str, task: &str| {
        let folder = team.data(&format!("cache/jobs/{workspace}_codex-{task}"));
        fs::create_dir(&folder).unwrap();
        folder
    };
    let (idle, recent, old) =
        (folder_of(&tenant.id, "idle"), folder_of(&team.id, "recent"), folder_of(&team.id, "old"));

    assert_eq!(team.operator.delete(&tenant.base).await.status, 204);
    assert!(!idle.exists());
    sleeper.gone().await;
    eventually("the running task's folder to go", async || (desk.folders() == 2).then_some(())).await;

    // Another machine hears nothing of a deletion, and finds out by itself.
    team.kill();
    folder_of(&tenant.id, "elsewhere");
    File::open(old).unwrap().set_modified(SystemTime::now() - Duration::from_secs(25 * 60 * 60)).unwrap();
    team.restart().await;
    eventually("the sweep", async || (desk.folders() == 1).then_some(())).await;
    assert!(recent.exists());
}

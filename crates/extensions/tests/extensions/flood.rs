use std::sync::Arc;
use std::time::Duration;

use pier_extensions::{ExtensionOptions, survey};

#[tokio::test]
async fn a_guest_that_keeps_asking_and_never_reads_is_killed() {
    let folder = tempfile::tempdir().unwrap();
    let extension = folder.path().join("extension.ts");
    std::fs::write(&extension, "").unwrap();
    let options = ExtensionOptions {
        paths: vec![extension],
        optional: Vec::new(),
        trust: Default::default(),
        engine: Default::default(),
        guest_command: ("/bin/sh".into(), vec!["-c".into(), r#"yes '{"id":1,"method":"x"}' >&0"#.into()]),
        cwd: folder.path().into(),
        cache_dir: folder.path().into(),
        home: folder.path().into(),
        sessions_dir: None,
        private: Vec::new(),
        shell: Default::default(),
        env: Arc::default(),
        secrets: Default::default(),
        tool_timeout: Duration::from_secs(60),
        services: Default::default(),
    };

    let failure = survey(options).await.unwrap().failure.unwrap();

    assert!(failure.ends_with("flooded the host and was killed"), "{failure}");
}

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::sync::Arc;

use image::RgbImage;
use pier_botapi::{Bot, Place};
use pier_config::{Env, Paths};
use pier_core::ToolInvocation;
use pier_telegram::Silences;
use pier_telegram::send_file::{self, Reach};
use pier_testkit::{BotApi, Fault};
use serde_json::json;
use tempfile::TempDir;

const PLACE: Place = Place { chat: 42, topic: Some(7) };

struct Tool {
    api: BotApi,
    bot: Bot,
    silences: Silences,
    paths: Paths,
    cwd: PathBuf,
    reach: Reach,
    home: TempDir,
}

impl Tool {
    /// A tenant works within the data folder.
    async fn new(reach: Reach) -> Self {
        let (api, home) = (BotApi::start(), tempfile::tempdir().unwrap());
        let text = |name: &str| home.path().join(name).to_str().unwrap().to_owned();
        let env =
            Env::from_iter([("HOME", text("")), ("PI_DATA_DIR", text("data")), ("PI_AUTH_FILE", text("auth.json"))]);
        let paths = Paths { env_file: Some(home.path().join("env")), ..Paths::from_env(&env).unwrap() };
        let cwd = home.path().join(if reach == Reach::TenantsFolder { "data/tenant/work" } else { "work" });
        for folder in [&cwd, &paths.data] {
            fs::create_dir_all(folder).unwrap();
        }
        for file in ["data/pier.sqlite", "auth.json", "env", "notes.txt"] {
            fs::write(home.path().join(file), "contents").unwrap();
        }
        let bot = Bot::new(&env, &api.url(), BotApi::TOKEN).await.unwrap();
        Self { bot, silences: Silences::default(), api, paths, cwd, reach, home }
    }

    async fn send(&self, path: &str) -> Result<String, String> {
        let call = ToolInvocation {
            id: "call".into(),
            key: None,
            name: send_file::spec().tool.name.clone(),
            arguments: json!({ "path": path, "caption": format!("a{}", "😀".repeat(600)) }),
            cancel: Default::default(),
            progress: Arc::new(|_| {}),
        };
        let output = send_file::run(&self.bot, &self.silences, PLACE, &self.paths, &self.cwd, self.reach, &call).await;
        let text = json!(output.content)[0]["text"].as_str().unwrap().to_owned();
        if output.is_error { Err(text) } else { Ok(text) }
    }

    fn draw(&self, name: &str, width: u32, height: u32) {
        RgbImage::new(width, height).save(self.cwd.join(name)).unwrap();
    }
}

#[tokio::test]
async fn a_file_arrives_whole_in_its_topic_with_its_caption_cut() {
    let tool = Tool::new(Reach::Host).await;
    let bytes: Vec<u8> = (0..=255).cycle().take(100_000).collect();
    fs::write(tool.cwd.join("отчёт \"1\".bin"), &bytes).unwrap();
    assert_eq!(tool.send("отчёт \"1\".bin").await.unwrap(), "Sent отчёт \"1\".bin as a document.");
    let message = tool.api.messages(PLACE.chat).remove(0);
    assert_eq!((message.topic, message.text), (Some(7), format!("a{}", "😀".repeat(511))));
    assert!(message.file == Some(("отчёт _1_.bin".to_owned(), bytes)));
    tool.send("~/notes.txt").await.unwrap();
}

#[tokio::test]
async fn an_image_is_a_photo_where_telegram_takes_it_as_one() {
    let tool = Tool::new(Reach::Host).await;
    for (name, width, form) in [("a.png", 40, "photo"), ("wide.png", 400, "document"), ("a.gif", 40, "document")] {
        tool.draw(name, width, 10);
        assert_eq!(tool.send(name).await.unwrap(), format!("Sent {name} as a {form}."));
    }
    tool.api.fail("sendPhoto", 1, Fault::Refuse(400, "Bad Request: IMAGE_PROCESS_FAILED".into()));
    tool.api.fail("sendDocument", 1, Fault::RateLimit(1));
    assert_eq!(tool.send("a.png").await.unwrap(), "Sent a.png as a document.");
    assert_eq!(tool.api.messages(PLACE.chat)[3].file.as_ref().unwrap().1, fs::read(tool.cwd.join("a.png")).unwrap());
    assert_eq!(tool.api.rejections(), [""; 0]);
}

#[tokio::test]
async fn an_unknown_outcome_is_not_repeated() {
    let tool = Tool::new(Reach::Host).await;
    tool.draw("a.png", 10, 10);
    tool.api.fail("sendPhoto", 1, Fault::DropAfter);
    let error = tool.send("a.png").await.unwrap_err();
    assert!(error.contains("Ask the user") && !error.contains(&BotApi::TOKEN[8..]), "{error}");
    assert_eq!(tool.api.messages(PLACE.chat).len(), 1);
}

#[tokio::test]
async fn what_cannot_or_may_not_be_sent_is_refused_with_the_reason() {
    let tool = Tool::new(Reach::Host).await;
    symlink(tool.home.path().join("env"), tool.cwd.join("link")).unwrap();
    fs::hard_link(tool.home.path().join("auth.json"), tool.cwd.join("twin")).unwrap();
    fs::File::create(tool.cwd.join("empty")).unwrap();
    fs::File::create(tool.cwd.join("huge")).unwrap().set_len((50 << 20) + 1).unwrap();
    let private = ["~/data/pier.sqlite", "../auth.json", "~/env", "link", "twin"].map(|path| (path, "Access denied"));
    let others = [("missing", "No such file"), (".", "not a regular file"), ("empty", "is empty"), ("huge", "50 MB")];
    for (path, reason) in private.into_iter().chain(others) {
        let error = tool.send(path).await.unwrap_err();
        assert!(error.contains(reason), "{path}: {error}");
    }
    assert!(tool.api.calls("sendDocument").is_empty());
}

#[tokio::test]
async fn a_tenant_sends_only_from_its_folder() {
    let tool = Tool::new(Reach::TenantsFolder).await;
    fs::create_dir(tool.cwd.join("out")).unwrap();
    fs::write(tool.cwd.join("out/report.txt"), "report").unwrap();
    symlink("out/report.txt", tool.cwd.join("latest")).unwrap();
    symlink(tool.home.path(), tool.cwd.join("home")).unwrap();
    for path in ["out/report.txt", "latest"] {
        tool.send(path).await.unwrap();
    }
    for path in ["~/notes.txt", "../../pier.sqlite", "home/notes.txt", "~/missing"] {
        assert!(tool.send(path).await.unwrap_err().contains("outside this workspace's folder"), "{path}");
    }
}

#[tokio::test]
async fn a_long_rate_limit_fails_the_call_and_silences_the_chat_for_the_next() {
    let tool = Tool::new(Reach::Host).await;
    tool.api.fail("sendDocument", 1, Fault::RateLimit(600));
    for _ in 0..2 {
        assert!(tool.send("~/notes.txt").await.unwrap_err().contains("was not sent"));
    }
    assert_eq!(tool.api.calls("sendDocument").len(), 1);
    assert!(tool.silences.end(PLACE.chat).is_some() && tool.silences.of("7:other").end(PLACE.chat).is_none());
}

#[tokio::test]
async fn the_largest_file_and_the_largest_photos_are_sent() {
    let tool = Tool::new(Reach::Host).await;
    let images = [(9_523, 477, 0, "photo"), (9_524, 477, 0, "document"), (9, 9, 10 << 20, "photo")];
    let larger = [(9, 9, (10 << 20) + 1, "document"), (9, 9, 50 << 20, "document")];
    for (width, height, padded, form) in images.into_iter().chain(larger) {
        image::GrayImage::new(width, height).save(tool.cwd.join("a.png")).unwrap();
        let file = fs::File::options().write(true).open(tool.cwd.join("a.png")).unwrap();
        let size = file.metadata().unwrap().len().max(padded);
        file.set_len(size).unwrap();
        assert_eq!(tool.send("a.png").await.unwrap(), format!("Sent a.png as a {form}."), "{width} {size}");
        assert_eq!(tool.api.messages(PLACE.chat).pop().unwrap().file.unwrap().1.len() as u64, size);
    }
    assert_eq!(tool.api.rejections(), [""; 0]);
}

#[tokio::test]
async fn three_rate_limits_are_waited_out_and_a_fourth_is_not() {
    let tool = Tool::new(Reach::Host).await;
    for (refusals, is_sent) in [(3, true), (4, false)] {
        tool.api.fail("sendDocument", refusals, Fault::RateLimit(1));
        assert_eq!(tool.send("~/notes.txt").await.is_ok(), is_sent);
    }
    assert_eq!(tool.api.calls("sendDocument").len(), 8);
}

//! One bot, while this process has its seat.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pier_botapi::{Bot, Error};
use pier_service::{Service, ServiceError};
use pier_store::{Seat, StoreError};
use serde_json::json;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::admin::BotStatus;
use crate::settings::{Access, Options};
use crate::{Silences, Telegram, problems, receiving, sending};

/// How long what is owed has to leave, once the line is closing.
const LAST_WORDS: Duration = Duration::from_secs(2);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

pub struct Line {
    pub service: Service,
    pub options: Arc<Options>,
    pub workspace: String,
    pub seat: Seat,
    pub bot: Bot,
    pub silences: Silences,
    pub start_id: Arc<str>,
    pub deaf: CancellationToken,
    pub closing: CancellationToken,
    /// Ends every task at once.
    cut: CancellationToken,
    access: Mutex<Arc<Access>>,
    status: tokio::sync::Mutex<BotStatus>,
}

impl Line {
    pub fn new(telegram: &Telegram, access: Access, seat: Seat, bot: Bot) -> Arc<Self> {
        Arc::new(Self {
            service: telegram.service.clone(),
            options: telegram.options.clone(),
            workspace: access.workspace.id.clone(),
            seat,
            bot,
            silences: telegram.silences.of(access.token.as_deref().unwrap_or_default()),
            start_id: telegram.start_id.clone(),
            deaf: telegram.deaf.child_token(),
            closing: telegram.closing.child_token(),
            cut: CancellationToken::new(),
            access: Mutex::new(Arc::new(access)),
            status: tokio::sync::Mutex::default(),
        })
    }

    /// Returns once the process closes, the seat is lost or the bot is `outdated`.
    pub async fn serve(self: Arc<Self>, outdated: impl Future<Output = ()>) {
        let _abandon_all = self.cut.clone().drop_guard();
        self.spawn(receiving::receive(self.clone()));
        self.spawn(problems::tell(self.clone()));
        let deadline = async {
            self.closing.run_until_cancelled(outdated).await;
            self.deaf.cancel();
            self.closing.cancel();
            sleep(LAST_WORDS).await;
        };
        tokio::select! {
            () = sending::send(&self) => {}
            () = deadline => {}
            () = self.cut.cancelled() => {}
        }
    }

    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.cut.clone().run_until_cancelled_owned(task));
    }

    /// As the workspace is now.
    pub async fn access(&self) -> Result<Arc<Access>, ServiceError> {
        let workspace = self.service.workspaces.snapshot(&self.workspace).await?;
        let mut known = self.access.lock();
        if known.workspace.revision < workspace.revision {
            *known = Arc::new(Access::of(&self.service, &self.options, workspace)?);
        }
        Ok(known.clone())
    }

    /// For a task that the store has failed, before it tries again. If the seat is lost, the line ends instead.
    pub async fn recover(&self) {
        self.check_seat().await;
        sleep(PAUSE_AFTER_FAILURE).await;
    }

    pub async fn check_seat(&self) {
        if let Err(StoreError::SeatLost) = self.seat.check().await {
            tracing::warn!(workspace = self.workspace, "Another process has taken over the Telegram bot");
            self.restart();
        }
    }

    /// Ends the line. Whoever takes the seat next starts from what is stored.
    pub fn restart(&self) {
        self.cut.cancel();
    }

    /// Returns whether the status has changed. One that cannot be stored is stored with the next report.
    pub async fn report(&self, change: impl FnOnce(&mut BotStatus)) -> bool {
        let mut stored = self.status.lock().await;
        let mut status = stored.clone();
        change(&mut status);
        let has_changed = status != *stored;
        if has_changed && self.seat.report(json!(status).to_string()).await.is_ok() {
            *stored = status;
        }
        has_changed
    }

    /// For a request that a chat can do without, and so must not hold up its answers.
    pub async fn try_call(&self, chat: i64, request: impl Future<Output = Result<(), Error>>) {
        const PATIENCE: Duration = Duration::from_secs(5);
        if let Ok(Err(error)) = timeout(PATIENCE, self.silences.call(chat, request)).await {
            tracing::debug!(workspace = self.workspace, %error, "A request to Telegram failed");
        }
    }
}

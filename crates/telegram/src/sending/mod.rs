//! From the outbox to messages. One task has each thread, so its previews and its letters never cross.

mod cards;
mod letter;
mod preview;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use pier_botapi::Place;
use pier_service::ServiceError;
use pier_service::chats::Reading;
use pier_store::{Letter, Mail, Topic};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::timeout;
use tokio_util::task::TaskTracker;

use crate::lanes::Lanes;
use crate::line::Line;
use crate::places::place_of;
use letter::Progress;
use preview::Preview;

/// A run that ends within this costs no request but its answer.
const BEFORE_PREVIEW: Duration = Duration::from_millis(150);

/// Returns once the line is closing and has nothing more that it can send.
pub async fn send(line: &Arc<Line>) {
    let mut news = line.service.config.store.subscribe(Topic::Outbox(line.workspace.clone()));
    let (lanes, outlets, mut known) = (Arc::new(Lanes::new()), TaskTracker::new(), HashSet::new());
    loop {
        let is_last_look = line.closing.is_cancelled();
        let Ok(unsent) = line.seat.unsent().await else {
            line.recover().await;
            continue;
        };
        for thread in unsent.iter().filter(|letter| !known.contains(*letter)).map(|letter| &letter.thread) {
            if let Some(nudges) = lanes.push(thread, ()) {
                let outlet = Outlet { line: line.clone(), thread: thread.clone(), nudges, preview: None };
                line.spawn(outlets.track_future(outlet.work(lanes.clone())));
            }
        }
        known = unsent.into_iter().collect();
        if is_last_look {
            outlets.close();
            return outlets.wait().await;
        }
        line.closing.run_until_cancelled(news.changed()).await;
    }
}

struct Outlet {
    line: Arc<Line>,
    thread: String,
    /// Each says that the thread's mail has changed.
    nudges: UnboundedReceiver<()>,
    preview: Option<Preview>,
}

impl Outlet {
    async fn work(mut self, lanes: Arc<Lanes<()>>) {
        while lanes.next(&self.thread, &mut self.nudges).is_some() {
            loop {
                while self.nudges.try_recv().is_ok() {}
                match Box::pin(self.step()).await {
                    Ok(true) => {}
                    Ok(false) => break,
                    Err(_) => {
                        self.preview = None;
                        self.line.recover().await;
                    }
                }
            }
        }
    }

    /// False once there is nothing to do.
    async fn step(&mut self) -> Result<bool, ServiceError> {
        let (line, place) = (self.line.clone(), place_of(&self.thread));
        match (line.seat.mail(&self.thread).await?, place) {
            (Mail { owed: Some(letter), open }, Some(place)) => {
                if let Some(open) = open.filter(|open| open.id != letter.id) {
                    // It would otherwise become an answer above a later message.
                    Progress::of(&open).retract_preview(&line, place, &open.id).await?;
                }
                self.preview.iter_mut().for_each(Preview::forget_shown);
                self.deliver(place, &letter).await
            }
            (Mail { owed: Some(letter), .. }, None) => Ok(line.seat.close_letter(&letter.id).await.map(|()| true)?),
            (Mail { open: Some(open), .. }, Some(place)) if !line.closing.is_cancelled() => {
                line.closing.run_until_cancelled(self.watch(place, &open)).await.transpose().map(|_| true)
            }
            _ => Ok(false),
        }
    }

    /// Tries once. Each try asks anew what the letter says, and whether it may be sent.
    async fn deliver(&mut self, place: Place, letter: &Letter) -> Result<bool, ServiceError> {
        let (line, progress) = (self.line.clone(), Progress::of(letter));
        let mut changes = line.service.config.store.subscribe(Topic::Workspace(line.workspace.clone()));
        line.silences.begin(place.chat, progress.silence_left());
        line.silences.outlast(place.chat).await;
        let access = line.access().await?;
        if !access.allows(place) {
            line.seat.close_letter(&letter.id).await?;
            return Ok(true);
        }
        match line.service.chats().read(&access.workspace, letter).await? {
            Reading::Pieces(pieces) => letter::send(&line, place, &letter.id, progress, &pieces).await.map(|()| true),
            Reading::Held => Ok(line.closing.run_until_cancelled(changes.changed()).await.is_some()),
        }
    }

    /// Shows the run until the thread's mail has changed.
    async fn watch(&mut self, place: Place, open: &Letter) -> Result<(), ServiceError> {
        let mut preview = match self.preview.take().filter(|preview| preview.run == open.id) {
            Some(preview) => preview,
            None if timeout(BEFORE_PREVIEW, self.nudges.recv()).await.is_ok() => return Ok(()),
            None => Preview::start(&self.line, place, &open.id).await?,
        };
        preview.follow(Progress::of(open).preview, &mut self.nudges).await?;
        self.preview = Some(preview);
        Ok(())
    }
}

use std::time::Duration;

use async_trait::async_trait;
use reqwest::Response;

use super::builder::Builder;
use super::sse::Sse;
use super::{Decoder, Flow, http};
use crate::{AssistantMessage, ModelError, ModelErrorKind, Reply, RequestHooks, RequestStage, StreamEvent};

/// Several times the longest reply that any model can write, framing included.
const LARGEST_STREAM: usize = 512 << 20;
/// The same without the framing. Even a reply that fails is held in memory, and stored in its thread.
const LARGEST_CONTENT: usize = 32 << 20;
/// How long to wait for the body to end after its last event. Only then can the connection be reused.
const LINGER: Duration = Duration::from_millis(50);

/// A reply that arrives as server-sent events.
pub(super) struct StreamedReply {
    response: Response,
    sse: Sse,
    decoder: Box<dyn Decoder>,
    builder: Builder,
    hooks: RequestHooks,
    received: usize,
    /// Reported once the events before it have been read.
    outcome: Option<Result<(), ModelError>>,
}

impl StreamedReply {
    pub fn new(response: Response, decoder: Box<dyn Decoder>, builder: Builder, hooks: RequestHooks) -> Self {
        Self { response, sse: Sse::default(), decoder, builder, hooks, received: 0, outcome: None }
    }

    async fn read(&mut self) -> Result<Flow, ModelError> {
        let chunk = self.response.chunk().await.map_err(|error| http::broken(&error))?;
        // At the end, a last event counts even without its blank line.
        let bytes = chunk.as_deref().unwrap_or(b"\n\n\n");
        self.received += bytes.len();
        for (size, largest) in [(self.received, LARGEST_STREAM), (self.builder.written, LARGEST_CONTENT)] {
            if size > largest {
                let message = format!("the reply is larger than {} MiB", largest >> 20);
                return Err(ModelError::new(ModelErrorKind::Rejected, message));
            }
        }
        let (is_heard, mut heard) = (self.hooks.hear(RequestStage::Event), Vec::new());
        let flow = self.sse.feed(bytes, |data| {
            if is_heard {
                heard.extend(serde_json::from_slice::<serde_json::Value>(data));
            }
            self.decoder.event(data, &mut self.builder)
        });
        for data in heard.into_iter().filter(|data| data["type"] != "ping") {
            self.hooks.pass(RequestStage::Event, self.builder.model(), data).await;
        }
        if flow? == Flow::More && chunk.is_some() {
            return Ok(Flow::More);
        }
        self.decoder.end(&mut self.builder);
        self.builder.finish().map_err(|error| self.stray_error().unwrap_or(error))?;
        Ok(Flow::Done)
    }

    fn stray_error(&self) -> Option<ModelError> {
        let stray = Some(self.sse.stray()).filter(|stray| !stray.is_empty())?;
        let error = ModelError::from_body(None, &String::from_utf8_lossy(stray));
        Some(ModelError { message: format!("expected a stream of events, but got: {}", error.message), ..error })
    }
}

#[async_trait]
impl Reply for StreamedReply {
    async fn next(&mut self) -> Result<Option<StreamEvent>, ModelError> {
        loop {
            if let Some(event) = self.builder.next_event() {
                return Ok(Some(event));
            }
            if let Some(outcome) = &self.outcome {
                return outcome.clone().map(|()| None);
            }
            match self.read().await {
                Ok(Flow::More) => {}
                Ok(Flow::Done) => {
                    self.outcome = Some(Ok(()));
                    let rest = async { while let Ok(Some(_)) = self.response.chunk().await {} };
                    let _ = tokio::time::timeout(LINGER, rest).await;
                }
                Err(error) => self.outcome = Some(Err(error.blaming(self.builder.model()))),
            }
        }
    }

    fn message(&self) -> &AssistantMessage {
        self.builder.message()
    }
}

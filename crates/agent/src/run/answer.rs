use std::sync::Arc;

use pier_model::{Block, Message, Usage};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{ChangedFile, Error, schema};

/// What a run that succeeded gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Answer<T = ()> {
    /// The [output](crate::Run::output) that was asked for.
    pub data: T,
    /// The prose of the model's last reply. A run that hands in an output may have none.
    pub text: String,
    /// The files that the run made or changed, by path, as they were at its end.
    ///
    /// What a command does under `.git` and `node_modules` is left out. So is a file of more than 64 MiB, or one past
    /// 128 MiB in all, with an [`Event::Warning`](crate::Event::Warning).
    pub files: Vec<ChangedFile>,
    /// The tokens and the cost of all its requests, repairs and compaction included.
    pub usage: Usage,
    /// The prompt, and the replies and tool results that followed it.
    pub messages: Vec<Arc<Message>>,
    /// Whether the text is cut off, which it can be only if that was [allowed](crate::AgentBuilder::allow_truncation).
    pub truncated: bool,
}

impl<T> Answer<T> {
    /// The prose of all the run's replies, joined as it was streamed.
    pub fn prose(&self) -> String {
        let replies = self.messages.iter().filter_map(|message| message.as_assistant()).filter(|it| !it.is_broken());
        let blocks = replies.flat_map(|reply| &reply.content);
        blocks.filter_map(|block| if let Block::Text(text) = block { Some(text.text.as_str()) } else { None }).collect()
    }
}

impl Answer<Value> {
    pub(super) fn typed<T: DeserializeOwned>(self) -> Result<Answer<T>, Error> {
        let Self { data, text, files, usage, messages, truncated } = self;
        let misfit = |misfit| Error::incomplete(format!("the stored result does not fit: {misfit}")).after_using(usage);
        Ok(Answer { data: schema::parse(data).map_err(misfit)?, text, files, usage, messages, truncated })
    }
}

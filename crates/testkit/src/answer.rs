use serde_json::Value;

/// What the stand-in replies. The default is a reply with nothing in it.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub(crate) thinking: String,
    pub(crate) text: String,
    pub(crate) calls: Vec<ScriptedCall>,
    pub(crate) usage: Option<(u64, u64)>,
    pub(crate) cached: u64,
    pub(crate) truncated: bool,
    pub(crate) error: Option<(u16, String)>,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) raw: Option<Raw>,
    pub(crate) ending: Ending,
    pub(crate) piece_sizes: Vec<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct ScriptedCall {
    pub id: Option<String>,
    pub name: String,
    /// The text of the arguments, which need not be JSON.
    pub arguments: String,
}

#[derive(Clone, Debug)]
pub(crate) enum Raw {
    Events(Vec<Value>),
    Body(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Ending {
    #[default]
    Whole,
    Hang,
    Cut,
}

impl Answer {
    /// Streamed word by word.
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn call(name: &str, arguments: Value) -> Self {
        Self::default().and_call(name, arguments)
    }

    /// An HTTP error, in the body that the request's provider would use.
    pub fn error(status: u16, message: impl Into<String>) -> Self {
        Self { error: Some((status, message.into())), ..Self::default() }
    }

    /// Exactly these events, framed as the request's wire frames them.
    pub fn raw(events: impl IntoIterator<Item = Value>) -> Self {
        Self { raw: Some(Raw::Events(events.into_iter().collect())), ..Self::default() }
    }

    /// Exactly this body, with status 200.
    pub fn raw_body(body: impl Into<String>) -> Self {
        Self { raw: Some(Raw::Body(body.into())), ..Self::default() }
    }

    /// Adds a call. Its id is one that the thread has not used.
    pub fn and_call(self, name: &str, arguments: Value) -> Self {
        self.and_raw_call(name, &arguments.to_string())
    }

    pub fn call_with_id(mut self, id: &str, name: &str, arguments: Value) -> Self {
        self.calls.push(ScriptedCall { id: Some(id.into()), name: name.into(), arguments: arguments.to_string() });
        self
    }

    /// Adds a call whose arguments are exactly this text. If it is not JSON, Gemini's wire stops with
    /// `MALFORMED_FUNCTION_CALL` instead, as Gemini does.
    pub fn and_raw_call(mut self, name: &str, arguments: &str) -> Self {
        self.calls.push(ScriptedCall { id: None, name: name.into(), arguments: arguments.into() });
        self
    }

    /// Reasoning that comes first, signed where the wire signs it.
    pub fn thinking(self, thinking: impl Into<String>) -> Self {
        Self { thinking: thinking.into(), ..self }
    }

    /// The token counts to report. Otherwise four bytes count as a token.
    pub fn usage(self, input: u64, output: u64) -> Self {
        Self { usage: Some((input, output)), ..self }
    }

    /// Tokens read from the prompt cache, beside the input.
    pub fn cached(self, cached: u64) -> Self {
        Self { cached, ..self }
    }

    /// Stops at the token limit.
    pub fn truncated(self) -> Self {
        Self { truncated: true, ..self }
    }

    pub fn retry_after(self, seconds: u64) -> Self {
        self.header("retry-after", &seconds.to_string())
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Streams its content, then stalls until the client goes.
    pub fn hang(self) -> Self {
        Self { ending: Ending::Hang, ..self }
    }

    /// Streams its content, then drops the connection.
    pub fn cut(self) -> Self {
        Self { ending: Ending::Cut, ..self }
    }

    /// Sends the stream in chunks of these sizes, over and over, instead of an event a chunk.
    pub fn in_pieces(self, sizes: impl IntoIterator<Item = usize>) -> Self {
        Self { piece_sizes: sizes.into_iter().filter(|size| *size > 0).collect(), ..self }
    }
}

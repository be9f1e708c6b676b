//! Keeps a thread's older turns as they were written, so that a request costs little more than its new messages.
//!
//! A thread is cut only just before a reply. No API's form of a turn depends on what lies beyond such a cut,
//! except for the ids that are taken, which are carried over.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::sync::{Arc, LazyLock};

use bytes::{Bytes, BytesMut};
use parking_lot::Mutex;
use serde::ser::SerializeSeq;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::ser::Formatter;
use serde_json::value::RawValue;

use super::json::decode;
use super::{Endpoint, Outgoing};
use crate::compat::Vendor;
use crate::history::{self, Earlier, Turn};
use crate::{Message, Model, ModelError, Request};

/// Fewer messages are written anew each time, so a short thread is not held twice.
const SMALLEST_BATCH: usize = 16;

/// One thread's. A request has the same bytes with it as without.
#[derive(Default)]
pub struct Memo(Mutex<State>);

#[derive(Default)]
struct State {
    audience: Option<(Arc<Model>, Vendor)>,
    /// Of the latest request. Only those that come again are kept, since a hook may replace them every time.
    messages: Vec<Arc<Message>>,
    kept: Kept,
}

#[derive(Default)]
struct Kept {
    /// How many of the messages this stands for.
    count: usize,
    /// The JSON of their items, with commas between.
    items: Bytes,
    item_ids: HashSet<String>,
    earlier: Earlier,
}

/// What an API writes a request from.
#[derive(Clone, Copy)]
pub(super) struct Conversation<'a> {
    /// Those that are not written yet.
    pub turns: &'a [Turn<'a>],
    kept: &'a Kept,
    includes_kept: bool,
}

/// The whole conversation, as an API's array.
pub(super) struct Items<T> {
    pub new: Vec<T>,
    /// How many of `new` come before the conversation.
    leading: usize,
    has_kept: bool,
}

/// Stands in a body for all the kept items, which are no single value. It is known by its address.
static KEPT_ITEMS: LazyLock<Box<RawValue>> = LazyLock::new(|| RawValue::NULL.to_owned());

/// Writes [`GAP`] for [`KEPT_ITEMS`].
struct LeavingGap;

/// A byte that JSON never has.
const GAP: u8 = 0;

impl Memo {
    pub(super) fn write(&self, endpoint: &Endpoint, request: Request) -> Result<Outgoing, ModelError> {
        let state = &mut *self.0.lock();
        let audience = Some((endpoint.model.clone(), endpoint.vendor));
        let repeated = state.messages.iter().zip(request.messages).take_while(|(old, new)| Arc::ptr_eq(old, new));
        let repeated = repeated.count();
        // The reply after the cut is what makes it one.
        if repeated <= state.kept.count || state.audience != audience {
            (state.kept, state.audience) = (Kept::default(), audience);
        }
        state.messages.truncate(repeated);
        state.messages.extend_from_slice(&request.messages[repeated..]);

        let ready = &request.messages[state.kept.count..repeated];
        if let Some(cut) = ready.iter().rposition(|message| history::is_reply(message))
            && cut >= SMALLEST_BATCH
        {
            state.kept.add(endpoint, Request { messages: &ready[..cut], ..request })?;
        }
        state.kept.write(endpoint, request)
    }
}

/// For a request that belongs to no thread.
pub(super) fn write_whole(endpoint: &Endpoint, request: Request) -> Result<Outgoing, ModelError> {
    Kept::default().write(endpoint, request)
}

impl Kept {
    fn write(&self, endpoint: &Endpoint, request: Request) -> Result<Outgoing, ModelError> {
        let (wire, messages) = (endpoint.wire, &request.messages[self.count..]);
        let (turns, _) = history::repair_after(&self.earlier, messages, &endpoint.model, wire.rules(endpoint));
        wire.write(endpoint, request, Conversation { turns: &turns, kept: self, includes_kept: true })
    }

    /// Writes the messages as a request of their own, with no prompt and no cache marks, and takes its array.
    fn add(&mut self, endpoint: &Endpoint, request: Request) -> Result<(), ModelError> {
        #[derive(Deserialize)]
        struct Item<'a> {
            #[serde(borrow)]
            id: Option<Cow<'a, str>>,
        }

        let wire = endpoint.wire;
        let (turns, taken) =
            history::repair_after(&self.earlier, request.messages, &endpoint.model, wire.rules(endpoint));
        let bare = Request { system: "", tools: &[], session_id: None, ..request };
        let written = wire.write(endpoint, bare, Conversation { turns: &turns, kept: self, includes_kept: false })?;
        let written = written.body.concat();
        let fields: HashMap<String, &RawValue> = decode(&written)?;
        let array = fields.get(wire.terms().conversation).copied().unwrap_or(RawValue::NULL);
        let items: Vec<&RawValue> = decode(array.get().as_bytes())?;
        if wire.terms().has_item_ids {
            let ids = items.iter().filter_map(|item| serde_json::from_str::<Item>(item.get()).ok()?.id);
            self.item_ids.extend(ids.map(Cow::into_owned));
        }
        self.earlier.extend(taken);
        self.count += request.messages.len();
        // This copies them only if an earlier request is still being sent.
        let mut kept = BytesMut::from(std::mem::take(&mut self.items));
        for item in items {
            kept.extend_from_slice(if kept.is_empty() { b"" } else { b"," });
            kept.extend_from_slice(item.get().as_bytes());
        }
        self.items = kept.freeze();
        Ok(())
    }
}

impl<'a> Conversation<'a> {
    /// The first `leading` of `new` are the prompt's, and the rest are the turns'.
    pub fn items<T>(self, new: Vec<T>, leading: usize) -> Items<T> {
        Items { new, leading, has_kept: self.includes_kept && !self.kept.items.is_empty() }
    }

    /// Writes a body that holds the items, in pieces, of which the kept items are one.
    pub fn encode(self, body: &impl Serialize) -> Result<Vec<Bytes>, ModelError> {
        const USUAL_SIZE: usize = 6 << 10;
        let mut bytes = Vec::with_capacity(USUAL_SIZE);
        body.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, LeavingGap))
            .map_err(|error| ModelError::unsent(format!("cannot write the request: {error}")))?;
        let bytes = Bytes::from(bytes);
        Ok(match memchr::memchr(GAP, &bytes) {
            Some(gap) => vec![bytes.slice(..gap), self.kept.items.clone(), bytes.slice(gap + 1..)],
            None => vec![bytes],
        })
    }

    pub fn follows_calls(self) -> bool {
        self.kept.earlier.has_calls()
    }

    pub fn follows_item(self, id: &str) -> bool {
        self.kept.item_ids.contains(id)
    }
}

impl Formatter for LeavingGap {
    fn write_raw_fragment<W: ?Sized + Write>(&mut self, writer: &mut W, fragment: &str) -> io::Result<()> {
        writer.write_all(if std::ptr::eq(fragment, KEPT_ITEMS.get()) { &[GAP] } else { fragment.as_bytes() })
    }
}

impl<T: Serialize> Serialize for Items<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (leading, latest) = self.new.split_at(self.leading);
        let mut items = serializer.serialize_seq(None)?;
        leading.iter().try_for_each(|item| items.serialize_element(item))?;
        if self.has_kept {
            items.serialize_element(&**KEPT_ITEMS)?;
        }
        latest.iter().try_for_each(|item| items.serialize_element(item))?;
        items.end()
    }
}

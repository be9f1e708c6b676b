//! The calls that a guest is running for one thread.

use std::sync::Arc;

use parking_lot::Mutex;
use pier_core::{CallKey, ToolInvocation};
use tokio_util::sync::CancellationToken;

#[derive(Default)]
pub struct RunningCalls(Mutex<Vec<Arc<RunningCall>>>);

pub struct RunningCall {
    pub id: String,
    pub name: String,
    pub key: Option<CallKey>,
    pub cancel: CancellationToken,
}

/// Dropping it ends the call.
pub struct Running<'a>(&'a RunningCalls, Arc<RunningCall>);

impl RunningCalls {
    pub fn begin(&self, ToolInvocation { id, name, key, cancel, .. }: &ToolInvocation) -> Running<'_> {
        let call = RunningCall { id: id.clone(), name: name.clone(), key: key.clone(), cancel: cancel.clone() };
        let call = Arc::new(call);
        self.0.lock().push(call.clone());
        Running(self, call)
    }

    pub fn find(&self, id: &str) -> Result<Arc<RunningCall>, String> {
        self.0.lock().iter().rfind(|call| call.id == id).cloned().ok_or_else(|| "The tool's call has ended".into())
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.0.lock().retain(|other| !Arc::ptr_eq(other, &self.1));
    }
}

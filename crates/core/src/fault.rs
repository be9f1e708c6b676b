use pier_model::{ModelError, ModelErrorKind, RegistryError};
use pier_store::StoreError;
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

use crate::PluginError;

/// Why a run could not start or did not end in an answer. A tool's failure is no fault: the model reads it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub code: FaultCode,
    pub message: String,
}

/// Stable names for faults. `docs/faults.md` says what to do about each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FaultCode {
    InputInvalid,
    PluginFailed,
    ExtensionConfigurationInvalid,
    ExtensionConfigurationChanged,
    ExtensionChanged,
    ExtensionLoadFailed,
    ExtensionToolNotGranted,
    ExtensionToolCollision,
    ExtensionHookFailed,
    ExtensionApiUnsupported,
    ExtensionEventUnsupported,
    ModelUnknown,
    ModelKeyMissing,
    ModelKeyRefused,
    ModelRejected,
    ModelUnavailable,
    ContextOverflow,
    AnswerTruncated,
    RunBudgetExceeded,
    MonthBudgetExceeded,
    RequestLimitReached,
    RunRevoked,
    WorkspacePaused,
    DeploymentPaused,
    Cancelled,
    Suspended,
    Superseded,
    CrashLoop,
    StorageFailed,
}

impl FaultCode {
    pub const ALL: &[Self] = Self::VARIANTS;

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether a run whose agent stopped with this fault may still take up other input.
    pub(crate) fn leaves_room_for_more(self) -> bool {
        use FaultCode::*;
        matches!(
            self,
            ModelKeyRefused | ModelRejected | ModelUnavailable | ContextOverflow | AnswerTruncated | Cancelled
        )
    }
}

impl Fault {
    pub fn new(code: FaultCode, message: impl ToString) -> Self {
        Self { code, message: message.to_string() }
    }

    pub(crate) fn cancelled() -> Self {
        Self::new(FaultCode::Cancelled, "the run was stopped")
    }

    pub(crate) fn aborted() -> Self {
        Self::new(FaultCode::Cancelled, "an extension stopped the run")
    }

    /// Whether a plugin stopped the agent, and gave it nothing more to do.
    pub fn is_abort(&self) -> bool {
        *self == Self::aborted()
    }

    pub(crate) fn suspended() -> Self {
        Self::new(FaultCode::Suspended, "the run was suspended")
    }

    /// Stored JSON that cannot be read or written.
    pub fn corrupt(error: serde_json::Error) -> Self {
        Self::new(FaultCode::StorageFailed, format!("a stored record is unreadable: {error}"))
    }
}

impl From<StoreError> for Fault {
    fn from(error: StoreError) -> Self {
        Self::new(FaultCode::StorageFailed, error)
    }
}

impl From<PluginError> for Fault {
    fn from(error: PluginError) -> Self {
        Self::new(error.code, error)
    }
}

impl From<RegistryError> for Fault {
    fn from(error: RegistryError) -> Self {
        use RegistryError::*;
        let code = match error {
            MissingKey { .. } | MissingLogin { .. } | OAuthUnsupported { .. } | NoModel => FaultCode::ModelKeyMissing,
            LoginExpired { .. } => FaultCode::ModelKeyRefused,
            _ => FaultCode::ModelUnknown,
        };
        Self::new(code, error)
    }
}

impl From<ModelError> for Fault {
    fn from(error: ModelError) -> Self {
        let code = match error.kind {
            ModelErrorKind::Transient => FaultCode::ModelUnavailable,
            ModelErrorKind::ContextOverflow => FaultCode::ContextOverflow,
            ModelErrorKind::Auth => FaultCode::ModelKeyRefused,
            ModelErrorKind::Rejected => FaultCode::ModelRejected,
        };
        Self::new(code, error)
    }
}

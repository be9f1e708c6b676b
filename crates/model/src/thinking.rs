use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Model;

/// The tokens that a thinking budget leaves for the answer.
const ANSWER_TOKENS: u64 = 1024;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ThinkingLevel {
    #[default]
    Off,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

#[derive(Debug, thiserror::Error)]
#[error("the thinking levels are {}", ThinkingLevel::ALL.map(ThinkingLevel::name).join(", "))]
pub struct UnknownThinkingLevel;

impl ThinkingLevel {
    pub const ALL: [Self; 7] = [Self::Off, Self::Minimal, Self::Low, Self::Medium, Self::High, Self::Xhigh, Self::Max];

    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Minimal => "minimal",
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::Xhigh => "xhigh",
            Self::Max => "max",
        }
    }

    /// The tokens to think with, for a model that takes a number, in a reply of at most `max_tokens`.
    pub(crate) fn budget(self, max_tokens: u64) -> u64 {
        let wanted = match self {
            Self::Off => 0,
            Self::Minimal => 1024,
            Self::Low => 2048,
            Self::Medium => 8192,
            Self::High | Self::Xhigh | Self::Max => 16_384,
        };
        wanted.min(max_tokens.saturating_sub(ANSWER_TOKENS))
    }
}

impl fmt::Display for ThinkingLevel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for ThinkingLevel {
    type Err = UnknownThinkingLevel;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::ALL.into_iter().find(|level| level.name() == name).ok_or(UnknownThinkingLevel)
    }
}

impl Model {
    /// `level` if the model has it, else its next level up, else its highest.
    pub fn clamp_thinking(&self, level: ThinkingLevel) -> ThinkingLevel {
        let mut offered = ThinkingLevel::ALL.into_iter().filter(|level| self.offers(*level));
        offered.clone().find(|offered| *offered >= level).or_else(|| offered.next_back()).unwrap_or_default()
    }

    fn offers(&self, level: ThinkingLevel) -> bool {
        let mapped = self.thinking_level_map.get(level.name());
        self.reasoning && mapped.map_or(level <= ThinkingLevel::High, |value| !value.is_null())
    }

    /// The provider's word for `level`. There is one for `Off` only if the model's map has it.
    pub(crate) fn effort(&self, level: ThinkingLevel) -> Option<&str> {
        let mapped = self.thinking_level_map.get(level.name()).and_then(Value::as_str);
        mapped.or((level != ThinkingLevel::Off).then(|| level.name()))
    }
}

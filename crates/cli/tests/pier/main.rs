//! The real `pier` binary, used as a person would, against the strict scripted model.
#![allow(clippy::unwrap_used, reason = "test helpers fail by panicking")]

mod api;
mod builtins;
mod chaos;
mod code_truth;
mod crashes;
mod dialogs;
#[cfg(target_os = "linux")]
mod doctor;
mod engines;
mod errors;
mod extensions;
mod helpers;
mod home;
mod http;
mod installation;
mod limits;
mod models;
mod modules;
mod output;
#[cfg(target_os = "linux")]
mod registry;
mod reminders;
mod saved_files;
mod secrets;
mod serve;
mod service_plugins;
mod session_files;
#[cfg(target_os = "linux")]
mod soak;
mod subscriptions;
mod telegram;
mod threads;
#[cfg(target_os = "linux")]
mod trust;

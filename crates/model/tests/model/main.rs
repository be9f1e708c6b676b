#![cfg(test)]

mod catalog;
mod completions;
mod failures;
mod history;
mod keys;
mod mutations;
mod plugins;
mod properties;
mod registry;
mod replies;
mod requests;
mod sdk;
mod support;

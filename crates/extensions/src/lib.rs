//! The host side of JavaScript plugins.

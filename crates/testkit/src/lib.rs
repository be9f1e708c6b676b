//! Scripted stand-ins for model providers.

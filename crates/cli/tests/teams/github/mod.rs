//! GitHub, end to end.

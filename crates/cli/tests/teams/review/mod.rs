//! Review Bot, end to end.

//! The admin panel's files, embedded and served.

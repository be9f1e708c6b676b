//! An index of a repository's symbols and text.

//! Coding tasks that end in a pull request.

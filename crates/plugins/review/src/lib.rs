//! Reviews of pull requests.

//! The full answer: `--format report`.

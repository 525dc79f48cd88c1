//! Starts and supervises the stages of a run.

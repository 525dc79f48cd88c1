//! clojure.test, cljs.test and Kaocha as text. They name only the tests that fail.

mod block;
mod crash;
mod kaocha;
mod plain;
mod run;

pub use block::assertion;
pub use kaocha::Kaocha;
pub use plain::ClojureTest;
pub use run::{is_load_error, load_error};

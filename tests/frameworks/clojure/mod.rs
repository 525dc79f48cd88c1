//! clojure.test, with a real JVM and the real build tools.

mod build_tools;
mod kaocha;
mod mishaps;
mod runners;
mod shop;

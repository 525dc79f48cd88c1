//! Rust: one suite for each workspace, one namespace for each test binary and each library's doctests.
//!
//! A full run is one `cargo test`. For anything else Cargo builds and lists the binaries, and
//! shows how it starts each, so that they can be run directly.

mod binary;
mod build_error;
mod doctest;
mod driver;
mod harness;
mod invocation;
mod items;
mod listing;
mod locator;
mod manifest;
mod metadata;
mod pass_output;
mod printed_command;
mod schedule;
mod target;
mod transcript;
mod usage;

use anyhow::Result;
use engine::{Adapter, Conventions, Description, Drivers, Folder, Job, Observation, Suite};
use std::path::{Path, PathBuf};

pub const ADAPTERS: &[&dyn Adapter] = &[&Cargo];

pub const CONVENTIONS: Conventions =
    Conventions { markers: &[manifest::FILE_NAME], build_folder: Some("target"), ..Conventions::NONE };

struct Cargo;

impl Adapter for Cargo {
    fn describe(&self) -> Description {
        Description {
            name: "cargo",
            extensions: &["rs"],
            hides_running_test: true,
            observation: if usage::IS_OBSERVABLE { Observation::OrEverything } else { Observation::None },
            builds_first: true,
            printing_flags: &["--nocapture", "--no-capture", "--show-output"],
            ..Description::default()
        }
    }

    fn detect(&self, folder: &Folder) -> bool {
        // A package of fuzz targets has no tests, and takes minutes to build.
        folder.text(manifest::FILE_NAME).is_some_and(|text| !text.contains("cargo-fuzz = true"))
    }

    fn owns(&self, outer: &Path, inner: &Path) -> bool {
        manifest::is_member(outer, inner)
    }

    fn open<'a>(&self, job: &'a Job) -> Result<Drivers<'a>> {
        Ok(vec![Box::new(driver::CargoDriver::new(job))])
    }

    fn build(&self, job: &Job) -> Result<()> {
        usage::build(job)
    }

    fn outside_inputs(&self, suite: &Suite) -> Vec<PathBuf> {
        manifest::outside_inputs(&suite.root)
    }
}

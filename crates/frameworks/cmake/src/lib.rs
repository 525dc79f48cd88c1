//! CTest, in a build folder that the user has configured. See docs/cmake.md.

mod build;
mod build_folder;
mod driver;
mod gtest;
mod listing;
mod progress;
mod transcript;

use anyhow::Result;
use build_folder::BuildFolder;
use engine::{Adapter, Conventions, Description, Drivers, Folder, Job, Suite};
use std::path::{Path, PathBuf};

pub const ADAPTERS: &[&dyn Adapter] = &[&Ctest];

/// A `CMakeLists.txt` is no marker, as most of a project's folders have one.
pub const CONVENTIONS: Conventions = Conventions {
    generated: &["CMakeFiles", "_deps"],
    settings: &[build_folder::SETTING],
    ..Conventions::NONE
};

struct Ctest;

impl Adapter for Ctest {
    fn describe(&self) -> Description {
        Description {
            name: "ctest",
            extensions: &["c", "cc", "cpp", "cxx", "h", "hh", "hpp"],
            is_parallel: true,
            ..Description::default()
        }
    }

    fn detect(&self, folder: &Folder) -> bool {
        folder.has("CMakeLists.txt") && !BuildFolder::all_of(&folder.path).is_empty()
    }

    fn owns(&self, outer: &Path, inner: &Path) -> bool {
        BuildFolder::all_of(outer).first().is_some_and(|folder| folder.takes_in(inner))
    }

    fn open<'a>(&self, job: &'a Job) -> Result<Drivers<'a>> {
        Ok(vec![Box::new(driver::Session::open(job)?)])
    }

    /// The cache holds the build's options.
    fn outside_inputs(&self, suite: &Suite) -> Vec<PathBuf> {
        let cache = BuildFolder::of(suite).map(|folder| folder.path.join(build_folder::CACHE));
        Vec::from_iter(cache)
    }
}

//! RSpec, with a probe that `RUBYOPT` loads. See docs/ruby.md.

mod driver;
mod project;

use anyhow::Result;
use engine::{Adapter, Conventions, Description, Drivers, Folder, Job};
use std::path::Path;

pub const ADAPTERS: &[&dyn Adapter] = &[&Rspec];

pub const CONVENTIONS: Conventions = Conventions { markers: &[".rspec", "Gemfile"], ..Conventions::NONE };

struct Rspec;

impl Adapter for Rspec {
    fn describe(&self) -> Description {
        Description {
            name: "rspec",
            extensions: &["rb"],
            file_namespaces: true,
            copies_output: true,
            printing_flags: &["--profile", "-p"],
            ..Description::default()
        }
    }

    fn detect(&self, folder: &Folder) -> bool {
        project::is_suite(folder)
    }

    fn owns(&self, _outer: &Path, inner: &Path) -> bool {
        !Folder::read(inner).names.iter().any(|name| name == ".rspec" || project::lists_gems(name))
    }

    fn is_for_another_tool(&self, root: &Path, file: &Path) -> bool {
        project::is_unit_test(root, file)
    }

    fn open<'a>(&self, job: &'a Job) -> Result<Drivers<'a>> {
        Ok(vec![Box::new(driver::Session(job))])
    }
}

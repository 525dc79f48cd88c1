//! pytest, unittest and Django, each with a probe on `PYTHONPATH`. See docs/python.md.

mod choice;
mod driver;
mod environment;
mod outline;
mod project;
mod spare;
mod unittest;

use anyhow::Result;
use engine::spare::Spares;
use engine::{Adapter, Conventions, Description, Drivers, Folder, Job, Observation, Outline, Suite};
use std::path::Path;

pub const ADAPTERS: &[&dyn Adapter] = &[&Pytest, &unittest::Unittest, &unittest::Django];

pub const CONVENTIONS: Conventions = Conventions {
    markers: &[
        "pyproject.toml",
        "pytest.ini",
        ".pytest.ini",
        "pytest.toml",
        ".pytest.toml",
        "setup.cfg",
        "setup.py",
        "tox.ini",
    ],
    generated: &[".mypy_cache", ".pytest_cache", ".ruff_cache", "__pycache__"],
    installed: &[".venv"],
    debugger_flags: &["--pdb", "--trace"],
    ..Conventions::NONE
};

struct Pytest;

impl Adapter for Pytest {
    fn describe(&self) -> Description {
        Description {
            name: "pytest",
            extensions: &["py"],
            file_namespaces: true,
            observation: Observation::Alone,
            ..Description::default()
        }
    }

    fn detect(&self, folder: &Folder) -> bool {
        project::is_suite(folder)
    }

    fn owns(&self, outer: &Path, inner: &Path) -> bool {
        project::collects(outer, inner)
    }

    fn open<'a>(&self, job: &'a Job) -> Result<Drivers<'a>> {
        Ok(vec![Box::new(driver::Session::new(job)?)])
    }

    fn outline(&self, _: &Suite, file: &Path, text: &str) -> Option<Outline> {
        self.describe().is_in_language(file).then(|| outline::of(text))?
    }

    fn prepare(&self, data: &str, spares: &mut Spares) -> Result<()> {
        serde_json::from_str::<spare::Invocation>(data)?.provide(spares)
    }
}

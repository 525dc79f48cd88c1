//! jest, vitest, mocha and node:test, each with a probe that `NODE_OPTIONS` preloads. See docs/javascript.md.

mod command;
mod detect;
mod driver;
mod outline;
mod package;
mod script;
mod shell;
mod spare;
mod test_script;
mod tool;

use anyhow::Result;
use engine::spare::Spares;
use engine::{
    Adapter, Conventions, Description, Drivers, Folder, Job, Observation, Outline, Step, Suite, Unit,
};
use std::path::Path;
use std::process::Command;
use test_script::TestScript;
use tool::Tool;

pub const ADAPTERS: &[&dyn Adapter] = &[&Tool::Jest, &Tool::Vitest, &Tool::Mocha, &Tool::Node];

pub const CONVENTIONS: Conventions = Conventions {
    markers: &["package.json"],
    installed: &["node_modules"],
    debugger_flags: &["--inspect", "--inspect-brk", "--inspect-wait", "--inspectBrk"],
    ..Conventions::NONE
};

impl Adapter for Tool {
    fn describe(&self) -> Description {
        Description {
            name: self.name(),
            extensions: &["js", "jsx", "cjs", "mjs", "ts", "tsx", "cts", "mts"],
            file_namespaces: true,
            // Loading a file costs more than its tests do.
            unit: Unit::Namespace,
            is_parallel: true,
            copies_output: true,
            observation: if *self == Self::Mocha { Observation::None } else { Observation::Alone },
            printing_flags: &["--verbose", "--reporter", "--reporters", "--test-reporter", "--logHeapUsage"],
            ..Description::default()
        }
    }

    fn detect(&self, folder: &Folder) -> bool {
        detect::has_suite(*self, folder)
    }

    fn owns(&self, outer: &Path, inner: &Path) -> bool {
        detect::runs_member(*self, outer, inner)
    }

    fn open<'a>(&self, job: &'a Job) -> Result<Drivers<'a>> {
        Ok(vec![Box::new(driver::ScriptDriver::new(*self, job)?)])
    }

    fn prepare(&self, data: &str, spares: &mut Spares) -> Result<()> {
        serde_json::from_str::<spare::Invocation>(data)?.provide(spares)
    }

    fn outline(&self, suite: &Suite, file: &Path, text: &str) -> Option<Outline> {
        self.describe()
            .is_in_language(file)
            .then(|| outline::of(file, text, self.checks_types(&suite.root)))?
    }

    fn step(&self, suite: &Suite, step: Step) -> Option<Command> {
        let script = TestScript::of(*self, suite);
        let text = match step {
            Step::Before => script.steps_before(),
            Step::After => script.steps_around(),
            Step::Script => script.may_hide_failures().then(|| script.in_full()),
        };
        text.map(|text| shell::script(suite, &text))
    }
}

//! Has Cargo build and list test binaries. With `-vv` it prints the command for each, with the
//! environment, the runner and the flags that the project's configuration gives it.

use crate::binary::Binary;
use crate::build_error::BuildErrors;
use crate::doctest::may_have_doctests;
use crate::invocation::Invocation;
use crate::metadata::Workspace;
use crate::printed_command::PrintedCommand;
use crate::target::{Built, Target};
use anyhow::{Result, bail};
use host::os;
use protocol::clip;
use std::process::Command;

/// The targets of these namespaces that `cargo test` would run, and that may have a selected test.
pub fn tested<'w>(
    cargo: &Invocation,
    workspace: &'w Workspace,
    namespaces: &[&str],
) -> Result<Vec<&'w Target>> {
    let (job, paths) = (cargo.job, &cargo.job.scope.paths);
    // Listing doctests takes a run of rustdoc.
    let may_have_tests = |target: &Target| match paths.is_empty() {
        _ if !target.is_doc() => true,
        true => may_have_doctests(target.module_folder()),
        false => paths.iter().any(|path| may_have_doctests(path)),
    };
    let is_wanted = |target: &&Target| namespaces.contains(&&*target.ns()) && may_have_tests(target);
    let mut targets: Vec<&Target> = workspace.targets.iter().filter(is_wanted).collect();
    // `cargo test` also builds what has no tests, such as examples, and fails if one is broken.
    let builds_all = workspace.has_untested && paths.is_empty() && !job.scope.is_by_name && !job.list;
    // Only Cargo knows what the user's flags and features leave of the targets.
    let is_unsure = cargo.chooses_packages()
        || !cargo.targets.is_empty()
        || targets.iter().any(|target| workspace.need_features.contains(&target.ns()));
    if cargo.targets.contains(&"--doc") {
        targets.retain(|target| target.is_doc());
    } else if (builds_all || is_unsure) && !namespaces.is_empty() {
        let output = run(cargo, cargo.test(&[&cargo.targets[..], &["--no-run"]].concat()))?;
        let Built { binaries, libraries, .. } = output.built;
        let built: Vec<String> = binaries
            .values()
            .chain(libraries.iter().filter(|_| cargo.targets.is_empty()))
            .map(Target::ns)
            .collect();
        targets.retain(|target| !output.has_failed && built.contains(&target.ns()));
    }
    Ok(targets)
}

/// Those of the targets that build, each with its tests.
pub fn binaries(cargo: &Invocation, targets: &[&Target]) -> Result<Vec<Binary>> {
    let mut binaries = Vec::new();
    // Cargo takes `--doc` only by itself.
    for is_doc in [false, true] {
        let mut flags: Vec<_> =
            targets.iter().filter(|it| it.is_doc() == is_doc).map(|it| it.flags()).collect();
        flags.sort_unstable();
        flags.dedup();
        if flags.is_empty() {
            continue;
        }
        let mut command = cargo.test(&[flags.concat(), vec!["-vv"]].concat());
        command.arg("--list");
        let mut output = run(cargo, command)?;
        for (printed, names) in output.commands {
            let binary = Binary::listed_by(printed, &mut output.built, &cargo.base);
            // A flag such as `--lib` also lists other packages' targets.
            let binary = binary.filter(|binary| targets.iter().any(|it| it.ns() == binary.target.ns()));
            binaries.extend(binary.map(|binary| binary.with_tests(names)));
        }
        if output.has_failed {
            break;
        }
    }
    Ok(binaries)
}

#[derive(Default)]
struct CargoOutput {
    built: Built,
    /// Each command that Cargo ran after the build, with the tests that it listed.
    commands: Vec<(PrintedCommand, Vec<String>)>,
    /// The error has been reported.
    has_failed: bool,
}

fn run(cargo: &Invocation, command: Command) -> Result<CargoOutput> {
    let job = cargo.job;
    let reply = job.ask_joined(job.unless_dry(command)?)?;
    let (mut output, mut errors, mut shown) = (CargoOutput::default(), BuildErrors::default(), String::new());
    let text = clip::plain(&reply.stdout);
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        if output.built.read(line) {
            continue;
        }
        if let Some(start) = line.strip_prefix("     Running `").filter(|_| output.built.is_finished) {
            output.commands.push((read_command(start, &mut lines)?, Vec::new()));
        } else if let Some(name) = line.strip_suffix(": test").or_else(|| line.strip_suffix(": benchmark")) {
            if let Some((_, names)) = output.commands.last_mut() {
                names.push(name.into());
            }
        } else if errors.read(line) {
            shown.extend([line, "\n"]);
        }
    }
    output.has_failed = !reply.end.succeeded();
    if output.has_failed {
        let Some(error) = errors.take(&cargo.base) else {
            job.show(&text);
            bail!("cargo {} while listing the tests", os::describe(&reply.end));
        };
        job.show(&shown);
        job.report(error);
    }
    Ok(output)
}

/// Reads on to the closing backtick, as a value may hold line breaks.
fn read_command<'a>(start: &str, lines: &mut impl Iterator<Item = &'a str>) -> Result<PrintedCommand> {
    let mut text = start.to_owned();
    loop {
        if let Some(command) = text.strip_suffix('`').and_then(PrintedCommand::parse) {
            return Ok(command);
        }
        let Some(next) = lines.next() else { bail!("cannot read Cargo's command `{start}") };
        text.extend(["\n", next]);
    }
}

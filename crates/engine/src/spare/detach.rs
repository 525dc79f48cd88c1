//! Starting a copy of this program that outlives the run.

use crate::stamp::Environment;
use anyhow::Result;
use host::os;
use serde::{Serialize, de::DeserializeOwned};
use std::io::{Seek, Write};
use std::process::{Command, Stdio};

/// `verdikt-runner --background ROLE` calls [`super::main`].
pub const BACKGROUND_FLAG: &str = "--background";

pub fn start(role: &str, input: &impl Serialize, environment: &Environment, stdout: Stdio) -> Result<()> {
    let mut file = tempfile::tempfile_in(os::runtime_dir()?)?;
    file.write_all(&serde_json::to_vec(input)?)?;
    file.rewind()?;
    let mut command = Command::new(std::env::current_exe()?);
    command.args([BACKGROUND_FLAG, role]).current_dir("/").env_clear().envs(environment);
    os::detached(&mut command).stdin(file).stdout(stdout).spawn()?;
    Ok(())
}

/// What [`start`] gave this process. Call it first: it closes the descriptors of the run's caller.
pub fn input<T: DeserializeOwned>() -> Result<T> {
    os::close_inherited_descriptors();
    Ok(serde_json::from_reader(std::io::stdin().lock())?)
}

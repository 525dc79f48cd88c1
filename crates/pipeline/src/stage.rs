//! One running stage.

use crate::program::{Program, sibling};
use anyhow::{Context, Result};
use host::os::{self, Socket};
use protocol::stream::{Encoding, Reader, Writer};
use protocol::{SourceEnd, clip};
use std::net::Shutdown;
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Runner,
    /// The first stage, reading the user's files or stdin.
    Reading,
    Middle,
    Reporter,
}

/// What the threads that serve a stage share.
pub struct Stage {
    pub name: String,
    pub role: Role,
    pid: u32,
    /// Our own stages have one. Swapped ones have pipes.
    socket: Option<Socket>,
    pub exit: OnceLock<SourceEnd>,
    /// The first thing found wrong with it.
    pub fault: OnceLock<String>,
    /// It has input that it has not taken, or has had all its input.
    pub is_due: AtomicBool,
    /// We are not reading its output, because the next stage is slow.
    pub is_held_up: AtomicBool,
    /// It has ended, and so has its output.
    pub is_over: AtomicBool,
    /// Counts the batches that it has taken and given.
    pub activity: AtomicU64,
}

pub struct Started {
    pub stage: Stage,
    pub child: Child,
    pub input: Option<Writer>,
    pub output: Option<Reader>,
}

impl Stage {
    /// Starts one of our binaries on a socket. `configure` adds its arguments. With `has_stdin`, the
    /// user's stdin stays its own.
    pub fn ours(
        name: &str,
        role: Role,
        has_stdin: bool,
        configure: impl FnOnce(&mut Command),
    ) -> Result<Started> {
        let path = os::runtime_dir()?.join(os::unique_name());
        let (socket, theirs) = os::connected_sockets(&path).context("cannot make a socket")?;
        let mut command = sibling(name);
        match role {
            _ if has_stdin => command.arg("--socket=stdout").stdout(theirs),
            Role::Reporter => command.arg("--socket=stdin").stdin(theirs),
            _ => command.arg("--socket=stdin").stdin(theirs).stdout(Stdio::null()),
        };
        configure(&mut command);
        let child =
            command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let input = (role != Role::Reading).then_some(Writer::new(socket.try_clone()?, Encoding::Frames));
        let output = Some(Reader::new(socket.try_clone()?, Encoding::Frames));
        Ok(Started {
            stage: Self::new(format!("verdikt-{name}"), role, &child, Some(socket)),
            child,
            input,
            output,
        })
    }

    /// Starts another program on pipes, out of reach of Ctrl-C, so that it can finish its work.
    pub fn swapped(
        name: &str,
        role: Role,
        program: &Program,
        configure: impl FnOnce(&mut Command),
    ) -> Result<Started> {
        let name = format!("the {name} `{}`", clip::one_line(&shell_words::join(&program.words), 100));
        let mut command = program.command();
        match role {
            Role::Runner => command.stdin(Stdio::null()).stdout(Stdio::piped()),
            Role::Reading => command.stdout(Stdio::piped()),
            Role::Middle => command.stdin(Stdio::piped()).stdout(Stdio::piped()),
            Role::Reporter => command.stdin(Stdio::piped()),
        };
        configure(os::in_own_group(&mut command));
        let mut child = command.spawn().with_context(|| format!("cannot start {name}"))?;
        let input = child.stdin.take().map(|pipe| Writer::new(pipe, Encoding::JsonLines));
        let output = child.stdout.take().map(|pipe| Reader::new(pipe, Encoding::JsonLines));
        Ok(Started { stage: Self::new(name, role, &child, None), child, input, output })
    }

    fn new(name: String, role: Role, child: &Child, socket: Option<Socket>) -> Self {
        let (exit, fault) = Default::default();
        Self {
            name,
            role,
            pid: child.id(),
            socket,
            exit,
            fault,
            is_due: false.into(),
            is_held_up: false.into(),
            is_over: false.into(),
            activity: 0.into(),
        }
    }

    pub fn is_swapped(&self) -> bool {
        self.socket.is_none()
    }

    /// Tells one of our stages that there is no more input. Pipes close when their writer is dropped.
    pub fn close_input(&self) {
        self.socket.iter().for_each(|socket| _ = socket.shutdown(Shutdown::Write));
    }

    /// Asks the first stage to stop, which then stops the rest in turn.
    pub fn interrupt(&self) {
        match (self.is_swapped(), self.role) {
            (true, _) => os::terminate_group(self.pid),
            (false, Role::Runner) => self.close_input(),
            (false, _) => self.kill(),
        }
    }

    pub fn kill(&self) {
        if self.is_swapped() {
            os::kill_group(self.pid);
        } else if self.exit.get().is_none() {
            os::kill_process(self.pid);
        }
    }

    /// Records what is wrong with the stage, as in "`name` …", and ends it.
    pub fn condemn(&self, fault: String) {
        _ = self.fault.set(format!("{} {fault}", self.name));
        self.kill();
    }
}

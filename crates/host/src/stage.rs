//! How a stage finds its input and output: JSON Lines on stdin and stdout when alone, or frames
//! on one socket under the coordinator.

use crate::os;
use anyhow::Result;
use protocol::Status;
use protocol::stream::{Encoding, Reader, Writer};
use std::io;
use std::process::{Command, ExitCode};

/// Which standard descriptor holds the coordinator's socket. The other stays the user's.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Socket {
    Stdin,
    Stdout,
}

#[derive(Debug, clap::Args)]
pub struct Link {
    #[arg(long, hide = true)]
    pub socket: Option<Socket>,
}

impl Link {
    pub fn is_coordinated(&self) -> bool {
        self.socket.is_some()
    }

    pub fn open(&self) -> Result<(Reader, Writer)> {
        os::survive_size_limit()?;
        let socket = match self.socket {
            Some(Socket::Stdin) => os::inherited_socket(io::stdin())?,
            Some(Socket::Stdout) => os::inherited_socket(io::stdout())?,
            None => {
                let reader = Reader::new(io::stdin(), Encoding::JsonLines);
                return Ok((reader, Writer::new(io::stdout(), Encoding::JsonLines)));
            }
        };
        // The coordinator decides when a run stops, and each stage then finishes its work.
        os::survive_interrupts()?;
        // A stage that waits on the user's stdin or stdout does not see its socket close.
        os::exit_after_parent(Status::Error.exit_code());
        let mut writer = Writer::new(socket.try_clone()?, Encoding::Frames);
        writer.flush()?;
        Ok((Reader::new(socket, Encoding::Frames), writer))
    }
}

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let kind = |cause: &(dyn std::error::Error + 'static)| {
        let json = cause.downcast_ref().and_then(serde_json::Error::io_error_kind);
        cause.downcast_ref().map(io::Error::kind).or(json)
    };
    let mut kinds = error.chain().filter_map(kind);
    kinds.any(|kind| matches!(kind, io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset))
}

/// Ends a `main`: an error is printed under the program's name, unless the reader has just left.
pub fn exit(program: &str, result: Result<ExitCode>) -> ExitCode {
    result.unwrap_or_else(|error| {
        if !is_closed_pipe(&error) {
            eprintln!("{program}: {error:#}");
        }
        Status::Error.exit_code().into()
    })
}

/// One of our binaries, which lie side by side.
pub fn sibling(name: &str) -> Command {
    let ours = std::env::current_exe().and_then(|path| path.canonicalize()).unwrap_or_default();
    Command::new(ours.with_file_name(format!("verdikt-{name}")))
}

//! The local socket between the coordinator and a stage.

use interprocess::local_socket::{GenericFilePath, ListenerOptions, Stream, prelude::*};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::process::Stdio;

pub use std::os::unix::net::UnixStream as Socket;

/// Connects two ends through a socket at `path`, which is unlinked again at once.
///
/// A stage is started with its end already connected, so nothing waits for a stage that died
/// early, and no file is left behind however the run ends.
pub fn connected_sockets(path: &Path) -> io::Result<(Socket, Stdio)> {
    let name = path.to_fs_name::<GenericFilePath>()?;
    let listener = ListenerOptions::new().name(name.clone()).try_overwrite(true).create_sync()?;
    let Stream::UdSocket(theirs) = Stream::connect(name)?;
    let Stream::UdSocket(ours) = listener.accept()?;
    Ok((OwnedFd::from(ours).into(), OwnedFd::from(theirs).into()))
}

pub fn inherited_socket(descriptor: impl AsFd) -> io::Result<Socket> {
    Ok(descriptor.as_fd().try_clone_to_owned()?.into())
}

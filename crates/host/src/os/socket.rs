//! Sockets: the local one between the coordinator and a stage, and those to other programs.

use interprocess::local_socket::{GenericFilePath, ListenerOptions, Stream, prelude::*};
use std::fs::File;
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

/// A socket of either kind, to read and write.
pub fn socket_file(socket: impl Into<OwnedFd>) -> File {
    socket.into().into()
}

/// Ends a connection for every thread that uses it.
pub fn hang_up(socket: &File) {
    _ = inherited_socket(socket).and_then(|socket| socket.shutdown(std::net::Shutdown::Both));
}

/// Call it before each read. A peer with Nagle's algorithm holds a small message back until the one before
/// is acknowledged, which Linux would put off for 40 ms.
#[cfg(target_os = "linux")]
pub fn acknowledge_at_once(socket: &File) {
    use std::os::linux::net::TcpStreamExt;
    _ = socket.as_fd().try_clone_to_owned().and_then(|own| std::net::TcpStream::from(own).set_quickack(true));
}

#[cfg(not(target_os = "linux"))]
pub fn acknowledge_at_once(_: &File) {}

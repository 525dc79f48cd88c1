//! `.nrepl-port`, where editors look for a project's server.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Dropping it removes the file, if that still names our port.
pub struct PortFile {
    path: PathBuf,
    port: u16,
}

impl PortFile {
    /// Writes the file if there is none, or if nothing listens on the port that it names.
    pub fn offer(project: &Path, port: u16) -> Self {
        let file = Self { path: project.join(".nrepl-port"), port };
        if file.read().is_some_and(|named| !is_live(named)) {
            _ = fs::remove_file(&file.path);
        }
        _ = File::create_new(&file.path).and_then(|mut new| write!(new, "{port}"));
        file
    }

    fn read(&self) -> Option<u16> {
        fs::read_to_string(&self.path).ok()?.trim().parse().ok()
    }
}

impl Drop for PortFile {
    fn drop(&mut self) {
        if self.read() == Some(self.port) {
            _ = fs::remove_file(&self.path);
        }
    }
}

fn is_live(port: u16) -> bool {
    let connect = |host: IpAddr| TcpStream::connect_timeout(&(host, port).into(), Duration::from_millis(200));
    [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]
        .into_iter()
        .any(|host| connect(host).err().is_none_or(|error| error.kind() == ErrorKind::TimedOut))
}

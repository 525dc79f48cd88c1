//! Listening for this user's clients, and for no one else's.

use super::Socket;
use nix::sys::stat::{Mode, umask};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::UnixListener;
use std::path::Path;

/// Listens at `path`, where only this user can connect. A socket that a dead server left there is
/// replaced, and nothing else is. Call it before starting threads: it borrows the process's umask.
pub fn listen_privately(path: &Path) -> io::Result<impl Iterator<Item = io::Result<File>> + use<>> {
    let is_socket = fs::symlink_metadata(path).is_ok_and(|found| found.file_type().is_socket());
    if is_socket && Socket::connect(path).is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused) {
        fs::remove_file(path)?;
    }
    let usual = umask(Mode::from_bits_truncate(0o177));
    let listener = UnixListener::bind(path);
    umask(usual);
    let listener = listener?;
    Ok(std::iter::repeat_with(move || Ok(OwnedFd::from(listener.accept()?.0).into())))
}

/// Lets a loopback client in if it is this user's. Only Linux tells; elsewhere all are let in.
pub fn admit(client: TcpStream) -> io::Result<File> {
    if cfg!(target_os = "linux") {
        let (theirs, ours) = (client.peer_addr()?, client.local_addr()?);
        // A JVM's socket is an IPv6 one even for an IPv4 address. The kernel may skip a row of a
        // table that changes while it is read, so each gets several tries.
        let mut tables = ["/proc/net/tcp", "/proc/net/tcp6"].into_iter().cycle().take(6);
        match tables.find_map(|table| owner(&fs::read_to_string(table).ok()?, theirs, ours)) {
            Some(user) if user == nix::unistd::geteuid().as_raw() => {}
            Some(user) => return Err(io::Error::other(format!("it belongs to another user, uid {user}"))),
            None => return Err(io::Error::other("it has gone, or /proc/net/tcp does not show its user")),
        }
    }
    Ok(OwnedFd::from(client).into())
}

/// The user of the socket from `local` to `remote`, in a table such as `/proc/net/tcp`.
fn owner(table: &str, local: SocketAddr, remote: SocketAddr) -> Option<u32> {
    table.lines().find_map(|row| match row.split_whitespace().collect::<Vec<_>>()[..] {
        // A socket that its process has closed has no inode, and is shown as root's.
        [_, from, to, _, _, _, _, user, _, inode, ..] if inode != "0" => {
            (address(from)? == local && address(to)? == remote).then(|| user.parse().ok())?
        }
        _ => None,
    })
}

/// Reads `HOST:PORT` in hexadecimal, where the host is 32-bit words in the machine's byte order.
fn address(text: &str) -> Option<SocketAddr> {
    let (host, port) = text.split_once(':')?;
    let word = |at: usize| Some(u32::from_str_radix(host.get(at..at + 8)?, 16).ok()?.to_ne_bytes());
    let host = match host.len() {
        8 => IpAddr::from(word(0)?),
        _ => IpAddr::from(<[u8; 16]>::try_from([word(0)?, word(8)?, word(16)?, word(24)?].concat()).ok()?),
    };
    Some(SocketAddr::new(host.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}

#[cfg(all(test, target_endian = "little"))]
mod tests {
    const TABLE: &str = "\
  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode
   0: 0100007F:1ED0 0100007F:A001 01 00000000:00000000 00:00000000 00000000     0        0 71 1
   1: 0100007F:A001 0100007F:1ED0 01 00000000:00000000 00:00000000 00000000  1000        0 72 1
   2: 0100007F:A002 0100007F:1ED0 05 00000000:00000000 03:00000F3C 00000000     0        0 0 3
   3: 0000000000000000FFFF00000100007F:A003 0000000000000000FFFF00000100007F:1ED0 01 0:0 00:0 0 1001 0 73";

    #[test]
    fn a_clients_owner_is_that_of_its_own_open_end() {
        let at = |port: u16| ([127, 0, 0, 1], port).into();
        let owners = [0xA001, 0xA002, 0xA003, 0xA004].map(|port| super::owner(TABLE, at(port), at(0x1ED0)));
        assert_eq!(owners, [Some(1000), None, Some(1001), None]);
    }
}

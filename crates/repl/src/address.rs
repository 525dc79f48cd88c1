//! Where a REPL listens.

use anyhow::{Context, Result, ensure};
use host::os;
use std::fmt;
use std::fs::File;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::time::Duration;

const TIME_TO_CONNECT: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq)]
pub enum Address {
    /// On loopback.
    Port(u16),
    Host(String, u16),
    Socket(PathBuf),
}

impl Address {
    /// Reads `PORT`, `HOST:PORT` or the path of a socket, which may start from `cwd`.
    pub fn parse(text: &str, cwd: &Path) -> Result<Self> {
        ensure!(!text.is_empty(), "a REPL's address is PORT, HOST:PORT or the path of a socket");
        let (host, port) = text.rsplit_once(':').unwrap_or(("", text));
        if text.contains('/') || !port.bytes().all(|byte| byte.is_ascii_digit()) {
            return Ok(Self::Socket(cwd.join(text)));
        }
        let port = port.parse().ok().filter(|&port| port > 0);
        let port = port.with_context(|| format!("{text} does not end with a port from 1 to 65535"))?;
        Ok(match host.trim_matches(['[', ']']) {
            "" => Self::Port(port),
            host => Self::Host(host.into(), port),
        })
    }

    /// A file can name only a port, and so never leads to another machine.
    pub fn in_file(file: &Path) -> Result<Self> {
        let port = std::fs::read_to_string(file).ok().and_then(|text| text.trim().parse().ok());
        port.map(Self::Port).with_context(|| format!("{} does not hold a port", file.display()))
    }

    pub fn connect(&self) -> Result<File> {
        let loopback = [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()];
        let connected = match self {
            Self::Port(port) => first_of(loopback.map(|host| (host, *port).into())),
            Self::Host(host, port) => (host.as_str(), *port).to_socket_addrs().and_then(first_of),
            Self::Socket(path) => os::Socket::connect(path).map(os::socket_file),
        };
        connected.with_context(|| format!("no REPL is listening at {self}"))
    }
}

/// The first that answers, or else why the first did not.
fn first_of(addresses: impl IntoIterator<Item = SocketAddr>) -> io::Result<File> {
    let mut refusal = None;
    for address in addresses {
        match TcpStream::connect_timeout(&address, TIME_TO_CONNECT) {
            Ok(stream) => return stream.set_nodelay(true).map(|()| os::socket_file(stream)),
            Err(error) => _ = refusal.get_or_insert(error),
        }
    }
    Err(refusal.unwrap_or_else(|| io::ErrorKind::AddrNotAvailable.into()))
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Port(port) => write!(out, "localhost:{port}"),
            Self::Host(host, port) if host.contains(':') => write!(out, "[{host}]:{port}"),
            Self::Host(host, port) => write!(out, "{host}:{port}"),
            Self::Socket(path) => path.display().fmt(out),
        }
    }
}

#[test]
fn an_address_is_a_port_a_host_or_a_path() {
    let parse = |text| Address::parse(text, "/here".as_ref()).ok();
    assert_eq!(parse("7888"), Some(Address::Port(7888)));
    assert_eq!(parse("[::1]:7888"), Some(Address::Host("::1".into(), 7888)));
    assert_eq!(parse("repl.sock"), Some(Address::Socket("/here/repl.sock".into())));
    assert_eq!(parse("/run/a:1"), Some(Address::Socket("/run/a:1".into())));
    assert_eq!(["", "0", "65536", "localhost:"].map(parse), [None, None, None, None]);
}

//! The nREPL front end: the test protocol of cider-nrepl, for every framework.

mod connection;
mod lookup;
mod marks;
mod port_file;
mod proxy;
mod reply;
mod report;
mod request;
mod run;
mod server;
mod shown;
mod timed;
mod trace;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser};
use host::{os, stage};
use proxy::Upstream;
use server::Server;
use std::fs::{self, File};
use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

const PROGRAM: &str = "verdikt-nrepl";

/// Serves this project's tests to editors, over the nREPL test protocol
///
/// It listens on 127.0.0.1 only, on Linux serves only its own user, and itself evaluates no code.
#[derive(Parser)]
#[command(name = PROGRAM, version)]
struct Arguments {
    /// The port to listen on [default: any that is free]
    #[arg(short, long, value_name = "N")]
    port: Option<u16>,
    /// Listen on a Unix socket in place of a port
    #[arg(short, long, value_name = "PATH", conflicts_with = "port")]
    socket: Option<PathBuf>,
    /// Stand in front of your REPL at [HOST:]PORT or a socket: run tests there, and pass on all else
    #[arg(long, value_name = "ADDRESS")]
    upstream: Option<String>,
    /// Run tests from the saved files, and not in that REPL
    #[arg(long, requires = "upstream")]
    fresh: bool,
}

pub fn command() -> clap::Command {
    Arguments::command()
}

pub fn main() -> ExitCode {
    stage::exit(PROGRAM, listen(Arguments::parse()).map(|()| ExitCode::SUCCESS))
}

fn listen(arguments: Arguments) -> Result<()> {
    let here = host::args::here()?;
    let upstream = arguments
        .upstream
        .map(|given| Upstream::new(given, here.cwd.as_ref(), arguments.fresh))
        .transpose()?;
    let server = Arc::new(Server::new(here, upstream));
    match arguments.socket {
        Some(path) => on_socket(server, &std::path::absolute(path)?),
        None => on_port(server, arguments.port.unwrap_or(0)),
    }
}

fn on_socket(server: Arc<Server>, path: &Path) -> Result<()> {
    let clients =
        os::listen_privately(path).with_context(|| format!("cannot listen on {}", path.display()))?;
    let greeting = format!("nREPL server listening on  nrepl+unix:{}", path.display());
    let served = serve(server, &greeting, clients, Ok);
    _ = fs::remove_file(path);
    served
}

fn on_port(server: Arc<Server>, port: u16) -> Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .with_context(|| format!("cannot listen on port {port}"))?;
    let port = listener.local_addr()?.port();
    let _port_file = port_file::PortFile::offer(server.project(), port);
    let greeting =
        format!("nREPL server started on port {port} on host 127.0.0.1 - nrepl://127.0.0.1:{port}");
    let clients = std::iter::repeat_with(move || Ok(listener.accept()?.0));
    serve(server, &greeting, clients, |client: TcpStream| {
        client.set_nodelay(true)?;
        os::admit(client)
    })
}

/// Gives each client a thread, until a signal comes.
fn serve<Client: Send + 'static>(
    server: Arc<Server>,
    greeting: &str,
    clients: impl Iterator<Item = io::Result<Client>> + Send + 'static,
    admit: fn(Client) -> io::Result<File>,
) -> Result<()> {
    let (interrupt, interrupted) = crossbeam_channel::bounded(1);
    os::on_interrupt(move || _ = interrupt.try_send(()))?;
    writeln!(io::stdout(), "{greeting}")?;
    let shared = server.clone();
    let accept = move |client: io::Result<Client>| {
        let (client, server) = (client?, shared.clone());
        thread::Builder::new().spawn(move || match admit(client) {
            Ok(socket) => connection::serve(&server, socket.into()),
            Err(error) => _ = writeln!(io::stderr(), "{PROGRAM}: refused a client: {error}"),
        })
    };
    thread::spawn(move || {
        for error in clients.map(accept).filter_map(Result::err) {
            _ = writeln!(io::stderr(), "{PROGRAM}: cannot take a client: {error}");
            // Descriptors or threads have run out, until another client leaves.
            thread::sleep(Duration::from_secs(1));
        }
    });
    interrupted.recv()?;
    server.shut_down();
    Ok(())
}

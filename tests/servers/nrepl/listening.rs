//! Where the server listens, and what it leaves behind.

use super::client::*;
use crate::calc::calc;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};

#[test]
fn the_port_file_is_ours_only_when_no_repl_has_it() {
    let project = calc();
    let repl = TcpListener::bind("127.0.0.1:0").unwrap();
    let theirs = repl.local_addr().unwrap().port().to_string();
    project.write(".nrepl-port", format!("{theirs}\n"));
    let refused = project.verdikt(&["nrepl", "--port", &theirs]);
    assert!(refused.code == 2 && refused.stderr.contains("cannot listen on port"), "{refused:?}");
    drop(Server::start(&project));
    assert_eq!(project.read(".nrepl-port").trim(), theirs);

    std::fs::remove_file(project.path(".nrepl-port")).unwrap();
    let mut dead = Server::start(&project);
    dead.process.kill().unwrap();
    dead.process.wait().unwrap();
    assert_eq!(project.read(".nrepl-port"), dead.port().to_string());
    let server = Server::start(&project);
    let port = server.port();
    assert!(server.greeting.starts_with(&format!("nREPL server started on port {port} on host 127.0.0.1")));
    assert_eq!(project.read(".nrepl-port"), port.to_string());
    drop(server);
    assert!(!project.path(".nrepl-port").exists());
}

#[test]
fn a_socket_is_private_and_displaces_only_a_dead_one() {
    let project = calc();
    let path = project.path("tests.sock");
    drop(UnixListener::bind(&path).unwrap());
    let server = Server::with_args(&project, &["--socket", "tests.sock"]);
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    for taken in ["tests.sock", "init.lua"] {
        assert!(project.verdikt(&["nrepl", "--socket", taken]).stderr.contains("cannot listen on"));
    }
    assert_eq!(Client::on(UnixStream::connect(&path).unwrap()).counts(op("cider/test-all")), [1, 1, 1]);
    drop(server);
    assert!(!path.exists() && !project.path(".nrepl-port").exists());
}

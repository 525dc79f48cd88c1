//! Processes that outlive a run.

use nix::fcntl::OFlag;
use nix::libc;
use nix::sys::resource::{Resource, getrlimit};
use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

pub use std::os::unix::net::UnixListener as Listener;

/// Makes the command lead a new session, without a terminal or any output.
pub fn detached(command: &mut Command) -> &mut Command {
    // SAFETY: setsid is safe to call between fork and exec.
    unsafe { command.pre_exec(|| Ok(nix::unistd::setsid().map(drop)?)) };
    command.stdout(Stdio::null()).stderr(Stdio::null())
}

/// Makes the command yield the processors to any other work.
pub fn in_the_background(command: &mut Command) -> &mut Command {
    // SAFETY: nice is a plain system call, which is safe between fork and exec.
    unsafe { command.pre_exec(|| Ok(_ = libc::nice(10))) }
}

/// Closes all but the standard streams. Call it before this process has opened anything itself.
pub fn close_inherited_descriptors() {
    let listing = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let numbers: Vec<i32> = listing.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for number in numbers.into_iter().filter(|&number| number > 2) {
        // SAFETY: nothing in this process owns the descriptor.
        unsafe { libc::close(number) };
    }
}

/// Releases the lock that this process was given along with its stdout.
pub fn unlock_stdout() -> io::Result<()> {
    File::from(io::stdout().as_fd().try_clone_to_owned()?).unlock()
}

/// Opens the reading end of a named pipe without waiting for a writer.
pub fn open_fifo_to_read(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(OFlag::O_NONBLOCK.bits()).open(path)
}

/// `None` on a system without `/proc`.
pub fn resident_bytes(pid: u32) -> Option<u64> {
    let kibibytes: u64 = status(&pid.to_string(), "VmRSS:")?.trim_end_matches(" kB").parse().ok()?;
    Some(kibibytes << 10)
}

/// The bytes of memory that the machine has, or that its container may use.
pub fn total_memory() -> u64 {
    // SAFETY: sysconf only reads settings.
    let [pages, size] = [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
    let limit =
        fs::read_to_string("/sys/fs/cgroup/memory.max").ok().and_then(|text| text.trim().parse().ok());
    (pages as u64).saturating_mul(size as u64).min(limit.unwrap_or(u64::MAX))
}

/// What a child inherits from this process besides its environment and its directory.
pub fn inherited_settings() -> String {
    let resources = [
        Resource::RLIMIT_NOFILE,
        Resource::RLIMIT_STACK,
        Resource::RLIMIT_FSIZE,
        Resource::RLIMIT_CPU,
        Resource::RLIMIT_DATA,
    ];
    let fields =
        ["Umask:", "Groups:", "Cpus_allowed:", "Seccomp:", "NoNewPrivs:"].map(|name| status("self", name));
    let spaces = ["mnt", "net", "pid"].map(|name| fs::read_link(format!("/proc/self/ns/{name}")).ok());
    format!("{:?}", (resources.map(getrlimit), fields, spaces))
}

fn status(process: &str, field: &str) -> Option<String> {
    let text = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    text.lines().find_map(|line| Some(line.strip_prefix(field)?.trim().into()))
}

//! Private folders, named pipes, and waiting on descriptors.

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::unistd::{AccessFlags, access, geteuid};
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, DirEntryExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Makes a folder, and any missing parents, that only this user can enter.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Takes away whatever access other users have to a file or folder.
pub fn make_private(path: &Path) -> io::Result<()> {
    let mode = fs::metadata(path)?.mode();
    if mode & 0o077 == 0 {
        Ok(())
    } else {
        fs::set_permissions(path, PermissionsExt::from_mode(mode & 0o7700))
    }
}

pub fn is_writable(path: &Path) -> bool {
    access(path, AccessFlags::W_OK).is_ok()
}

/// This user's private folder for sockets and pipes. Its path is short enough for a socket's.
pub fn runtime_dir() -> io::Result<PathBuf> {
    const LONGEST_PARENT: usize = 50;
    let usual =
        Some(std::env::temp_dir()).filter(|dir| dir.is_absolute() && dir.as_os_str().len() <= LONGEST_PARENT);
    // Any of them may be read-only or full, or hold another user's folder of our name.
    let others = ["/tmp", "/dev/shm"].map(PathBuf::from).into_iter().chain(dirs::cache_dir());
    let found = usual.into_iter().chain(others).find_map(|parent| own_dir_in(&parent));
    found.ok_or_else(|| io::Error::other("no private temporary folder can be made: set TMPDIR"))
}

fn own_dir_in(parent: &Path) -> Option<PathBuf> {
    let dir = parent.join(format!("verdikt-{}", geteuid()));
    create_private_dir(&dir).ok()?;
    let found = fs::symlink_metadata(&dir).ok()?;
    let is_private = found.is_dir() && found.uid() == geteuid().as_raw() && found.mode() & 0o077 == 0;
    (is_private && is_writable(&dir)).then_some(dir)
}

pub fn create_fifo(path: &Path) -> io::Result<()> {
    Ok(nix::unistd::mkfifo(path, nix::sys::stat::Mode::from_bits_truncate(0o600))?)
}

/// Opens both ends of a named pipe: it never blocks, and never reports an end of file.
pub fn open_fifo(path: &Path) -> io::Result<File> {
    nonblocking(File::options().read(true).write(true).open(path)?)
}

/// The descriptor as a file whose reads and writes fail with `WouldBlock` and never wait.
pub fn nonblocking(descriptor: impl Into<OwnedFd>) -> io::Result<File> {
    let file = File::from(descriptor.into());
    fcntl(&file, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    Ok(file)
}

/// Whether a pipe could be made to hold this much.
#[cfg(target_os = "linux")]
pub fn widen(pipe: impl AsFd, bytes: usize) -> bool {
    fcntl(pipe, FcntlArg::F_SETPIPE_SZ(bytes as i32)).is_ok()
}

#[cfg(not(target_os = "linux"))]
pub fn widen(_: impl AsFd, _: usize) -> bool {
    false
}

/// Waits until one of the files can be read or written, a signal arrives, or the time is up.
pub fn wait_for(readable: &[&File], writable: Option<&File>, timeout: Option<Duration>) -> io::Result<()> {
    let reads = readable.iter().map(|file| PollFd::new(file.as_fd(), PollFlags::POLLIN));
    let writes = writable.map(|file| PollFd::new(file.as_fd(), PollFlags::POLLOUT));
    // Rounded up, so that the caller finds its deadline passed.
    let timeout = timeout.map(|time| PollTimeout::try_from(time.as_millis() + 1).unwrap_or(PollTimeout::MAX));
    match poll(&mut reads.chain(writes).collect::<Vec<_>>(), timeout.unwrap_or(PollTimeout::NONE)) {
        Ok(_) | Err(nix::Error::EINTR) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// Whether a read would not wait, now or within the time.
pub fn is_readable(file: &File, within: Duration) -> bool {
    let timeout = PollTimeout::try_from(within).unwrap_or(PollTimeout::MAX);
    poll(&mut [PollFd::new(file.as_fd(), PollFlags::POLLIN)], timeout).is_ok_and(|count| count > 0)
}

/// A value that changes whenever a file is written or replaced, even if its time is set back.
pub fn file_stamp(metadata: &fs::Metadata) -> [i64; 4] {
    [metadata.ino() as i64, metadata.size() as i64, metadata.ctime(), metadata.ctime_nsec()]
}

/// Whether a file has been written, replaced or given another mode since then.
pub fn is_changed_since(metadata: &fs::Metadata, time: SystemTime) -> bool {
    let at = UNIX_EPOCH + Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
    (time..=SystemTime::now()).contains(&at)
}

pub fn mode(metadata: &fs::Metadata) -> u32 {
    metadata.mode()
}

/// Changes when the entry is replaced, and costs no further system call.
pub fn inode(entry: &fs::DirEntry) -> u64 {
    entry.ino()
}

/// The files that stdout and stderr have been redirected to. Finds none on a system without `/proc`.
pub fn redirected_outputs() -> impl Iterator<Item = PathBuf> {
    ["/proc/self/fd/1", "/proc/self/fd/2"].into_iter().flat_map(fs::read_link).filter(|file| file.is_file())
}

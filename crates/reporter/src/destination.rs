//! Where a report goes. A file is written whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use tempfile::TempPath;

const BUFFER_BYTES: usize = 64 << 10;

pub struct Destination {
    pub out: BufWriter<Box<dyn Write>>,
    /// The draft that is being written, and the file that it will replace.
    rename: Option<(TempPath, PathBuf)>,
}

impl Destination {
    pub fn stdout() -> Self {
        Self::new(io::stdout(), None)
    }

    pub fn file(path: &Path) -> io::Result<Self> {
        // Opened again, a redirected stream would have a second position, and overwrite itself.
        match path.to_str() {
            Some("-" | "/dev/stdout" | "/dev/fd/1") => return Ok(Self::stdout()),
            Some("/dev/stderr" | "/dev/fd/2") => return Ok(Self::new(io::stderr(), None)),
            _ => {}
        }
        // A descriptor may lead to a plain file, which someone else holds open.
        let is_descriptor = path.starts_with("/dev/fd") || path.starts_with("/proc");
        if is_descriptor || fs::metadata(path).is_ok_and(|found| !found.is_file()) {
            return Ok(Self::new(File::options().append(true).open(path)?, None));
        }
        let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = target.parent().unwrap_or(&target);
        if !folder.exists() {
            fs::create_dir_all(folder)?;
        }
        // The library's own files are private, and a report is for others to read.
        let draft =
            tempfile::Builder::new().prefix(".verdikt-").make_in(folder, |at| File::create_new(at))?;
        let (file, draft) = draft.into_parts();
        if let Ok(old) = fs::metadata(&target) {
            file.set_permissions(old.permissions())?;
        }
        Ok(Self::new(file, Some((draft, target))))
    }

    pub fn commit(mut self) -> io::Result<()> {
        self.out.flush()?;
        self.rename.map_or(Ok(()), |(draft, target)| Ok(draft.persist(target)?))
    }

    fn new(out: impl Write + 'static, rename: Option<(TempPath, PathBuf)>) -> Self {
        Self { out: BufWriter::with_capacity(BUFFER_BYTES, Box::new(out)), rename }
    }
}

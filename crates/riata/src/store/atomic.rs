//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use riata_core::{Error, Result};
use tempfile::TempPath;

use super::name_of;

/// A file that is written beside its path, and takes that path's place when it is finished. If it is dropped before,
/// it is removed, and whatever was at the path stays.
#[derive(Debug)]
pub struct OutputFile {
    writer: BufWriter<File>,
    /// The temporary file and its destination. A device or a pipe is written in place.
    renaming: Option<(TempPath, PathBuf)>,
    path: PathBuf,
}

impl OutputFile {
    /// Starts a file. One that replaces another keeps its permissions, and a symbolic link is followed.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (file, renaming) = open(path).map_err(|cause| unwritable(path, &cause))?;
        Ok(Self { writer: BufWriter::with_capacity(1 << 16, file), renaming, path: path.into() })
    }

    /// Writes `text` as the whole file, and puts that in its place.
    pub fn finish_with(mut self, text: &str) -> Result<()> {
        self.write_all(text.as_bytes()).map_err(|cause| unwritable(&self.path, &cause))?;
        self.finish()
    }

    /// Puts the file in its place.
    pub fn finish(self) -> Result<()> {
        let Self { mut writer, renaming, path } = self;
        let finished = writer.flush().and_then(|()| {
            let Some((temporary, destination)) = renaming else { return Ok(()) };
            writer.get_ref().sync_all()?;
            drop(writer);
            Ok(temporary.persist(destination)?)
        });
        finished.map_err(|cause| unwritable(&path, &cause))
    }
}

impl Write for OutputFile {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.writer.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

fn open(path: &Path) -> io::Result<(File, Option<(TempPath, PathBuf)>)> {
    // Opening what is there changes nothing, and refuses a folder or a read-only file, as a rename would not.
    let (destination, permissions) = match File::options().write(true).open(path) {
        Ok(old) if !old.metadata()?.is_file() => return Ok((old, None)),
        Ok(old) => (fs::canonicalize(path)?, Some(old.metadata()?.permissions())),
        Err(cause) if cause.kind() == ErrorKind::NotFound => (std::path::absolute(path)?, None),
        Err(cause) => return Err(cause),
    };
    let folder = destination.parent().unwrap_or(&destination);
    // The crate's own files are private to their owner, where a new one should follow the umask.
    let created = tempfile::Builder::new().prefix(".riata-").make_in(folder, |path| File::create_new(path));
    let (file, temporary) = created?.into_parts();
    permissions.map(|permissions| file.set_permissions(permissions)).transpose()?;
    Ok((file, Some((temporary, destination))))
}

pub(super) fn unwritable(path: &Path, cause: &io::Error) -> Error {
    let cause =
        if cause.kind() == ErrorKind::NotFound { "its folder does not exist".into() } else { cause.to_string() };
    Error::Data(format!("cannot write {}: {cause}", name_of(path)))
}

//! One login's file.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use crate::LoginError;

const MAX_BYTES: u64 = 4 << 20;

pub(crate) struct LoginFile {
    pub path: PathBuf,
    folder: PathBuf,
}

impl LoginFile {
    pub fn new(folder: &Path, id: &str) -> Self {
        Self { path: folder.join(format!("{id}.json")), folder: folder.to_owned() }
    }

    pub fn read(&self) -> Result<Option<Vec<u8>>, LoginError> {
        let mut bytes = Vec::new();
        match File::open(&self.path).and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes)) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            outcome => outcome.map(|_| Some(bytes)).map_err(LoginError::file(&self.path)),
        }
    }

    /// `None` while another holds it.
    pub fn try_lock(&self) -> Result<Option<File>, LoginError> {
        toolsift_config::create_private_folder(&self.folder)
            .map_err(LoginError::file(&self.folder))?;
        // The login's own file is replaced, which would leave its lock behind.
        let path = self.path.with_extension("lock");
        let lock = File::options().create(true).write(true).truncate(false).open(&path);
        let lock = lock.map_err(LoginError::file(&path))?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(lock)),
            Err(TryLockError::Error(cause)) => Err(LoginError::File { path, cause }),
            Err(TryLockError::WouldBlock) => Ok(None),
        }
    }

    pub fn write(&self, bytes: &[u8]) -> Result<(), LoginError> {
        let write = || -> io::Result<()> {
            // A temporary file is private from the start.
            let mut draft = tempfile::NamedTempFile::new_in(&self.folder)?;
            draft.write_all(bytes)?;
            draft.as_file().sync_all()?;
            Ok(draft.persist(&self.path).map(drop)?)
        };
        write().map_err(LoginError::file(&self.path))
    }

    /// Whether there was one.
    pub fn remove(&self) -> Result<bool, LoginError> {
        match fs::remove_file(&self.path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(false),
            outcome => outcome.map(|()| true).map_err(LoginError::file(&self.path)),
        }
    }
}

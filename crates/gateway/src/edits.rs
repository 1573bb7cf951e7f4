//! Sleeping until a file may have changed. Only Linux tells of that so far.

#[cfg(not(target_os = "linux"))]
pub(crate) use elsewhere::Edits;
#[cfg(target_os = "linux")]
pub(crate) use linux::Edits;

#[cfg(target_os = "linux")]
mod linux {
    use std::{io, path::Path};

    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
    use tokio::net::unix::pipe::Receiver;

    /// inotify is read as a pipe is.
    pub(crate) struct Edits(Receiver);

    impl Edits {
        pub fn new() -> io::Result<Self> {
            let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
            Receiver::from_owned_fd_unchecked(events).map(Self)
        }

        /// Listens to `path` too, or if it does not exist, to the nearest folder that does.
        pub fn listen(&self, path: &Path) -> io::Result<()> {
            let nearest = path.ancestors().find(|path| path.exists()).unwrap_or(Path::new("."));
            let reads = WatchFlags::ACCESS | WatchFlags::OPEN | WatchFlags::CLOSE;
            inotify::add_watch(&self.0, nearest, WatchFlags::ALL_EVENTS - reads)?;
            Ok(())
        }

        /// Whether there has been no edit since `next` last returned.
        pub fn are_none(&self) -> bool {
            rustix::io::ioctl_fionread(&self.0) == Ok(0)
        }

        /// Returns once there has been an edit since the last return.
        pub async fn next(&self) {
            let is_empty = |error: io::Error| error.kind() == io::ErrorKind::WouldBlock;
            while self.0.readable().await.is_ok()
                && self.0.try_read(&mut [0; 16 << 10]).is_err_and(is_empty)
            {}
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod elsewhere {
    use std::{io, path::Path};

    pub(crate) struct Edits;

    impl Edits {
        pub fn new() -> io::Result<Self> {
            Err(io::ErrorKind::Unsupported.into())
        }

        pub fn listen(&self, _: &Path) -> io::Result<()> {
            Ok(())
        }

        pub fn are_none(&self) -> bool {
            false
        }

        pub async fn next(&self) {}
    }
}

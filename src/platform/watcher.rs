//! Tells which names in some folders have changed, with nothing still on its way.
//!
//! Only inotify can: it queues an event before the call that caused it returns. The watchers of
//! macOS and Windows report later, so there is none there, and every file is looked at.

pub use self::os::Watcher;

#[cfg(target_os = "linux")]
mod os {
    use std::{
        collections::HashMap,
        ffi::OsStr,
        mem::MaybeUninit,
        os::{fd::OwnedFd, unix::ffi::OsStrExt},
        path::{Path, PathBuf},
    };

    use rustix::{
        fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags},
        io::Errno,
    };

    /// ext4, XFS, Btrfs, tmpfs, overlayfs, ZFS, F2FS and bcachefs, as `statfs` names them. On a
    /// network or a virtual machine's share, files change with no event.
    const LOCAL_FILE_SYSTEMS: [u32; 8] = [
        0xEF53,
        0x5846_5342,
        0x9123_683E,
        0x0102_1994,
        0x794C_7630,
        0x2FC1_2FC1,
        0xF2F5_2010,
        0xCA45_1A4E,
    ];
    /// The user's editor draws on the same allowance of watches.
    const SHARE_OF_ALLOWANCE: usize = 4;

    pub struct Watcher {
        queue: OwnedFd,
        folders: HashMap<i32, PathBuf>,
        max_folders: usize,
    }

    impl Watcher {
        pub fn new() -> Option<Self> {
            let allowance =
                std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").ok()?;
            Some(Self {
                queue: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?,
                folders: HashMap::new(),
                max_folders: allowance.trim().parse::<usize>().ok()? / SHARE_OF_ALLOWANCE,
            })
        }

        /// Returns whether changes in the folder will be told of. They come below `label`.
        pub fn watch(&mut self, folder: &Path, label: &Path) -> bool {
            let events = WatchFlags::ATTRIB
                | WatchFlags::MODIFY
                | WatchFlags::CLOSE_WRITE
                | WatchFlags::CREATE
                | WatchFlags::DELETE
                | WatchFlags::MOVE;
            let options = WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW | WatchFlags::EXCL_UNLINK;
            match inotify::add_watch(&self.queue, folder, events | options) {
                Ok(watch) => drop(self.folders.insert(watch, label.to_owned())),
                // The watch on its parent tells that it has gone, or can be read again.
                Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS) => return true,
                Err(_) => return false,
            }
            let kind = rustix::fs::statfs(folder).map(|found| found.f_type as u32);
            let is_remote = kind.is_ok_and(|kind| !LOCAL_FILE_SYSTEMS.contains(&kind));
            !is_remote && self.folders.len() <= self.max_folders
        }

        /// Since the last call. `None` if more has happened than the kernel keeps.
        pub fn changed(&mut self) -> Option<Vec<PathBuf>> {
            let mut buffer = [MaybeUninit::uninit(); 16 << 10];
            let mut events = inotify::Reader::new(&self.queue, &mut buffer);
            let (mut changed, mut is_whole) = (Vec::new(), true);
            loop {
                let event = match events.next() {
                    Ok(event) => event,
                    Err(Errno::INTR) => continue,
                    Err(error) => return (error == Errno::AGAIN && is_whole).then_some(changed),
                };
                let losses = ReadFlags::QUEUE_OVERFLOW | ReadFlags::UNMOUNT;
                is_whole &= !event.events().intersects(losses);
                if event.events().contains(ReadFlags::IGNORED) {
                    self.folders.remove(&event.wd());
                }
                if let (Some(folder), Some(name)) =
                    (self.folders.get(&event.wd()), event.file_name())
                {
                    changed.push(folder.join(OsStr::from_bytes(name.to_bytes())));
                }
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod os {
    use std::path::{Path, PathBuf};

    pub enum Watcher {}

    impl Watcher {
        pub fn new() -> Option<Self> {
            None
        }

        pub fn watch(&mut self, _: &Path, _: &Path) -> bool {
            match *self {}
        }

        pub fn changed(&mut self) -> Option<Vec<PathBuf>> {
            match *self {}
        }
    }
}

//! The points at which tests make the disk run full, the gateway die, or files behave as on Windows.

#[cfg(test)]
pub use self::injected::*;
#[cfg(not(test))]
pub use self::none::*;

/// What a program that has a file open can forbid to others.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Rename,
    Delete,
}

#[cfg(not(test))]
mod none {
    use std::{borrow::Cow, io, path::Path};

    pub fn before_writing() -> io::Result<()> {
        Ok(())
    }

    pub fn before_access(_: &Path, _: super::Access) -> io::Result<()> {
        Ok(())
    }

    pub fn looked_up(path: &Path) -> Cow<'_, Path> {
        path.into()
    }
}

#[cfg(test)]
mod injected {
    use std::{
        borrow::Cow,
        cell::{Cell, RefCell},
        io,
        path::Path,
    };

    use cap_std::fs::Metadata;

    use super::Access;
    use crate::platform::files;

    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum Fault {
        /// Every write fails from then on.
        FullDisk,
        /// The thread unwinds, which runs none of our code that tidies up.
        Kill,
    }

    thread_local! {
        static PLANNED: Cell<Option<(usize, Fault)>> = const { Cell::new(None) };
        /// By inodes, since a handle follows its file.
        static FORBIDDEN: RefCell<Vec<(u64, Access)>> = const { RefCell::new(Vec::new()) };
        static IGNORES_CASE: Cell<bool> = const { Cell::new(false) };
    }

    /// Takes how many writes of this thread go well first.
    pub fn plan(fault: Option<(usize, Fault)>) {
        PLANNED.set(fault);
    }

    pub fn before_writing() -> io::Result<()> {
        match PLANNED.get() {
            Some((0, Fault::FullDisk)) => return Err(io::ErrorKind::StorageFull.into()),
            Some((0, Fault::Kill)) => std::panic::resume_unwind(Box::new(Fault::Kill)),
            Some((left, fault)) => PLANNED.set(Some((left - 1, fault))),
            None => {}
        }
        Ok(())
    }

    fn inode(path: &Path) -> Option<u64> {
        let metadata = Metadata::from_just_metadata(path.symlink_metadata().ok()?);
        Some(files::inode(&metadata))
    }

    /// For this thread, until [`close_all`].
    pub fn hold_open(path: &Path, forbidden: &[Access]) {
        let inode = inode(path).unwrap();
        FORBIDDEN.with_borrow_mut(|all| all.extend(forbidden.iter().map(|it| (inode, *it))));
    }

    pub fn close_all() {
        FORBIDDEN.take();
    }

    pub fn before_access(path: &Path, access: Access) -> io::Result<()> {
        let is_at_path =
            |(held, forbidden): &(u64, Access)| *forbidden == access && inode(path) == Some(*held);
        if FORBIDDEN.with_borrow(|all| all.iter().any(is_at_path)) {
            return Err(io::ErrorKind::ResourceBusy.into());
        }
        Ok(())
    }

    /// From now on, this thread finds the status of a file under any case of its name.
    pub fn ignore_case() {
        IGNORES_CASE.set(true);
    }

    pub fn looked_up(path: &Path) -> Cow<'_, Path> {
        let folder = path.parent().filter(|_| IGNORES_CASE.get());
        let entries = folder.into_iter().flat_map(Path::read_dir).flatten();
        let mut paths = entries.flatten().map(|entry| entry.path());
        let found = paths.find(|it| it.as_os_str().eq_ignore_ascii_case(path));
        found.map_or(path.into(), Cow::Owned)
    }
}

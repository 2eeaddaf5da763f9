//! A copy of dsh's home from before an upgrade, which cannot be undone any other way.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use crate::{config::DataDir, platform};

pub struct Backup {
    pub path: PathBuf,
    home: PathBuf,
}

impl Backup {
    pub fn take(data: &DataDir, home: &Path) -> io::Result<Self> {
        let path = data.join("backups").join(jiff::Timestamp::now().strftime("dsh-home-%Y%m%dT%H%M%SZ").to_string());
        let partial = path.with_extension("partial");
        if let Err(error) = copy_tree(home, &partial).and_then(|()| fs::rename(&partial, &path)) {
            // The first error is the one worth reporting.
            let _ = fs::remove_dir_all(&partial);
            return Err(error);
        }
        Ok(Self { path, home: home.to_owned() })
    }

    /// The home's own folder stays, since it may be a link or a mount.
    pub fn restore(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.home)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() { fs::remove_dir_all(entry.path())? } else { fs::remove_file(entry.path())? }
        }
        copy_tree(&self.path, &self.home)
    }
}

fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    platform::create_private_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (kind, source, copy) = (entry.file_type()?, entry.path(), to.join(entry.file_name()));
        if to.starts_with(&source) {
            return Err(io::Error::other("the gateway's data folder is inside dsh's home"));
        } else if kind.is_symlink() {
            platform::copy_link(&source, &copy)?;
        } else if kind.is_dir() {
            copy_tree(&source, &copy)?;
        } else if kind.is_file() {
            fs::copy(&source, &copy)?;
        }
    }
    Ok(())
}

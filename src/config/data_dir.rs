//! The data folder and the files in it.

use std::{
    fs::{File, TryLockError},
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};

use crate::platform;

#[derive(Clone, Debug)]
pub struct DataDir(PathBuf);

/// `gateway.json`: how clients on this machine reach the gateway.
#[derive(Clone, Serialize, Deserialize)]
pub struct Contact {
    pub url: String,
    pub token: String,
    pub pid: u32,
}

impl DataDir {
    pub fn new(chosen: Option<PathBuf>) -> anyhow::Result<Self> {
        let path = chosen.or_else(|| Some(dirs::data_local_dir()?.join("dsh-gateway")));
        Ok(Self(std::path::absolute(
            path.with_context(|| t!("data-folder-unknown"))?,
        )?))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn config(&self) -> PathBuf {
        self.join("config.toml")
    }

    pub fn attachments(&self) -> PathBuf {
        self.join("attachments")
    }

    pub fn ledger(&self) -> PathBuf {
        self.join("ledger.sqlite")
    }

    /// Every start writes `gateway.json` after the ledger, so one without the other is a loss.
    pub fn has_had_ledger(&self) -> bool {
        self.ledger().exists() || self.join("gateway.json").exists()
    }

    pub fn create(&self) -> anyhow::Result<()> {
        platform::create_private_dir(&self.0)
            .with_context(|| t!("folder-create-failed", folder = self.0.display()))
    }

    /// Claims the folder for this process until the file is dropped or the process dies.
    pub fn lock(&self) -> anyhow::Result<File> {
        self.create()?;
        let path = self.join("gateway.lock");
        let file = platform::create_private_file(&path)
            .with_context(|| t!("file-write-failed", file = path.display()))?;
        // `is_locked` in another process holds the lock for an instant.
        for _ in 0..5 {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) => {
                    std::thread::sleep(std::time::Duration::from_millis(20))
                }
                Err(TryLockError::Error(error)) => {
                    return Err(error)
                        .context(t!("data-folder-lock-failed", path = path.display()));
                }
            }
        }
        bail!(t!("data-folder-in-use", value = self.0.display()))
    }

    /// Whether a gateway is running on this folder.
    pub fn is_locked(&self) -> bool {
        let file = File::open(self.join("gateway.lock"));
        file.is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    pub fn contact(&self) -> Option<Contact> {
        serde_json::from_slice(&std::fs::read(self.join("gateway.json")).ok()?).ok()
    }

    /// Needs no new block of a full disk. If even this fails, the file is emptied unless it is
    /// right, since clients would send the token to whoever has the old port.
    pub fn write_contact_in_place(&self, contact: &Contact) -> anyhow::Result<()> {
        let is_right = self
            .contact()
            .is_some_and(|old| (&old.url, &old.token) == (&contact.url, &contact.token));
        let path = self.join("gateway.json");
        let mut file = File::options()
            .write(true)
            .open(&path)
            .with_context(|| t!("file-write-failed", file = path.display()))?;
        let json = serde_json::to_vec(contact)?;
        match file.write_all(&json) {
            Ok(()) => file.set_len(json.len() as u64)?,
            Err(_) if is_right => {}
            Err(_) => file.set_len(0)?,
        }
        Ok(())
    }

    pub fn write_contact(&self, contact: &Contact) -> anyhow::Result<()> {
        let path = self.join("gateway.json");
        platform::write_private(&path, serde_json::to_vec(contact)?)
            .with_context(|| t!("file-write-failed", file = path.display()))
    }
}

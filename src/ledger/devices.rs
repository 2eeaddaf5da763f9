//! Logged-in browsers, and the audit table.

use rusqlite::params;

use super::{Db, Result};
use crate::model::{AuditEntry, Device, Time};

impl Db<'_> {
    /// Devices that have not expired, each with the hash of its cookie.
    pub fn devices(&self) -> Result<Vec<(String, Device)>> {
        let sql = "SELECT secret_hash, device_id, name, created_at, expires_at FROM devices WHERE expires_at > ?";
        self.rows(sql, [Time::now()], |row| {
            let (hash, device_id, name, created_at, expires_at) = row.try_into()?;
            Ok((
                hash,
                Device {
                    device_id,
                    name,
                    created_at,
                    expires_at,
                    current: false,
                },
            ))
        })
    }

    pub fn add_device(&self, secret_hash: &str, device: &Device) -> Result<()> {
        self.run("DELETE FROM devices WHERE expires_at <= ?", [Time::now()])?;
        let Device {
            device_id,
            name,
            created_at,
            expires_at,
            ..
        } = device;
        self.run(
            "INSERT INTO devices VALUES (?, ?, ?, ?, ?)",
            params![device_id, name, secret_hash, created_at, expires_at],
        )
        .map(drop)
    }

    pub fn remove_device(&self, device_id: &str) -> Result<()> {
        self.run("DELETE FROM devices WHERE device_id = ?", [device_id])
            .map(drop)
    }

    pub fn audit(&self, action: &str, actor: &str, detail: &str) -> Result<()> {
        let sql = "INSERT INTO audit (time, action, actor, detail) VALUES (?, ?, ?, ?)";
        self.run(sql, params![Time::now(), action, actor, detail])
            .map(drop)
    }

    /// Newest first.
    pub fn audit_entries(&self, limit: u32) -> Result<Vec<AuditEntry>> {
        self.rows(
            "SELECT time, action, actor, detail FROM audit ORDER BY no DESC LIMIT ?",
            [limit],
            |row| {
                let (time, action, actor, detail) = row.try_into()?;
                Ok(AuditEntry {
                    time,
                    action,
                    actor,
                    detail,
                })
            },
        )
    }
}

//! Logged-in browsers, and the audit table.

use rusqlite::params;

use super::{
    Result,
    sql::{Json, Sql},
};
use crate::model::{ApprovalId, AuditEntry, Device, IssuedLink, Time};

#[derive(Clone, Copy)]
pub struct Devices<'a>(pub(super) Sql<'a>);

impl Devices<'_> {
    /// Those that have not expired, each with the hash of its cookie.
    pub fn all(self) -> Result<Vec<(String, Device)>> {
        let sql = "SELECT secret_hash, device_id, name, created_at, expires_at, is_local,
            last_used_at
            FROM devices WHERE expires_at > ?";
        self.0.rows(sql, [Time::now()], |row| {
            let (hash, device_id, name, created_at, expires_at, local, last_used_at) =
                row.try_into()?;
            Ok((
                hash,
                Device {
                    device_id,
                    name,
                    created_at,
                    expires_at,
                    last_used_at,
                    current: false,
                    local,
                },
            ))
        })
    }

    /// With a cookie that has not been used yet.
    pub fn add(self, secret_hash: &str, device: &Device) -> Result<()> {
        self.0
            .run("DELETE FROM devices WHERE expires_at <= ?", [Time::now()])?;
        let Device {
            device_id,
            name,
            created_at,
            expires_at,
            local,
            ..
        } = device;
        let values = params![device_id, name, secret_hash, created_at, expires_at, local];
        self.0.run(
            "REPLACE INTO devices VALUES (?, ?, ?, ?, ?, ?, NULL)",
            values,
        )
    }

    pub fn set_last_use(self, secret_hash: &str, at: Time) -> Result<()> {
        let sql = "UPDATE devices SET last_used_at = ? WHERE secret_hash = ?";
        self.0.run(sql, params![at, secret_hash])
    }

    pub fn set_name(self, device_id: &str, name: &str) -> Result<()> {
        let sql = "UPDATE devices SET name = ? WHERE device_id = ?";
        self.0.run(sql, [name, device_id])
    }

    pub fn links(self) -> Result<Vec<IssuedLink>> {
        let stored = self
            .0
            .value::<Json<Vec<_>>>("SELECT value FROM meta WHERE key = 'login_links'", [])?;
        let link = |(code_hash, expires_at, cookie_hash)| IssuedLink {
            code_hash,
            expires_at: Time(expires_at),
            cookie_hash,
        };
        Ok(stored
            .into_iter()
            .flat_map(|Json(rows)| rows)
            .map(link)
            .collect())
    }

    pub fn set_links(self, links: &[IssuedLink]) -> Result<()> {
        let rows: Vec<_> = links
            .iter()
            .map(|link| (&link.code_hash, link.expires_at.0, &link.cookie_hash))
            .collect();
        self.0
            .run("REPLACE INTO meta VALUES ('login_links', ?)", [Json(rows)])
    }

    pub fn remove(self, device_id: &str) -> Result<()> {
        self.0
            .run("DELETE FROM devices WHERE device_id = ?", [device_id])
    }
}

#[derive(Clone, Copy)]
pub struct Audit<'a>(pub(super) Sql<'a>);

impl Audit<'_> {
    pub fn add(self, action: &str, actor: &str, detail: &str) -> Result<()> {
        let sql = "INSERT INTO audit (time, action, actor, detail) VALUES (?, ?, ?, ?)";
        self.0.run(sql, params![Time::now(), action, actor, detail])
    }

    /// Newest first.
    pub fn latest(self, limit: u32) -> Result<Vec<AuditEntry>> {
        let sql = "SELECT time, action, actor, detail FROM audit ORDER BY no DESC LIMIT ?";
        self.0.rows(sql, [limit], |row| {
            let (time, action, actor, detail) = row.try_into()?;
            Ok(AuditEntry {
                time,
                action,
                actor,
                detail,
            })
        })
    }

    /// Who decided stays on record, and what was decided on goes.
    pub fn forget_arguments(self, approvals: &[ApprovalId]) -> Result<()> {
        self.0.run(
            "UPDATE audit SET detail = json_set(detail, '$.args', NULL)
             WHERE CASE WHEN action GLOB 'approval.*' AND json_valid(detail)
               THEN detail ->> 'approvalId' IN (SELECT value FROM json_each(?)) END",
            [Json(approvals)],
        )
    }
}

//! What is kept of each worktree, and of the ops that were moved as one.

use std::path::{Path, PathBuf};

use rusqlite::{Result, params};
use serde::{Serialize, de::DeserializeOwned};

use super::{PathBytes, Tables};
use crate::{
    ledger::Json,
    lifecycle::files::{Version, ownership::WriterId, plan::Versions},
    model::OpId,
};

impl Tables<'_> {
    /// By paths from the worktree's root. It has the root itself, so it is empty only if there is none.
    pub fn base_of(self, worktree: &Path) -> Result<Versions> {
        self.versions(
            "SELECT path, version FROM bases WHERE worktree = ?",
            worktree,
        )
    }

    fn versions(self, sql: &str, worktree: &Path) -> Result<Versions> {
        let rows = self.0.rows(sql, [PathBytes(worktree)], |row| {
            let (PathBytes(path), Json(version)) = row.try_into()?;
            Ok((path, version))
        })?;
        Ok(rows.into_iter().collect())
    }

    pub fn has_base(self, worktree: &Path) -> Result<bool> {
        self.0.exists(
            "SELECT 1 FROM bases WHERE worktree = ?",
            [PathBytes(worktree)],
        )
    }

    pub fn set_in_base(self, worktree: &Path, path: &Path, version: Version) -> Result<()> {
        let (worktree, path) = (PathBytes(worktree), PathBytes(path));
        match version {
            Version::Absent => self.0.run(
                "DELETE FROM bases WHERE worktree = ? AND path = ?",
                params![worktree, path],
            ),
            _ => self.0.run(
                "REPLACE INTO bases VALUES (?, ?, ?)",
                params![worktree, path, Json(version)],
            ),
        }
    }

    pub fn worktrees(self) -> Result<Vec<PathBuf>> {
        let roots = self.0.values("SELECT DISTINCT worktree FROM bases", [])?;
        Ok(roots.into_iter().map(|PathBytes(root)| root).collect())
    }

    pub fn worktree_record<R: DeserializeOwned>(self, worktree: &Path) -> Result<Option<R>> {
        let sql = "SELECT record FROM worktrees WHERE root = ?";
        let record = self.0.value(sql, [PathBytes(worktree)])?;
        Ok(record.map(|Json(record)| record))
    }

    pub fn set_worktree_record(self, worktree: &Path, record: &impl Serialize) -> Result<()> {
        let sql = "REPLACE INTO worktrees VALUES (?, ?)";
        self.0.run(sql, params![PathBytes(worktree), Json(record)])
    }

    pub fn remove_worktree(self, worktree: &Path) -> Result<()> {
        for sql in [
            "DELETE FROM bases WHERE worktree = ?",
            "DELETE FROM worktrees WHERE root = ?",
            "DELETE FROM inherited WHERE ?1 IN (heir, origin)",
        ] {
            self.0.run(sql, [PathBytes(worktree)])?;
        }
        Ok(())
    }

    pub fn inherit(self, heir: &Path, origin: &Path, path: &Path, version: Version) -> Result<()> {
        self.0.run(
            "REPLACE INTO inherited VALUES (?, ?, ?, ?)",
            params![
                PathBytes(heir),
                PathBytes(origin),
                PathBytes(path),
                Json(version)
            ],
        )
    }

    /// The worktrees that this one took work from, directly or not, with that work.
    pub fn inherited_by(self, heir: &Path) -> Result<Vec<(PathBuf, PathBuf, Version)>> {
        let sql = "SELECT origin, path, version FROM inherited WHERE heir = ?";
        self.0.rows(sql, [PathBytes(heir)], |row| {
            let (PathBytes(origin), PathBytes(path), Json(version)) = row.try_into()?;
            Ok((origin, path, version))
        })
    }

    /// Once one of two worktrees has brought the work that they share into the project, that is the
    /// other's base too.
    pub fn settle_inherited(self, worktree: &Path, path: &Path) -> Result<()> {
        let shared: Vec<(PathBytes<PathBuf>, Json<Version>)> = self.0.rows(
            "DELETE FROM inherited WHERE ?1 IN (heir, origin) AND path = ?2
             RETURNING iif(heir = ?1, origin, heir), version",
            params![PathBytes(worktree), PathBytes(path)],
            |row| row.try_into(),
        )?;
        shared
            .into_iter()
            .try_for_each(|(PathBytes(other), Json(version))| {
                self.set_in_base(&other, path, version)
            })
    }

    /// The ops that left their worktree together with this one, itself included. Empty if none did.
    pub fn unit_of(self, op: &OpId) -> Result<Vec<OpId>> {
        let sql = "SELECT op_id FROM units WHERE unit = (SELECT unit FROM units WHERE op_id = ?)";
        self.0.values(sql, [op])
    }

    pub fn set_unit(self, WriterId(unit): WriterId, ops: &[OpId]) -> Result<()> {
        let add = |op| {
            self.0
                .run("REPLACE INTO units VALUES (?, ?)", params![op, unit])
        };
        ops.iter().try_for_each(add)
    }
}

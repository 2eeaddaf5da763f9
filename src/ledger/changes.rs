//! What ops have changed, and which project each folder is in.

use rusqlite::params;

use super::{Result, Sql, sql::Json, stored::StoredChanges};
use crate::{
    lifecycle::OpKey,
    model::{Changes, OpId, Time},
};

#[derive(Clone, Copy)]
pub struct ChangeRecords<'a>(pub(super) Sql<'a>);

impl ChangeRecords<'_> {
    pub fn open(self, op: OpKey, since: Time) -> Result<()> {
        self.0.run(
            "REPLACE INTO changes VALUES (?, ?, NULL)",
            params![op, since],
        )
    }

    pub fn set(self, op: OpKey, changes: Changes) -> Result<()> {
        self.0.run(
            "UPDATE changes SET record = ? WHERE op = ?",
            params![Json(StoredChanges::from(changes)), op],
        )
    }

    pub fn get(self, op: OpKey) -> Result<Option<Changes>> {
        let stored = self
            .0
            .value::<Json<StoredChanges>>("SELECT record FROM changes WHERE op = ?", [op])?;
        Ok(stored.map(|Json(changes)| changes.into()))
    }

    /// The ops that have ended, and have no record yet.
    pub fn closing(self) -> Result<Vec<OpKey>> {
        let sql = "SELECT op FROM changes INDEXED BY open_changes CROSS JOIN ops ON no = op
             WHERE record IS NULL AND status <> 'running'";
        self.0.values(sql, [])
    }

    /// Other ops that have called a tool in the same files since the op's first snapshot.
    pub fn rivals(self, op: OpKey, project: &str, worktree: Option<&str>) -> Result<Vec<OpId>> {
        self.0.values(
            "SELECT op_id FROM changes AS ours, ops LEFT JOIN orders ON orders.op = no
             WHERE ours.op = ?1 AND no <> ?1 AND started_at > ours.since - 86400000
               AND cwd IN (SELECT folder FROM folders WHERE project = ?2)
               AND terms ->> 'worktree' IS ?3 AND terms ->> 'permissionMode' IS NOT 'read-only'
               AND EXISTS (SELECT 1 FROM entries WHERE entries.op = ops.no
                 AND type IN ('tool.call', 'tool.result') AND time > ours.since)",
            params![op, project, worktree],
        )
    }
}

#[derive(Clone, Copy)]
pub struct Folders<'a>(pub(super) Sql<'a>);

impl Folders<'_> {
    pub fn set_project(self, folder: &str, project: &str) -> Result<()> {
        self.0
            .run("REPLACE INTO folders VALUES (?, ?)", [folder, project])
    }

    pub fn project_of(self, folder: &str) -> Result<Option<String>> {
        self.0
            .value("SELECT project FROM folders WHERE folder = ?", [folder])
    }

    /// Those in which something was spent, and whose project is unknown.
    pub fn unplaced(self) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT key FROM spend
             WHERE grouping = 'project' AND key NOT IN (SELECT folder FROM folders)";
        self.0.values(sql, [])
    }

    pub fn projects(self) -> Result<Vec<String>> {
        self.0.values("SELECT DISTINCT project FROM folders", [])
    }
}

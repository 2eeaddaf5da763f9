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
            "INSERT INTO changes VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET record = ?3",
            params![op, Time::now(), Json(StoredChanges::from(changes))],
        )
    }

    pub fn remove(self, op: OpKey) -> Result<()> {
        self.0.run("DELETE FROM changes WHERE op = ?", [op])
    }

    pub fn is_open(self, op: OpKey) -> Result<bool> {
        self.0.exists(
            "SELECT 1 FROM changes WHERE op = ? AND record IS NULL",
            [op],
        )
    }

    /// Those that have a record, or are to get one.
    pub fn ops(self) -> Result<Vec<OpKey>> {
        self.0.values("SELECT op FROM changes", [])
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

    /// The ops of a worktree, typed ones too, each with whether its changes are only there.
    pub fn in_worktree(self, worktree: &str) -> Result<Vec<(OpKey, OpId, bool)>> {
        self.0.rows(
            "SELECT no, op_id, record ->> 'state' IS 'in-worktree' FROM ops LEFT JOIN changes ON op = no
             WHERE session_id IN (SELECT session_id FROM sessions WHERE instr(cwd, ?) = 1)",
            [worktree],
            |row| row.try_into(),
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

//! Single facts about dsh that must outlive the gateway.

use super::{Result, Sql, sql::Json};
use crate::model::{DisplacedDefault, Time};

#[derive(Clone, Copy)]
pub struct Meta<'a>(pub(super) Sql<'a>);

impl Meta<'_> {
    /// Known only for a dsh that we launched.
    pub fn dsh_started_at(self) -> Result<Option<Time>> {
        self.0
            .value("SELECT value FROM meta WHERE key = 'dsh_started_at'", [])
    }

    pub fn set_dsh_started_at(self, at: Time) -> Result<()> {
        self.0
            .run("REPLACE INTO meta VALUES ('dsh_started_at', ?)", [at])
    }

    /// When the gateway that takes checkpoints started. `None` if they are off.
    pub fn recording_since(self) -> Result<Option<Time>> {
        self.0
            .value("SELECT value FROM meta WHERE key = 'recording_since'", [])
    }

    pub fn set_recording_since(self, since: Option<Time>) -> Result<()> {
        match since {
            Some(at) => self
                .0
                .run("REPLACE INTO meta VALUES ('recording_since', ?)", [at]),
            None => self
                .0
                .run("DELETE FROM meta WHERE key = 'recording_since'", []),
        }
    }

    /// A write as large as an ordinary one, to find out whether the disk takes them again.
    pub fn probe(self) -> Result<()> {
        self.0
            .run("REPLACE INTO meta VALUES ('probe', randomblob(65536))", [])
    }

    /// What the latest warning on a subject was about, so that it is given once.
    pub fn warning(self, subject: &str) -> Result<Option<String>> {
        let sql = "SELECT value FROM meta WHERE key = 'warned:' || ?";
        self.0.value(sql, [subject])
    }

    pub fn set_warning(self, subject: &str, about: Option<&str>) -> Result<()> {
        match about {
            Some(about) => {
                let sql = "REPLACE INTO meta VALUES ('warned:' || ?, ?)";
                self.0.run(sql, [subject, about])
            }
            None => {
                let sql = "DELETE FROM meta WHERE key = 'warned:' || ?";
                self.0.run(sql, [subject])
            }
        }
    }

    /// The workspaces that dsh's sidebar has for worktrees, by their folders.
    pub fn workspaces(self) -> Result<Vec<(String, String)>> {
        let sql = "SELECT substr(key, length('workspace:') + 1), value FROM meta
             WHERE key GLOB 'workspace:*'";
        self.0.rows(sql, [], |row| row.try_into())
    }

    pub fn add_workspace(self, folder: &str, id: &str) -> Result<()> {
        let sql = "REPLACE INTO meta VALUES ('workspace:' || ?, ?)";
        self.0.run(sql, [folder, id])
    }

    pub fn remove_workspace(self, folder: &str) -> Result<()> {
        let sql = "DELETE FROM meta WHERE key = 'workspace:' || ?";
        self.0.run(sql, [folder])
    }

    pub fn displaced_default(self) -> Result<Option<DisplacedDefault>> {
        let stored = self
            .0
            .value("SELECT value FROM meta WHERE key = 'displaced_default'", [])?;
        Ok(stored.map(|Json((saved, displaced_by))| DisplacedDefault {
            saved,
            displaced_by,
        }))
    }

    pub fn set_displaced_default(self, displaced: Option<DisplacedDefault>) -> Result<()> {
        let Some(DisplacedDefault {
            saved,
            displaced_by,
        }) = displaced
        else {
            return self
                .0
                .run("DELETE FROM meta WHERE key = 'displaced_default'", []);
        };
        self.0.run(
            "REPLACE INTO meta VALUES ('displaced_default', ?)",
            [Json((saved, displaced_by))],
        )
    }
}

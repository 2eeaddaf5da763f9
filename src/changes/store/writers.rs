//! Who could write when, and the edits that each made.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use rusqlite::{Result, Row, params};
use serde::{Deserialize, Serialize};

use super::{PathBytes, Tables};
use crate::{
    ledger::Json,
    lifecycle::files::{Span, Version, ownership::WriterId},
    model::{Doubt, OpId, SessionId, Standing, Time},
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Writer {
    pub id: WriterId,
    /// If it was known when the writer began, or has been found since.
    #[serde(skip)]
    pub op: Option<OpId>,
    pub session_id: SessionId,
    /// dsh's number for the turn.
    pub turn: Option<i64>,
    pub at: Time,
    pub role: Role,
    pub project: PathBuf,
    /// Where a command or job may write in the project.
    pub folder: PathBuf,
    /// The root of what is scanned for it, if anything is.
    pub tree: Option<PathBuf>,
    pub command: Option<String>,
    pub has_full_access: bool,
    pub gap: Option<Gap>,
    pub commits: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Role {
    FileTool,
    #[default]
    Command,
    Job,
    /// An op from its start to its end, where no guard tells of its steps.
    WholeOp,
    /// These two have where the op's changes were afterwards.
    Undo(Standing),
    Apply(Standing),
}

/// Why some of what a writer did may be missing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Gap {
    TooWide,
    /// A folder's permissions kept us out.
    Unreadable(String),
    /// The checkpoint before it could not be stored.
    NotStored,
    Restarted,
    /// What format 2 said of the op.
    Earlier(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NewEdit {
    pub before: Version,
    pub after: Version,
    pub is_ignored: bool,
    pub doubt: Option<Doubt>,
    pub rivals: Vec<WriterId>,
    /// A path that need not be Unicode.
    pub moved_from: Option<OsString>,
}

pub struct StoredEdit {
    pub number: i64,
    pub writer: WriterId,
    pub path: PathBuf,
    pub is_reversed: bool,
    pub edit: NewEdit,
}

impl Writer {
    pub fn new(role: Role) -> Self {
        Self {
            id: WriterId(getrandom::u64().unwrap_or_default().cast_signed()),
            at: Time::now(),
            role,
            ..Self::default()
        }
    }
}

impl NewEdit {
    pub fn certain(Span { before, after }: Span, is_ignored: bool) -> Self {
        Self {
            before,
            after,
            is_ignored,
            doubt: None,
            rivals: Vec::new(),
            moved_from: None,
        }
    }

    pub fn span(&self) -> Span {
        Span {
            before: self.before,
            after: self.after,
        }
    }
}

fn writer_in(row: &Row) -> Result<Writer> {
    let Json(writer) = row.get("writer")?;
    let op = row.get("op_id")?;
    Ok(Writer { op, ..writer })
}

fn edit_in(row: &Row) -> Result<StoredEdit> {
    Ok(StoredEdit {
        number: row.get("no")?,
        writer: WriterId(row.get("writer")?),
        path: row.get::<_, PathBytes<_>>("path")?.0,
        is_reversed: row.get("is_reversed")?,
        edit: row.get::<_, Json<_>>("edit")?.0,
    })
}

impl Tables<'_> {
    pub fn save_writer(self, writer: &Writer, is_open: bool) -> Result<()> {
        self.0.run(
            "INSERT INTO writers VALUES (?1, ?2, ?3, ?4, 1, ?5)
             ON CONFLICT DO UPDATE SET is_open = ?4, is_new = 1, writer = ?5",
            params![writer.id.0, writer.op, writer.at, is_open, Json(writer)],
        )
    }

    pub fn has_writer(self, WriterId(id): WriterId) -> Result<bool> {
        self.0.exists("SELECT 1 FROM writers WHERE id = ?", [id])
    }

    pub fn open_writers(self) -> Result<Vec<Writer>> {
        self.0
            .rows("SELECT * FROM writers WHERE is_open", [], writer_in)
    }

    pub fn new_writers(self) -> Result<Vec<Writer>> {
        self.0.rows(
            "SELECT * FROM writers WHERE is_new ORDER BY at",
            [],
            writer_in,
        )
    }

    /// Oldest first.
    pub fn writers_of(self, op: &OpId) -> Result<Vec<Writer>> {
        self.0.rows(
            "SELECT * FROM writers WHERE op_id = ? ORDER BY at",
            [op],
            writer_in,
        )
    }

    pub fn assign(self, WriterId(id): WriterId, op: &OpId) -> Result<()> {
        self.0
            .run("UPDATE writers SET op_id = ? WHERE id = ?", params![op, id])
    }

    /// Says that the ledger's record of the op lacks nothing.
    pub fn set_recorded(self, op: &OpId) -> Result<()> {
        self.0.run(
            "UPDATE writers SET is_new = 0 WHERE op_id = ? AND is_new",
            [op],
        )
    }

    pub fn last_edit_of(self, op: &OpId) -> Result<Option<i64>> {
        let sql =
            "SELECT max(no) FROM writers CROSS JOIN edits ON edits.writer = id WHERE op_id = ?";
        self.0.value(sql, [op])
    }

    pub fn remove_writers_of(self, op: &OpId) -> Result<()> {
        self.0.run("DELETE FROM units WHERE op_id = ?", [op])?;
        self.0.run("DELETE FROM writers WHERE op_id = ?", [op])
    }

    pub fn remove_writer(self, WriterId(id): WriterId) -> Result<()> {
        self.0.run("DELETE FROM writers WHERE id = ?", [id])
    }

    pub fn add_edit(self, WriterId(id): WriterId, path: &Path, edit: &NewEdit) -> Result<i64> {
        let sql = "INSERT INTO edits (writer, path, edit) VALUES (?, ?, ?)";
        self.0.run(sql, params![id, PathBytes(path), Json(edit)])?;
        Ok(self.0.last_rowid())
    }

    pub fn edits_by(self, WriterId(id): WriterId) -> Result<Vec<StoredEdit>> {
        self.0.rows(
            "SELECT * FROM edits WHERE writer = ? ORDER BY no",
            [id],
            edit_in,
        )
    }

    pub fn remove_edits_by(self, WriterId(id): WriterId) -> Result<()> {
        self.0.run("DELETE FROM edits WHERE writer = ?", [id])
    }

    /// Oldest first.
    pub fn edits_of(self, op: &OpId) -> Result<Vec<StoredEdit>> {
        let sql = "SELECT edits.* FROM writers CROSS JOIN edits ON edits.writer = id
             WHERE op_id = ? ORDER BY no";
        self.0.rows(sql, [op], edit_in)
    }

    pub fn set_reversed(self, edit: i64) -> Result<()> {
        self.0
            .run("UPDATE edits SET is_reversed = 1 WHERE no = ?", [edit])
    }

    pub fn add_news(self, session_id: &SessionId, path: &str, is_undone: bool) -> Result<()> {
        self.0.run(
            "REPLACE INTO news VALUES (?, ?, ?)",
            params![session_id, path, is_undone],
        )
    }

    pub fn sessions_with_news(self) -> Result<Vec<SessionId>> {
        self.0.values("SELECT DISTINCT session_id FROM news", [])
    }

    /// Each path, with whether it was undone or else applied.
    pub fn take_news(self, session_id: &SessionId) -> Result<Vec<(String, bool)>> {
        let sql = "DELETE FROM news WHERE session_id = ? RETURNING path, is_undone";
        self.0.rows(sql, [session_id], |row| row.try_into())
    }
}

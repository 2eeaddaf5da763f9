//! Puts a session's texts into the index, and takes them out.

use rusqlite::params;

use super::words::tokens;
use crate::{
    ledger::{Db, Result, Sql},
    model::{MessageId, Time},
};

/// A text's number is its session's, shifted, plus a counter. The index alone then says which
/// sessions have a term. Counter 0 is the title.
const SESSION_SHIFT: u32 = 24;

/// The first and the last number that a session's texts can have.
pub(super) fn text_numbers(session_number: i64) -> (i64, i64) {
    (
        session_number << SESSION_SHIFT,
        ((session_number + 1) << SESSION_SHIFT) - 1,
    )
}

/// One session's part of the index.
pub struct Index<'a> {
    sql: Sql<'a>,
    session_number: i64,
}

impl<'a> Index<'a> {
    pub fn of(db: Db<'a>, session_number: i64) -> Self {
        Self {
            sql: db.sql,
            session_number,
        }
    }

    pub fn add(&self, message_id: &MessageId, text: &str, time: Time) -> Result<()> {
        let (title, last) = text_numbers(self.session_number);
        let newest = self.sql.value(
            "SELECT max(no) FROM texts WHERE no BETWEEN ? AND ?",
            [title, last],
        )?;
        let number = newest.unwrap_or(title) + 1;
        if self.sql.changes(
            "INSERT OR IGNORE INTO texts VALUES (?, ?, ?)",
            params![number, message_id, text],
        )? {
            self.sql.run(
                "INSERT INTO text_index (rowid, tokens) VALUES (?, ?)",
                params![number, tokens(text)],
            )?;
            let sql = "UPDATE sessions SET active_at = max(active_at, ?) WHERE no = ?";
            self.sql.run(sql, params![time, self.session_number])?;
        }
        Ok(())
    }

    pub fn set_title(&self, title: &str) -> Result<()> {
        let (number, _) = text_numbers(self.session_number);
        self.sql.run(
            "REPLACE INTO texts VALUES (?, NULL, ?)",
            params![number, title],
        )?;
        self.sql.run(
            "REPLACE INTO text_index (rowid, tokens) VALUES (?, ?)",
            params![number, tokens(title)],
        )
    }

    pub fn forget(&self) -> Result<()> {
        let (first, last) = text_numbers(self.session_number);
        let sql = "DELETE FROM texts WHERE no BETWEEN ? AND ? RETURNING no";
        let removed = self.sql.values::<i64>(sql, [first, last])?;
        for number in &removed {
            self.sql
                .run("DELETE FROM text_index WHERE rowid = ?", [number])?;
        }
        if !removed.is_empty() {
            // Until the index is merged, deleted words are only marked.
            self.sql.run(
                "INSERT INTO text_index (text_index) VALUES ('optimize')",
                [],
            )?;
        }
        Ok(())
    }
}

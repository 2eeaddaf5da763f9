//! The sessions that dsh has, and how far each one's log has been read.

use std::collections::HashSet;

use rusqlite::params;

use super::{Db, Result};
use crate::{
    dsh::{Mark, Session},
    model::Time,
};

impl Db<'_> {
    pub fn add_session(&self, session: &Session) -> Result<()> {
        self.run(
            "INSERT INTO sessions (session_id, parent_id, is_subagent, cwd) VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT DO UPDATE SET listed = 1, cwd = coalesce(?4, cwd) WHERE NOT listed OR cwd IS NOT coalesce(?4, cwd)",
            params![session.id, session.parent, session.is_subagent, session.cwd],
        )
        .map(drop)
    }

    /// Takes dsh's whole list. A session that has left it keeps its ops and its cost.
    pub fn list_sessions(&self, sessions: &[Session]) -> Result<()> {
        let present: HashSet<_> = sessions.iter().map(|session| session.id.as_str()).collect();
        for known in self.values::<String>("SELECT session_id FROM sessions WHERE listed", [])? {
            if !present.contains(known.as_str()) {
                self.run(
                    "UPDATE sessions SET listed = 0 WHERE session_id = ?",
                    [known],
                )?;
            }
        }
        // Always a change, so that it shows whether the disk takes writes again.
        self.run("REPLACE INTO meta VALUES ('listed_at', ?)", [Time::now()])?;
        sessions
            .iter()
            .try_for_each(|session| self.add_session(session))
    }

    pub fn set_archived(&self, session_ids: &[String]) -> Result<()> {
        self.run("DELETE FROM archived", [])?;
        session_ids.iter().try_for_each(|id| {
            self.run("INSERT OR IGNORE INTO archived VALUES (?)", [id])
                .map(drop)
        })
    }

    pub fn is_archived(&self, session_id: &str) -> Result<bool> {
        self.exists("SELECT 1 FROM archived WHERE session_id = ?", [session_id])
    }

    /// A session that dsh still has. `running` and `preset` are not kept here.
    pub fn session(&self, session_id: &str) -> Result<Option<Session>> {
        self.row(
            "SELECT cwd, parent_id, is_subagent FROM sessions WHERE session_id = ? AND listed",
            [session_id],
            |row| {
                let (cwd, parent, is_subagent) = row.try_into()?;
                Ok(Session {
                    id: session_id.to_owned(),
                    cwd,
                    parent,
                    is_subagent,
                    ..Session::default()
                })
            },
        )
    }

    /// Where a session works now, if it has left the folder that dsh lists.
    pub fn moved_to(&self, session_id: &str) -> Result<Option<String>> {
        Ok(self.reading(session_id)?.folder)
    }

    pub fn mark(&self, session_id: &str) -> Result<Option<Mark>> {
        let sql = "SELECT mark_seq, mark_time FROM sessions WHERE session_id = ? AND mark_seq IS NOT NULL";
        self.row(sql, [session_id], |row| {
            Ok(Mark {
                seq: row.get(0)?,
                time: row.get(1)?,
            })
        })
    }

    /// How many log entries were skipped as malformed.
    pub fn flagged_events(&self) -> Result<i64> {
        Ok(self.value("SELECT count(*) FROM flagged", [])?.unwrap_or(0))
    }
}

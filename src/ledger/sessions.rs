//! The sessions that dsh has, and how far each one's log has been read.

use std::collections::HashSet;

use rusqlite::params;

use super::{
    Result,
    sql::{Json, Sql, json_in},
};
use crate::{
    lifecycle::SessionState,
    model::{Session, SessionId, Time, log::Mark},
};

pub struct StoredSession {
    /// Its place in the ledger, by which `search` numbers its texts.
    pub number: i64,
    /// `running` and `preset` are not kept.
    pub session: Session,
    /// Whether dsh still has it.
    pub is_listed: bool,
    /// The reader's, at the mark.
    pub state: SessionState,
    /// No text from up to this time is kept.
    pub forgotten_through: Option<Time>,
}

#[derive(Clone, Copy)]
pub struct Sessions<'a>(pub(super) Sql<'a>);

impl Sessions<'_> {
    pub fn add(self, session: &Session) -> Result<()> {
        self.0.run(
            "INSERT INTO sessions (session_id, parent_id, is_subagent, cwd) VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT DO UPDATE SET listed = 1, cwd = coalesce(?4, cwd)
             WHERE NOT listed OR cwd IS NOT coalesce(?4, cwd)",
            params![session.id, session.parent, session.is_subagent, session.cwd],
        )
    }

    /// Takes dsh's whole list. A session that has left it keeps all that the ledger has of it.
    pub fn set_listed(self, sessions: &[Session]) -> Result<()> {
        let present: HashSet<_> = sessions.iter().map(|session| &session.id).collect();
        for known in self
            .0
            .values::<SessionId>("SELECT session_id FROM sessions WHERE listed", [])?
        {
            if !present.contains(&known) {
                self.0.run(
                    "UPDATE sessions SET listed = 0 WHERE session_id = ?",
                    [known],
                )?;
            }
        }
        // Always a change, so that it shows whether the disk takes writes again.
        self.0
            .run("REPLACE INTO meta VALUES ('listed_at', ?)", [Time::now()])?;
        sessions.iter().try_for_each(|session| self.add(session))
    }

    /// The folders of the sessions after the one with that number, each with its latest's number.
    pub fn folders_after(self, number: i64) -> Result<Vec<(i64, String)>> {
        let sql = "SELECT max(no), cwd FROM sessions WHERE no > ? AND cwd IS NOT NULL
             GROUP BY cwd ORDER BY 1";
        self.0.rows(sql, [number], |row| row.try_into())
    }

    pub fn get(self, session_id: &SessionId) -> Result<Option<StoredSession>> {
        self.0.row(
            "SELECT * FROM sessions WHERE session_id = ?",
            [session_id],
            |row| {
                let session = Session {
                    cwd: row.get("cwd")?,
                    parent: row.get("parent_id")?,
                    is_subagent: row.get("is_subagent")?,
                    ..Session::with_id(session_id.clone())
                };
                Ok(StoredSession {
                    number: row.get("no")?,
                    session,
                    is_listed: row.get("listed")?,
                    state: json_in(row, "reading")?.unwrap_or_default(),
                    forgotten_through: row.get("forgotten_through")?,
                })
            },
        )
    }

    pub fn state(self, session_id: &SessionId) -> Result<SessionState> {
        let state = self.0.value(
            "SELECT reading FROM sessions WHERE session_id = ?",
            [session_id],
        )?;
        Ok(state.map(|Json(state)| state).unwrap_or_default())
    }

    pub fn mark(self, session_id: &SessionId) -> Result<Option<Mark>> {
        let sql = "SELECT mark_seq, mark_time FROM sessions WHERE session_id = ? AND mark_seq IS NOT NULL";
        self.0.row(sql, [session_id], |row| {
            Ok(Mark {
                seq: row.get(0)?,
                time: row.get(1)?,
            })
        })
    }

    pub fn set_checkpoint(
        self,
        session_id: &SessionId,
        mark: Mark,
        state: &SessionState,
    ) -> Result<()> {
        let sql = "UPDATE sessions SET mark_seq = ?, mark_time = ?, reading = ?
             WHERE session_id = ?";
        self.0
            .run(sql, params![mark.seq, mark.time, Json(state), session_id])
    }

    pub fn set_title(self, session_id: &SessionId, title: &str) -> Result<()> {
        self.0.run(
            "UPDATE sessions SET title = ? WHERE session_id = ?",
            params![title, session_id],
        )
    }

    /// The session and its subagents at any depth.
    pub fn family(self, root: &SessionId) -> Result<Vec<SessionId>> {
        self.0.values(
            "WITH RECURSIVE family(id) AS (VALUES (?)
               UNION SELECT session_id FROM sessions JOIN family ON parent_id = id WHERE is_subagent)
             SELECT id FROM family",
            [root],
        )
    }

    pub fn set_forgotten(
        self,
        session_id: &SessionId,
        through: Time,
        state: &SessionState,
    ) -> Result<()> {
        self.0.run(
            "UPDATE sessions SET title = NULL, reading = ?,
               forgotten_through = max(?, coalesce(mark_time, 0)) WHERE session_id = ?",
            params![Json(state), through, session_id],
        )
    }

    pub fn set_archived(self, session_ids: &[SessionId]) -> Result<()> {
        self.0.run("DELETE FROM archived", [])?;
        let archive = |id| {
            self.0
                .run("INSERT OR IGNORE INTO archived VALUES (?)", [id])
        };
        session_ids.iter().try_for_each(archive)
    }

    pub fn is_archived(self, session_id: &SessionId) -> Result<bool> {
        self.0
            .exists("SELECT 1 FROM archived WHERE session_id = ?", [session_id])
    }

    /// The forks that lead from `session_id` to the folder's current session, in that order. Empty if
    /// that does not descend from it.
    pub fn forks_to_current(self, session_id: &SessionId, cwd: &str) -> Result<Vec<SessionId>> {
        let mut forks = Vec::new();
        let mut next = self.current_in(cwd)?;
        while let Some(id) = next.filter(|id| !forks.contains(id)) {
            if id == *session_id {
                forks.reverse();
                return Ok(forks);
            }
            next = self.get(&id)?.and_then(|it| it.session.parent);
            forks.push(id);
        }
        Ok(Vec::new())
    }

    pub fn current_in(self, folder: &str) -> Result<Option<SessionId>> {
        self.0.value(
            "SELECT session_id FROM current_sessions WHERE project = ?",
            [folder],
        )
    }

    pub fn set_current(self, folder: &str, session_id: &SessionId) -> Result<()> {
        self.0.run(
            "REPLACE INTO current_sessions VALUES (?, ?)",
            params![folder, session_id],
        )
    }

    /// Notes a malformed event. Returns whether it is a new one.
    pub fn flag(self, session_id: &SessionId, time: Time, kind: &str) -> Result<bool> {
        self.0.changes(
            "INSERT OR IGNORE INTO flagged VALUES (?, ?, ?)",
            params![session_id, time, kind],
        )
    }

    pub fn flagged_events(self) -> Result<i64> {
        self.0.count("SELECT count(*) FROM flagged", [])
    }
}

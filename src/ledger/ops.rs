//! The table of ops.

use rusqlite::{Row, ToSql, params, params_from_iter};

use super::{
    Result,
    deferred::Deferred,
    sql::{Json, Sql, json_in},
    stored::{StoredDetails, StoredOrder, StoredState},
};
use crate::{
    lifecycle::{OpDetails, OpHead, OpKey, OpState},
    model::{MessageId, OpId, OpStatus, SessionId, Time},
};

const HEADS: &str = "SELECT no, op_id, session_id, cwd, caller, started_at, state, terms,
      message_id IS NOT NULL AS is_logged
    FROM ops LEFT JOIN orders ON op = no";

const IS_IN_FOLDER: &str = " AND EXISTS (SELECT 1 FROM (SELECT ? AS top) WHERE cwd = top
    OR substr(cwd, 1, length(top) + 1) IN (top || '/', top || '\\')
    OR top = (SELECT project FROM folders WHERE folder = cwd))";

pub struct NewOp<'a> {
    /// `None` takes the next.
    pub key: Option<OpKey>,
    pub id: &'a OpId,
    pub session_id: Option<&'a SessionId>,
    pub message_id: Option<&'a MessageId>,
    pub task: &'a str,
    pub cwd: Option<&'a str>,
    pub caller: &'a str,
    pub started_at: Time,
    pub state: OpState,
}

#[derive(Default)]
pub struct OpFilter {
    /// Any of these. With none, every op fits.
    pub statuses: Vec<OpStatus>,
    pub session_id: Option<SessionId>,
    pub caller: Option<String>,
    /// In this folder, below it, or of this project.
    pub folder: Option<String>,
    /// A part of the task.
    pub text: Option<String>,
    /// Only ops that come after this one in the list.
    pub after: Option<OpKey>,
    pub limit: u32,
}

fn head_in(row: &Row) -> Result<OpHead> {
    Ok(OpHead {
        key: row.get("no")?,
        id: row.get("op_id")?,
        session_id: row.get("session_id")?,
        cwd: row.get("cwd")?,
        caller: row.get("caller")?,
        started_at: row.get("started_at")?,
        state: row.get::<_, Json<StoredState>>("state")?.0.into(),
        order: json_in::<StoredOrder>(row, "terms")?.map(Into::into),
        is_logged: row.get("is_logged")?,
    })
}

#[derive(Clone, Copy)]
pub struct Ops<'a>(pub(super) Sql<'a>, pub(super) Option<&'a Deferred>);

impl Ops<'_> {
    fn heads(self, sql: &str, params: impl rusqlite::Params) -> Result<Vec<OpHead>> {
        let mut heads = self.0.rows(sql, params, head_in)?;
        if let Some(deferred) = self.1 {
            heads.iter_mut().for_each(|head| deferred.apply_to(head));
        }
        Ok(heads)
    }

    pub fn insert(self, op: NewOp) -> Result<OpKey> {
        let NewOp {
            key,
            id,
            session_id,
            message_id,
            task,
            cwd,
            caller,
            started_at,
            state,
        } = op;
        let (status, state) = (state.status(), Json(StoredState::from(state)));
        self.0.run(
            "INSERT INTO ops (no, op_id, session_id, message_id, cwd, caller, started_at, status, state, task)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![key, id, session_id, message_id, cwd, caller, started_at, status, state, task],
        )?;
        Ok(OpKey(self.0.last_rowid()))
    }

    pub fn next_key(self) -> Result<OpKey> {
        Ok(OpKey(self.0.count("SELECT max(no) FROM ops", [])? + 1))
    }

    /// By its id, or by the one that it had before an import.
    pub fn find(self, id: &OpId) -> Result<Option<OpKey>> {
        self.0.value(
            "SELECT no FROM ops WHERE op_id = ?1 OR former_id = ?1",
            [id],
        )
    }

    /// A few of those whose ids begin in this way.
    pub fn beginning_with(self, start: &str) -> Result<Vec<(OpKey, OpId)>> {
        let sql =
            "SELECT no, op_id FROM ops WHERE op_id >= ?1 AND op_id < ?1 || char(0x10FFFF) LIMIT 5";
        self.0.rows(sql, [start], |row| row.try_into())
    }

    /// The op that a prompt began, and its session.
    pub fn begun_by(self, message_id: &MessageId) -> Result<Option<(OpKey, SessionId)>> {
        let sql = "SELECT no, session_id FROM ops WHERE message_id = ?";
        self.0.row(sql, [message_id], |row| row.try_into())
    }

    pub fn head(self, op: OpKey) -> Result<OpHead> {
        let head = self.heads(&format!("{HEADS} WHERE no = ?"), [op])?.pop();
        head.ok_or(rusqlite::Error::QueryReturnedNoRows)
    }

    /// Those that have not ended, oldest first.
    pub fn unended(self) -> Result<Vec<OpHead>> {
        self.heads(
            &format!("{HEADS} WHERE status = 'running' ORDER BY started_at"),
            [],
        )
    }

    pub fn unended_in(self, session_id: &SessionId) -> Result<Vec<OpHead>> {
        // The plus keeps SQLite from reading all of a long session's ops by their own index.
        let sql =
            format!("{HEADS} WHERE status = 'running' AND +session_id = ? ORDER BY started_at");
        self.heads(&sql, [session_id])
    }

    /// Those of a session that began in a span of time, both ends included.
    pub fn started_between(
        self,
        session_id: &SessionId,
        from: Time,
        to: Time,
    ) -> Result<Vec<OpHead>> {
        let sql = format!("{HEADS} WHERE session_id = ? AND started_at BETWEEN ? AND ?");
        self.heads(&sql, params![session_id, from, to])
    }

    /// The imported ops of a session that dsh's log has not accounted for.
    pub fn imported_in(self, session_id: &SessionId) -> Result<Vec<OpHead>> {
        let sql = format!("{HEADS} WHERE session_id = ? AND message_id IS NULL AND op IS NULL");
        self.heads(&sql, [session_id])
    }

    /// Newest first, and one more than the limit if there is one.
    pub fn page(self, filter: &OpFilter) -> Result<Vec<OpHead>> {
        fn given<T: ToSql>(value: &Option<T>) -> Option<&dyn ToSql> {
            value.as_ref().map(|value| value as &dyn ToSql)
        }
        let conditions = [
            (" AND session_id = ?", given(&filter.session_id)),
            (" AND caller = ?", given(&filter.caller)),
            (IS_IN_FOLDER, given(&filter.folder)),
            (" AND instr(lower(task), lower(?))", given(&filter.text)),
            (
                " AND (started_at, no) < (SELECT started_at, no FROM ops WHERE no = ?)",
                given(&filter.after),
            ),
        ];
        let in_force = conditions
            .into_iter()
            .filter_map(|(clause, value)| Some((clause, value?)));
        let (mut clauses, mut arguments): (String, Vec<_>) = in_force.unzip();
        if !filter.statuses.is_empty() {
            let places = vec!["?"; filter.statuses.len()].join(", ");
            clauses += &format!(" AND status IN ({places})");
            arguments.extend(filter.statuses.iter().map(|it| it as &dyn ToSql));
        }
        let one_more = filter.limit + 1;
        arguments.push(&one_more);
        let sql = format!("{HEADS} WHERE 1{clauses} ORDER BY started_at DESC, no DESC LIMIT ?");
        self.heads(&sql, params_from_iter(arguments))
    }

    /// The projects of the latest ops, the most recent first.
    pub fn recent_projects(self, limit: u32) -> Result<Vec<String>> {
        let sql = "SELECT coalesce(project, cwd) AS place
            FROM (SELECT cwd, started_at FROM ops WHERE cwd NOTNULL ORDER BY started_at DESC LIMIT 5000)
            LEFT JOIN folders ON folder = cwd GROUP BY place ORDER BY max(started_at) DESC LIMIT ?";
        self.0.values(sql, [limit])
    }

    /// Whether its session had an op before it.
    pub fn has_earlier(self, op: &OpHead) -> Result<bool> {
        let sql = "SELECT 1 FROM ops WHERE session_id = ? AND (started_at, no) < (?, ?)";
        self.0
            .exists(sql, params![op.session_id, op.started_at, op.key])
    }

    pub fn count_by_status(self) -> Result<Vec<(OpStatus, i64)>> {
        self.0.rows(
            "SELECT status, count(*) FROM ops GROUP BY status",
            [],
            |row| row.try_into(),
        )
    }

    pub fn set_state(self, op: OpKey, state: OpState) -> Result<()> {
        let (status, state) = (state.status(), Json(StoredState::from(state)));
        self.0.run(
            "UPDATE ops SET status = ?, state = ? WHERE no = ?",
            params![status, state, op],
        )
    }

    pub fn task(self, op: OpKey) -> Result<String> {
        Ok(self
            .0
            .value("SELECT task FROM ops WHERE no = ?", [op])?
            .unwrap_or_default())
    }

    /// Its first characters.
    pub fn start_of_task(self, op: OpKey, length: u32) -> Result<String> {
        let sql = "SELECT substr(task, 1, ?) FROM ops WHERE no = ?";
        Ok(self.0.value(sql, params![length, op])?.unwrap_or_default())
    }

    /// Only for an op that has not been sent.
    pub fn set_session(self, op: OpKey, session_id: &SessionId) -> Result<()> {
        self.0.run(
            "UPDATE ops SET session_id = ? WHERE no = ?",
            params![session_id, op],
        )
    }

    pub fn set_task(self, op: OpKey, task: &str) -> Result<()> {
        self.0
            .run("UPDATE ops SET task = ? WHERE no = ?", params![task, op])
    }

    /// The first prompt stands.
    pub fn set_prompt(self, op: OpKey, message_id: &MessageId) -> Result<()> {
        let sql = "UPDATE ops SET message_id = ? WHERE no = ? AND message_id IS NULL";
        self.0.run(sql, params![message_id, op])
    }

    pub fn details(self, op: OpKey) -> Result<OpDetails> {
        let stored = self
            .0
            .value::<Json<StoredDetails>>("SELECT details FROM ops WHERE no = ?", [op])?;
        Ok(stored
            .map(|Json(details)| details.into())
            .unwrap_or_default())
    }

    pub fn update_details(self, op: OpKey, change: impl FnOnce(&mut OpDetails)) -> Result<()> {
        let mut details = self.details(op)?;
        change(&mut details);
        let details = Json(StoredDetails::from(details));
        self.0.run(
            "UPDATE ops SET details = ? WHERE no = ?",
            params![details, op],
        )
    }

    pub fn set_caller(self, op: OpKey, caller: &str) -> Result<()> {
        self.0.run(
            "UPDATE ops SET caller = ? WHERE no = ?",
            params![caller, op],
        )
    }

    /// The old id goes on finding it.
    pub fn rename(self, op: OpKey, id: &OpId, caller: &str) -> Result<()> {
        let sql = "UPDATE ops SET former_id = op_id, op_id = ?, caller = ? WHERE no = ?";
        self.0.run(sql, params![id, caller, op])
    }
}

//! Notices, stored as they were published, and the outbox through which they reach notifiers.

use rusqlite::{Row, params};
use serde::Serialize;

use super::{
    Result,
    sql::{Json, Sql},
    stored,
};
use crate::model::{Notice, NoticeType, Op, SessionId, Time, secret};

/// How long a client may be away and still resume the event stream.
const KEPT_FOR_MS: i64 = 30 * 24 * 3_600_000;
/// Often enough to bound the table in a gateway that never restarts.
const TRIM_EVERY: i64 = 256;

/// A notifier, and the notices that it wants.
pub struct Subscription {
    pub target: String,
    pub types: Vec<NoticeType>,
}

#[derive(Clone)]
pub struct Delivery {
    pub seq: i64,
    pub notice: Notice,
    pub attempts: u32,
    pub due_at: Time,
}

impl Notice {
    /// With its stored messages in the reader's language. No notice may go out without this.
    pub fn worded(mut self) -> Self {
        if self.kind == NoticeType::OpFinished {
            stored::word_op_in_notice(&mut self.data);
        }
        self
    }

    /// The same for a notifier. Commands run with their caller's variables, and may print a secret.
    pub fn worded_without_output(mut self) -> Self {
        if self.kind == NoticeType::OpFinished {
            stored::withhold_output_in_notice(&mut self.data);
        }
        self.worded()
    }
}

fn notice_in(row: &Row) -> Result<Notice> {
    let Json(data) = row.get("data")?;
    Ok(Notice {
        id: row.get("notice_id")?,
        kind: row.get("type")?,
        timestamp: row.get("time")?,
        data,
        link: None,
    })
}

fn delivery_in(row: &Row) -> Result<Delivery> {
    Ok(Delivery {
        seq: row.get("seq")?,
        notice: notice_in(row)?,
        attempts: row.get("attempts")?,
        due_at: row.get("due_at")?,
    })
}

#[derive(Clone, Copy)]
pub struct Notices<'a>(pub(super) Sql<'a>, pub(super) &'a [Subscription]);

impl Notices<'_> {
    /// `subject` is the id of the approval or the op.
    pub fn publish(self, kind: NoticeType, subject: &str, record: &impl Serialize) -> Result<()> {
        let now = Time::now();
        self.0.run(
            "INSERT INTO notices (notice_id, type, subject, time, data) VALUES (?, ?, ?, ?, ?)",
            params![secret::new_id("msg"), kind, subject, now, Json(record)],
        )?;
        let seq = self.0.last_rowid();
        for subscription in self
            .1
            .iter()
            .filter(|subscription| subscription.types.contains(&kind))
        {
            let sql = "INSERT OR IGNORE INTO outbox (target, notice, due_at) VALUES (?, ?, ?)";
            self.0.run(sql, params![subscription.target, seq, now])?;
        }
        if seq % TRIM_EVERY == 0 {
            self.forget_old()?;
        }
        Ok(())
    }

    pub fn publish_end_of(self, op: &Op) -> Result<()> {
        self.publish(NoticeType::OpFinished, &op.op_id, &stored::op_in_notice(op))
    }

    /// Drops the deliveries about a subject that are still to be made.
    pub fn withdraw(self, subject: &str) -> Result<()> {
        let sql = "DELETE FROM outbox WHERE (SELECT subject FROM notices WHERE seq = notice) = ?";
        self.0.run(sql, [subject])?;
        let sql =
            "DELETE FROM sent_requests WHERE (SELECT subject FROM notices WHERE seq = notice) = ?";
        self.0.run(sql, [subject])
    }

    /// Notes the address in the link of a request for a decision, unless that has been withdrawn.
    pub fn note_sent_request(self, target: &str, seq: i64, base: Option<&str>) -> Result<()> {
        let sql = "REPLACE INTO sent_requests
             SELECT target, notice, ? FROM outbox WHERE target = ? AND notice = ?";
        self.0.run(sql, params![base, target, seq])
    }

    /// Makes due again the pending requests, made after `since`, whose links do not lead to `base`.
    pub fn resend_requests(self, target: &str, base: &str, since: Time) -> Result<()> {
        // The address may have come back before they were sent again.
        let sql = "DELETE FROM outbox WHERE target = ?1
             AND notice IN (SELECT notice FROM sent_requests WHERE target = ?1 AND base = ?2)";
        self.0.run(sql, [target, base])?;
        let sql = "INSERT OR IGNORE INTO outbox (target, notice, due_at)
             SELECT target, notice, time FROM sent_requests JOIN notices ON seq = notice
             WHERE target = ? AND base IS NOT ? AND time > ?";
        self.0.run(sql, params![target, base, since])
    }

    pub fn remove_in(self, sessions: &[SessionId]) -> Result<()> {
        let sql =
            "DELETE FROM notices WHERE data ->> 'sessionId' IN (SELECT value FROM json_each(?))";
        self.0.run(sql, [Json(sessions)])
    }

    pub(super) fn forget_old(self) -> Result<()> {
        let sql = "SELECT seq FROM notices WHERE time > ? ORDER BY seq LIMIT 1";
        let oldest_kept = self.0.value(sql, [Time::now().0 - KEPT_FOR_MS])?;
        self.0.run(
            "DELETE FROM notices WHERE seq < ?",
            [oldest_kept.unwrap_or(i64::MAX)],
        )
    }

    /// When the ledger was made.
    pub fn kept_since(self) -> Result<Time> {
        Ok(self
            .0
            .value("SELECT value FROM meta WHERE key = 'created_at'", [])?
            .unwrap_or_default())
    }

    pub fn last_seq(self) -> Result<i64> {
        self.0
            .count("SELECT seq FROM sqlite_sequence WHERE name = 'notices'", [])
    }

    pub fn seq_of(self, notice_id: &str) -> Result<Option<i64>> {
        self.0
            .value("SELECT seq FROM notices WHERE notice_id = ?", [notice_id])
    }

    /// Up to a hundred notices after `seq`, oldest first, each with its own.
    pub fn after(self, seq: i64) -> Result<Vec<(i64, Notice)>> {
        let sql = "SELECT * FROM notices WHERE seq > ? ORDER BY seq LIMIT 100";
        self.0
            .rows(sql, [seq], |row| Ok((row.get("seq")?, notice_in(row)?)))
    }

    pub fn undelivered(self) -> Result<i64> {
        self.0.count("SELECT count(*) FROM outbox", [])
    }

    /// The target's delivery that falls due first.
    pub fn next_delivery(self, target: &str) -> Result<Option<Delivery>> {
        let sql = "SELECT * FROM outbox JOIN notices ON seq = notice WHERE target = ? ORDER BY due_at, seq LIMIT 1";
        self.0.row(sql, [target], delivery_in)
    }

    /// The target's deliveries on ops that have not ended well, or failed later, oldest first.
    pub fn undelivered_failures(self, target: &str) -> Result<Vec<Delivery>> {
        let sql = "SELECT * FROM outbox JOIN notices ON seq = notice
             WHERE target = ? AND type = ? AND (data ->> 'status' <> 'ok' OR data ->> 'failedLater')
             ORDER BY seq LIMIT 500";
        self.0
            .rows(sql, params![target, NoticeType::OpFinished], delivery_in)
    }

    /// Unlike a retry, this is no attempt.
    pub fn put_off(self, target: &str, seq: i64, until: Time) -> Result<()> {
        let sql = "UPDATE outbox SET due_at = ? WHERE target = ? AND notice = ?";
        self.0.run(sql, params![until, target, seq])
    }

    /// Puts a delivery off until `retry_at`, or with `None` is done with it.
    pub fn reschedule(self, target: &str, seq: i64, retry_at: Option<Time>) -> Result<()> {
        let Some(retry_at) = retry_at else {
            return self.0.run(
                "DELETE FROM outbox WHERE target = ? AND notice = ?",
                params![target, seq],
            );
        };
        let sql =
            "UPDATE outbox SET attempts = attempts + 1, due_at = ? WHERE target = ? AND notice = ?";
        self.0.run(sql, params![retry_at, target, seq])
    }
}

//! Notices, and the outbox through which they reach notifiers.

use rusqlite::{Row, params};
use serde::Serialize;

use super::{Db, Result, sql::Json};
use crate::{
    model::{Notice, NoticeType, Time},
    secret,
};

/// How long a client may be away and still resume the event stream.
const KEPT_FOR_MS: i64 = 30 * 24 * 3_600_000;

/// A notifier, and the notices that it wants.
pub struct Subscription {
    pub target: String,
    pub types: Vec<NoticeType>,
}

pub struct Delivery {
    pub seq: i64,
    pub notice: Notice,
    pub attempts: u32,
    pub due_at: Time,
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

impl Db<'_> {
    pub(super) fn publish(
        &self,
        kind: NoticeType,
        subject: &str,
        record: &impl Serialize,
    ) -> Result<()> {
        let now = Time::now();
        if kind == NoticeType::ApprovalResolved {
            // Nobody should be woken for a request that is already settled.
            self.run(
                "DELETE FROM outbox WHERE (SELECT subject FROM notices WHERE seq = notice) = ?",
                [subject],
            )?;
        }
        self.run(
            "INSERT INTO notices (notice_id, type, subject, time, data) VALUES (?, ?, ?, ?, ?)",
            params![secret::new_id("msg"), kind, subject, now, Json(record)],
        )?;
        let seq = self.sql.last_insert_rowid();
        for Subscription { target, .. } in self
            .shared
            .subscriptions
            .iter()
            .filter(|it| it.types.contains(&kind))
        {
            self.run(
                "INSERT OR IGNORE INTO outbox (target, notice, due_at) VALUES (?, ?, ?)",
                params![target, seq, now],
            )?;
        }
        // Often enough to bound the table in a gateway that never restarts.
        if seq % 256 == 0 {
            self.forget_old_notices()
        } else {
            Ok(())
        }
    }

    pub(super) fn forget_old_notices(&self) -> Result<()> {
        let oldest_kept = "SELECT seq FROM notices WHERE time > ? ORDER BY seq LIMIT 1";
        let seq = self
            .value(oldest_kept, [Time::now().0 - KEPT_FOR_MS])?
            .unwrap_or(i64::MAX);
        self.run("DELETE FROM notices WHERE seq < ?", [seq])
            .map(drop)
    }

    pub fn last_notice(&self) -> Result<i64> {
        Ok(self
            .value("SELECT seq FROM sqlite_sequence WHERE name = 'notices'", [])?
            .unwrap_or(0))
    }

    pub fn notice_seq(&self, notice_id: &str) -> Result<Option<i64>> {
        self.value("SELECT seq FROM notices WHERE notice_id = ?", [notice_id])
    }

    /// Up to a hundred notices after `seq`, oldest first, each with its own.
    pub fn notices_after(&self, seq: i64) -> Result<Vec<(i64, Notice)>> {
        self.rows(
            "SELECT * FROM notices WHERE seq > ? ORDER BY seq LIMIT 100",
            [seq],
            |row| Ok((row.get("seq")?, notice_in(row)?)),
        )
    }

    pub fn undelivered(&self) -> Result<i64> {
        Ok(self.value("SELECT count(*) FROM outbox", [])?.unwrap_or(0))
    }

    /// The target's delivery that falls due first.
    pub fn next_delivery(&self, target: &str) -> Result<Option<Delivery>> {
        let sql = "SELECT * FROM outbox JOIN notices ON seq = notice WHERE target = ? ORDER BY due_at, seq LIMIT 1";
        self.row(sql, [target], |row| {
            Ok(Delivery {
                seq: row.get("seq")?,
                notice: notice_in(row)?,
                attempts: row.get("attempts")?,
                due_at: row.get("due_at")?,
            })
        })
    }

    /// Puts a delivery off until `retry_at`, or with `None` is done with it.
    pub fn reschedule_delivery(
        &self,
        target: &str,
        seq: i64,
        retry_at: Option<Time>,
    ) -> Result<()> {
        match retry_at {
            Some(at) => self.run(
                "UPDATE outbox SET attempts = attempts + 1, due_at = ? WHERE target = ? AND notice = ?",
                params![at, target, seq],
            ),
            None => self.run("DELETE FROM outbox WHERE target = ? AND notice = ?", params![target, seq]),
        }
        .map(drop)
    }
}

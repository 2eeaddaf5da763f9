//! Paid requests: each stored once, priced, and summed into `spend`.

use rusqlite::{Row, ToSql, params};

use super::{
    Result,
    spend::{Sign, sum_into_spend},
    sql::Sql,
};
use crate::{
    lifecycle::{OpKey, Request, metering::RequestRecord},
    model::{SessionId, Time, Tokens, log::Model},
    tariff::{Tariffs, in_beijing},
};

/// Conditions on `requests`, each with one argument.
const ONE_REQUEST: &str = "requests.no = ?1";
const OF_OP: &str = "op = ?1";
const EVERY_REQUEST: &str = "?1";

pub struct StoredRequest {
    number: i64,
    pub record: RequestRecord,
}

fn request_in(row: &Row) -> Result<StoredRequest> {
    let tokens = |input| -> Result<Tokens> {
        Ok(Tokens {
            input,
            cache_read: row.get("cache_read")?,
            cache_write: row.get("cache_write")?,
            output: row.get("output")?,
            reasoning: row.get("reasoning")?,
        })
    };
    let input: Option<i64> = row.get("input")?;
    let since: Option<Time> = row.get("since")?;
    let record = RequestRecord {
        session_id: row.get("session_id")?,
        slot: row.get("slot")?,
        message_id: row.get("message_id")?,
        op: row.get("op")?,
        by_subagent: row.get("by_subagent")?,
        purpose: row.get("purpose")?,
        turn: row.get("turn")?,
        time: row.get("time")?,
        model: Model {
            provider: row.get("provider")?,
            model: row.get("model")?,
        },
        tokens: input.map(tokens).transpose()?,
        charge_id: row.get("charge_id")?,
        completion: row.get("completion")?,
        cwd: row.get("cwd")?,
        unpaired: since.zip(row.get("until")?),
    };
    let number = row.get("no")?;
    Ok(StoredRequest { number, record })
}

#[derive(Clone, Copy)]
pub struct Requests<'a>(pub(super) Sql<'a>, pub(super) &'a Tariffs);

impl Requests<'_> {
    /// By its message, in whatever session, or else by its slot in this one.
    pub fn logged_as(
        self,
        session_id: &SessionId,
        request: &Request,
    ) -> Result<Option<StoredRequest>> {
        self.0.row(
            "SELECT * FROM requests WHERE message_id = ?1
             UNION ALL SELECT * FROM requests WHERE session_id = ?2 AND slot = ?3",
            params![request.message_id, session_id, request.slot],
            request_in,
        )
    }

    pub fn charged_as(self, charge_id: &str) -> Result<Option<StoredRequest>> {
        let sql = "SELECT * FROM requests WHERE charge_id = ?";
        self.0.row(sql, [charge_id], request_in)
    }

    /// Those that the guard has not told of, and that were seen at `from` or later. Oldest first.
    pub fn only_logged(self, session_id: &SessionId, from: Time) -> Result<Vec<StoredRequest>> {
        self.unpaired(session_id, true, from)
    }

    /// The same for those that the log has not told of.
    pub fn only_charged(self, session_id: &SessionId, from: Time) -> Result<Vec<StoredRequest>> {
        self.unpaired(session_id, false, from)
    }

    fn unpaired(
        self,
        session_id: &SessionId,
        is_logged: bool,
        from: Time,
    ) -> Result<Vec<StoredRequest>> {
        self.0.rows(
            "SELECT * FROM requests INDEXED BY unpaired_requests
             WHERE session_id = ? AND (charge_id IS NULL) = ? AND until >= ? ORDER BY until",
            params![session_id, is_logged, from],
            request_in,
        )
    }

    pub fn insert(self, record: &RequestRecord) -> Result<()> {
        self.put(None, record)?;
        sum_into_spend(self.0, ONE_REQUEST, &self.0.last_rowid(), Sign::Add)
    }

    pub fn replace(self, stored: &StoredRequest, record: &RequestRecord) -> Result<()> {
        let StoredRequest {
            number,
            record: former,
        } = stored;
        if former == record {
            return Ok(());
        }
        let with_former_names = RequestRecord {
            slot: former.slot.clone(),
            message_id: former.message_id.clone(),
            unpaired: former.unpaired,
            ..record.clone()
        };
        if with_former_names == *former {
            return self.put(Some(*number), record);
        }
        sum_into_spend(self.0, ONE_REQUEST, number, Sign::Subtract)?;
        self.put(Some(*number), record)?;
        sum_into_spend(self.0, ONE_REQUEST, number, Sign::Add)
    }

    /// Writes a row with its cost, and leaves `spend` to the caller.
    fn put(self, number: Option<i64>, record: &RequestRecord) -> Result<()> {
        let RequestRecord {
            time,
            tokens,
            model: Model { provider, model },
            ..
        } = record;
        let cost = tokens.and_then(|tokens| self.1.cost(provider, model, *time, tokens));
        let (since, until) = record.unpaired.unzip();
        if number.is_some() {
            self.0.run("DELETE FROM requests WHERE no = ?", [number])?;
        }
        self.0.run(
            "INSERT INTO requests (no, session_id, slot, message_id, op, by_subagent, purpose, turn,
               time, day, provider, model, input, cache_read, cache_write, output, reasoning,
               cost_hit, cost_miss, cost_output, cost_fee, peak,
               charge_id, completion, cwd, since, until)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                number,
                record.session_id,
                record.slot,
                record.message_id,
                record.op,
                record.by_subagent,
                record.purpose,
                record.turn,
                time,
                in_beijing(*time).date().to_string(),
                provider,
                model,
                tokens.map(|tokens| tokens.input),
                tokens.map(|tokens| tokens.cache_read),
                tokens.map(|tokens| tokens.cache_write),
                tokens.map(|tokens| tokens.output),
                tokens.map(|tokens| tokens.reasoning),
                cost.map(|cost| cost.hit),
                cost.map(|cost| cost.miss),
                cost.map(|cost| cost.output),
                cost.map(|cost| cost.fee),
                cost.map(|cost| cost.peak),
                record.charge_id,
                record.completion,
                record.cwd,
                since,
                until,
            ],
        )
    }

    pub fn remove_slot(self, session_id: &SessionId, slot: &str) -> Result<()> {
        let sql = "SELECT no FROM requests WHERE session_id = ? AND slot = ?";
        let number = self.0.value::<i64>(sql, params![session_id, slot])?;
        self.remove(ONE_REQUEST, &number)
    }

    /// Removes the figures that an import gave for a session.
    pub fn remove_imported(self, session_id: &SessionId) -> Result<()> {
        self.remove(
            "requests.session_id = ?1 AND slot GLOB 'import:*'",
            session_id,
        )
    }

    fn remove(self, condition: &str, argument: &dyn ToSql) -> Result<()> {
        if self.0.exists(
            &format!("SELECT 1 FROM requests WHERE {condition}"),
            [argument],
        )? {
            sum_into_spend(self.0, condition, argument, Sign::Subtract)?;
            self.0.run(
                &format!("DELETE FROM requests WHERE {condition}"),
                [argument],
            )?;
        }
        Ok(())
    }

    /// Keeps the sums right through a change to what an op is grouped by, such as its caller.
    pub fn rebook(self, op: OpKey, change: impl FnOnce() -> Result<()>) -> Result<()> {
        sum_into_spend(self.0, OF_OP, &op, Sign::Subtract)?;
        change()?;
        sum_into_spend(self.0, OF_OP, &op, Sign::Add)
    }

    /// Prices every request again if the tariffs differ from those that priced it.
    pub(super) fn follow_tariffs(self) -> Result<()> {
        let fingerprint = &self.1.fingerprint;
        if self.0.exists(
            "SELECT 1 FROM meta WHERE key = 'tariffs' AND value = ?",
            [fingerprint],
        )? {
            return Ok(());
        }
        self.0
            .visit("SELECT * FROM requests ORDER BY no", [], |row| {
                self.reprice(&request_in(row)?)?;
                Ok(true)
            })?;
        self.0.run("DELETE FROM spend", [])?;
        sum_into_spend(self.0, EVERY_REQUEST, &true, Sign::Add)?;
        self.0
            .run("REPLACE INTO meta VALUES ('tariffs', ?)", [fingerprint])
    }

    fn reprice(self, StoredRequest { number, record }: &StoredRequest) -> Result<()> {
        let Model { provider, model } = &record.model;
        let cost = record
            .tokens
            .and_then(|tokens| self.1.cost(provider, model, record.time, tokens));
        self.0.run(
            "UPDATE requests SET cost_hit = ?, cost_miss = ?, cost_output = ?, cost_fee = ?, peak = ?
             WHERE no = ?",
            params![
                cost.map(|cost| cost.hit),
                cost.map(|cost| cost.miss),
                cost.map(|cost| cost.output),
                cost.map(|cost| cost.fee),
                cost.map(|cost| cost.peak),
                number
            ],
        )
    }
}

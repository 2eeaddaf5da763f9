//! Model requests: each stored once, priced, and summed into `spend`.

use clap::ValueEnum;
use rusqlite::{Row, ToSql, params};

use super::{Result, sql::Sql, stored::Word};
use crate::{
    lifecycle::{OpKey, Request},
    model::{Grouping, SessionId, Time, Tokens, log::Model},
    tariff::{Tariffs, in_beijing},
};

/// The columns of `spend` after its key, as sums over `requests`.
pub(super) const SUMS: [&str; 9] = [
    "count(input)",
    "coalesce(sum(input), 0)",
    "coalesce(sum(cache_read), 0)",
    "coalesce(sum(cache_write), 0)",
    "coalesce(sum(output), 0)",
    "coalesce(sum(reasoning), 0)",
    "coalesce(sum(cost_hit + cost_miss + cost_output), 0)",
    "(count(input) - count(cost_hit))",
    "(count(*) - count(input))",
];

/// Conditions on `requests`, each with one argument.
const ONE_REQUEST: &str = "requests.no = ?1";
const OF_OP: &str = "op = ?1";
const EVERY_REQUEST: &str = "?1";

#[derive(Clone, Copy)]
enum Sign {
    Add = 1,
    Subtract = -1,
}

fn key_of(grouping: Grouping) -> &'static str {
    match grouping {
        Grouping::Day => "day",
        Grouping::Model => "iif(requests.model = '', 'unknown', requests.model)",
        Grouping::Project => "coalesce(ops.cwd, sessions.cwd, 'unknown')",
        Grouping::Caller => "coalesce(ops.caller, 'web')",
        // A subagent's spend goes to the session that people see.
        Grouping::Session => "coalesce(ops.session_id, requests.session_id)",
    }
}

struct StoredRequest {
    number: i64,
    session_id: SessionId,
    time: Time,
    model: Model,
    tokens: Option<Tokens>,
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
    Ok(StoredRequest {
        number: row.get("no")?,
        session_id: row.get("session_id")?,
        time: row.get("time")?,
        model: Model {
            provider: row.get("provider")?,
            model: row.get("model")?,
        },
        tokens: row
            .get::<_, Option<i64>>("input")?
            .map(tokens)
            .transpose()?,
    })
}

#[derive(Clone, Copy)]
pub struct Requests<'a>(pub(super) Sql<'a>, pub(super) &'a Tariffs);

impl Requests<'_> {
    /// Stores a request, or adds what is now known to the row that it already has.
    pub fn record(self, session_id: &SessionId, request: &Request) -> Result<()> {
        let known = self.0.row(
            "SELECT * FROM requests WHERE message_id = ?1
             UNION ALL SELECT * FROM requests WHERE session_id = ?2 AND slot = ?3",
            params![request.message_id, session_id, request.slot],
            request_in,
        )?;
        match known {
            None => self.insert(session_id, request),
            Some(known) if known.session_id == *session_id => self.update(known, request),
            // A fork's copy, whose usage may have been stored before its message showed what it was.
            Some(_) => {
                let sql = "SELECT no FROM requests WHERE session_id = ? AND slot = ?";
                self.remove(
                    ONE_REQUEST,
                    &self
                        .0
                        .value::<i64>(sql, params![session_id, request.slot])?,
                )
            }
        }
    }

    fn insert(self, session_id: &SessionId, request: &Request) -> Result<()> {
        let Request {
            slot,
            message_id,
            op,
            by_subagent,
            time,
            model,
            tokens,
        } = request;
        let day = in_beijing(*time).date().to_string();
        self.0.run(
            "INSERT INTO requests (session_id, slot, message_id, op, by_subagent, time, day, provider, model)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![session_id, slot, message_id, op, by_subagent, time, day, model.provider, model.model],
        )?;
        let number = self.0.last_rowid();
        if let Some(tokens) = tokens {
            self.meter(number, model, *time, *tokens)?;
        }
        self.sum_into_spend(ONE_REQUEST, &number, Sign::Add)
    }

    fn update(self, known: StoredRequest, request: &Request) -> Result<()> {
        let sql = "UPDATE requests SET message_id = ? WHERE no = ? AND message_id IS NULL";
        self.0.run(sql, params![request.message_id, known.number])?;
        let is_same = request.tokens == known.tokens && request.model.model == known.model.model;
        let Some(tokens) = request.tokens.filter(|_| !is_same) else {
            return Ok(());
        };
        self.sum_into_spend(ONE_REQUEST, &known.number, Sign::Subtract)?;
        self.meter(known.number, &request.model, known.time, tokens)?;
        self.sum_into_spend(ONE_REQUEST, &known.number, Sign::Add)
    }

    fn meter(
        self,
        number: i64,
        Model { provider, model }: &Model,
        time: Time,
        tokens: Tokens,
    ) -> Result<()> {
        let cost = self.1.cost(provider, model, time, tokens);
        self.0.run(
            "UPDATE requests SET provider = ?, model = ?,
               input = ?, cache_read = ?, cache_write = ?, output = ?, reasoning = ?,
               cost_hit = ?, cost_miss = ?, cost_output = ?, peak = ? WHERE no = ?",
            params![
                provider,
                model,
                tokens.input,
                tokens.cache_read,
                tokens.cache_write,
                tokens.output,
                tokens.reasoning,
                cost.map(|cost| cost.hit),
                cost.map(|cost| cost.miss),
                cost.map(|cost| cost.output),
                cost.map(|cost| cost.peak),
                number
            ],
        )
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
            self.sum_into_spend(condition, argument, Sign::Subtract)?;
            self.0.run(
                &format!("DELETE FROM requests WHERE {condition}"),
                [argument],
            )?;
        }
        Ok(())
    }

    /// Keeps the sums right through a change to what an op is grouped by, such as its caller.
    pub fn rebook(self, op: OpKey, change: impl FnOnce() -> Result<()>) -> Result<()> {
        self.sum_into_spend(OF_OP, &op, Sign::Subtract)?;
        change()?;
        self.sum_into_spend(OF_OP, &op, Sign::Add)
    }

    fn sum_into_spend(self, condition: &str, argument: &dyn ToSql, sign: Sign) -> Result<()> {
        let sums = SUMS.map(|sum| format!("?2 * {sum}")).join(", ");
        for grouping in Grouping::value_variants() {
            let (name, key) = (grouping.stored(), key_of(*grouping));
            let sql = format!(
                "INSERT INTO spend SELECT '{name}', {key}, day, {sums}
                 FROM requests LEFT JOIN ops ON ops.no = op
                   LEFT JOIN sessions ON sessions.session_id = requests.session_id
                 WHERE {condition} GROUP BY 2, 3
                 ON CONFLICT DO UPDATE SET requests = requests + excluded.requests,
                   input = input + excluded.input, cache_read = cache_read + excluded.cache_read,
                   cache_write = cache_write + excluded.cache_write,
                   output = output + excluded.output, reasoning = reasoning + excluded.reasoning,
                   cost = cost + excluded.cost, unpriced = unpriced + excluded.unpriced,
                   unmetered = unmetered + excluded.unmetered"
            );
            self.0.run(&sql, params![argument, sign as i64])?;
        }
        Ok(())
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
                let request = request_in(row)?;
                if let Some(tokens) = request.tokens {
                    self.meter(request.number, &request.model, request.time, tokens)?;
                }
                Ok(true)
            })?;
        self.0.run("DELETE FROM spend", [])?;
        self.sum_into_spend(EVERY_REQUEST, &true, Sign::Add)?;
        self.0
            .run("REPLACE INTO meta VALUES ('tariffs', ?)", [fingerprint])
    }
}

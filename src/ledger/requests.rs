//! Model requests: each stored once, priced, and summed into `spend`.

use rusqlite::{Row, ToSql, params};

use super::{Db, Result};
use crate::{
    dsh::Model,
    model::{Grouping, Time},
    tariff::{Tokens, in_beijing},
};

pub(super) struct Request<'a> {
    pub session_id: &'a str,
    pub slot: &'a str,
    pub message_id: Option<&'a str>,
    pub op: Option<i64>,
    pub by_subagent: bool,
    /// When it began.
    pub time: Time,
    pub model: &'a Model,
    pub tokens: Option<Tokens>,
}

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

fn tokens_in(row: &Row) -> Result<Option<Tokens>> {
    let Some(input) = row.get("input")? else {
        return Ok(None);
    };
    let (cache_read, cache_write) = (row.get("cache_read")?, row.get("cache_write")?);
    Ok(Some(Tokens {
        input,
        cache_read,
        cache_write,
        output: row.get("output")?,
        reasoning: row.get("reasoning")?,
    }))
}

impl Db<'_> {
    /// Stores a request, or adds what is now known to the row that it already has.
    pub(super) fn record_request(&self, request: &Request) -> Result<()> {
        let Request {
            session_id,
            slot,
            message_id,
            op,
            by_subagent,
            time,
            model,
            tokens,
        } = *request;
        let known = self.row(
            "SELECT * FROM requests WHERE message_id = ?1
             UNION ALL SELECT * FROM requests WHERE session_id = ?2 AND slot = ?3",
            params![message_id, session_id, slot],
            |row| {
                Ok((
                    row.get("no")?,
                    row.get::<_, String>("session_id")?,
                    row.get("time")?,
                    row.get::<_, String>("model")?,
                    tokens_in(row)?,
                ))
            },
        )?;
        let (no, time): (i64, Time) = match known {
            // A fork's copy, whose usage may have been stored before its message showed what it was.
            Some((_, owner, ..)) if owner != session_id => {
                let copy = self.value::<i64>(
                    "SELECT no FROM requests WHERE session_id = ? AND slot = ?",
                    [session_id, slot],
                )?;
                return self.remove_requests("requests.no = ?1", copy);
            }
            Some((no, _, began, known_model, known_tokens)) => {
                self.run(
                    "UPDATE requests SET message_id = ?1 WHERE no = ?2 AND message_id IS NULL",
                    params![message_id, no],
                )?;
                if tokens.is_none() || tokens == known_tokens && known_model == model.model {
                    return Ok(());
                }
                self.add_to_spend("requests.no = ?1", &no, -1)?;
                (no, began)
            }
            None => {
                self.run(
                    "INSERT INTO requests (session_id, slot, message_id, op, by_subagent, time, day, provider, model)
                     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    params![
                        session_id,
                        slot,
                        message_id,
                        op,
                        by_subagent,
                        time,
                        in_beijing(time).date().to_string(),
                        model.provider,
                        model.model
                    ],
                )?;
                (self.sql.last_insert_rowid(), time)
            }
        };
        if let Some(tokens) = tokens {
            self.meter(no, model, time, tokens)?;
        }
        self.add_to_spend("requests.no = ?1", &no, 1)
    }

    fn meter(
        &self,
        no: i64,
        Model { provider, model }: &Model,
        time: Time,
        tokens: Tokens,
    ) -> Result<()> {
        let Tokens {
            input,
            cache_read,
            cache_write,
            output,
            reasoning,
        } = tokens;
        let cost = self.shared.tariffs.cost(provider, model, time, tokens);
        let (hit, miss, written) = (
            cost.map(|it| it.hit),
            cost.map(|it| it.miss),
            cost.map(|it| it.output),
        );
        self.run(
            "UPDATE requests SET provider = ?, model = ?, input = ?, cache_read = ?, cache_write = ?, output = ?,
             reasoning = ?, cost_hit = ?, cost_miss = ?, cost_output = ?, peak = ? WHERE no = ?",
            params![
                provider,
                model,
                input,
                cache_read,
                cache_write,
                output,
                reasoning,
                hit,
                miss,
                written,
                cost.map(|it| it.peak),
                no
            ],
        )
        .map(drop)
    }

    pub(super) fn remove_requests(&self, filter: &str, argument: impl ToSql) -> Result<()> {
        if self.exists(
            &format!("SELECT 1 FROM requests WHERE {filter}"),
            [&argument],
        )? {
            self.add_to_spend(filter, &argument, -1)?;
            self.run(&format!("DELETE FROM requests WHERE {filter}"), [&argument])?;
        }
        Ok(())
    }

    /// Adds the requests that `filter` picks to the sums, or with a `sign` of -1 takes them out.
    pub(super) fn add_to_spend(&self, filter: &str, argument: &dyn ToSql, sign: i64) -> Result<()> {
        let sums = SUMS.map(|sum| format!("?2 * {sum}")).join(", ");
        for grouping in <Grouping as clap::ValueEnum>::value_variants() {
            let key = key_of(*grouping);
            let sql = format!(
                "INSERT INTO spend SELECT '{grouping}', {key}, day, {sums}
                 FROM requests LEFT JOIN ops ON ops.no = op LEFT JOIN sessions ON sessions.session_id = requests.session_id
                 WHERE {filter} GROUP BY 2, 3
                 ON CONFLICT DO UPDATE SET requests = requests + excluded.requests, input = input + excluded.input,
                   cache_read = cache_read + excluded.cache_read, cache_write = cache_write + excluded.cache_write,
                   output = output + excluded.output, reasoning = reasoning + excluded.reasoning, cost = cost + excluded.cost,
                   unpriced = unpriced + excluded.unpriced, unmetered = unmetered + excluded.unmetered"
            );
            self.run(&sql, params![argument, sign])?;
        }
        Ok(())
    }

    /// Prices every request again if the tariffs differ from those that priced it.
    pub(super) fn follow_tariffs(&self) -> Result<()> {
        let fingerprint = &self.shared.tariffs.fingerprint;
        if self.exists(
            "SELECT 1 FROM meta WHERE key = 'tariffs' AND value = ?",
            [fingerprint],
        )? {
            return Ok(());
        }
        let mut metered = self.sql.prepare("SELECT * FROM requests ORDER BY no")?;
        let mut rows = metered.query([])?;
        while let Some(row) = rows.next()? {
            if let Some(tokens) = tokens_in(row)? {
                let model = Model {
                    provider: row.get("provider")?,
                    model: row.get("model")?,
                };
                self.meter(row.get("no")?, &model, row.get("time")?, tokens)?;
            }
        }
        self.run("DELETE FROM spend", [])?;
        self.add_to_spend("?1", &true, 1)?;
        self.run("REPLACE INTO meta VALUES ('tariffs', ?)", [fingerprint])
            .map(drop)
    }
}

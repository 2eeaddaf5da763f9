//! Usage and cost, of one op or of a span of days.

use std::cmp::Reverse;

use jiff::civil::Date;
use rusqlite::{Row, params};

use super::{Result, spend::SUMS, sql::Sql};
use crate::{
    lifecycle::OpKey,
    model::{CostDetail, Grouping, Money, SessionId, Tokens, Usage, UsageGroup, UsageReport},
    tariff::Tariffs,
};

#[derive(Default)]
pub struct OpUsage {
    pub total: Usage,
    /// The part of `total` that subagents made.
    pub subagents: Usage,
    pub cost_detail: CostDetail,
}

/// Reads the first nine columns, which are [`SUMS`].
pub(super) fn usage_in(row: &Row) -> Result<Usage> {
    let usage = Usage {
        requests: row.get(0)?,
        input_tokens: row.get(1)?,
        cache_read_tokens: row.get(2)?,
        cache_write_tokens: row.get(3)?,
        output_tokens: row.get(4)?,
        reasoning_tokens: row.get(5)?,
        cost: row.get(6)?,
        unpriced_requests: row.get(7)?,
        unmetered_requests: row.get(8)?,
        cache_hit_rate: None,
    };
    Ok(usage.derived())
}

#[derive(Clone, Copy)]
pub struct Totals<'a>(pub(super) Sql<'a>, pub(super) &'a Tariffs);

impl Totals<'_> {
    pub fn of_op(self, op: OpKey) -> Result<OpUsage> {
        let sql = format!(
            "SELECT {}, by_subagent, coalesce(sum(cost_hit), 0) AS hit, coalesce(sum(cost_miss), 0) AS miss,
               coalesce(sum(cost_output), 0) AS written, coalesce(sum(cost_fee), 0) AS fees,
               coalesce(sum(peak), 0) AS at_peak
             FROM requests WHERE op = ? GROUP BY by_subagent",
            SUMS.join(", ")
        );
        let OpUsage {
            mut total,
            mut subagents,
            mut cost_detail,
        } = OpUsage::default();
        self.0.rows(&sql, [op], |row| {
            let usage = usage_in(row)?;
            total += &usage;
            if row.get("by_subagent")? {
                subagents = usage;
            }
            cost_detail.hit = cost_detail.hit + row.get("hit")?;
            cost_detail.miss = cost_detail.miss + row.get("miss")?;
            cost_detail.output = cost_detail.output + row.get("written")?;
            cost_detail.fees = cost_detail.fees + row.get("fees")?;
            cost_detail.peak_requests += row.get::<_, i64>("at_peak")?;
            Ok(())
        })?;
        cost_detail.prices_checked = self.1.checked.clone();
        Ok(OpUsage {
            total: total.derived(),
            subagents: subagents.derived(),
            cost_detail,
        })
    }

    /// Of an op and all the runs that it has scheduled.
    pub fn cost_with_children(self, op: OpKey) -> Result<Money> {
        let sql = "SELECT sum(cost_hit + cost_miss + cost_output + coalesce(cost_fee, 0)) FROM requests
             WHERE op IN (SELECT op FROM orders WHERE terms ->> 'parent' = ?1 UNION ALL VALUES (?1))";
        self.0.count(sql, [op]).map(Money)
    }

    /// What an op's requests would have cost more in the peak hours.
    pub fn saved_by(self, op: OpKey) -> Result<Money> {
        let sql = "SELECT provider, model, min(time), sum(input), sum(cache_read), sum(cache_write), sum(output)
             FROM requests WHERE op = ? AND peak = 0 GROUP BY provider, model, day";
        let savings = self.0.rows(sql, [op], |row| {
            let (provider, model, time, input, cache_read, cache_write, output): (
                String,
                String,
                _,
                _,
                _,
                _,
                _,
            ) = row.try_into()?;
            let tokens = Tokens {
                input,
                cache_read,
                cache_write,
                output,
                reasoning: 0,
            };
            let costs = self
                .1
                .peak_cost(&provider, &model, time, tokens)
                .zip(self.1.cost(&provider, &model, time, tokens));
            Ok(costs.map_or(0, |(peak, own)| peak.total().0 - own.total().0))
        })?;
        Ok(Money(savings.into_iter().sum::<i64>().max(0)))
    }

    /// Steps that were answered with no usage.
    pub fn unmetered_replies(self, op: OpKey) -> Result<i64> {
        let sql =
            "SELECT count(*) FROM requests WHERE op = ? AND input IS NULL AND purpose = 'turn'
             AND coalesce(completion = 'whole', message_id NOT NULL)";
        self.0.count(sql, [op])
    }

    /// The same in a session, as far as the guard saw them end well.
    pub fn uncounted_replies_in(self, session_id: &SessionId) -> Result<i64> {
        self.0.count(
            "SELECT count(*) FROM requests INDEXED BY uncounted_replies
             WHERE session_id = ? AND completion = 'whole' AND input IS NULL",
            [session_id],
        )
    }

    /// Of everything on these Beijing days, which both count.
    pub fn between(self, from: Date, to: Date) -> Result<Usage> {
        let usage = self.0.row(
            "SELECT sum(requests), sum(input), sum(cache_read), sum(cache_write), sum(output),
               sum(reasoning), sum(cost), sum(unpriced), sum(unmetered)
             FROM spend WHERE grouping = 'day' AND key BETWEEN ? AND ? HAVING count(*) > 0",
            [from.to_string(), to.to_string()],
            usage_in,
        )?;
        Ok(usage.unwrap_or_default().derived())
    }

    /// Days come in order, and other groups dearest first. Both ends are Beijing days, and count.
    pub fn report(self, by: Grouping, from: Option<Date>, to: Option<Date>) -> Result<UsageReport> {
        let [from, to] = [from, to].map(|day| day.map(|day| day.to_string()));
        let mut groups = self.0.rows(
            &format!(
                "SELECT sum(requests), sum(input), sum(cache_read), sum(cache_write), sum(output),
               sum(reasoning), sum(cost), sum(unpriced), sum(unmetered),
               iif(grouping = 'project',
                 coalesce((SELECT project FROM folders WHERE folder = key), key), key),
               iif(grouping = 'session', (SELECT title FROM sessions WHERE session_id = key), NULL)
             FROM spend WHERE grouping = ? AND requests + unmetered > 0
               AND day >= coalesce(?, '') AND day <= coalesce(?, '9999-99')
             GROUP BY {}",
                // The tenth column is the project, and the key is in order already.
                if by == Grouping::Project { "10" } else { "key" }
            ),
            params![by, from, to],
            |row| {
                Ok(UsageGroup {
                    key: row.get(9)?,
                    title: row.get(10)?,
                    usage: usage_in(row)?,
                })
            },
        )?;
        if by != Grouping::Day {
            groups.sort_by_cached_key(|group| Reverse(group.usage.cost));
        }
        let mut total = Usage::default();
        for group in &groups {
            total += &group.usage;
        }
        Ok(UsageReport {
            total: total.derived(),
            groups,
            prices_checked: self.1.checked.clone(),
            stale: false,
        })
    }
}

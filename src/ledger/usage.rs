//! Usage and cost, of one op or of a span of days.

use std::cmp::Reverse;

use jiff::civil::Date;
use rusqlite::{Row, params};

use super::{Db, Result, requests::SUMS};
use crate::model::{CostDetail, Grouping, Usage, UsageGroup, UsageReport};

/// Reads the first nine columns, which are [`SUMS`].
fn usage_in(row: &Row) -> Result<Usage> {
    Ok(Usage {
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
    }
    .derived())
}

impl Db<'_> {
    /// All of an op's usage, its subagents' part, and its cost by kind of token.
    pub(super) fn op_usage(&self, op: i64) -> Result<(Usage, Usage, CostDetail)> {
        let (mut all, mut subagents) = (Usage::default(), Usage::default());
        let mut detail = CostDetail {
            prices_checked: self.shared.tariffs.checked.clone(),
            ..CostDetail::default()
        };
        let sql = format!(
            "SELECT {}, by_subagent, coalesce(sum(cost_hit), 0), coalesce(sum(cost_miss), 0), coalesce(sum(cost_output), 0),
             coalesce(sum(peak), 0) FROM requests WHERE op = ? GROUP BY by_subagent",
            SUMS.join(", ")
        );
        self.rows(&sql, [op], |row| {
            let usage = usage_in(row)?;
            all += &usage;
            if row.get(9)? {
                subagents = usage;
            }
            detail.hit = detail.hit + row.get(10)?;
            detail.miss = detail.miss + row.get(11)?;
            detail.output = detail.output + row.get(12)?;
            detail.peak_requests += row.get::<_, i64>(13)?;
            Ok(())
        })?;
        Ok((all.derived(), subagents.derived(), detail))
    }

    /// Days come in order; other groups come dearest first. Both ends are Beijing days and are included.
    pub fn usage(&self, by: Grouping, from: Option<Date>, to: Option<Date>) -> Result<UsageReport> {
        let day = |day: Option<Date>| day.map(|day| day.to_string());
        let mut groups = self.rows(
            "SELECT sum(requests), sum(input), sum(cache_read), sum(cache_write), sum(output), sum(reasoning), sum(cost),
               sum(unpriced), sum(unmetered), key,
               iif(grouping = 'session', (SELECT title FROM sessions WHERE session_id = key), NULL)
             FROM spend WHERE grouping = ? AND day >= coalesce(?, '') AND day <= coalesce(?, '9999-99') AND requests + unmetered > 0
             GROUP BY key",
            params![by, day(from), day(to)],
            |row| Ok(UsageGroup { key: row.get(9)?, title: row.get(10)?, usage: usage_in(row)? }),
        )?;
        if by != Grouping::Day {
            groups.sort_by_cached_key(|group| Reverse(group.usage.cost));
        }
        let mut total = Usage::default();
        groups.iter().for_each(|group| total += &group.usage);
        Ok(UsageReport {
            total: total.derived(),
            groups,
            prices_checked: self.shared.tariffs.checked.clone(),
        })
    }
}

//! The sums of requests for each day and each way of grouping them.

use clap::ValueEnum;
use rusqlite::{ToSql, params};

use super::{Result, sql::Sql, stored::Word};
use crate::model::Grouping;

/// The columns of `spend` after its key, as sums over `requests`.
pub(super) const SUMS: [&str; 9] = [
    "count(input)",
    "coalesce(sum(input), 0)",
    "coalesce(sum(cache_read), 0)",
    "coalesce(sum(cache_write), 0)",
    "coalesce(sum(output), 0)",
    "coalesce(sum(reasoning), 0)",
    "coalesce(sum(cost_hit + cost_miss + cost_output + cost_fee), 0)",
    "(count(input) - count(cost_hit))",
    "count(*) FILTER (WHERE input IS NULL AND completion IS NOT 'free')",
];

#[derive(Clone, Copy)]
pub(super) enum Sign {
    Add = 1,
    Subtract = -1,
}

fn key_of(grouping: Grouping) -> &'static str {
    match grouping {
        Grouping::Day => "day",
        Grouping::Model => "iif(requests.model = '', 'unknown', requests.model)",
        Grouping::Project => "coalesce(ops.cwd, requests.cwd, sessions.cwd, 'unknown')",
        Grouping::Caller => "coalesce(ops.caller, 'web')",
        // A subagent's spend goes to the session that people see.
        Grouping::Session => "coalesce(ops.session_id, nullif(requests.session_id, ''), 'none')",
        Grouping::Purpose => "purpose",
    }
}

/// `condition` chooses the requests, and has `argument` as `?1`.
pub(super) fn sum_into_spend(
    sql: Sql,
    condition: &str,
    argument: &dyn ToSql,
    sign: Sign,
) -> Result<()> {
    let sums = SUMS.map(|sum| format!("?2 * {sum}")).join(", ");
    for grouping in Grouping::value_variants() {
        let (name, key) = (grouping.stored(), key_of(*grouping));
        let statement = format!(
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
        sql.run(&statement, params![argument, sign as i64])?;
    }
    Ok(())
}

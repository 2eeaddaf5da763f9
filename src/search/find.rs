//! Answers a query from the index.

use std::cmp::Reverse;

use rusqlite::params;

use super::{index::text_numbers, words::Term};
use crate::{
    ledger::{Db, Result, Sql},
    model::{ErrorCode, Problem, SearchHit, SearchResults},
};

const PAGE: usize = 20;
const MAX_QUERY: usize = 500;
/// In UTF-16 units, as dsh's page counts them.
const SNIPPET: usize = 240;
const SNIPPET_LEAD: usize = 30;
/// A term in more texts than this is in most sessions, and listing them would narrow nothing.
const COMMON: usize = 50_000;
const NARROWING_TERMS: usize = 4;

/// Terms that a session must all have, each in any of its texts. Nothing in a query is syntax.
pub struct Query(Vec<Term>);

impl Query {
    pub fn parse(text: &str) -> std::result::Result<Self, Problem> {
        let is_too_long = text.trim().chars().nth(MAX_QUERY).is_some();
        let mut terms = if is_too_long {
            Vec::new()
        } else {
            Term::all_in(text)
        };
        if terms.is_empty() {
            return Err(Problem::new(
                ErrorCode::BadQuery,
                t!("search-query-length", max_query = MAX_QUERY),
            ));
        }
        terms.sort();
        terms.dedup();
        // A longer term is in fewer texts, as a rule.
        terms.sort_by_key(|term| Reverse(term.candidates().len()));
        Ok(Self(terms))
    }
}

struct Lookup<'a> {
    term: &'a Term,
    /// In FTS5's language.
    candidates: String,
    literal: String,
    /// The numbers of all texts that may have the term, in order, where they were worth listing.
    texts: Option<Vec<i64>>,
}

impl Lookup<'_> {
    fn texts_of(&self, session_number: i64) -> Option<&[i64]> {
        let texts = self.texts.as_ref()?;
        let (first, last) = text_numbers(session_number);
        let start = texts.partition_point(|number| *number < first);
        texts.get(start..texts.partition_point(|number| *number <= last))
    }

    fn rules_out(&self, session_number: i64) -> bool {
        self.texts_of(session_number).is_some_and(<[_]>::is_empty)
    }
}

/// Sessions that were active last come first. Pages count from 0.
pub fn find(db: Db, Query(terms): &Query, page: usize) -> Result<SearchResults> {
    let lookup = |term| Lookup {
        term,
        candidates: Term::candidates(term),
        literal: Term::literal(term),
        texts: None,
    };
    let mut lookups: Vec<_> = terms.iter().map(lookup).collect();
    for lookup in lookups.iter_mut().take(NARROWING_TERMS) {
        let sql = "SELECT rowid FROM text_index(?) ORDER BY rowid LIMIT ?";
        let texts = db
            .sql
            .values(sql, params![lookup.candidates, COMMON as i64])?;
        lookup.texts = (texts.len() < COMMON).then_some(texts);
    }
    let mut to_skip = page.saturating_mul(PAGE);
    let mut results = SearchResults {
        items: Vec::new(),
        has_more: false,
    };
    let sessions =
        "SELECT no FROM sessions WHERE listed AND NOT is_subagent ORDER BY active_at DESC";
    db.sql.visit(sessions, [], |row| {
        match hit(db.sql, row.get(0)?, &lookups)? {
            None => {}
            Some(_) if to_skip > 0 => to_skip -= 1,
            Some(_) if results.items.len() == PAGE => results.has_more = true,
            Some(hit) => results.items.push(hit),
        }
        Ok(!results.has_more)
    })?;
    Ok(results)
}

fn hit(sql: Sql, session_number: i64, lookups: &[Lookup]) -> Result<Option<SearchHit>> {
    if lookups
        .iter()
        .any(|lookup| lookup.rules_out(session_number))
    {
        return Ok(None);
    }
    let mut first_found = None;
    for lookup in lookups {
        let Some(found) = newest_with(sql, session_number, lookup)? else {
            return Ok(None);
        };
        first_found.get_or_insert(found);
    }
    let Some(found) = first_found else {
        return Ok(None);
    };
    let unarchived = "SELECT session_id, title, coalesce(project, cwd), nullif(active_at, 0)
        FROM sessions LEFT JOIN folders ON folder = cwd
        WHERE sessions.no = ? AND session_id NOT IN archived";
    sql.row(unarchived, [session_number], |row| {
        Ok(SearchHit {
            session_id: row.get(0)?,
            title: row.get(1)?,
            project: row.get(2)?,
            active_at: row.get(3)?,
            snippet: found.snippet,
            matched: found.matched,
        })
    })
}

struct Found {
    snippet: String,
    matched: Option<String>,
}

/// From the session's newest text that has the term.
fn newest_with(sql: Sql, session_number: i64, lookup: &Lookup) -> Result<Option<Found>> {
    let (first, last) = text_numbers(session_number);
    let in_session = "SELECT rowid FROM text_index(?) WHERE rowid >= ? AND rowid <= ?";
    let candidates = match lookup.texts_of(session_number) {
        Some(listed) => listed.to_vec(),
        None => sql.values(in_session, params![lookup.candidates, first, last])?,
    };
    for number in candidates.into_iter().rev() {
        let text: String = sql
            .value("SELECT text FROM texts WHERE no = ?", [number])?
            .unwrap_or_default();
        if text.contains(&lookup.literal)
            && let Some(offset) = lookup.term.find(&text)
        {
            let is_title = number == first;
            let matched = lookup.term.spelling(&text[offset..]);
            return Ok(Some(Found {
                snippet: snippet(&text, offset),
                matched: (!is_title).then(|| matched.to_owned()),
            }));
        }
    }
    Ok(None)
}

fn snippet(text: &str, offset: usize) -> String {
    let lead = text[..offset].char_indices().rev().take(SNIPPET_LEAD);
    let start = lead.last().map_or(0, |(start, _)| start);
    let mut snippet = String::from(if start > 0 { "…" } else { "" });
    let mut units = snippet.chars().count();
    for character in text[start..]
        .split_whitespace()
        .flat_map(|word| word.chars().chain([' ']))
    {
        units += character.len_utf16();
        if units >= SNIPPET {
            return snippet + "…";
        }
        snippet.push(character);
    }
    snippet.trim_end().to_owned()
}

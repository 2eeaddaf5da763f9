//! Finds sessions by their prompts, answers and titles.

use rusqlite::params;

use super::{
    Db, Result,
    words::{Term, tokens},
};
use crate::{
    model::{ErrorCode, SearchHit, SearchResults, Time},
    problem::Problem,
};

const PAGE: usize = 20;
const MAX_QUERY: usize = 500;
/// In UTF-16 units, as dsh's page counts them.
const SNIPPET: usize = 240;
const SNIPPET_LEAD: usize = 30;
/// A text's number is its session's, shifted, plus a counter. The index alone then says which sessions have a term.
const SESSION_SHIFT: u32 = 24;
/// A term in more texts than this is in most sessions, and listing them would narrow nothing.
const COMMON: usize = 50_000;
const NARROWING_TERMS: usize = 4;

/// Terms that a session must all have, each in any of its texts. Nothing in a query is syntax.
pub struct Query(Vec<Term>);

impl Query {
    pub fn parse(text: &str) -> std::result::Result<Self, Problem> {
        let mut terms = if text.trim().chars().nth(MAX_QUERY).is_none() {
            Term::all_in(text)
        } else {
            Vec::new()
        };
        if terms.is_empty() {
            return Err(Problem::new(
                ErrorCode::BadQuery,
                format!("a query is 1 to {MAX_QUERY} characters"),
            ));
        }
        terms.sort();
        terms.dedup();
        terms.sort_by_key(|term| std::cmp::Reverse(term.candidates().len()));
        Ok(Self(terms))
    }
}

struct Lookup<'a> {
    term: &'a Term,
    query: String,
    /// The numbers of all texts that may have the term, in order, where they were worth listing.
    texts: Option<Vec<i64>>,
}

impl Lookup<'_> {
    fn texts_of(&self, session_no: i64) -> Option<&[i64]> {
        let (texts, (first, last)) = (self.texts.as_ref()?, numbers_of(session_no));
        texts.get(texts.partition_point(|no| *no < first)..texts.partition_point(|no| *no <= last))
    }
}

fn numbers_of(session_no: i64) -> (i64, i64) {
    (
        session_no << SESSION_SHIFT,
        ((session_no + 1) << SESSION_SHIFT) - 1,
    )
}

impl Db<'_> {
    pub(super) fn index_message(
        &self,
        session_no: i64,
        message_id: &str,
        text: &str,
        time: Time,
    ) -> Result<()> {
        if text.trim().is_empty() {
            return Ok(());
        }
        let (title, last) = numbers_of(session_no);
        let no = self
            .value(
                "SELECT max(no) FROM texts WHERE no BETWEEN ? AND ?",
                [title, last],
            )?
            .unwrap_or(title)
            + 1;
        if self.run(
            "INSERT OR IGNORE INTO texts VALUES (?, ?, ?)",
            params![no, message_id, text],
        )? {
            self.run(
                "INSERT INTO text_index (rowid, tokens) VALUES (?, ?)",
                params![no, tokens(text)],
            )?;
            self.run(
                "UPDATE sessions SET active_at = max(active_at, ?) WHERE no = ?",
                params![time, session_no],
            )?;
        }
        Ok(())
    }

    pub(super) fn set_title(&self, session_no: i64, title: &str) -> Result<()> {
        let (no, _) = numbers_of(session_no);
        self.run(
            "UPDATE sessions SET title = ? WHERE no = ?",
            params![title, session_no],
        )?;
        self.run("REPLACE INTO texts VALUES (?, NULL, ?)", params![no, title])?;
        self.run(
            "REPLACE INTO text_index (rowid, tokens) VALUES (?, ?)",
            params![no, tokens(title)],
        )
        .map(drop)
    }

    /// Sessions that were active last come first. Pages count from 0.
    pub fn search(&self, Query(terms): &Query, page: usize) -> Result<SearchResults> {
        let mut lookups: Vec<_> = terms
            .iter()
            .map(|term| Lookup {
                term,
                query: term.candidates(),
                texts: None,
            })
            .collect();
        for lookup in lookups.iter_mut().take(NARROWING_TERMS) {
            let sql = "SELECT rowid FROM text_index(?) ORDER BY rowid LIMIT ?";
            lookup.texts = Some(self.values(sql, params![lookup.query, COMMON as i64])?)
                .filter(|it| it.len() < COMMON);
        }
        let mut sessions = self.sql.prepare_cached(
            "SELECT no FROM sessions WHERE listed AND NOT is_subagent ORDER BY active_at DESC",
        )?;
        let mut to_skip = page.saturating_mul(PAGE);
        let mut items = Vec::new();
        for session_no in sessions.query_map([], |row| row.get::<_, i64>(0))? {
            let session_no = session_no?;
            if lookups
                .iter()
                .any(|lookup| lookup.texts_of(session_no).is_some_and(<[_]>::is_empty))
            {
                continue;
            }
            let Some(hit) = self.hit(session_no, &lookups)? else {
                continue;
            };
            if to_skip > 0 {
                to_skip -= 1;
            } else if items.len() == PAGE {
                return Ok(SearchResults {
                    items,
                    has_more: true,
                });
            } else {
                items.push(hit);
            }
        }
        Ok(SearchResults {
            items,
            has_more: false,
        })
    }

    fn hit(&self, session_no: i64, lookups: &[Lookup]) -> Result<Option<SearchHit>> {
        let mut first = None;
        for lookup in lookups {
            let Some(found) = self.newest_with(session_no, lookup)? else {
                return Ok(None);
            };
            first.get_or_insert(found);
        }
        let Some((text, at)) = first else {
            return Ok(None);
        };
        let sql =
            "SELECT session_id, title FROM sessions WHERE no = ? AND session_id NOT IN archived";
        self.row(sql, [session_no], |row| {
            Ok(SearchHit {
                session_id: row.get(0)?,
                title: row.get(1)?,
                snippet: snippet(&text, at),
            })
        })
    }

    /// The session's newest text that has the term, and where.
    fn newest_with(&self, session_no: i64, lookup: &Lookup) -> Result<Option<(String, usize)>> {
        let (first, last) = numbers_of(session_no);
        let sql = "SELECT rowid FROM text_index(?) WHERE rowid >= ? AND rowid <= ?";
        let candidates = match lookup.texts_of(session_no) {
            Some(listed) => listed.to_vec(),
            None => self.values(sql, params![lookup.query, first, last])?,
        };
        for no in candidates.into_iter().rev() {
            let text: String = self
                .value("SELECT text FROM texts WHERE no = ?", [no])?
                .unwrap_or_default();
            if let Some(at) = lookup.term.find(&text) {
                return Ok(Some((text, at)));
            }
        }
        Ok(None)
    }
}

fn snippet(text: &str, at: usize) -> String {
    let start = text[..at]
        .char_indices()
        .rev()
        .take(SNIPPET_LEAD)
        .last()
        .map_or(0, |(start, _)| start);
    let words = text[start..]
        .split_whitespace()
        .flat_map(|word| word.chars().chain([' ']));
    let mut snippet = String::from(if start > 0 { "…" } else { "" });
    let mut units = snippet.chars().count();
    for c in words {
        units += c.len_utf16();
        if units >= SNIPPET {
            return snippet + "…";
        }
        snippet.push(c);
    }
    snippet.trim_end().to_owned()
}

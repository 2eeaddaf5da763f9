//! What the ledger can tell about the past: usage and search, and taking in DSHana's history.

use axum::{
    Json,
    extract::{Request, State},
    response::{IntoResponse, Response},
};
use http::header;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{
    App, Shared,
    extract::{Body, Query},
    upload::Upload,
};
use crate::{
    books::{self, ImportedOp},
    dsh::SearchCall,
    model::{
        BudgetReport, ErrorCode, Grouping, ImportReport, Problem, SearchResults, Time, UsageReport,
    },
    search,
    tariff::in_beijing,
    text::dates,
};

/// DSHana kept 50 ops, with their whole output in its oldest format.
const MAX_IMPORT: usize = 64 << 20;

#[derive(Deserialize, JsonSchema)]
pub struct UsageQuery {
    /// The first Beijing day, as 2026-12-01.
    from: Option<String>,
    /// The last Beijing day, which is included.
    to: Option<String>,
    /// Instead of those two: a month such as 2026-12, or `this`.
    month: Option<String>,
    #[serde(default)]
    by: Grouping,
    format: Option<Format>,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Format {
    Json,
    Csv,
}

#[derive(Deserialize, JsonSchema)]
pub struct SearchQuery {
    /// 1 to 500 characters; a session must have every term.
    #[serde(default)]
    q: String,
    /// Counts from 1; 20 sessions a page.
    page: Option<std::num::NonZeroU32>,
}

pub async fn usage(
    State(app): Shared,
    Query(query): Query<UsageQuery>,
) -> Result<Response, Problem> {
    let day = |name: &str, text: Option<String>| {
        let refusal = |why| Problem::new(ErrorCode::BadRequest, format!("`{name}`: {why}"));
        text.map(|text| dates::day(&text))
            .transpose()
            .map_err(refusal)
    };
    let (by, mut from, mut to) = (query.by, day("from", query.from)?, day("to", query.to)?);
    if let Some(month) = query.month {
        let first = if month == "this" {
            Ok(in_beijing(Time::now()).date())
        } else {
            dates::month(&month)
        };
        let first =
            first.map_err(|why| Problem::new(ErrorCode::BadRequest, format!("`month`: {why}")))?;
        (from, to) = (Some(first.first_of_month()), Some(first.last_of_month()));
    }
    if by == Grouping::Project {
        // On a full disk, a new folder is shown as a project of its own.
        let _ = app.checkpoints.place_folders().await;
    }
    if from.zip(to).is_some_and(|(from, to)| from > to) {
        return Err(Problem::new(
            ErrorCode::BadRequest,
            t!("date-range-reversed"),
        ));
    }
    let mut report = app
        .ledger
        .read(move |db| db.usage().report(by, from, to))
        .await?;
    report.stale = app.ledger.fault().is_some() || !app.status.get().is_caught_up();
    if query.format != Some(Format::Csv) {
        return Ok(Json(report).into_response());
    }
    let csv = csv_of(&report, by)
        .map_err(|error| Problem::new(ErrorCode::CsvFailed, error.to_string()))?;
    let name = format!("attachment; filename=\"dsh-usage-by-{by}.csv\"");
    Ok((
        [
            (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
            (header::CONTENT_DISPOSITION, &name),
        ],
        csv,
    )
        .into_response())
}

pub async fn budget(State(app): Shared) -> Result<Json<BudgetReport>, Problem> {
    let budgets = app.live.get().budgets();
    let report = app
        .ledger
        .read(move |db| books::budget::report(db, budgets, Time::now()));
    Ok(Json(report.await?))
}

fn csv_of(report: &UsageReport, by: Grouping) -> anyhow::Result<Vec<u8>> {
    // Excel reads a file without a byte order mark in the system's code page.
    let mut csv = csv::WriterBuilder::new()
        .terminator(csv::Terminator::CRLF)
        .from_writer(Vec::from("\u{feff}"));
    let columns = "title requests inputTokens cacheReadTokens cacheWriteTokens outputTokens reasoningTokens \
                   cacheHitRate cost unpricedRequests unmeteredRequests pricesChecked stale";
    csv.write_record([by.as_str()].into_iter().chain(columns.split_whitespace()))?;
    for group in &report.groups {
        let usage = &group.usage;
        let names = (as_text(&group.key), group.title.as_deref().map(as_text));
        let counts = [
            usage.requests,
            usage.input_tokens,
            usage.cache_read_tokens,
            usage.cache_write_tokens,
            usage.output_tokens,
            usage.reasoning_tokens,
        ];
        let figures = (
            usage.cache_hit_rate.map(|rate| format!("{rate:.4}")),
            usage.cost.map(|cost| cost.to_string()),
        );
        csv.serialize((
            names,
            counts,
            figures,
            usage.unpriced_requests,
            usage.unmetered_requests,
            &report.prices_checked,
            report.stale,
        ))?;
    }
    Ok(csv.into_inner()?)
}

/// Keeps a spreadsheet from taking a cell for a formula. The full-width signs start one too in Chinese and Japanese Excel.
fn as_text(cell: &str) -> String {
    let cell = crate::text::visible(cell);
    let is_formula = cell
        .trim_start()
        .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
        || cell.starts_with(['\t', '\n']);
    if is_formula { format!("'{cell}") } else { cell }
}

async fn find(app: &App, query: &str, page: usize) -> Result<SearchResults, Problem> {
    let query = search::Query::parse(query)?;
    Ok(app
        .ledger
        .read(move |db| search::find(db, &query, page))
        .await?)
}

pub async fn search(
    State(app): Shared,
    Query(query): Query<SearchQuery>,
) -> Result<Json<SearchResults>, Problem> {
    find(
        &app,
        &query.q,
        query.page.map_or(0, |page| page.get() as usize - 1),
    )
    .await
    .map(Json)
}

pub async fn search_box(State(app): Shared, Body(call): Body<SearchCall>) -> Json<Value> {
    let results = find(&app, call.query(), 0).await;
    Json(call.reply(results))
}

pub async fn import(State(app): Shared, request: Request) -> Result<Json<ImportReport>, Problem> {
    let mut upload = Upload::read(request, MAX_IMPORT).await?;
    let (ops, broken) = upload.parse(ImportedOp::parse_all).await?;
    let imported = app.ledger.write(move |db| {
        Ok(ImportReport {
            broken,
            ..books::import(db, &ops)?
        })
    });
    Ok(Json(imported.await?))
}

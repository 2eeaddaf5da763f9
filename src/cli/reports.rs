//! `usage`, `search` and `import`: what was spent, what was said, and records from elsewhere.

use std::path::PathBuf;

use super::{Exit, client::Client, print};
use crate::{
    model::{self, Grouping, ImportReport, SearchResults, UsageReport},
    text,
};

const USAGE_TITLE_CHARS: usize = 24;
const HIT_PROJECT_CHARS: usize = 200;
const HIT_TITLE_CHARS: usize = 80;

#[derive(clap::Args)]
pub struct Usage {
    #[arg(long, default_value_t)]
    by: Grouping,
    /// The first day, in Beijing time as on the bill
    #[arg(long, value_name = "YYYY-MM-DD")]
    from: Option<String>,
    /// The last day, which is included
    #[arg(long, value_name = "YYYY-MM-DD")]
    to: Option<String>,
    /// One month, by default this one
    #[arg(long, value_name = "YYYY-MM", num_args = 0..=1, default_missing_value = "this", conflicts_with_all = ["from", "to"])]
    month: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print CSV that a spreadsheet opens safely
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

impl Usage {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        let request = client.get("usage").query(&[
            ("by", Some(self.by.to_string())),
            ("from", self.from),
            ("to", self.to),
            ("month", self.month),
        ]);
        if self.csv {
            let response = client.send(request.query(&[("format", "csv")])).await?;
            return print::bytes(&response.bytes().await?);
        }
        let report: UsageReport = client.json(request).await?;
        if self.json {
            return print::json(&report);
        }
        if report.stale {
            print::aside(&match client.is_at_rest() {
                true => t!("usage-read-offline"),
                false => t!("usage-stale"),
            });
        }
        let mut rows = Vec::new();
        for group in &report.groups {
            let name = match &group.title {
                Some(title) => format!(
                    "{}  {}",
                    group.key,
                    text::one_line(title, USAGE_TITLE_CHARS)
                ),
                None => group.key.clone(),
            };
            rows.push(usage_row(name, &group.usage));
        }
        rows.push(usage_row(t!("usage-total-row"), &report.total));
        let grouping = self.by.as_str().to_uppercase();
        let heading = t!("usage-table-heading", grouping);
        print::table(&heading, rows, 1..7)?;
        print::line(&t!(
            "usage-footnote",
            prices_checked = report.prices_checked,
            unpriced_requests = report.total.unpriced_requests,
            unmetered_requests = report.total.unmetered_requests
        ))
    }
}

fn usage_row(name: String, usage: &model::Usage) -> Vec<String> {
    let cache_misses = usage.input_tokens + usage.cache_write_tokens;
    vec![
        name,
        print::count(usage.requests),
        print::count(cache_misses),
        print::count(usage.cache_read_tokens),
        print::count(usage.output_tokens),
        print::hit_rate(usage),
        usage.describe_cost(),
    ]
}

#[derive(clap::Args)]
pub struct Balance {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Balance {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        super::background::show_until_ready(client).await?;
        let balances = client.json(client.get("balance")).await?;
        if self.json {
            print::json(&balances)
        } else {
            print::line(&describe_balances(&balances))
        }
    }
}

pub fn describe_balances(model::Balances { balances, .. }: &model::Balances) -> String {
    let lines: Vec<_> = balances
        .iter()
        .map(|balance| format!("{:.2} {}", balance.total, balance.currency))
        .collect();
    if lines.is_empty() {
        t!("balance-empty")
    } else {
        lines.join("\n")
    }
}

#[derive(clap::Args)]
pub struct Search {
    /// Any Chinese substring, or English words. A session must have every term.
    #[arg(allow_hyphen_values = true)]
    query: String,
    #[arg(hide = true)]
    more_terms: Vec<String>,
    #[arg(long, default_value_t = 1)]
    page: u32,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Search {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        let request = client.get("search").query(&[
            ("q", [vec![self.query], self.more_terms].concat().join(" ")),
            ("page", self.page.to_string()),
        ]);
        let results: SearchResults = client.json(request).await?;
        if self.json {
            return print::json(&results);
        }
        let more = if results.has_more {
            t!("search-next-page", page = self.page + 1)
        } else {
            String::new()
        };
        print::line(&(describe_hits(&results) + &more))
    }
}

pub fn describe_hits(results: &SearchResults) -> String {
    let hits = results.items.iter().map(|hit| {
        let title = text::one_line(hit.title.as_deref().unwrap_or(""), HIT_TITLE_CHARS);
        let time = hit.active_at.map(model::Time::local).unwrap_or_default();
        let project = text::one_line(hit.project.as_deref().unwrap_or(""), HIT_PROJECT_CHARS);
        format!(
            "{}  {title}  {time}  {project}\n  {}",
            hit.session_id, hit.snippet
        )
    });
    if results.items.is_empty() {
        t!("search-no-matches")
    } else {
        hits.collect::<Vec<_>>().join("\n")
    }
}

#[derive(clap::Args)]
pub struct Import {
    /// It is only read, and may be imported again
    file: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Import {
    /// Fails only if nothing in the file could be read.
    pub async fn run(self, client: &Client) -> anyhow::Result<Exit> {
        let report: ImportReport = client
            .json(client.post("import").body(text::read(&self.file)?))
            .await?;
        let ImportReport {
            imported,
            already_present,
            broken,
        } = &report;
        if self.json {
            print::json(&report)?;
        } else {
            print::line(&t!(
                "import-summary",
                imported,
                already_present,
                count = broken.len()
            ))?;
            for record in broken {
                print::line(&format!(
                    "{}, {}: {}",
                    self.file.display(),
                    record.place,
                    record.why
                ))?;
            }
        }
        Ok(if imported + already_present == 0 && !broken.is_empty() {
            Exit::Failed
        } else {
            Exit::Done
        })
    }
}

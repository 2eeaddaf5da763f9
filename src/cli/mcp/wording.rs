//! Results in pages that an MCP client takes, and the bill as text for a model.

use crate::{
    agent::{
        Client,
        report::{self, Answer, Reader},
    },
    model::{Op, Usage, UsageReport},
};

/// In characters. Clients cut or refuse a result of much more than 25,000 tokens.
const PAGE: usize = 16_000;
pub const MAX_RESULT: usize = PAGE + 1000;

/// `tool` is what to call again for another page.
pub fn page_of(text: &str, page: Option<usize>, tool: &str) -> String {
    let (page, pages) = (
        page.unwrap_or(1).max(1),
        text.chars().count().div_ceil(PAGE).max(1),
    );
    let part: String = text
        .chars()
        .skip((page - 1).saturating_mul(PAGE))
        .take(PAGE)
        .collect();
    match pages {
        1 if page == 1 => part,
        _ if page < pages => format!(
            "{part}\n\n(Page {page} of {pages}. For more, call {tool} with page: {}.)",
            page + 1
        ),
        _ => format!("{part}\n\n(Page {page} of {pages}.)"),
    }
}

pub fn describe(op: &Op, answer: Answer, is_with_person: bool) -> String {
    let reader = Reader {
        client: Client::Mcp,
        person_decides: is_with_person,
    };
    report::describe(op, answer, reader)
}

pub fn describe_first_page(op: &Op, is_with_person: bool) -> String {
    page_of(
        &describe(op, Answer::Summary, is_with_person),
        None,
        "dsh_ops with this opId and",
    )
}

pub fn describe_usage(report: &UsageReport) -> String {
    let line = |name: &str, usage: &Usage| {
        format!(
            "{name}: {} · {}",
            usage.describe_cost(),
            crate::text::counted(usage.all_requests(), "request")
        )
    };
    let mut lines = vec![line("total", &report.total)];
    lines.extend(
        report
            .stale
            .then(|| "These figures are stale, and may be too low.".to_owned()),
    );
    lines.extend(
        report
            .groups
            .iter()
            .map(|group| line(&group.key, &group.usage)),
    );
    lines.join("\n")
}

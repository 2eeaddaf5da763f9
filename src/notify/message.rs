//! A notice as a short message for a person.

use serde::Deserialize;
use serde_json::Value;

use crate::{
    model::{
        Approval, ApprovalKind, BalanceWarning, BudgetWarning, Changes, Limit, LimitKind, Notice,
        NoticeType, Op, OpStatus, Outcome, StopReason,
    },
    text,
};

/// A phone shows about this much of a push. Past it, a button would stand beside text that nobody
/// saw.
const SEEN_BYTES: usize = 400;
const SEEN_LINES: usize = 8;
const TASK_CHARS: usize = 100;
const PROJECT_CHARS: usize = 40;
const RESULT_CHARS: usize = 500;
const CAUSE_CHARS: usize = 120;
const NAMED_FILES: usize = 3;
const PATH_CHARS: usize = 40;

/// Ids, states, times and counts. A field that is added later stays out until it is named here.
const FIELDS_WITHOUT_DETAILS: &[&str] = &[
    "approvalId",
    "kind",
    "opId",
    "sessionId",
    "toolName",
    "requestedAt",
    "expiresAt",
    "outcome",
    "decidedBy",
    "decidedAt",
    "caller",
    "status",
    "stopReason",
    "parent",
    "failedLater",
    "startedAt",
    "durationMs",
    "model",
    "toolCallCount",
    "usage",
    "limits",
    "period",
    "limit",
    "spent",
    "balance",
    "lowBalance",
];

pub struct Message {
    pub title: String,
    pub body: String,
    pub link: Option<String>,
    /// Someone is needed.
    pub urgent: bool,
    pub offers_reject: bool,
    pub offers_allow: bool,
}

impl Message {
    pub fn new(title: &str, body: String) -> Self {
        Self {
            title: title.to_owned(),
            body,
            link: None,
            urgent: false,
            offers_reject: false,
            offers_allow: false,
        }
    }

    pub fn of(notice: &Notice, details: bool, may_allow: bool) -> serde_json::Result<Self> {
        let message = match notice.kind {
            NoticeType::OpFinished => Self::of_op(&Op::deserialize(&notice.data)?, details),
            NoticeType::BudgetReached => Self::of_budget(&Deserialize::deserialize(&notice.data)?),
            NoticeType::BalanceLow => Self::of_balance(&Deserialize::deserialize(&notice.data)?),
            NoticeType::ApprovalRequested | NoticeType::ApprovalResolved => {
                Self::of_approval(&Approval::deserialize(&notice.data)?, details, may_allow)
            }
        };
        Ok(Self {
            link: notice.link.clone(),
            ..message
        })
    }

    fn of_budget(warning: &BudgetWarning) -> Self {
        let percent =
            (f64::from(warning.spent) * 100.0 / f64::from(warning.limit)).min(100.0) as u8;
        let title = match warning.period {
            LimitKind::Month => t!("push-monthly-budget", percent),
            _ => t!("push-daily-budget", percent),
        };
        let figures = Limit {
            kind: warning.period,
            limit: Some(warning.limit),
            spent: Some(warning.spent),
            model: None,
        };
        Self::new(&title, figures.describe())
    }

    fn of_balance(warning: &BalanceWarning) -> Self {
        let (balance, mark) = (format!("{:.2}", warning.balance), warning.low_balance);
        Self::new(
            &t!("push-balance-low"),
            t!("push-balance-left", balance, mark),
        )
    }

    fn of_approval(approval: &Approval, details: bool, may_allow: bool) -> Self {
        let title = match (approval.outcome, approval.kind) {
            (None, ApprovalKind::Approval) => t!("push-approval-asked"),
            (None, ApprovalKind::Question) => t!("push-question-asked"),
            (None, ApprovalKind::Budget) => t!("push-budget-asked"),
            (Some(Outcome::AllowedOnce), _) => t!("push-approval-allowed"),
            (Some(Outcome::Rejected), _) => t!("push-approval-rejected"),
            (Some(Outcome::Answered), _) => t!("push-question-answered"),
            (Some(_), _) => t!("push-approval-withdrawn"),
        };
        let hidden = t!("push-details-hidden");
        // A budget's question has only figures.
        let body = if details || approval.kind == ApprovalKind::Budget {
            approval.describe()
        } else {
            hidden.to_owned()
        };
        let urgent = approval.outcome.is_none();
        let offers_reject = urgent && approval.kind != ApprovalKind::Question;
        let seen_whole = details
            && approval.is_known_whole()
            && body.len() <= SEEN_BYTES
            && body.lines().count() <= SEEN_LINES;
        let message = Self {
            urgent,
            offers_reject,
            offers_allow: offers_reject && may_allow && seen_whole,
            ..Self::new(&title, body)
        };
        if !details {
            return message;
        }
        message.about(approval.project.as_deref(), approval.task.as_deref())
    }

    fn of_op(op: &Op, details: bool) -> Self {
        let cost = op.usage.describe_cost();
        let seconds = op.duration_ms.unwrap_or(0) / 1000;
        let figures = format!("{}:{:02} · {cost}", seconds / 60, seconds % 60);
        if !details {
            return Self::new(&ending(op), figures);
        }
        let answer = op.summary.as_ref().map(|summary| summary.text.clone());
        let error = cause_of(op).map(ToString::to_string);
        let result = error
            .or(answer)
            .map(|result| text::cut(&result, RESULT_CHARS));
        let task = text::one_line(&op.task, TASK_CHARS);
        // Before the answer, since a phone shows only the first lines.
        let changes = op.changes.as_ref().and_then(changed_files);
        let check = op.check.as_ref().filter(|check| check.rounds > 0);
        let verdict = check.map(|check| text::one_line(&check.describe(), CAUSE_CHARS));
        let tests = check.and_then(|check| check.describe_changed_tests(NAMED_FILES));
        let not_run = op
            .expired_approvals
            .iter()
            .take(NAMED_FILES)
            .map(|call| t!("push-not-run", call));
        let not_run = Some(Vec::from_iter(not_run).join("\n")).filter(|lines| !lines.is_empty());
        let lines: Vec<_> = [
            verdict,
            tests,
            not_run,
            Some(task),
            changes,
            result,
            Some(figures),
        ]
        .into_iter()
        .flatten()
        .collect();
        let body = text::visible(&lines.join("\n"));
        Self::new(&ending(op), body).about(op.project.as_deref(), None)
    }

    /// Ops that failed alike share a line, and those that only followed one come last.
    pub fn of_failures(notices: &[Notice], details: bool) -> serde_json::Result<Self> {
        let ops = notices.iter().map(|notice| Op::deserialize(&notice.data));
        let mut ops = ops.collect::<Result<Vec<_>, _>>()?;
        ops.sort_by_key(|op| (op.stop_reason == Some(StopReason::Blocked), op.started_at));
        let mut groups = Vec::<(String, Vec<String>)>::new();
        for op in &ops {
            let says_all = matches!(
                op.stop_reason,
                Some(StopReason::Blocked | StopReason::CheckFailed)
            );
            let is_told = details && !says_all;
            let cause = match cause_of(op).filter(|_| is_told) {
                Some(error) => format!(
                    "{}: {}",
                    ending(op),
                    text::one_line(&error.to_string(), CAUSE_CHARS)
                ),
                None => ending(op),
            };
            let project = project_name(op.project.as_deref()).map(|name| format!("{name} · "));
            let task = project.unwrap_or_default() + &text::one_line(&op.task, PROJECT_CHARS);
            match groups.iter_mut().find(|(known, _)| *known == cause) {
                Some((_, tasks)) => tasks.push(task),
                None => groups.push((cause, vec![task])),
            }
        }
        let lines = groups.iter().map(|(cause, tasks)| match details {
            true => format!("{cause}\n- {}", tasks.join("\n- ")),
            false => format!("{cause} ({})", tasks.len()),
        });
        let body = text::visible(&Vec::from_iter(lines).join("\n"));
        Ok(Self::new(&t!("push-ops-failed", count = ops.len()), body))
    }

    /// Names the project in the title. The task goes last, so that it hides none of a request.
    fn about(mut self, project: Option<&str>, task: Option<&str>) -> Self {
        if let Some(name) = project_name(project) {
            self.title = format!("{} · {name}", self.title);
        }
        if let Some(task) = task {
            let label = t!("push-task-label");
            let task = text::visible(&text::one_line(task, TASK_CHARS));
            self.body = format!("{}\n{label}: {task}", self.body);
        }
        self
    }

    /// The body, cut if need be to `max` bytes as a push service writes it in JSON, and saying so.
    pub fn body_within(&self, max: usize) -> String {
        if self.body.chars().map(size_in_json).sum::<usize>() <= max {
            return self.body.clone();
        }
        let note = t!("push-body-truncated");
        let mut size: usize = note.chars().map(size_in_json).sum();
        let mut kept = String::new();
        for character in self.body.chars() {
            size += size_in_json(character);
            if size > max {
                break;
            }
            kept.push(character);
        }
        kept + &note
    }
}

fn project_name(project: Option<&str>) -> Option<String> {
    let name = project?.rsplit(['/', '\\']).find(|name| !name.is_empty())?;
    Some(text::visible(&text::one_line(name, PROJECT_CHARS)))
}

fn cause_of(op: &Op) -> Option<&crate::model::Message> {
    op.error
        .as_ref()
        .or(op.notes.last().filter(|_| op.failed_later))
}

fn changed_files(changes: &Changes) -> Option<String> {
    let count = changes.file_count + changes.ignored_count;
    if count == 0 {
        return None;
    }
    let named = changes
        .files
        .iter()
        .chain(&changes.ignored)
        .take(NAMED_FILES);
    let mut names: Vec<_> = named
        .map(|file| text::one_line(&file.path, PATH_CHARS))
        .collect();
    if count > names.len() {
        names.push("…".to_owned());
    }
    Some(t!("push-changed-files", count, names = names.join(", ")))
}

fn ending(op: &Op) -> String {
    match (op.status, op.stop_reason) {
        _ if op.failed_later => t!("push-op-failed-later"),
        (_, Some(StopReason::MaxTokens)) => t!("push-op-max-tokens"),
        (OpStatus::Ok, _) if !op.expired_approvals.is_empty() => t!("push-op-skipped-calls"),
        (OpStatus::Ok, _) if op.check.is_some() => t!("push-op-checked"),
        (OpStatus::Ok, _) => t!("push-op-finished"),
        (_, Some(StopReason::CheckFailed)) => t!("push-op-check-failed"),
        (_, Some(StopReason::Aborted)) => t!("push-op-cancelled"),
        (_, Some(StopReason::Timeout)) => t!("push-op-timed-out"),
        (_, Some(StopReason::Budget)) => t!("push-op-over-budget"),
        (_, Some(StopReason::Blocked)) => t!("push-op-blocked"),
        (OpStatus::Interrupted, _) => t!("push-op-interrupted"),
        _ => t!("push-op-failed"),
    }
}

/// The bytes that Go's encoder, which ntfy and Bark use, spends on a character.
fn size_in_json(character: char) -> usize {
    match character {
        '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => r"\u0000".len(),
        '"' | '\\' | '\n' | '\t' => r"\n".len(),
        _ => character.len_utf8(),
    }
}

/// A record in which every field that may hold a command, a path or other text is null.
pub fn without_details(record: &Value) -> Value {
    let mut fields = record.as_object().cloned().unwrap_or_default();
    for (name, value) in &mut fields {
        if !FIELDS_WITHOUT_DETAILS.contains(&name.as_str()) {
            *value = Value::Null;
        }
    }
    Value::Object(fields)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_body_is_cut_by_its_size_in_json_and_says_so() {
        let within_100 = |body: String| Message::new("", body).body_within(100);
        let note = "…\n(cut short; the link has all of it)";
        assert_eq!(within_100("a".repeat(100)), "a".repeat(100));
        // The note takes 40 bytes, which leaves 60.
        for (character, kept) in [("a", 60), ("\"", 30), ("会", 20), ("<", 10)] {
            assert_eq!(
                within_100(character.repeat(101)),
                character.repeat(kept) + note
            );
        }
    }

    #[test]
    fn an_ending_counts_the_changed_files_and_names_the_first() {
        let files = |paths: &[&str]| {
            let file = |path| json!({"path": path, "status": "added"});
            serde_json::from_value(paths.iter().map(file).collect()).unwrap()
        };
        let changes = Changes {
            files: files(&["a.js", "b\nc"]),
            file_count: 2,
            ignored: files(&[".env", "x.log"]),
            ignored_count: 2,
            ..Changes::default()
        };
        let line = changed_files(&changes).unwrap();
        assert_eq!(line, "Changed 4 files: a.js, b c, .env, …");
        assert_eq!(changed_files(&Changes::default()), None);
    }

    #[test]
    fn a_field_that_is_not_listed_is_a_detail() {
        let record = json!({"opId": "op_1", "task": "private", "addedLater": "private"});
        let expected = json!({"opId": "op_1", "task": null, "addedLater": null});
        assert_eq!(without_details(&record), expected);
    }
}

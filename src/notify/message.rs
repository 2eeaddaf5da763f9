//! A notice as a short message for a person.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    model::{Approval, ApprovalKind, Language, Notice, NoticeType, Op, OpStatus, Outcome},
    text,
};

/// A phone shows about this much of a push. Past it, a button would stand beside text that nobody saw.
const SEEN_BYTES: usize = 400;
const SEEN_LINES: usize = 8;

pub struct Message {
    pub title: String,
    pub body: String,
    pub link: Option<String>,
    /// Someone is needed.
    pub urgent: bool,
    pub offers_reject: bool,
    pub offers_allow: bool,
    pub language: Language,
}

impl Message {
    pub fn new(title: &str, body: String, language: Language) -> Self {
        Self {
            title: title.to_owned(),
            body,
            link: None,
            urgent: false,
            offers_reject: false,
            offers_allow: false,
            language,
        }
    }

    pub fn of(
        notice: &Notice,
        details: bool,
        may_allow: bool,
        language: Language,
    ) -> serde_json::Result<Self> {
        let message = match notice.kind {
            NoticeType::OpFinished => {
                Self::of_op(&Op::deserialize(&notice.data)?, details, language)
            }
            _ => Self::of_approval(
                &Approval::deserialize(&notice.data)?,
                details,
                may_allow,
                language,
            ),
        };
        Ok(Self {
            link: notice.link.clone(),
            ..message
        })
    }

    fn of_approval(
        approval: &Approval,
        details: bool,
        may_allow: bool,
        language: Language,
    ) -> Self {
        let (zh, en) = match (approval.outcome, approval.kind) {
            (None, ApprovalKind::Approval) => ("dsh 请求批准", "dsh needs approval"),
            (None, ApprovalKind::Question) => ("dsh 有个问题", "dsh has a question"),
            (Some(Outcome::AllowedOnce), _) => ("dsh 的请求已允许", "dsh's request was allowed"),
            (Some(Outcome::Rejected), _) => ("dsh 的请求已拒绝", "dsh's request was rejected"),
            (Some(Outcome::Answered), _) => ("dsh 的问题已回答", "dsh's question was answered"),
            (Some(_), _) => ("dsh 的请求已撤回", "dsh's request was withdrawn"),
        };
        let hidden = language.pick("请在已配对的设备上查看。", "Open it on a paired device.");
        let body = if details {
            approval.describe(language)
        } else {
            hidden.to_owned()
        };
        let urgent = approval.outcome.is_none();
        let offers_reject = urgent && approval.kind == ApprovalKind::Approval;
        let seen_whole = details
            && !approval.args.is_null()
            && body.len() <= SEEN_BYTES
            && body.lines().count() <= SEEN_LINES;
        Self {
            urgent,
            offers_reject,
            offers_allow: offers_reject && may_allow && seen_whole,
            ..Self::new(language.pick(zh, en), body, language)
        }
    }

    fn of_op(op: &Op, details: bool, language: Language) -> Self {
        let (zh, en) = if op.status == OpStatus::Ok {
            ("dsh 任务完成", "dsh finished")
        } else {
            ("dsh 任务未完成", "dsh did not finish")
        };
        let cost = op
            .usage
            .cost
            .map_or(language.pick("未定价", "unpriced").to_owned(), |cost| {
                format!("¥{:.4}", f64::from(cost))
            });
        let mut lines = vec![format!(
            "{} · {cost}",
            op.stop_reason
                .map_or(op.status.as_str(), |reason| reason.as_str())
        )];
        if details {
            lines.push(text::one_line(&op.task, 100));
            lines.extend(
                op.error
                    .as_ref()
                    .or(op.summary.as_ref().map(|summary| &summary.text))
                    .map(|said| text::cut(said, 500)),
            );
        }
        Self::new(
            language.pick(zh, en),
            text::visible(&lines.join("\n")),
            language,
        )
    }

    /// The body, cut if need be to `max` bytes as a push service writes it in JSON, and saying so.
    pub fn body_within(&self, max: usize) -> String {
        // Go's encoder, which ntfy and Bark use, spends six bytes on each of these.
        let size = |c: char| match c {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => 6,
            '"' | '\\' | '\n' | '\t' => 2,
            c => c.len_utf8(),
        };
        if self.body.chars().map(size).sum::<usize>() <= max {
            return self.body.clone();
        }
        let note = self.language.pick(
            "…\n（已截断，完整内容请打开链接）",
            "…\n(cut short; the link has all of it)",
        );
        let mut room = max.saturating_sub(note.len() + 1);
        let kept = self
            .body
            .chars()
            .take_while(|c| room.checked_sub(size(*c)).map(|left| room = left).is_some());
        kept.chain(note.chars()).collect()
    }
}

/// A record with only its ids, states, times and counts. A field that is added later stays out until it is named here.
pub fn without_details(record: &Value) -> Value {
    let kept = "approvalId kind opId sessionId toolName requestedAt expiresAt outcome decidedBy caller status stopReason \
                startedAt durationMs model toolCallCount usage";
    let fields = record.as_object().into_iter().flatten();
    fields
        .map(|(name, value)| {
            (
                name.clone(),
                if kept.split_whitespace().any(|it| it == name) {
                    value.clone()
                } else {
                    json!(null)
                },
            )
        })
        .collect()
}

//! Tool calls, and the approvals that they ask for.

use serde::Deserialize;
use serde_json::Value;

use super::{background, messages::Content, read};
use crate::{
    dsh::{json::lenient, prose::Phrase},
    model::{
        ApprovalId, CallId, JobId, Outcome, SessionId,
        log::{Exit, Intent, Kind, ToolCall, ToolResult},
    },
};

/// The arguments that say what a call is about.
#[derive(Default, Deserialize)]
struct Subject {
    /// From 0.2.2, a subagent's name or id.
    agent: Option<String>,
    subagent_id: Option<String>,
    agent_id: Option<String>,
    job_id: Option<JobId>,
    queries: Option<Vec<String>>,
}

pub fn called(data: &str) -> Option<Kind> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Called {
        call_id: Option<CallId>,
        /// Of a call that a program of the model's makes.
        sub_call_id: Option<CallId>,
        name: String,
        #[serde(default)]
        arguments: Value,
    }
    let Called {
        call_id,
        sub_call_id,
        name,
        arguments,
    } = read(data)?;
    // The model's own calls carry JSON text, which is kept as text if it does not parse.
    let args = arguments.as_str().and_then(read).unwrap_or(arguments);
    let subject = Subject::deserialize(&args).unwrap_or_default();
    let addressee = subject.agent.or(subject.subagent_id).or(subject.agent_id);
    let addressee = addressee.filter(|_| name == "send_message");
    let searches = match name.as_str() {
        "web_search" => subject.queries.map_or(1, |queries| queries.len()),
        _ => 0,
    };
    let purpose = match name.as_str() {
        "bash" | "pwsh" => Intent::Command,
        "schedule_create" | "schedule_update" | "schedule_delete" => Intent::Schedule,
        _ => Intent::Other,
    };
    let call_id = sub_call_id.or(call_id)?;
    Some(Kind::ToolCalled(ToolCall {
        call_id,
        name,
        args,
        addressee,
        job: subject.job_id,
        searches,
        purpose,
    }))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LoggedResult {
    #[serde(default, deserialize_with = "lenient")]
    content: Content,
    #[serde(default, deserialize_with = "lenient")]
    is_error: bool,
}

pub fn returned(data: &str) -> Option<Kind> {
    #[derive(Deserialize)]
    struct Returned<'a> {
        #[serde(borrow)]
        message: &'a serde_json::value::RawValue,
    }
    #[derive(Deserialize)]
    struct Message {
        source: Source,
        /// Before 0.2 the result is the message's one block, and from then on the message itself.
        #[serde(default, deserialize_with = "lenient")]
        content: Option<[NestedResult; 1]>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Source {
        call_id: CallId,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct NestedResult {
        content: Content,
        is_error: Option<bool>,
    }
    let message = read::<Returned>(data)?.message.get();
    let Message { source, content } = read(message)?;
    let result = match content {
        Some([NestedResult { content, is_error }]) => LoggedResult {
            content,
            is_error: is_error.unwrap_or(false),
        },
        None => read(message)?,
    };
    Some(result.into_kind(source.call_id))
}

pub fn inner_call_returned(data: &str) -> Option<Kind> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Inner {
        sub_call_id: CallId,
    }
    Some(read::<LoggedResult>(data)?.into_kind(read::<Inner>(data)?.sub_call_id))
}

impl LoggedResult {
    fn into_kind(self, call_id: CallId) -> Kind {
        let (text, failed) = (self.content.into_text(), self.is_error);
        let declined = failed && Phrase::PlanSentBack.occurs_in(&text);
        Kind::ToolReturned(ToolResult {
            call_id,
            failed,
            declined,
            effect: background::effect(&text),
            exit: exit(&text),
            text,
        })
    }
}

fn exit(result: &str) -> Option<Exit> {
    let marker = result.trim_end().lines().next_back()?;
    let marker = marker
        .strip_suffix(']')
        .filter(|marker| marker.starts_with('['))?;
    if Phrase::Killed.begins(marker) {
        return Some(Exit::Killed);
    }
    let code = Phrase::ExitCode.after_last(marker)?.parse().ok()?;
    Some(Exit::Code(code))
}

pub fn subagent_listed(data: &str) -> Option<Kind> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Listed {
        child_id: SessionId,
        name: Option<String>,
        mode: Option<String>,
    }
    let Listed {
        child_id,
        name,
        mode,
    } = read(data)?;
    let Some(name) = name else {
        return Some(Kind::Other);
    };
    let has_session = mode.as_deref() != Some("external");
    Some(Kind::SubagentNamed {
        name,
        session_id: has_session.then_some(child_id),
    })
}

pub fn approval_asked(data: &str) -> Option<Kind> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Asked {
        id: ApprovalId,
        tool_name: Option<String>,
        call_id: Option<CallId>,
        #[serde(default, deserialize_with = "lenient")]
        reason: Option<String>,
    }
    let Asked {
        id,
        tool_name,
        call_id,
        reason,
    } = read(data)?;
    Some(Kind::ApprovalAsked {
        id,
        tool_name,
        call_id,
        reason,
    })
}

pub fn approval_decided(data: &str) -> Option<Kind> {
    #[derive(Deserialize)]
    struct Decided {
        id: ApprovalId,
        #[serde(default, deserialize_with = "lenient")]
        outcome: Option<Outcome>,
    }
    let Decided { id, outcome } = read(data)?;
    Some(Kind::ApprovalDecided {
        id,
        outcome: outcome.unwrap_or(Outcome::Unavailable),
    })
}

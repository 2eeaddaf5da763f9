//! Reads entries of a session's log, in the formats of every release from 0.1.0 on.

mod background;
mod messages;
pub(super) mod requests;
#[cfg(test)]
mod tests;
mod tools;
mod turns;

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

pub use self::requests::chunk;
use crate::model::{
    Time,
    log::{Event, Kind},
};

/// Types that we know, and that the ledger has no use for.
const IGNORED: &[&str] = &[
    "agent-preset/selected",
    "approval/policy",
    "command/done",
    "command/run",
    "compaction/end",
    "compaction/prune",
    "deliverables/presented",
    "developer/message",
    "feedback/message-delete",
    "feedback/message-put",
    "feedback/record",
    "hook/invoked",
    "hook/result",
    "image/offload",
    "job/registered",
    "model/selection",
    "permission/preset",
    "plan/mode",
    "schedule/change",
    "session-log-deepseek/delivery-accepted",
    "session/end-seed",
    "subagent/descriptor",
    "subagent/model-selection-policy",
    "system/message",
    "team/member",
    "team/message/delivered",
    "team/message/queued",
    "team/task",
    "todo/write",
    "tool-workflow/agent-end",
    "working-directory/change",
    "workspace/changes",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    #[serde(rename = "type", borrow)]
    name: Cow<'a, str>,
    seq: u32,
    time: f64,
    #[serde(borrow)]
    data: &'a RawValue,
    #[serde(borrow)]
    surface_op: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Position {
    seq: u32,
}

/// Takes any entry that has a position, so that one bad entry leaves no gap.
pub fn parse(entry: &RawValue) -> Option<Event> {
    let Ok(Entry {
        name,
        seq,
        time,
        data,
        surface_op,
    }) = serde_json::from_str(entry.get())
    else {
        let Position { seq } = serde_json::from_str(entry.get()).ok()?;
        let kind = Kind::Malformed("an unnamed event".into());
        return Some(Event {
            seq: seq.into(),
            time: Time(0),
            kind,
        });
    };
    // Compaction rewrites earlier messages for the model; nothing new happened.
    let is_rewrite = surface_op.is_some_and(|op| op.get().starts_with('{'));
    let kind = if is_rewrite {
        Some(Kind::Other)
    } else {
        kind(&name, data.get(), time)
    };
    let kind = kind.unwrap_or_else(|| Kind::Malformed(name.into_owned()));
    Some(Event {
        seq: seq.into(),
        time: Time(time as i64),
        kind,
    })
}

/// `None` if a known type lacks what it must have.
fn kind(name: &str, data: &str, time: f64) -> Option<Kind> {
    match name {
        "assistant/chunk" => chunk(data),
        "step/start" | "llm/retry-started" => Some(Kind::RequestStarted),
        "llm/retry" => Some(requests::retry(data, time).map_or(Kind::Other, Kind::RetryScheduled)),
        "step/end" => Some(Kind::StepEnded),
        "request/context" => requests::model_chosen(data),
        "request/header" => Some(requests::selection(data).map_or(Kind::Other, Kind::Selected)),
        "assistant/message" => requests::reply(data),
        "assistant/attempt" => requests::failed_attempt(data),
        "compaction/start" | "compaction/summary" => requests::compaction(data),
        "turn/start" => turns::started(data),
        "turn/end" => turns::ended(data),
        "session/title" => turns::titled(data),
        "goal/change" => turns::goal_changed(data),
        "sandbox/mode" => turns::mode_changed(data),
        "job/settled" => background::job_settled(data),
        "tool-workflow/run-start" => background::workflow_started(data),
        "tool-workflow/agent-start" => background::workflow_called(data),
        "tool-workflow/run-end" => background::workflow_ended(data),
        "workspace-root/change" => turns::folder_changed(data),
        "agent/inbox/spliced" => messages::queue(data),
        "user/message" => messages::entered(data),
        "agent/retry" => messages::retried(data),
        "tool/call" | "tool/code-dispatch-start" | "tool/ptc-dispatch-start" => tools::called(data),
        "tool/result" => tools::returned(data),
        "tool/code-dispatch" | "tool/ptc-dispatch" => tools::inner_call_returned(data),
        "approval/asked" => tools::approval_asked(data),
        "approval/decided" => tools::approval_decided(data),
        "subagent/catalog" => tools::subagent_listed(data),
        _ if name.ends_with("-llm-request") => requests::side_request(data, name, time),
        _ if IGNORED.contains(&name) => Some(Kind::Other),
        _ => Some(Kind::Unknown(name.to_owned())),
    }
}

fn read<'a, T: Deserialize<'a>>(data: &'a str) -> Option<T> {
    serde_json::from_str(data).ok()
}

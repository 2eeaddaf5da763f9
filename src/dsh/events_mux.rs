//! The wire of dsh 0.1.0 and 0.1.1: no login, and sockets that carry every loaded session unasked.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::{json, value::RawValue};

use super::{
    call::Call,
    dialect::Dialect,
    error::Error,
    feed::{Feed, Sink, Unreadable},
    json::well_formed,
    listing::{self, ApprovalRequest, Archive, Listed, QuestionRequest},
    log,
    socket::Socket,
};
use crate::model::{
    ApprovalId, Decision, Session, SessionId, Ticket,
    log::{Ask, Signal, Subject},
};

const SOCKETS: [&str; 2] = ["/api/events.host", "/api/events.mux"];
const RESPOND: &str = "/api/respond";
const LOG_ENTRY: &str = "session/event";

/// Frames that only repeat what the log says, or serve dsh's page.
const IGNORED: [&str; 12] = [
    "session/projection",
    "session/subscribed",
    "session/queue",
    "session/jobs",
    "approval/resolved",
    "question/resolved",
    "stream/error",
    "host/agent-error",
    "host/remote-event",
    "host/workspace-changed",
    "host/workspace-removed",
    "host/workspace-order-changed",
];

pub(super) async fn answer(
    dialect: &Dialect,
    ticket: &Ticket,
    session_id: &SessionId,
    approval_id: &ApprovalId,
    decision: &Decision,
) -> Result<bool, Error> {
    #[derive(Deserialize)]
    struct Receipt {
        accepted: bool,
        reason: Option<String>,
    }
    let value = match decision.outcome {
        Some(outcome) => {
            json!({"sessionId": session_id, "approvalId": approval_id, "outcome": outcome})
        }
        None => json!({"sessionId": session_id, "answer": decision}),
    };
    let result = json!({"ok": true, "value": value});
    let response = json!({"type": "client-response", "rpcId": ticket, "result": result});
    let missing = || Error::Missing {
        call: Call::Answer,
        tried: RESPOND.to_owned(),
    };
    let reply = dialect
        .rpc
        .post(RESPOND, &response)
        .await?
        .ok_or_else(missing)?;
    dialect.record(RESPOND, &response, &reply);
    let Receipt { accepted, reason } = serde_json::from_str(&reply)?;
    match reason.filter(|reason| reason != "not-pending") {
        Some(code) => Err(Error::Refused {
            code,
            message: t!("approval-answer-rejected"),
        }),
        None => Ok(accepted),
    }
}

pub(super) async fn observe(
    dialect: &Dialect,
    feed: &mut Feed,
    sink: Sink,
) -> Result<Vec<Session>, Error> {
    for path in SOCKETS {
        let mut socket = Socket::open(&dialect.rpc.endpoint, path).await?;
        let sink = sink.clone();
        feed.read_with(async move {
            loop {
                match parse_frame(&socket.next().await?) {
                    Ok(Some(signal)) => sink.send(signal)?,
                    Ok(None) => {}
                    Err(unreadable) => sink.count(unreadable),
                }
            }
        });
    }
    match dialect.call::<Archive>(Call::Workspaces, json!({})).await {
        Ok(archive) => sink.send(Signal::Archived(archive.archived_session_ids))?,
        Err(error) if error.is_missing() => {}
        Err(error) => return Err(error),
    }
    listing::sessions(dialect).await
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Frame<'a, Payload> {
    #[serde(borrow)]
    rpc_id: Cow<'a, str>,
    #[serde(borrow)]
    method: Cow<'a, str>,
    payload: Payload,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Logged<'a> {
    session_id: SessionId,
    #[serde(borrow)]
    event: &'a RawValue,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    session_id: SessionId,
    #[serde(default)]
    running: bool,
}

/// Reads one frame of either socket; `None` for one that we have no use for.
pub fn parse_frame(text: &str) -> Result<Option<Signal>, Unreadable> {
    let text = well_formed(text);
    // Nine frames in ten are entries of a log. Expecting one saves a pass over its text.
    match serde_json::from_str::<Frame<Logged>>(&text) {
        Ok(frame) if frame.method == LOG_ENTRY => Ok(Some(Signal::Logged {
            session_id: frame.payload.session_id,
            event: log::parse(frame.payload.event).ok_or(Unreadable::Unparsed)?,
        })),
        _ => other_signal(serde_json::from_str(&text)?),
    }
}

fn other_signal(frame: Frame<&RawValue>) -> Result<Option<Signal>, Unreadable> {
    let Frame {
        rpc_id,
        method,
        payload,
    } = frame;
    let payload = payload.get();
    let asked = |subject: Subject| -> Result<Signal, Unreadable> {
        let Status { session_id, .. } = serde_json::from_str(payload)?;
        Ok(Signal::Asked(Ask {
            ticket: rpc_id.into_owned().into(),
            session_id,
            subject,
        }))
    };
    let signal = match &*method {
        LOG_ENTRY => return Err(Unreadable::Unparsed),
        "host/session-added" => Signal::Session(serde_json::from_str::<Listed>(payload)?.into()),
        "host/session-status" | "host/session-removed" => {
            let Status {
                session_id,
                running,
            } = serde_json::from_str(payload)?;
            Signal::Running {
                session_id,
                running,
            }
        }
        "host/archived-sessions-changed" => {
            Signal::Archived(serde_json::from_str::<Archive>(payload)?.archived_session_ids)
        }
        "approval/requested" => asked(serde_json::from_str::<ApprovalRequest>(payload)?.into())?,
        "question/requested" => asked(serde_json::from_str::<QuestionRequest>(payload)?.into())?,
        method if IGNORED.contains(&method) => return Ok(None),
        method => return Err(Unreadable::UnknownEvent(method.to_owned())),
    };
    Ok(Some(signal))
}

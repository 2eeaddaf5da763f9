//! The wire of dsh 0.1.0 and 0.1.1: dotted methods, no login, and one socket that carries every loaded session.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::{
    client::{Call, Client, Listed, Page},
    event::{Ask, Session, Signal, Subject},
    feed::{Feed, Socket},
    log::{self, string},
    rpc::{Error, well_formed},
};
use crate::records::Decision;

pub(super) fn encode(call: Call) -> (&'static str, Value) {
    match call {
        Call::Ping => ("host.describe", json!({})),
        Call::Sessions => ("session.list", json!({})),
        Call::Presets => ("agentPreset.list", json!({})),
        Call::Models => ("llm.models", json!({})),
        Call::Settings => ("settings.describe", json!({})),
        Call::Credentials(request) => ("credentials.describe", request),
        Call::ReplaceSettings(request) => ("settings.replace", request),
        Call::CreateWorkspace(request) => ("workspace.create", request),
        Call::CreateSession(request) => ("session.create", request),
        Call::SelectModel(request) => ("session.selectModel", request),
        Call::Commands { session_id } => ("commands/list", json!({"args": {"agentId": session_id}})),
        Call::Command { session_id, line } => {
            ("commands/execute", json!({"args": {"agentId": session_id, "line": line, "images": []}}))
        }
        Call::Prompt { request, .. } => ("session.prompt", request),
        Call::Cancel(request) => ("session.cancel", request),
        Call::Interrupt(request) => ("subagent.interrupt", request),
        Call::UpdateQueue(request) => ("session.updateQueue", request),
    }
}

pub(super) async fn page(
    client: &Client,
    session: &Session,
    before: Option<i64>,
    messages: u32,
) -> Result<Page, Error> {
    let mut request = json!({"sessionId": session.id, "maxMessages": messages});
    if let Some(before) = before {
        request["beforeSeq"] = before.into();
    }
    client.rpc.call("session.history", request).await
}

pub(super) async fn answer(
    client: &Client,
    ticket: &str,
    session_id: &str,
    id: &str,
    decision: &Decision,
) -> Result<bool, Error> {
    let value = match decision.outcome {
        Some(outcome) => json!({"sessionId": session_id, "approvalId": id, "outcome": outcome}),
        None => json!({"sessionId": session_id, "answer": decision}),
    };
    let response = json!({"type": "client-response", "rpcId": ticket, "result": {"ok": true, "value": value}});
    let receipt: Value = serde_json::from_str(&client.rpc.post("/api/respond", &response).await?)?;
    match receipt["reason"].as_str() {
        None | Some("not-pending") => Ok(receipt["accepted"] == true),
        Some(reason) => Err(Error::Refused { code: reason.to_owned(), message: "the answer does not fit".to_owned() }),
    }
}

pub(super) async fn observe(client: &Client) -> Result<(Feed, Vec<Session>), Error> {
    let (mut feed, new_sink) = Feed::new();
    for path in ["/api/events.host", "/api/events.mux"] {
        let (mut socket, sink) = (Socket::open(&client.rpc.route, path).await?, new_sink());
        feed.read_with(async move {
            loop {
                if let Some(signal) = parse_frame(&socket.next().await?) {
                    sink.send(signal)?;
                }
            }
        });
    }
    new_sink().send(archived(&client.rpc.call("workspace.list", json!({})).await?))?;
    Ok((feed, client.sessions().await?))
}

pub(super) fn archived(holder: &Value) -> Signal {
    Signal::Archived(holder["archivedSessionIds"].as_array().into_iter().flatten().filter_map(string).collect())
}

/// Reads one frame of either socket; `None` for one that we do not need or understand.
pub fn parse_frame(text: &str) -> Option<Signal> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Frame<'a> {
        #[serde(borrow)]
        rpc_id: Cow<'a, str>,
        #[serde(borrow)]
        method: Cow<'a, str>,
        #[serde(borrow)]
        payload: &'a RawValue,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Logged<'a> {
        session_id: String,
        #[serde(borrow)]
        event: &'a RawValue,
    }

    let text = well_formed(text);
    let Frame { rpc_id, method, payload } = serde_json::from_str(&text).ok()?;
    match &*method {
        "session/event" => {
            let Logged { session_id, event } = serde_json::from_str(payload.get()).ok()?;
            return Some(Signal::Logged { session_id, event: log::parse(event)? });
        }
        "host/session-added" => {
            return Some(Signal::Session(serde_json::from_str::<Listed>(payload.get()).ok()?.into()));
        }
        "session/projection" => return None,
        _ => {}
    }
    let payload: Value = serde_json::from_str(payload.get()).ok()?;
    if method == "host/archived-sessions-changed" {
        return Some(archived(&payload));
    }
    let session_id = string(&payload["sessionId"])?;
    let subject = match &*method {
        "host/session-status" => return Some(Signal::Running { session_id, running: payload["running"] == true }),
        "host/session-removed" => return Some(Signal::Running { session_id, running: false }),
        "approval/requested" => Subject::approval(&payload),
        "question/requested" => Subject::questions(&payload)?,
        _ => return None,
    };
    Some(Signal::Asked(Ask { ticket: rpc_id.into_owned(), session_id, subject }))
}

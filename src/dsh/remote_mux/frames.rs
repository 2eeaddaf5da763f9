//! Reads the items of remote.mux's streams.

use std::borrow::Cow;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use crate::{
    dsh::{
        feed::Unreadable,
        history::Page,
        json::lenient,
        listing::{ApprovalRequest, Archive, Listed, QuestionRequest},
        log,
        rpc::Refusal,
    },
    model::{
        Session, SessionId, Ticket,
        log::{Ask, Kind, Signal, Subject},
    },
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Frame<'a> {
    #[serde(borrow)]
    pub stream_id: Cow<'a, str>,
    /// Absent when the stream ends or fails.
    #[serde(borrow)]
    pub value: Option<&'a RawValue>,
    #[serde(default, deserialize_with = "lenient")]
    pub error: Refusal,
}

/// The first item of `$events`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ready {
    pub client_id: String,
}

/// What `$events` tells that we act on.
pub enum HostEvent {
    Added(Session),
    Running {
        session_id: SessionId,
        running: bool,
    },
    Asked(Ask),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct HostItem<'a> {
    #[serde(rename = "type")]
    kind: String,
    event: Option<String>,
    #[serde(borrow, default)]
    args: Vec<&'a RawValue>,
    event_id: Option<Ticket>,
    agent_id: Option<SessionId>,
    #[serde(borrow)]
    request: Option<&'a RawValue>,
}

fn required<T: DeserializeOwned>(json: Option<&RawValue>) -> Result<T, Unreadable> {
    Ok(serde_json::from_str(
        json.ok_or(Unreadable::Unparsed)?.get(),
    )?)
}

pub fn host_event(item: &RawValue) -> Result<Option<HostEvent>, Unreadable> {
    let item: HostItem = serde_json::from_str(item.get())?;
    let argument = |position: usize| item.args.get(position).copied();
    let asked = |subject: Subject| -> Result<HostEvent, Unreadable> {
        let ids = item.event_id.clone().zip(item.agent_id.clone());
        let (ticket, session_id) = ids.ok_or(Unreadable::Unparsed)?;
        Ok(HostEvent::Asked(Ask {
            ticket,
            session_id,
            subject,
        }))
    };
    let event = match (
        item.kind.as_str(),
        item.event.as_deref().unwrap_or_default(),
    ) {
        (_, "api-session/added") => HostEvent::Added(required::<Listed>(argument(0))?.into()),
        (_, "api-session/status") => HostEvent::Running {
            session_id: required(argument(0))?,
            running: required(argument(1))?,
        },
        (_, "api-session/removed") => HostEvent::Running {
            session_id: required(argument(0))?,
            running: false,
        },
        (_, "approval/request") => asked(required::<ApprovalRequest>(item.request)?.into())?,
        (_, "user-questions/request") => asked(required::<QuestionRequest>(item.request)?.into())?,
        // Any plugin may tell dsh's page something, and the log says how a request ended.
        ("emit" | "cancel", _) => return Ok(None),
        // Perhaps a new kind of request, which would wait for an answer that never comes.
        (kind, event) => return Err(Unreadable::UnknownEvent(format!("{kind} {event}"))),
    };
    Ok(Some(event))
}

/// An item of `session/control` that shows how far a session's log has got.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Projection {
    pub session_id: SessionId,
    pub seq: i64,
}

/// The archived sessions, if an item of `workspace/follow` has them.
pub fn archived(item: &RawValue) -> Option<Vec<SessionId>> {
    #[derive(Deserialize)]
    struct Baseline {
        value: Archive,
    }
    let change = serde_json::from_str::<Archive>(item.get()).ok();
    let baseline = || Some(serde_json::from_str::<Baseline>(item.get()).ok()?.value);
    Some(change.or_else(baseline)?.archived_session_ids)
}

/// Reads an item of `session/follow`: an event, a piece of a reply, or a snapshot.
pub fn followed(session_id: &SessionId, item: &RawValue) -> Result<Vec<Signal>, Unreadable> {
    #[derive(Deserialize)]
    struct Item<'a> {
        #[serde(rename = "type", borrow)]
        kind: Cow<'a, str>,
        #[serde(borrow)]
        event: Option<&'a RawValue>,
        #[serde(borrow)]
        frame: Option<&'a RawValue>,
    }
    let logged = |event| Signal::Logged {
        session_id: session_id.to_owned(),
        event,
    };
    match serde_json::from_str(item.get())? {
        Item {
            event: Some(event), ..
        } => Ok(vec![logged(log::parse(event).ok_or(Unreadable::Unparsed)?)]),
        Item {
            frame: Some(frame), ..
        } => Ok(match log::chunk(frame.get()) {
            Some(Kind::Text(text)) => vec![Signal::Text {
                session_id: session_id.clone(),
                text,
            }],
            _ => Vec::new(),
        }),
        Item { kind, .. } if kind == "snapshot" => {
            let page: Page = serde_json::from_str(item.get())?;
            Ok(page.events().into_iter().map(logged).collect())
        }
        Item { kind, .. } => Err(Unreadable::UnknownEvent(kind.into_owned())),
    }
}

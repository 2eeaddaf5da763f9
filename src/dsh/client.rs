//! The calls that observe and drive sessions.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};

use super::{
    event::{Event, Session},
    events_mux,
    feed::Feed,
    log, remote_mux,
    rpc::{Error, Rpc},
};
use crate::records::{Decision, Time};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wire {
    EventsMux,
    RemoteMux,
}

impl Wire {
    pub const ALL: [Wire; 2] = [Wire::RemoteMux, Wire::EventsMux];
}

/// A call that every wire has, under its own name and in its own wrapping.
pub(super) enum Call<'a> {
    Ping,
    Sessions,
    Presets,
    Models,
    Settings,
    Credentials(Value),
    ReplaceSettings(Value),
    CreateWorkspace(Value),
    CreateSession(Value),
    SelectModel(Value),
    Commands { session_id: &'a str },
    Command { session_id: &'a str, line: &'a str },
    Prompt { id: &'a str, request: Value },
    Cancel(Value),
    Interrupt(Value),
    UpdateQueue(Value),
}

/// The last event already read. Its time shows whether `seq` still names the same event.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mark {
    pub seq: i64,
    pub time: Time,
}

pub struct History {
    /// The events that matter after the mark, or from the start if the mark is no longer in the log.
    pub events: Vec<Event>,
    pub from_start: bool,
    pub next_seq: i64,
}

/// A page of history, oldest first.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Page {
    #[serde(alias = "records")]
    events: Vec<Record>,
    has_more: bool,
}

#[derive(Deserialize)]
struct Record {
    event: Option<Box<RawValue>>,
}

impl Page {
    pub fn events(&self) -> Vec<Event> {
        self.events.iter().filter_map(|record| log::parse(record.event.as_ref()?)).collect()
    }
}

/// A session as dsh lists and announces it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Listed {
    session_id: String,
    cwd: Option<String>,
    parent_session_id: Option<String>,
    origin: Option<String>,
    #[serde(default)]
    running: bool,
    agent_preset: Option<String>,
    projections: Option<Projections>,
}

/// Where remote.mux lists the preset.
#[derive(Deserialize)]
struct Projections {
    values: Projected,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Projected {
    agent_preset: Option<String>,
}

impl From<Listed> for Session {
    fn from(listed: Listed) -> Self {
        Session {
            is_subagent: listed.origin.as_deref() == Some("subagent") && listed.parent_session_id.is_some(),
            id: listed.session_id,
            cwd: listed.cwd,
            parent: listed.parent_session_id,
            running: listed.running,
            preset: listed.agent_preset.or(listed.projections.and_then(|it| it.values.agent_preset)),
        }
    }
}

/// One connection to one dsh. A reconnect makes a new client.
pub struct Client {
    wire: Wire,
    pub(super) rpc: Rpc,
    /// The name that remote.mux gives to our socket, and wants back with every answer.
    pub(super) socket_id: OnceLock<String>,
    /// Held while the user's saved default model is displaced.
    pub(super) selecting: tokio::sync::Mutex<()>,
}

impl Client {
    pub(super) fn new(wire: Wire, rpc: Rpc) -> Self {
        Self { wire, rpc, socket_id: OnceLock::new(), selecting: tokio::sync::Mutex::default() }
    }

    pub fn wire_name(&self) -> &'static str {
        match self.wire {
            Wire::EventsMux => "events.mux",
            Wire::RemoteMux => "remote.mux",
        }
    }

    pub(super) async fn call<T: DeserializeOwned>(&self, call: Call<'_>) -> Result<T, Error> {
        let rpc_id = if let Call::Prompt { id, .. } = call { Some(id) } else { None };
        let (method, payload) = match self.wire {
            Wire::EventsMux => events_mux::encode(call),
            Wire::RemoteMux => remote_mux::encode(call),
        };
        match rpc_id {
            Some(id) => self.rpc.call_as(id, method, payload).await,
            None => self.rpc.call(method, payload).await,
        }
    }

    pub(super) async fn tell(&self, call: Call<'_>) -> Result<(), Error> {
        self.call::<serde::de::IgnoredAny>(call).await.map(drop)
    }

    /// Opens our own socket and lists the sessions. Whatever happens after the list was made is in the feed.
    pub async fn observe(self: &Arc<Self>) -> Result<(Feed, Vec<Session>), Error> {
        match self.wire {
            Wire::EventsMux => events_mux::observe(self).await,
            Wire::RemoteMux => remote_mux::observe(self).await,
        }
    }

    /// Every session, stored or loaded, newest first.
    pub async fn sessions(&self) -> Result<Vec<Session>, Error> {
        #[derive(Deserialize)]
        struct List {
            items: Vec<Listed>,
        }
        Ok(self.call::<List>(Call::Sessions).await?.items.into_iter().map(Session::from).collect())
    }

    /// Reads a session's log from `mark` on, without loading the session into dsh.
    pub async fn history(&self, session: &Session, mark: Option<Mark>) -> Result<History, Error> {
        let remote = match self.wire {
            Wire::EventsMux => None,
            Wire::RemoteMux => Some(remote_mux::Pager::open(self, session).await?),
        };
        let mut newest_first = Vec::new();
        let (mut before, mut next_seq, mut from_start) = (None, 0, true);
        // A mark is nearly always close to the end, and a page of events.mux can be megabytes a message.
        let mut messages = if mark.is_some() { 2 } else { 50 };
        'pages: loop {
            let page = match &remote {
                Some(pager) => pager.page(self, before, messages).await?,
                None => events_mux::page(self, session, before, messages).await?,
            };
            let events = page.events();
            let first = events.first().map(|event| event.seq).filter(|seq| before.is_none_or(|before| *seq < before));
            for event in events.into_iter().rev() {
                next_seq = next_seq.max(event.seq + 1);
                if mark == Some(Mark { seq: event.seq, time: event.time }) {
                    from_start = false;
                    break 'pages;
                }
                if event.kind.matters() {
                    newest_first.push(event);
                }
            }
            if !page.has_more || first.is_none() {
                break;
            }
            (before, messages) = (first, (messages * 4).min(100));
        }
        newest_first.reverse();
        Ok(History { events: newest_first, from_start, next_seq })
    }

    /// Hands dsh a decision. Only the log says whether it was the one that counted; `false` is a certain no.
    pub async fn answer(&self, ticket: &str, session_id: &str, id: &str, decision: &Decision) -> Result<bool, Error> {
        match self.wire {
            Wire::EventsMux => events_mux::answer(self, ticket, session_id, id, decision).await,
            Wire::RemoteMux => remote_mux::answer(self, ticket, decision).await,
        }
    }

    /// `id` comes back in the log as [`super::Origin::Prompt`].
    pub async fn prompt(&self, session_id: &str, id: &str, text: &str) -> Result<(), Error> {
        let request = json!({"sessionId": session_id, "mode": "queue", "content": [{"type": "text", "text": text}]});
        self.tell(Call::Prompt { id, request }).await
    }

    /// Ends the session's current turn, whoever started it.
    pub async fn cancel_turn(&self, session: &Session) -> Result<(), Error> {
        let call = if session.is_subagent {
            Call::Interrupt(
                json!({"parentSessionId": session.parent, "childSessionId": session.id, "mode": "continuable"}),
            )
        } else {
            Call::Cancel(json!({"sessionId": session.id}))
        };
        self.tell(call).await
    }

    /// Takes a prompt that no turn has claimed out of dsh's queue.
    pub async fn unqueue(&self, session_id: &str, message_id: &str) -> Result<(), Error> {
        let request = json!({"sessionId": session_id, "itemId": message_id, "action": {"kind": "remove"}});
        self.tell(Call::UpdateQueue(request)).await
    }
}

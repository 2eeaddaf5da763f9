//! The wire of dsh 0.1.2 and later: slashed methods, a cookie, and one socket on which streams are opened by name.

use std::{borrow::Cow, collections::HashMap, sync::Arc};

use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use tokio::sync::oneshot;

use super::{
    client::{Call, Client, Listed, Page},
    event::{Ask, Kind, Session, Signal, Subject},
    events_mux::archived,
    feed::{Feed, Never, Sink, Socket},
    log::{self, string},
    rpc::{Error, well_formed},
};
use crate::records::Decision;

/// 0.1.x wants a subagent's real mode in its address and does not always tell it, so both are tried.
const MODES: [&str; 2] = ["continuable", "one-shot"];
const WRONG_MODE: &str = "subagent/unauthorized";

pub(super) fn encode(call: Call) -> (&'static str, Value) {
    let (method, args) = match call {
        Call::Ping => ("session/canOpenWorkspacePath", json!({})),
        Call::Sessions => ("session/list", json!({"_request": {}})),
        Call::Presets => ("agentPresets/list", json!({})),
        Call::Models => ("session/modelCatalog", json!({})),
        Call::Settings => ("settings/describe", json!({})),
        Call::Credentials(args) => ("credentials/describe", args),
        Call::ReplaceSettings(args) => ("settings/replace", args),
        Call::CreateWorkspace(request) => ("workspace/create", json!({"request": request})),
        Call::CreateSession(request) => ("session/create", json!({"request": request})),
        Call::SelectModel(request) => ("session/selectModel", json!({"request": request})),
        Call::Commands { session_id } => ("commands/list", json!({"agentId": session_id})),
        Call::Command { session_id, line } => {
            ("commands/execute", json!({"agentId": session_id, "line": line, "submittedAttachments": []}))
        }
        Call::Prompt { id, mut request } => {
            request["requestId"] = id.into();
            ("session/prompt", json!({"request": request}))
        }
        Call::Cancel(request) => ("session/cancel", json!({"request": request})),
        Call::Interrupt(args) => ("subagents/interruptByParent", args),
        Call::UpdateQueue(request) => ("session/updateQueue", json!({"request": request})),
    };
    (method, json!({"args": args}))
}

fn address(session_id: &str, subagent_of: Option<&String>, mode: &str) -> Value {
    match subagent_of {
        Some(parent) => {
            json!({"kind": "subagent", "parentSessionId": parent, "childSessionId": session_id, "mode": mode})
        }
        None => json!({"kind": "session", "sessionId": session_id}),
    }
}

/// Pages through a log up to where it ended when the pager was opened.
pub(super) struct Pager {
    address: Value,
    last_seq: i64,
}

impl Pager {
    /// The only way to learn a log's end on every release, without loading or migrating the session, is to ask
    /// for a page past it and read the refusal.
    pub async fn open(client: &Client, session: &Session) -> Result<Self, Error> {
        for mode in MODES {
            let address = address(&session.id, session.parent.as_ref().filter(|_| session.is_subagent), mode);
            let pager = Self { address, last_seq: i32::MAX.into() };
            match pager.page(client, None, 1).await {
                Err(Error::Refused { code, .. }) if code == WRONG_MODE => {}
                Err(Error::Refused { code, message }) => {
                    let last_seq = message.split_once("past cursor ").and_then(|(_, seq)| seq.trim().parse().ok());
                    return Ok(Self { last_seq: last_seq.ok_or(Error::Refused { code, message })?, ..pager });
                }
                Err(error) => return Err(error),
                Ok(_) => return Ok(pager),
            }
        }
        Err(Error::Unexpected(format!("no address reaches the subagent {}", session.id)))
    }

    pub async fn page(&self, client: &Client, before: Option<i64>, messages: u32) -> Result<Page, Error> {
        let mut request = json!({"address": self.address, "throughSeq": self.last_seq, "maxMessages": messages});
        if let Some(before) = before {
            request["beforeSeq"] = before.into();
        }
        client.rpc.call("session/page", json!({"args": {"request": request}})).await
    }
}

/// A late answer is accepted too, so this never reports a certain no.
pub(super) async fn answer(client: &Client, ticket: &str, decision: &Decision) -> Result<bool, Error> {
    let value = decision.outcome.map_or_else(|| json!(decision), |outcome| json!(outcome));
    let args =
        json!({"clientId": client.socket_id.get(), "eventId": ticket, "outcome": {"kind": "result", "value": value}});
    client.rpc.call::<Value>("$events/result", json!({"args": args})).await.map(|_| true)
}

pub(super) async fn observe(client: &Arc<Client>) -> Result<(Feed, Vec<Session>), Error> {
    let (mut feed, new_sink) = Feed::new();
    let socket = Socket::open(&client.rpc.route, "/api/remote.mux").await?;
    let mut reader = Reader { socket, sink: new_sink(), parents: HashMap::new(), follows: HashMap::new(), opened: 0 };
    reader.open("events", "$events", json!({})).await?;
    let ready: Value = serde_json::from_str(&reader.socket.next().await?)?;
    let id = string(&ready["value"]["clientId"]).ok_or_else(|| Error::Unexpected("$events did not open".into()))?;
    client.socket_id.get_or_init(|| id);
    reader.open("control", "session/control", json!({})).await?;
    reader.open("workspaces", "workspace/follow", json!({})).await?;

    // The socket must be read while the list is made, which can outlast two heartbeats.
    let (listed, list) = oneshot::channel();
    feed.read_with(reader.run(list));
    let sessions = client.sessions().await?;
    // If the reader has ended, the feed says why.
    let _ = listed.send(sessions.clone());
    Ok((feed, sessions))
}

struct Reader {
    socket: Socket,
    sink: Sink,
    /// The parent of each subagent.
    parents: HashMap<String, String>,
    /// By session. Only running sessions are followed, since following a stored one loads it.
    follows: HashMap<String, Follow>,
    opened: u64,
}

struct Follow {
    /// `<number> <session id>`.
    stream_id: String,
    mode: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Frame<'a> {
    #[serde(borrow)]
    stream_id: Cow<'a, str>,
    /// Absent when the stream ends or fails.
    #[serde(borrow)]
    value: Option<&'a RawValue>,
    #[serde(default)]
    error: Value,
}

impl Reader {
    async fn run(mut self, mut list: oneshot::Receiver<Vec<Session>>) -> Result<Never, Error> {
        loop {
            tokio::select! {
                text = self.socket.next() => self.read(&well_formed(&text?)).await?,
                Ok(sessions) = &mut list, if !list.is_terminated() => {
                    for session in &sessions {
                        self.meet(session).await?;
                    }
                }
            }
        }
    }

    async fn read(&mut self, text: &str) -> Result<(), Error> {
        let Ok(Frame { stream_id, value, error }) = serde_json::from_str(text) else { return Ok(()) };
        let followed = stream_id.split_once(' ').map(|(_, session_id)| session_id);
        match (&*stream_id, followed, value) {
            (_, Some(session_id), Some(item)) => {
                followed_signals(session_id, item).into_iter().flatten().try_for_each(|signal| self.sink.send(signal))
            }
            (_, Some(session_id), None) => self.follow_ended(session_id, &stream_id, &error).await,
            ("events", _, Some(item)) => self.host_event(serde_json::from_str(item.get()).unwrap_or_default()).await,
            ("events", _, None) => Err(Error::Unreachable("its event stream ended".into())),
            ("control", _, Some(item)) => self.projection(item),
            ("workspaces", _, Some(item)) => {
                let item: Value = serde_json::from_str(item.get()).unwrap_or_default();
                let holder = [&item, &item["value"]].into_iter().find(|holder| holder["archivedSessionIds"].is_array());
                holder.map_or(Ok(()), |holder| self.sink.send(archived(holder)))
            }
            _ => Ok(()),
        }
    }

    /// Approvals and questions are never passed on with `next`: that would give up our right to answer.
    async fn host_event(&mut self, item: Value) -> Result<(), Error> {
        let args = &item["args"];
        let subject = match item["event"].as_str().unwrap_or_default() {
            "api-session/added" => {
                let Ok(session) = Listed::deserialize(&args[0]).map(Session::from) else { return Ok(()) };
                self.meet(&session).await?;
                return self.sink.send(Signal::Session(session));
            }
            "api-session/status" | "api-session/removed" => {
                let Some(session_id) = string(&args[0]) else { return Ok(()) };
                let running = args[1] == true;
                if running {
                    self.follow(&session_id, 0).await?
                } else {
                    self.unfollow(&session_id).await?
                }
                return self.sink.send(Signal::Running { session_id, running });
            }
            "approval/request" => Some(Subject::approval(&item["request"])),
            "user-questions/request" => Subject::questions(&item["request"]),
            _ => None,
        };
        match (subject, string(&item["eventId"]), string(&item["agentId"])) {
            (Some(subject), Some(ticket), Some(session_id)) => {
                self.sink.send(Signal::Asked(Ask { ticket, session_id, subject }))
            }
            _ => Ok(()),
        }
    }

    /// The only sign that an idle session's log grew: a late title, a rename, `/compact`.
    fn projection(&self, item: &RawValue) -> Result<(), Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Projection {
            session_id: String,
            seq: i64,
        }
        match serde_json::from_str(item.get()) {
            Ok(Projection { session_id, seq }) if !self.follows.contains_key(&session_id) => {
                self.sink.send(Signal::Moved { session_id, seq: Some(seq) })
            }
            _ => Ok(()),
        }
    }

    async fn meet(&mut self, session: &Session) -> Result<(), Error> {
        if let Some(parent) = session.parent.clone().filter(|_| session.is_subagent) {
            self.parents.insert(session.id.clone(), parent);
        }
        if session.running { self.follow(&session.id, 0).await } else { Ok(()) }
    }

    async fn follow(&mut self, session_id: &str, mode: usize) -> Result<(), Error> {
        let Some(mode_name) = MODES.get(mode).filter(|_| !self.follows.contains_key(session_id)) else { return Ok(()) };
        self.opened += 1;
        let stream_id = format!("{} {session_id}", self.opened);
        let address = address(session_id, self.parents.get(session_id), mode_name);
        let request = json!({"address": address, "maxMessages": 4, "assistantStream": true});
        self.open(&stream_id, "session/follow", json!({"request": request})).await?;
        self.follows.insert(session_id.to_owned(), Follow { stream_id, mode });
        Ok(())
    }

    /// The status can overtake the turn's last events, so those are left to history.
    async fn unfollow(&mut self, session_id: &str) -> Result<(), Error> {
        if let Some(follow) = self.follows.remove(session_id) {
            self.socket.send(json!({"type": "cancel", "streamId": follow.stream_id})).await?;
        }
        self.sink.send(Signal::Moved { session_id: session_id.to_owned(), seq: None })
    }

    /// Without its follow a session is still observed, through its projections.
    async fn follow_ended(&mut self, session_id: &str, stream_id: &str, error: &Value) -> Result<(), Error> {
        let Some(mode) = self.follows.get(session_id).filter(|it| it.stream_id == stream_id).map(|it| it.mode) else {
            return Ok(());
        };
        self.follows.remove(session_id);
        if error["code"] == WRONG_MODE {
            self.follow(session_id, mode + 1).await?;
        }
        self.sink.send(Signal::Moved { session_id: session_id.to_owned(), seq: None })
    }

    async fn open(&mut self, stream_id: &str, endpoint: &str, args: Value) -> Result<(), Error> {
        let frame = json!({"type": "open", "streamId": stream_id, "endpoint": endpoint, "payload": {"args": args}});
        self.socket.send(frame).await
    }
}

fn followed_signals(session_id: &str, item: &RawValue) -> Option<Vec<Signal>> {
    #[derive(Deserialize)]
    struct Item<'a> {
        #[serde(borrow)]
        event: Option<&'a RawValue>,
        #[serde(borrow)]
        frame: Option<&'a RawValue>,
    }
    let logged = |event| Signal::Logged { session_id: session_id.to_owned(), event };
    Some(match serde_json::from_str(item.get()).ok()? {
        Item { event: Some(event), .. } => vec![logged(log::parse(event)?)],
        Item { frame: Some(frame), .. } => {
            let Kind::Text(text) = log::chunk(frame.get())? else { return None };
            vec![Signal::Text { session_id: session_id.to_owned(), text }]
        }
        _ => serde_json::from_str::<Page>(item.get()).ok()?.events().into_iter().map(logged).collect(),
    })
}

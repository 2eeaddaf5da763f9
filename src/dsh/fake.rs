//! A dsh in memory, on the wire events.mux, so that workers are tested on paused time. A prompt
//! begins a turn, which lasts until the test ends it.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::{Address, Client, Endpoint, dialect::Dialect, http_client, rpc::Rpc};
use crate::model::{PermissionMode, SessionId, Time};

#[derive(Default)]
pub struct FakeDsh {
    sessions: Mutex<BTreeMap<SessionId, FakeSession>>,
    pub refuses_history: Mutex<bool>,
    pub refuses_prompts: Mutex<bool>,
    /// Fires when a log has grown.
    pub logged: Notify,
}

#[derive(Clone, Default)]
pub struct FakeSession {
    cwd: String,
    parent: Option<SessionId>,
    log: Vec<Value>,
    pub turn: i64,
    pub is_running: bool,
    pub mode: PermissionMode,
    pub prompts: Vec<String>,
}

impl FakeSession {
    fn append(&mut self, kind: &str, data: Value) {
        let event =
            json!({"type": kind, "seq": self.log.len(), "time": Time::now().0, "data": data});
        self.log.push(json!({"event": event}));
    }

    fn begin_turn(&mut self, prompt_id: &str, text: &str) {
        self.turn += 1;
        self.is_running = true;
        self.prompts.push(text.to_owned());
        self.append("turn/start", json!({"turn": self.turn}));
        let source = json!({"kind": "user", "rpcId": prompt_id});
        let content = json!([{"type": "text", "text": text}]);
        let message =
            json!({"id": format!("{prompt_id}-message"), "content": content, "source": source});
        self.append("user/message", message);
    }

    fn end_turn(&mut self, reason: &str) {
        if std::mem::take(&mut self.is_running) {
            self.append("turn/end", json!({"reason": {"kind": reason}}));
        }
    }

    fn set_mode(&mut self, mode: PermissionMode) {
        self.mode = mode;
        self.append("sandbox/mode", json!({"mode": mode}));
    }
}

impl FakeDsh {
    pub fn client(self: &Arc<Self>) -> Arc<Client> {
        let address = Address::from_url(&"http://127.0.0.1:9".parse().unwrap());
        let rpc = Rpc {
            http: http_client(),
            endpoint: Arc::new(Endpoint::to(address).unwrap()),
        };
        let dialect = Dialect::of_fake(rpc, self.clone());
        Arc::new(Client::new(dialect, Arc::default()))
    }

    pub fn session(&self, id: &SessionId) -> FakeSession {
        self.sessions.lock()[id].clone()
    }

    pub fn type_prompt(&self, id: &SessionId, text: &str) {
        self.change(id, |session| {
            session.begin_turn(&format!("typed-{text}"), text)
        });
    }

    pub fn choose_mode(&self, id: &SessionId, mode: PermissionMode) {
        self.change(id, |session| session.set_mode(mode));
    }

    /// A reply that costs ¥1 or more.
    pub fn reply(&self, id: &SessionId) {
        self.change(id, |session| {
            let model = json!({"provider": "deepseek-official", "model": "deepseek-flash"});
            let message = json!({"id": format!("{id}-{}", session.log.len()), "source": model});
            let usage = json!({"inputTokens": 0, "outputTokens": 1_000_000});
            session.append("step/start", json!({}));
            session.append(
                "assistant/message",
                json!({"message": message, "usage": usage}),
            );
        });
    }

    pub fn end_turn(&self, id: &SessionId, reason: &str) {
        self.change(id, |session| session.end_turn(reason));
    }

    /// As when dsh has given up on a request.
    pub fn fail_turn(&self, id: &SessionId, status: u16, code: &str) {
        self.change(id, |session| {
            let error = json!({"status": status, "code": code, "message": "refused"});
            session.is_running = false;
            session.append(
                "turn/end",
                json!({"reason": {"kind": "error", "error": error}}),
            );
        });
    }

    /// As a later dsh may, with no prompt.
    pub fn retry_turn(&self, id: &SessionId) {
        self.change(id, |session| {
            session.turn += 1;
            session.is_running = true;
            session.append("turn/start", json!({"turn": session.turn}));
            let source = json!({"kind": "retry"});
            session.append("agent/retry", json!({"inputId": "again", "source": source}));
        });
    }

    /// With all of the session's log so far.
    pub fn fork(&self, id: &SessionId) -> SessionId {
        let fork = SessionId::from(format!("{id}-fork"));
        let mut copy = self.session(id);
        copy.parent = Some(id.clone());
        copy.end_turn("forked");
        self.sessions.lock().insert(fork.clone(), copy);
        self.logged.notify_one();
        fork
    }

    fn change(&self, id: &SessionId, change: impl FnOnce(&mut FakeSession)) {
        change(self.sessions.lock().get_mut(id).unwrap());
        self.logged.notify_one();
    }

    /// The reply's envelope, or `None` for a method that it lacks.
    pub(super) fn answer(&self, rpc_id: &str, method: &str, payload: &Value) -> Option<String> {
        let refusal = json!({"ok": false, "error": {"code": "refused", "message": "refused"}});
        let named = payload["sessionId"].as_str();
        let id = SessionId::from(named.or(payload["args"]["agentId"].as_str()).unwrap_or(""));
        let is_probe = rpc_id == "gw_probe";
        let value = match method {
            "session.list" | "session.history" | "session.create" | "session.prompt"
            | "session.cancel" | "commands/execute"
                if is_probe =>
            {
                None
            }
            "session.list" => Some(self.list()),
            "session.history" if *self.refuses_history.lock() => None,
            "session.history" => Some(json!({"events": self.session(&id).log, "hasMore": false})),
            "session.create" => Some(self.create(payload["cwd"].as_str()?)),
            "session.prompt" if *self.refuses_prompts.lock() => None,
            "session.prompt" => {
                let text = payload["content"][0]["text"].as_str()?;
                self.change(&id, |session| session.begin_turn(rpc_id, text));
                Some(Value::Null)
            }
            "session.cancel" => {
                self.end_turn(&id, "aborted");
                Some(Value::Null)
            }
            "commands/execute" => {
                let (_, mode) = payload["args"]["line"].as_str()?.split_once(' ')?;
                self.choose_mode(&id, serde_json::from_value(mode.into()).ok()?);
                Some(json!({"result": {"kind": "success"}}))
            }
            _ => return None,
        };
        let result = value.map_or(refusal, |value| json!({"ok": true, "value": value}));
        Some(json!({"result": result}).to_string())
    }

    fn create(&self, cwd: &str) -> Value {
        let mut sessions = self.sessions.lock();
        let id = SessionId::from(format!("session-{}", sessions.len()));
        sessions.entry(id.clone()).or_default().cwd = cwd.to_owned();
        json!({"sessionId": id})
    }

    fn list(&self) -> Value {
        let listed = |(id, session): (&SessionId, &FakeSession)| {
            let FakeSession {
                cwd,
                parent,
                is_running,
                ..
            } = session;
            json!({"sessionId": id, "cwd": cwd, "parentSessionId": parent, "running": is_running})
        };
        json!({"items": Vec::from_iter(self.sessions.lock().iter().map(listed))})
    }
}

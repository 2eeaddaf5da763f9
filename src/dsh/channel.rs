//! The lasting connection on which the guard tells of each step, in lines of JSON. The guard sends
//! a message again on a new connection until it is answered.

use std::{path::PathBuf, sync::Arc};

use serde::{Deserialize, Serialize};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, Lines},
    sync::Mutex,
};

use super::charges::Told;
use crate::model::{
    Environment, PermissionMode, SessionId,
    step::{Phase, Step},
};

#[derive(Debug, Deserialize)]
pub struct Message {
    pub id: u64,
    #[serde(flatten)]
    pub news: News,
}

#[derive(Debug, Deserialize)]
#[serde(
    tag = "type",
    rename_all = "camelCase",
    rename_all_fields = "camelCase"
)]
pub enum News {
    Step(Step),
    /// Told only of a tool with an effect. `step` is the id of the message that announced it.
    ToolEnded {
        step: u64,
        has_failed: bool,
        #[serde(default)]
        leaves_job: bool,
    },
    /// Of such a tool too. It goes on once this is answered.
    ToolPhase {
        step: u64,
        phase: Phase,
    },
    /// A paid request has ended. The answer says that the ledger has it.
    Charge(Told),
    /// A sandboxed command that can write has started or ended in a workspace.
    Commands {
        workspace: PathBuf,
        session_id: Option<SessionId>,
        are_running: bool,
    },
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    /// Why the step may not run, for the agent to read.
    pub refusal: Option<String>,
    /// There is no verdict yet, and the guard is to ask again.
    pub is_held: bool,
    /// The guard is to ask once more as each request of the session is about to leave.
    pub asks_before_paying: bool,
    /// A command for the guard to run in the session's sandbox, before it asks again.
    pub setup: Option<String>,
    /// To give the session first.
    pub mode: Option<PermissionMode>,
    /// For the session's commands, until its next step.
    pub env: Environment,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_folder: Option<String>,
    pub has_caches: bool,
    /// Every known project, the latest first, if the guard has not been given this list yet.
    pub projects: Option<Vec<String>>,
    /// For the agent to read: with a tool's result, or before a request to the model.
    pub notice: Option<String>,
}

impl Answer {
    pub fn held() -> Self {
        Self {
            is_held: true,
            ..Self::default()
        }
    }

    pub fn refusing(why: String) -> Self {
        Self {
            refusal: Some(why),
            ..Self::default()
        }
    }
}

pub struct Channel {
    lines: Lines<BufReader<Box<dyn AsyncRead + Send + Unpin>>>,
    pub answers: Answers,
}

#[derive(Clone)]
pub struct Answers(Arc<Mutex<Box<dyn AsyncWrite + Send + Unpin>>>);

impl Channel {
    pub fn over(stream: impl AsyncRead + AsyncWrite + Send + 'static) -> Self {
        let (reader, writer) = tokio::io::split(stream);
        let reader: Box<dyn AsyncRead + Send + Unpin> = Box::new(reader);
        Self {
            lines: BufReader::new(reader).lines(),
            answers: Answers(Arc::new(Mutex::new(Box::new(writer)))),
        }
    }

    /// `None` once the connection has ended. A step that cannot be read is refused.
    pub async fn next(&mut self) -> Option<Message> {
        loop {
            let line = self.lines.next_line().await.ok()??;
            let error = match serde_json::from_str(&line) {
                Ok(message) => return Some(message),
                Err(error) => format!("the guard sent something unreadable: {error}"),
            };
            tracing::warn!("{error}");
            let loose: serde_json::Value = serde_json::from_str(&line).unwrap_or_default();
            if let Some(id) = loose["id"].as_u64() {
                self.answers.send(id, &Answer::refusing(error)).await;
            }
        }
    }
}

impl Answers {
    /// If the connection has ended, the guard asks again on the next.
    pub async fn send(&self, id: u64, answer: &Answer) {
        #[derive(Serialize)]
        struct Addressed<'a> {
            id: u64,
            #[serde(flatten)]
            answer: &'a Answer,
        }
        if let Ok(mut line) = serde_json::to_vec(&Addressed { id, answer }) {
            line.push(b'\n');
            let _ = self.0.lock().await.write_all(&line).await;
        }
    }
}

//! Messages to the model, and the queues that they wait in.

use serde::Deserialize;
use serde_json::{Value, json};

use super::read;
use crate::{
    dsh::{json::lenient, prose::Phrase},
    model::{
        MessageId, OpId, SessionId,
        log::{Kind, Message, Origin},
    },
};

/// A message's blocks, of which we read those of text.
#[derive(Default, Deserialize)]
pub struct Content(Vec<Block>);

#[derive(Deserialize)]
struct Block {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default, deserialize_with = "lenient")]
    text: Option<String>,
}

impl Content {
    pub fn into_text(self) -> String {
        let blocks = self.0.into_iter().filter(|block| block.kind == "text");
        blocks
            .filter_map(|block| block.text)
            .collect::<Vec<_>>()
            .join("\n")
    }
}

#[derive(Deserialize)]
struct LoggedMessage {
    id: MessageId,
    #[serde(default, deserialize_with = "lenient")]
    content: Content,
    source: Source,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Source {
    kind: String,
    /// 0.1.0 names the plugin here, and has `plugin` as the kind.
    #[serde(default, deserialize_with = "lenient")]
    plugin: Option<String>,
    #[serde(default, deserialize_with = "lenient")]
    rpc_id: Option<OpId>,
    goal_id: Option<String>,
    #[serde(default, deserialize_with = "lenient")]
    sender_session_id: Option<SessionId>,
}

impl Source {
    /// One that a person asks for comes by a call, which has an id.
    fn retry(&self) -> Origin {
        match self.rpc_id {
            Some(_) => Origin::Retry,
            None => Origin::Resumption,
        }
    }
}

/// What each reminder that has come due asks for, with its schedule's id, in place of dsh's frame.
fn reminders_in(text: &str) -> Option<String> {
    let field = |name: &str| {
        let json = text
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix("_json: "));
        serde_json::from_str::<Value>(json?).ok()
    };
    let due = match field("reminders") {
        Some(Value::Array(batch)) => batch,
        _ => vec![
            json!({"schedule_id": field("schedule_id"), "reminder_prompt": field("reminder_prompt")}),
        ],
    };
    let shown = |it: &Value| {
        Some(format!(
            "{}\n\n({})",
            it["reminder_prompt"].as_str()?,
            it["schedule_id"].as_str()?
        ))
    };
    Some(
        due.iter()
            .map(shown)
            .collect::<Option<Vec<_>>>()?
            .join("\n\n"),
    )
}

impl LoggedMessage {
    fn into_message(self) -> Option<Message> {
        let Self {
            id,
            content,
            source,
        } = self;
        let text = content.into_text();
        let origin = match source.plugin.as_deref().filter(|_| source.kind != "user") {
            Some(plugin @ ("schedule" | "tool-jobs")) => plugin,
            _ => &source.kind,
        };
        let is_task_or_reply = origin == "agent-message";
        let origin = match origin {
            "user" => Origin::Prompt(source.rpc_id),
            // A person, writing from a chat app.
            "im" => Origin::Prompt(None),
            "retry" => source.retry(),
            "goal" => Origin::Goal(source.goal_id?),
            "schedule" => Origin::Schedule,
            "tool-jobs" => match Phrase::JobFinished.next_word(&text) {
                Some(job) => Origin::Job(job.into()),
                None => Origin::Injected,
            },
            // Only a notice that a person's own message to a subagent follows.
            "subagent-user-message" => Origin::Injected,
            _ => source
                .sender_session_id
                .map_or(Origin::Injected, Origin::Agent),
        };
        let starts_work = matches!(
            origin,
            Origin::Prompt(_) | Origin::Goal(_) | Origin::Schedule
        );
        let text = if origin == Origin::Schedule {
            reminders_in(&text).unwrap_or(text)
        } else if starts_work || is_task_or_reply {
            text
        } else {
            String::new()
        };
        Some(Message { id, text, origin })
    }
}

pub fn entered(data: &str) -> Option<Kind> {
    read::<LoggedMessage>(data)?
        .into_message()
        .map(Kind::Message)
}

/// A retry has this in place of a message.
pub fn retried(data: &str) -> Option<Kind> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Retry {
        input_id: MessageId,
        source: Option<Source>,
    }
    let Retry { input_id, source } = read(data)?;
    Some(Kind::Message(Message {
        id: input_id,
        text: String::new(),
        origin: source.map_or(Origin::Resumption, |source| source.retry()),
    }))
}

pub fn queue(data: &str) -> Option<Kind> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Splice {
        target: String,
        start: usize,
        removed_count: Option<usize>,
        inserted: Vec<LoggedMessage>,
        /// Present if the messages were thrown away.
        outcome: Option<serde::de::IgnoredAny>,
    }
    let splice: Splice = read(data)?;
    let inserted = splice.inserted.into_iter().map(LoggedMessage::into_message);
    Some(Kind::Queue {
        next_turn: splice.target == "next-turn",
        start: splice.start,
        removed: splice.removed_count.unwrap_or(0),
        inserted: inserted.collect::<Option<_>>()?,
        claimed: splice.outcome.is_none(),
    })
}

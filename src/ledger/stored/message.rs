//! Errors, reasons and notes, as codes with their arguments. Up to format 2 each was a string.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::model::{Hint, Message, Note, Op};

/// How format 2 began [`Note::WorktreeKept`], in each language.
const WORKTREE_KEPT_IN_FORMAT_2: [&str; 2] = [
    "Its worktree is kept, for what is only there: ",
    "它的副本已保留，因为有些东西只在那里：",
];

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum StoredMessage {
    Verbatim(String),
    Coded {
        code: String,
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        arguments: BTreeMap<String, StoredMessage>,
    },
    Advised {
        cause: Box<StoredMessage>,
        hint: Hint,
    },
}

impl StoredMessage {
    /// A message quotes what a program printed in an argument called `output`.
    fn withhold_output(&mut self) {
        match self {
            Self::Verbatim(_) => {}
            Self::Advised { cause, .. } => cause.withhold_output(),
            Self::Coded { arguments, .. } => {
                if let Some(output) = arguments.get_mut("output") {
                    *output = message!("push-output-withheld").into();
                }
                arguments.values_mut().for_each(Self::withhold_output);
            }
        }
    }
}

impl From<Message> for StoredMessage {
    fn from(message: Message) -> Self {
        match message {
            Message::Verbatim(text) => Self::Verbatim(text),
            Message::Coded { code, arguments } => Self::Coded {
                code: code.into(),
                arguments: arguments
                    .into_iter()
                    .map(|(name, value)| (name.into(), value.into()))
                    .collect(),
            },
            Message::Advised { cause, hint } => Self::Advised {
                cause: Box::new((*cause).into()),
                hint,
            },
        }
    }
}

impl From<StoredMessage> for Message {
    fn from(stored: StoredMessage) -> Self {
        match stored {
            StoredMessage::Verbatim(text) => Self::Verbatim(text),
            StoredMessage::Coded { code, arguments } => Self::Coded {
                code: code.into(),
                arguments: arguments
                    .into_iter()
                    .map(|(name, value)| (name.into(), value.into()))
                    .collect(),
            },
            StoredMessage::Advised { cause, hint } => hint.after((*cause).into()),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "camelCase")]
pub enum StoredNote {
    RanInNewSession {
        why: StoredMessage,
    },
    WorktreeKept {
        obstacles: StoredMessage,
    },
    #[serde(untagged)]
    Remark(StoredMessage),
}

impl From<Note> for StoredNote {
    fn from(note: Note) -> Self {
        match note {
            Note::RanInNewSession { why } => Self::RanInNewSession { why: why.into() },
            Note::WorktreeKept { obstacles } => Self::WorktreeKept {
                obstacles: obstacles.into(),
            },
            Note::Remark(message) => Self::Remark(message.into()),
        }
    }
}

impl From<StoredNote> for Note {
    fn from(stored: StoredNote) -> Self {
        match stored {
            StoredNote::RanInNewSession { why } => Self::RanInNewSession { why: why.into() },
            StoredNote::WorktreeKept { obstacles } => Self::WorktreeKept {
                obstacles: obstacles.into(),
            },
            StoredNote::Remark(StoredMessage::Verbatim(text)) => note_of_format_2(&text),
            StoredNote::Remark(message) => Self::Remark(message.into()),
        }
    }
}

/// The note on a worktree must be known for what it is, so that it goes when the worktree does.
fn note_of_format_2(text: &str) -> Note {
    let mut beginnings = WORKTREE_KEPT_IN_FORMAT_2.iter();
    match beginnings.find_map(|beginning| text.strip_prefix(beginning)) {
        Some(obstacles) => Note::WorktreeKept {
            obstacles: obstacles.into(),
        },
        None => Note::Remark(text.into()),
    }
}

/// An op as a notice stores it: as the API shows it, but with its messages not yet worded.
pub fn op_in_notice(op: &Op) -> Value {
    let stored = |message: &Message| json!(StoredMessage::from(message.clone()));
    let mut data = json!(op);
    data["error"] = op.error.as_ref().map(stored).into();
    data["notes"] = op.notes.iter().map(stored).collect();
    if let Some(changes) = &op.changes {
        data["changes"]["detail"] = changes.detail.as_ref().map(stored).into();
    }
    for (index, advice) in op.advice.iter().enumerate() {
        data["advice"][index]["text"] = stored(&advice.text);
    }
    data
}

/// Puts the messages that [`op_in_notice`] stored into the reader's language.
pub fn word_op_in_notice(data: &mut Value) {
    replace_messages(data, |stored| json!(Message::from(stored)));
}

/// Takes what the op's check and `setup` printed out of what [`op_in_notice`] stored.
pub fn withhold_output_in_notice(data: &mut Value) {
    if let Some(output) = data.pointer_mut("/check/output") {
        *output = "".into();
    }
    replace_messages(data, |mut stored| {
        stored.withhold_output();
        json!(stored)
    });
}

fn replace_messages(data: &mut Value, replace: impl Fn(StoredMessage) -> Value) {
    let length = |list: &str| data[list].as_array().map_or(0, Vec::len);
    let places = ["/error".to_owned(), "/changes/detail".to_owned()]
        .into_iter()
        .chain((0..length("notes")).map(|index| format!("/notes/{index}")))
        .chain((0..length("advice")).map(|index| format!("/advice/{index}/text")));
    for place in places {
        if let Some(value) = data.pointer_mut(&place)
            && let Ok(stored) = StoredMessage::deserialize(&*value)
        {
            *value = replace(stored);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_note(stored: &Value) -> Note {
        StoredNote::deserialize(stored).unwrap().into()
    }

    #[test]
    fn notes_and_messages_keep_their_spelling() {
        let coded = json!({"code": "c", "arguments": {"a": "text", "b": {"code": "d"}}});
        for stored in [
            json!("text"),
            json!({"cause": coded, "hint": "no_key"}),
            json!({"is": "ranInNewSession", "why": coded}),
            json!({"is": "worktreeKept", "obstacles": "a.txt"}),
            coded,
        ] {
            assert_eq!(json!(StoredNote::from(read_note(&stored))), stored);
        }
    }

    #[test]
    fn a_note_of_format_2_on_a_worktree_is_known_in_either_language() {
        for text in [
            "Its worktree is kept, for what is only there: a.txt",
            "它的副本已保留，因为有些东西只在那里：a.txt",
        ] {
            let obstacles = "a.txt".into();
            assert_eq!(read_note(&json!(text)), Note::WorktreeKept { obstacles });
        }
    }

    #[test]
    fn the_error_of_the_last_in_a_long_line_of_blocked_ops_can_be_read_back() {
        let mut why = Message::from("the first error");
        for id in 0..200 {
            why = message!("op-blocked-by-earlier-op", id, why);
        }
        let stored = json!(StoredMessage::from(why.clone())).to_string();
        let read = Message::from(serde_json::from_str::<StoredMessage>(&stored).unwrap());
        assert_eq!(read.to_string(), why.to_string());
        assert!(read.to_string().ends_with("the first error"));
    }
}

//! What the guard tells of each paid request: on its channel, and in a journal that outlives a kill.

use std::{collections::HashMap, fs, io, path::PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::log::requests::{Usage, tokens};
use crate::{
    config::DataDir,
    model::{
        OpId, Purpose, Session, SessionId, Time, Tokens,
        charge::{Charge, Completion},
        log::Model,
        secret,
    },
};

/// The guard appends to this file in [`folder`].
const JOURNAL: &str = "journal.jsonl";

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Told {
    charge_id: String,
    session_id: Option<SessionId>,
    #[serde(default)]
    is_subagent: bool,
    cwd: Option<String>,
    turn: Option<i64>,
    prompt_id: Option<OpId>,
    purpose: Purpose,
    provider: String,
    model: String,
    begun_at: i64,
    sent_at: i64,
    ended_at: i64,
    completion: Completion,
    /// As dsh's log would have it.
    #[serde(default)]
    usage: Value,
    #[serde(default)]
    is_priced_by_request: bool,
}

impl From<Told> for Charge {
    fn from(told: Told) -> Self {
        let tokens = match told.is_priced_by_request {
            true => (told.completion == Completion::Whole).then(Tokens::default),
            false => tokens(Usage::deserialize(told.usage).ok()),
        };
        let session = told.session_id.map(|id| Session {
            cwd: told.cwd,
            is_subagent: told.is_subagent,
            ..Session::with_id(id)
        });
        Self {
            id: told.charge_id,
            session,
            turn: told.turn,
            prompt_id: told.prompt_id,
            purpose: told.purpose,
            model: Model {
                provider: told.provider,
                model: told.model,
            },
            begun_at: Time(told.begun_at),
            sent_at: Time(told.sent_at),
            ended_at: Time(told.ended_at),
            completion: told.completion,
            tokens,
        }
    }
}

pub(super) fn folder(data: &DataDir) -> PathBuf {
    data.join("meter")
}

pub fn journal(data: &DataDir) -> PathBuf {
    folder(data).join(JOURNAL)
}

/// Journals that have been taken from the guard, which begins a new one.
pub struct Taken {
    /// The last word on each request, in the order of their beginnings.
    pub charges: Vec<Charge>,
    files: Vec<PathBuf>,
}

impl Taken {
    /// With those that were taken before, and never removed.
    pub fn from(data: &DataDir) -> io::Result<Self> {
        let (folder, journal) = (folder(data), journal(data));
        if journal.exists() {
            let name = format!("{}-{}.taken", Time::now().0, secret::new_id("journal"));
            fs::rename(&journal, folder.join(name))?;
        }
        let mut files = Vec::new();
        for entry in fs::read_dir(&folder).into_iter().flatten() {
            files.push(entry?.path());
        }
        files.retain(|file| file.extension().is_some_and(|it| it == "taken"));
        files.sort();
        let mut text = String::new();
        for file in &files {
            text += &String::from_utf8_lossy(&fs::read(file)?);
            text.push('\n');
        }
        Ok(Self {
            charges: charges_in(&text),
            files,
        })
    }

    pub fn remove(self) -> io::Result<()> {
        self.files.iter().try_for_each(fs::remove_file)
    }
}

/// A full disk or a loss of power can leave half a line, which is skipped.
fn charges_in(journal: &str) -> Vec<Charge> {
    let (mut charges, mut places) = (Vec::new(), HashMap::new());
    let lines = journal.lines().map(serde_json::from_str::<Told>);
    for charge in lines.flatten().map(Charge::from) {
        let place = *places.entry(charge.id.clone()).or_insert(charges.len());
        match charges.get_mut(place) {
            Some(earlier) => *earlier = charge,
            None => charges.push(charge),
        }
    }
    charges
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn line(id: &str, completion: &str, usage: Value) -> String {
        let told = json!({
            "chargeId": id, "purpose": "turn", "provider": "p", "model": "m", "begunAt": 1,
            "sentAt": 2, "endedAt": 3, "completion": completion, "usage": usage,
        });
        format!("{told}\n")
    }

    #[test]
    fn the_last_whole_line_on_a_request_counts() {
        let usage = json!({"inputTokens": 5, "outputTokens": 7});
        let journal = [
            line("a", "cut", Value::Null),
            line("b", "cut", Value::Null),
            line("a", "whole", usage.clone()),
            line(
                "c",
                "whole",
                json!({"inputTokens": -1, "outputTokens": 0.5}),
            ),
            line("b", "whole", usage)[..40].to_owned(),
        ];
        let read: Vec<_> = charges_in(&journal.concat())
            .into_iter()
            .map(|charge| {
                (
                    charge.id,
                    charge.completion,
                    charge.tokens.map(|it| it.output),
                )
            })
            .collect();
        let expected = [
            ("a".to_owned(), Completion::Whole, Some(7)),
            ("b".to_owned(), Completion::Cut, None),
            ("c".to_owned(), Completion::Whole, None),
        ];
        assert_eq!(read, expected);
    }
}

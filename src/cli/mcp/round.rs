//! The rounds of one tool call. From revision 2026-07-28 a server sends no requests: it ends the
//! call with what it needs, and the client makes the call again with the answer.
//!
//! A model writes only a call's arguments, and answers are never read from those. What was asked
//! goes round under a seal, so an answer counts for that one thing, in that one call.

use anyhow::Context;
use rmcp::model::{CallToolRequestParams, InputRequests, InputRequiredResult};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Call;
use crate::model::{ApprovalId, Time, secret};

/// The name of a round's one request, and of its answer.
const INPUT: &str = "input";
const LIFE_MS: i64 = 24 * 3_600_000;
/// The official clients give up after ten, and the model would then never learn the op's id.
const MAX_ROUNDS: u32 = 5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Asked {
    Roots,
    Decision {
        op_id: String,
        approval_id: ApprovalId,
    },
}

#[derive(Serialize, Deserialize)]
struct State {
    asked: Asked,
    rounds: u32,
}

#[derive(Clone)]
pub struct Round {
    key: String,
    /// Ties a seal to the tool and its arguments.
    purpose: String,
    earlier_rounds: u32,
    /// What the round before this one asked for.
    pub asked: Option<Asked>,
    /// The client's answer to that, or null.
    pub answer: Value,
}

/// Whether the client's revision forbids requests from the server.
pub fn is_needed_for(call: &Call) -> bool {
    call.protocol_version()
        .is_some_and(|version| !version.has_initialize())
}

impl Round {
    /// Fails on a state that `key` did not seal for this call. To start afresh instead would run a
    /// task twice.
    pub fn of(request: &CallToolRequestParams, key: &str) -> anyhow::Result<Self> {
        let arguments = request.arguments.clone().unwrap_or_default();
        let first = Self {
            key: key.to_owned(),
            purpose: json!([request.name, arguments]).to_string(),
            earlier_rounds: 0,
            asked: None,
            answer: Value::Null,
        };
        let Some(sealed) = &request.request_state else {
            return Ok(first);
        };
        let state: State = secret::unseal(key, &first.purpose, sealed).context(
            "the requestState has expired or is not this call's, so nothing was done; \
             dsh_ops lists the ops, and dsh_wait asks the user again",
        )?;
        let answers = request.input_responses.as_ref();
        let answer = answers.and_then(|answers| answers.get(INPUT));
        Ok(Self {
            earlier_rounds: state.rounds,
            asked: Some(state.asked),
            answer: answer.cloned().unwrap_or_default(),
            ..first
        })
    }

    pub fn is_last(&self) -> bool {
        self.earlier_rounds >= MAX_ROUNDS
    }

    /// `request` has the `method` and `params` that an older client would be sent.
    pub fn ask(&self, asked: Asked, request: Value) -> anyhow::Result<InputRequiredResult> {
        let state = State {
            asked,
            rounds: self.earlier_rounds + 1,
        };
        let expires_at = Time(Time::now().0 + LIFE_MS);
        let sealed = secret::seal(&self.key, &self.purpose, &state, expires_at);
        let requests = InputRequests::from([(INPUT.to_owned(), serde_json::from_value(request)?)]);
        Ok(InputRequiredResult::new(Some(requests), Some(sealed)))
    }
}

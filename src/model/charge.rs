//! A paid request, as the guard saw it leave dsh.

use super::{OpId, Purpose, Session, Time, Tokens, log::Model};

#[derive(Clone, Debug, Default)]
pub struct Charge {
    pub id: String,
    /// `None` if no session made it.
    pub session: Option<Session>,
    /// dsh's number for the turn that it was made in or for.
    pub turn: Option<i64>,
    /// If a prompt began that turn, the id that its sender gave it.
    pub prompt_id: Option<OpId>,
    pub purpose: Purpose,
    pub model: Model,
    /// When dsh set out to make it. It may then have been held at a budget.
    pub begun_at: Time,
    pub sent_at: Time,
    pub ended_at: Time,
    pub completion: Completion,
    /// `None` if they are unknown. An API that is priced by the request has zeros.
    pub tokens: Option<Tokens>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Completion {
    #[default]
    Whole,
    /// The provider took it, and its end was never seen.
    Cut,
    /// It was not sent, its connection failed, or it was refused.
    Free,
}

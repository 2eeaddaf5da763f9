//! The words that every layer shares: ids, money, times, error codes, the records of the API, and
//! dsh's events. There is no I/O here. Doc comments on records become the OpenAPI descriptions.

/// Declares records with camel-case fields.
macro_rules! records {
    ($($(#[$meta:meta])* pub struct $name:ident $fields:tt)+) => {$(
        #[derive(Clone, Debug, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "camelCase")]
        $(#[$meta])*
        pub struct $name $fields
    )+};
}

mod access;
mod approval;
mod budget;
mod changes;
pub mod charge;
mod check;
mod describe;
mod describe_changes;
mod error;
mod guard;
mod health;
mod history;
mod ids;
pub mod log;
mod message;
mod money;
mod note;
mod op;
mod overview;
mod problem;
mod rehearsal;
pub mod secret;
mod session;
pub mod step;
mod time;
mod usage;
mod words;

pub use self::{
    access::*,
    approval::*,
    budget::*,
    changes::*,
    check::OpCheck,
    error::*,
    guard::*,
    health::*,
    history::*,
    ids::*,
    message::{Advice, Message, Quote},
    money::Money,
    note::Note,
    op::*,
    overview::*,
    problem::Problem,
    rehearsal::*,
    session::*,
    time::Time,
    usage::*,
    words::*,
};

//! dsh's wires and their dialects, behind one set of calls and one event type.
//!
//! No method name, frame or text of dsh's leaves this folder. It may use the shared words and the
//! settings. Within it, each group below uses only the groups above it.

// What is said.
mod call;
mod error;
mod json;
mod prose;

// Reading what dsh says.
mod anomalies;
pub mod charges;
mod listing;
mod log;
mod search_box;

// Reaching dsh.
mod account;
mod address;
mod dialect;
mod feed;
mod journal;
mod rpc;
mod socket;

// The two wires.
mod events_mux;
mod history;
mod remote_mux;

// What the rest of the gateway uses.
mod channel;
mod client;
#[cfg(test)]
mod fake;
mod guard;
pub mod home;
mod home_settings;
mod key;
pub mod overlay;
pub mod releases;
mod setup;
pub mod slots;
mod tool_use;
mod upstream;
pub mod web;

pub use self::{
    account::Account,
    address::{Address, Announcement, Endpoint},
    anomalies::Anomalies,
    call::Call,
    channel::{Answer, Answers, Channel, Message, News},
    client::{Client, Image, Prompt},
    error::Error,
    events_mux::parse_frame,
    feed::Feed,
    guard::{Guard, OwnCommand},
    home_settings::HomeSettings,
    journal::Journal,
    json::well_formed,
    rpc::http_client,
    search_box::SearchCall,
    tool_use::ToolUse,
    upstream::{Probe, Upstream},
};
#[cfg(test)]
pub use fake::FakeDsh;

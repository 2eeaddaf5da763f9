//! dsh's two wires, behind one set of calls and one event type. No dsh method name or frame leaves this folder.

mod client;
mod event;
mod events_mux;
mod feed;
pub mod home;
mod link;
mod log;
mod remote_mux;
mod rpc;
mod search_box;
mod setup;
pub mod web;

pub use self::{
    client::{Client, History, Mark},
    event::{Ask, Effect, Ending, Event, Kind, Message, Model, Origin, Session, Signal, Subject},
    events_mux::parse_frame,
    feed::Feed,
    link::{Address, Link, Probe, Route},
    rpc::{Error, http_client},
    search_box::SearchCall,
    setup::{Catalog, Selection},
};

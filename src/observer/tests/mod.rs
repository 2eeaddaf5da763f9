//! The tracker by itself, and the driver before a played dsh on paused time.

mod driving;
mod tracking;

use crate::model::{
    Session, Time,
    log::{Event, Kind, Signal},
};

fn session(id: &str) -> Session {
    Session::with_id(id.into())
}

fn event(seq: i64, kind: Kind) -> Event {
    Event {
        seq,
        time: Time(1000 + seq),
        kind,
    }
}

fn logged(id: &str, event: Event) -> Signal {
    Signal::Logged {
        session_id: id.into(),
        event,
    }
}

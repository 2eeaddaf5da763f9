//! The replies that are being written, so that a page that opens midway has their beginnings.

use std::collections::HashMap;

use tokio::sync::watch;

use crate::model::{
    SessionId,
    log::{Kind, Signal},
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Draft {
    pub text: String,
    /// It began before we connected to dsh.
    pub lacks_start: bool,
}

#[derive(Clone, Default)]
pub struct Drafts(watch::Sender<HashMap<SessionId, Draft>>);

impl Drafts {
    pub fn of(&self, session_id: &SessionId) -> Draft {
        self.0.borrow().get(session_id).cloned().unwrap_or_default()
    }

    /// On connecting to dsh, with the sessions that are running.
    pub(super) fn begin_midway(&self, running: impl Iterator<Item = SessionId>) {
        let midway = Draft {
            text: String::new(),
            lacks_start: true,
        };
        self.0
            .send_replace(running.map(|id| (id, midway.clone())).collect());
    }

    pub(super) fn follow(&self, signals: &[Signal]) {
        self.0.send_modify(|drafts| {
            for signal in signals {
                match signal {
                    Signal::Text { session_id, text } => append(drafts, session_id, text),
                    Signal::Logged { session_id, event } => match &event.kind {
                        Kind::Text(text) => append(drafts, session_id, text),
                        Kind::Reply { .. }
                        | Kind::RequestStarted
                        | Kind::RequestFailed { .. }
                        | Kind::TurnEnded(_) => drop(drafts.remove(session_id)),
                        _ => {}
                    },
                    Signal::Running {
                        session_id,
                        running: false,
                    } => drop(drafts.remove(session_id)),
                    _ => {}
                }
            }
        });
    }
}

fn append(drafts: &mut HashMap<SessionId, Draft>, session_id: &SessionId, text: &str) {
    drafts
        .entry(session_id.clone())
        .or_default()
        .text
        .push_str(text);
}

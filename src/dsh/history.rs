//! Reads a session's log back from its end, without loading the session into dsh.

use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::{
    call::{Call, SESSION_EVENTS, Wire},
    dialect::Dialect,
    error::Error,
    log,
    prose::Phrase,
};
use crate::model::{
    Session, SessionId,
    log::{Event, History, Mark},
};

/// 0.1.x wants a subagent's real mode in its address and does not always tell it, so both are tried.
pub(super) const SUBAGENT_MODES: [&str; 2] = ["continuable", "one-shot"];
pub(super) const WRONG_MODE: &str = "subagent/unauthorized";

/// Pages are counted in messages, and one message on events.mux can be megabytes of chunks. A mark
/// is nearly always close to the end, so looking for one starts small.
const FIRST_PAGE_TO_A_MARK: u32 = 2;
const FIRST_PAGE: u32 = 50;
const LARGEST_PAGE: u32 = 100;

/// A page of history, oldest first.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Page {
    #[serde(alias = "events")]
    records: Vec<Record>,
    has_more: bool,
    /// The end of the log, where dsh tells it.
    cursor: Option<i64>,
}

#[derive(Deserialize)]
struct Record {
    event: Option<Box<RawValue>>,
}

impl Page {
    pub fn events(&self) -> Vec<Event> {
        let entries = self
            .records
            .iter()
            .filter_map(|record| record.event.as_deref());
        entries.filter_map(log::parse).collect()
    }
}

/// How remote.mux names a session.
pub(super) fn address(
    session_id: &SessionId,
    subagent_of: Option<&SessionId>,
    mode: &str,
) -> Value {
    match subagent_of {
        Some(parent) => json!({
            "kind": "subagent",
            "parentSessionId": parent,
            "childSessionId": session_id,
            "mode": mode,
        }),
        None => json!({"kind": "session", "sessionId": session_id}),
    }
}

pub(super) async fn read(
    dialect: &Dialect,
    session: &Session,
    mark: Option<Mark>,
) -> Result<History, Error> {
    let mut messages = if mark.is_some() {
        FIRST_PAGE_TO_A_MARK
    } else {
        FIRST_PAGE
    };
    let (pager, mut page) = Pager::open(dialect, session, messages).await?;
    let mut history = History {
        events: Vec::new(),
        from_start: true,
        next_seq: 0,
    };
    let mut oldest_seen = i64::MAX;
    'pages: loop {
        let events = page.events();
        let oldest = events.first().map_or(i64::MAX, |event| event.seq);
        for event in events.into_iter().rev() {
            history.next_seq = history.next_seq.max(event.seq + 1);
            if mark
                == Some(Mark {
                    seq: event.seq,
                    time: event.time,
                })
            {
                history.from_start = false;
                break 'pages;
            }
            if event.kind.matters() {
                history.events.push(event);
            }
        }
        if !page.has_more || oldest >= oldest_seen {
            break;
        }
        oldest_seen = oldest;
        messages = (messages * 4).min(LARGEST_PAGE);
        page = pager.page(Some(oldest), messages).await?;
    }
    history.events.reverse();
    Ok(history)
}

/// Pages through a log, up to where it ended at the first page.
struct Pager<'a> {
    dialect: &'a Dialect,
    /// The fields that name the log.
    target: Value,
    through_seq: Option<i64>,
}

impl<'a> Pager<'a> {
    /// Also returns the newest page.
    async fn open(
        dialect: &'a Dialect,
        session: &Session,
        messages: u32,
    ) -> Result<(Self, Page), Error> {
        let pager = |target| Self {
            dialect,
            target,
            through_seq: None,
        };
        if dialect.wire == Wire::EventsMux {
            let pager = pager(json!({"sessionId": session.id}));
            let page = pager.page(None, messages).await?;
            return Ok((pager, page));
        }
        let parent = session.subagent_of();
        for mode in SUBAGENT_MODES {
            let mut pager = pager(json!({"address": address(&session.id, parent, mode)}));
            match pager.newest_page(messages).await {
                Err(Error::Refused { code, .. }) if code == WRONG_MODE => {}
                page => return Ok((pager, page?)),
            }
        }
        Err(Error::Unexpected(message!(
            "subagent-unaddressable",
            id = session.id
        )))
    }

    async fn newest_page(&mut self, messages: u32) -> Result<Page, Error> {
        if self.dialect.spelling(Call::History).await? == SESSION_EVENTS {
            let page = self.page(None, messages).await?;
            self.through_seq = page.cursor;
            return Ok(page);
        }
        // `session/page` must be told where the log ends. The only way to learn that without
        // loading or migrating the session is to ask for a page past it, and read the refusal.
        self.through_seq = Some(i32::MAX.into());
        match self.page(None, messages).await {
            Err(Error::Refused { code, message }) => {
                let last_seq = last_seq_in(&message).ok_or(Error::Refused { code, message })?;
                self.through_seq = Some(last_seq);
                self.page(None, messages).await
            }
            page => page,
        }
    }

    async fn page(&self, before_seq: Option<i64>, messages: u32) -> Result<Page, Error> {
        let mut request = self.target.clone();
        request["maxMessages"] = messages.into();
        for (name, seq) in [("throughSeq", self.through_seq), ("beforeSeq", before_seq)] {
            if let Some(seq) = seq {
                request[name] = seq.into();
            }
        }
        self.dialect
            .call(Call::History, self.dialect.request(request))
            .await
    }
}

fn last_seq_in(refusal: &str) -> Option<i64> {
    Phrase::LastSeq.after_last(refusal)?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_end_of_a_log_is_read_from_either_wording() {
        assert_eq!(
            last_seq_in("page through seq 2147483647 is past cursor 24"),
            Some(24)
        );
        assert_eq!(
            last_seq_in("session history cut 2147483647 exceeds -1"),
            Some(-1)
        );
        assert_eq!(last_seq_in("session not found"), None);
    }
}

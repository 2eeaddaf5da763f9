//! What a rewind takes back, and how the conversation stood just before an op.

use super::{OpKey, TurnKey, loan};
use crate::model::{
    MessageId, PermissionMode, Selection,
    log::{Event, Kind},
};

/// The turns from an op's first on.
#[derive(Debug, PartialEq)]
pub struct Span {
    pub first_turn: TurnKey,
    /// The op and those that began after it, the latest first.
    pub undone: Vec<OpKey>,
    /// Earlier ops that were woken in these turns. An op is undone whole or not at all, so what they
    /// wrote then stays.
    pub woken: Vec<OpKey>,
}

/// `turns` are those of the op's conversation, oldest first. `None` if the op has had no turn.
pub fn span(op: OpKey, turns: &[(TurnKey, OpKey)]) -> Option<Span> {
    let start = turns.iter().position(|(_, owner)| *owner == op)?;
    let (earlier, later) = turns.split_at(start);
    let mut span = Span {
        first_turn: later.first()?.0,
        undone: Vec::new(),
        woken: Vec::new(),
    };
    for (_, owner) in later {
        let began_earlier = earlier.iter().any(|(_, earlier)| earlier == owner);
        let ops = match began_earlier {
            true => &mut span.woken,
            false => &mut span.undone,
        };
        if !ops.contains(owner) {
            ops.push(*owner);
        }
    }
    span.undone.reverse();
    Some(span)
}

/// How a session stood as one of its turns began.
#[derive(Debug, Default, PartialEq)]
pub struct Cut {
    /// Where the last turn before it ended. `None` if there is no conversation to keep.
    pub turn_end_seq: Option<i64>,
    /// Of the turn's first request.
    pub selection: Option<Selection>,
    pub mode: Option<PermissionMode>,
}

/// `log` is a session's whole log, so for a fork it has the inherited turns too. `None` if it lacks
/// the turn.
pub fn cut_before(turn: TurnKey, log: &[Event]) -> Option<Cut> {
    let is_its_start = |event: &Event| {
        event.time == turn.started_at && event.kind == Kind::TurnStarted(turn.number)
    };
    let (before, rest) = log.split_at(log.iter().position(is_its_start)?);
    let is_unanswered =
        |event: &&Event| !matches!(event.kind, Kind::Reply { .. } | Kind::TurnEnded(_));
    let opening = rest.iter().take_while(is_unanswered);
    let mut cut = Cut::default();
    for event in before.iter().chain(opening) {
        match &event.kind {
            Kind::TurnEnded(_) => cut.turn_end_seq = Some(event.seq),
            Kind::Selected(selection) => cut.selection = Some(selection.clone()),
            Kind::ModeChanged(mode) => cut.mode = Some(*mode),
            _ => {}
        }
    }
    Some(cut)
}

/// The messages that wait in a session's queues at the end of its log. A fork copies them, and the
/// prompt that is being taken back may be among them.
pub fn queued_messages(log: &[Event]) -> Vec<MessageId> {
    let (mut for_turn, mut for_step) = (Vec::new(), Vec::new());
    for event in log {
        if let Kind::Queue {
            next_turn,
            start,
            removed,
            inserted,
            ..
        } = &event.kind
        {
            let queue = if *next_turn {
                &mut for_turn
            } else {
                &mut for_step
            };
            let end = start.saturating_add(*removed).min(queue.len());
            let ids = inserted.iter().map(|message| message.id.clone());
            queue.splice(end.min(*start)..end, ids);
        }
    }
    [for_turn, for_step].concat()
}

/// The mode of the new session: the one at the cut, but no more than the old session has now, and
/// never full access that was lent.
pub fn mode_after(
    at_cut: Option<PermissionMode>,
    now: Option<PermissionMode>,
    is_lent: bool,
) -> Option<PermissionMode> {
    let now = loan::lowered_mode(now, None, is_lent).or(now)?;
    Some(at_cut.unwrap_or_default().min(now))
}

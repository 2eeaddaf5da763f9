//! The rules and the ledger together: made-up logs, read in every way in which real ones arrive.

mod budgets;
mod counting;
mod listing;
mod metering;
mod overviews;
mod progress;
mod properties;
mod texts;

use serde_json::json;

use super::*;
use crate::{
    ledger::{Db, InMemory, OpFilter},
    lifecycle::{OpHead, Order, settle::Activity},
    model::{
        Grouping, Op, OpStatus, Session, Time, Tokens, Usage,
        log::{Effect, Ending, Event, Kind, Message, Model, Origin, ToolCall, ToolResult},
    },
};

/// 2026-12-31 23:59 in Beijing.
const LATE_EVENING: i64 = 1_798_732_740_000;

fn add_session(db: Db, id: &str, parent: Option<&str>, is_subagent: bool) {
    let (cwd, parent) = (Some("/p".into()), parent.map(Into::into));
    let session = Session {
        cwd,
        parent,
        is_subagent,
        ..Session::with_id(id.into())
    };
    db.sessions().add(&session).unwrap();
}

fn tokens(output: i64) -> Tokens {
    Tokens {
        output,
        ..Tokens::default()
    }
}

fn model() -> Model {
    Model {
        provider: "deepseek-official".into(),
        model: "deepseek-flash".into(),
    }
}

fn reply(id: &str, output: i64) -> Kind {
    Kind::Reply {
        id: id.into(),
        text: format!("said {id}"),
        model: Some(model()),
        tokens: Some(tokens(output)),
    }
}

fn call(effect: Option<Effect>) -> Vec<Kind> {
    let args = json!({"command": "cat diary.txt"});
    vec![
        Kind::ToolCalled(ToolCall {
            call_id: "c".into(),
            name: "bash".into(),
            args,
            ..ToolCall::default()
        }),
        Kind::ToolReturned(ToolResult {
            call_id: "c".into(),
            effect,
            ..ToolResult::default()
        }),
    ]
}

fn turn_begun_by(number: i64, message: Message, middle: Vec<Kind>) -> Vec<Kind> {
    let start = vec![
        Kind::TurnStarted(number),
        Kind::RequestStarted,
        Kind::Message(message),
        Kind::ModelChosen(model()),
    ];
    [start, middle, vec![Kind::TurnEnded(Ending::Completed)]].concat()
}

fn message(text: &str, origin: Origin) -> Message {
    Message {
        id: text.into(),
        text: text.into(),
        origin,
    }
}

fn turn(number: i64, prompt: &str, middle: Vec<Kind>) -> Vec<Kind> {
    turn_begun_by(number, message(prompt, Origin::Prompt(None)), middle)
}

/// One event a millisecond.
fn log(start: i64, kinds: Vec<Kind>) -> Vec<Event> {
    let event = |(seq, kind)| Event {
        seq,
        time: Time(start + seq),
        kind,
    };
    (0..).zip(kinds).map(event).collect()
}

/// Queues an op in the session `a`.
fn delegate(db: Db, fields: serde_json::Value) -> OpHead {
    let mut request = fields;
    request["task"] = "task".into();
    let delegation = ops::Delegation {
        session_id: "a".into(),
        cwd: "/p".into(),
        make_current: false,
        task: "task".into(),
        caller: "api".into(),
        order: Order::from_request(&serde_json::from_value(request).unwrap()).unwrap(),
        receipt: Default::default(),
        note: None,
    };
    let op = ops::enqueue(db, delegation, Time(0)).unwrap();
    db.ops().head(op).unwrap()
}

fn turn_of(op: &OpHead, number: i64, middle: Vec<Kind>) -> Vec<Kind> {
    turn_begun_by(
        number,
        message(&op.id, Origin::Prompt(Some(op.id.clone()))),
        middle,
    )
}

fn read_whole(db: Db, id: &str, events: &[Event]) {
    read_log(db, &id.into(), events, true).unwrap();
}

fn settle(db: Db, id: &str, activity: Activity) {
    settling::settle(db, &id.into(), activity, Time(LATE_EVENING + 1000)).unwrap();
}

fn total(db: Db) -> Usage {
    db.usage().report(Grouping::Day, None, None).unwrap().total
}

/// Newest first.
fn all_ops(db: Db) -> Vec<Op> {
    view::ops(
        db,
        &OpFilter {
            limit: 500,
            ..OpFilter::default()
        },
    )
    .unwrap()
    .ops
}

//! Waits on an op. On a terminal it shows progress and asks for decisions there.

use std::{
    io::{self, IsTerminal},
    time::Duration,
};

use anyhow::Context;
use serde_json::Value;
use tokio::sync::mpsc;

use super::{
    approvals::{answer_to, decide, find},
    client::{Client, Refusal},
    print,
};
use crate::{
    model::{Approval, Decision, Op, OpCheck, OpStatus, Question, Verdict},
    text,
};

const POLL: Duration = Duration::from_millis(500);
/// How many polls a gateway that is restarting may miss.
const MISSED_POLLS: u32 = 60;
/// With no progress to show, one request may wait this long.
const LONG_POLL: Duration = Duration::from_secs(60);
/// Long enough for lines that were typed earlier to arrive from the keyboard's thread.
const TYPE_AHEAD_DELAY: Duration = Duration::from_millis(50);

/// Returns once the op has ended, or needs a decision that cannot be asked for here.
pub async fn until_attention(client: &Client, op_id: &str) -> anyhow::Result<Op> {
    let shows_progress = io::stderr().is_terminal();
    // dsh's agent must not be able to approve for itself by lending this command a terminal.
    let is_inside_dsh = std::env::var_os("DSH_WEB_URL").is_some();
    let may_ask = shows_progress && io::stdin().is_terminal() && !is_inside_dsh;
    let wait = if shows_progress { POLL } else { LONG_POLL };
    let mut client = client.clone();
    let mut text_stream = tokio::task::JoinSet::new();
    let mut keyboard = None;
    let (mut calls_shown, mut standing_shown) = (0, None);
    loop {
        // The stream ends when the gateway restarts, and is then opened again.
        while text_stream.try_join_next().is_some() {}
        if shows_progress && text_stream.is_empty() {
            text_stream.spawn(show_text(client.clone(), op_id.to_owned()));
        }
        let op = poll(&mut client, &[op_id.to_owned()], wait.as_secs_f64()).await?;
        if shows_progress {
            show_new_calls(&op, calls_shown);
        }
        // A wait can last hours, so a script's log has it too.
        let standing = standing_between_rounds(&op).filter(|_| shows_progress || is_held_up(&op));
        if let Some(new) = standing.as_ref().filter(|_| standing != standing_shown) {
            print::aside(&format!("\n{new}"));
        }
        standing_shown = standing;
        calls_shown = op.tool_call_count;
        match op.pending_approvals.first() {
            Some(approval) if may_ask => {
                let keyboard = keyboard.get_or_insert_with(read_lines);
                ask(&client, approval, keyboard).await?;
            }
            None if op.status == OpStatus::Running => {}
            _ => {
                if shows_progress {
                    print::aside("\n");
                }
                return Ok(op);
            }
        }
    }
}

/// The same for the first of several ops. It shows no progress, and asks nothing.
pub async fn until_any(client: &Client, op_ids: &[String]) -> anyhow::Result<Op> {
    if let [only] = op_ids {
        return until_attention(client, only).await;
    }
    let mut client = client.clone();
    loop {
        let op = poll(&mut client, op_ids, LONG_POLL.as_secs_f64()).await?;
        if wants_attention(&op) {
            return Ok(op);
        }
    }
}

pub fn wants_attention(op: &Op) -> bool {
    op.status != OpStatus::Running || !op.pending_approvals.is_empty()
}

fn is_held_up(op: &Op) -> bool {
    op.waits_until.is_some() || op.retry.is_some()
}

/// Why an op that has begun shows nothing new.
fn standing_between_rounds(op: &Op) -> Option<String> {
    let wait = op.describe_wait().filter(|_| !op.queued && is_held_up(op));
    let check = op.check.as_ref().filter(|check| check.running);
    wait.map(|wait| t!("op-waits", wait))
        .or(check.map(OpCheck::describe))
}

/// An op counts all its tool calls, but lists only the latest.
fn show_new_calls(op: &Op, calls_shown: i64) {
    let new_calls = (op.tool_call_count - calls_shown).max(0) as usize;
    let first_new = op.tool_calls.len().saturating_sub(new_calls);
    for call in &op.tool_calls[first_new..] {
        print::aside(&format!("\n→ {} {}", call.name, call.brief));
    }
}

/// Rides out a restart of the gateway, which may come back on another port.
pub async fn poll(client: &mut Client, op_ids: &[String], seconds: f64) -> anyhow::Result<Op> {
    for _ in 0..MISSED_POLLS {
        match client.any_op(op_ids, seconds).await {
            Err(error) if may_be_restarting(&error) => {}
            answered => return answered,
        }
        *client = reconnect(client)
            .await
            .with_context(|| t!("follow-gateway-gone", op_ids = op_ids.join(", ")))?;
    }
    client.any_op(op_ids, seconds).await
}

fn may_be_restarting(error: &anyhow::Error) -> bool {
    match error.downcast_ref::<Refusal>() {
        Some(refusal) => refusal.body.error.status() == http::StatusCode::SERVICE_UNAVAILABLE,
        None => error.is::<super::client::Unreachable>() || error.is::<reqwest::Error>(),
    }
}

async fn reconnect(client: &Client) -> anyhow::Result<Client> {
    for _ in 1..MISSED_POLLS {
        tokio::time::sleep(POLL).await;
        if client.is_remote() || client.data.is_locked() {
            break;
        }
    }
    Client::connect(&client.data)
}

async fn show_text(client: Client, op_id: String) -> anyhow::Result<()> {
    let mut events = client
        .send(client.get("events").query(&[("opId", op_id)]))
        .await?;
    let mut unread = Vec::new();
    while let Some(chunk) = events.chunk().await? {
        unread.extend(chunk);
        while let Some(end) = unread.iter().position(|byte| *byte == b'\n') {
            let line: Vec<_> = unread.drain(..=end).collect();
            if let Some(json) = line.strip_prefix(b"data: ")
                && let Ok(event) = serde_json::from_slice::<Value>(json)
                && let Some(written) = event["data"]["text"].as_str()
            {
                eprint!("{}", text::visible(written));
            }
        }
    }
    Ok(())
}

type Keyboard = mpsc::UnboundedReceiver<String>;

fn read_lines() -> Keyboard {
    let (sender, lines) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        io::stdin()
            .lines()
            .map_while(Result::ok)
            .try_for_each(|line| sender.send(line))
    });
    lines
}

/// Asks a question that only a yes answers.
pub async fn is_agreed(question: &str) -> bool {
    let mut keyboard = read_lines();
    // What was typed before the question was shown is not an answer to it.
    tokio::time::sleep(TYPE_AHEAD_DELAY).await;
    while keyboard.try_recv().is_ok() {}
    eprint!("{question} [y/N] ");
    let reply = keyboard.recv().await.unwrap_or_default();
    is_yes(&reply)
}

/// Asks, unless someone answers elsewhere first.
async fn ask(client: &Client, approval: &Approval, keyboard: &mut Keyboard) -> anyhow::Result<()> {
    // What was typed before the question was shown is not an answer to it.
    tokio::time::sleep(TYPE_AHEAD_DELAY).await;
    while keyboard.try_recv().is_ok() {}
    let id = &approval.approval_id;
    let decided_elsewhere = async {
        while find(client, id)
            .await
            .is_ok_and(|approval| approval.outcome.is_none())
        {
            tokio::time::sleep(POLL).await;
        }
    };
    tokio::select! {
        decision = read_decision(approval, keyboard) => {
            if let Err(refusal) = decide(client, id, &decision).await {
                print::aside(&refusal.to_string());
            }
        }
        () = decided_elsewhere => {
            print::aside(&t!("approval-decided-elsewhere"));
        }
    }
    Ok(())
}

async fn read_decision(approval: &Approval, keyboard: &mut Keyboard) -> Decision {
    let mut read = async |prompt: &str| {
        eprint!("{prompt}");
        // With the keyboard closed, the decision is left to another channel or to the timeout.
        match keyboard.recv().await {
            Some(line) => line,
            None => std::future::pending().await,
        }
    };
    let Some(questions) = &approval.questions else {
        print::aside(&format!("\n{}", approval.describe()));
        let prompt = t!("approval-prompt");
        let reply = read(&prompt).await;
        return Decision::from(match text::narrow(reply.trim()).to_lowercase().as_str() {
            "a" => Verdict::AllowedForOp,
            reply if is_yes(reply) => Verdict::AllowedOnce,
            _ => Verdict::Rejected,
        });
    };
    let mut answers = Vec::new();
    for question in questions {
        print::aside(&format!("\n{}", question.describe()));
        let reply = read(&t!("question-prompt")).await;
        answers.push(answer_to(question, &chosen(question, &reply)));
    }
    Decision::from(answers)
}

pub fn is_yes(reply: &str) -> bool {
    matches!(
        text::narrow(reply).trim().to_lowercase().as_str(),
        "y" | "yes" | "是" | "允许"
    )
}

/// A reply of option numbers alone, such as `1, 3`, stands for their labels, unless it is a label
/// itself.
fn chosen<'a>(question: &'a Question, reply: &'a str) -> Vec<&'a str> {
    let options = &question.options;
    if options.iter().any(|option| option.label == reply.trim()) {
        return vec![reply];
    }
    let label_of = |number: &str| {
        let index = number.parse::<usize>().ok()?.checked_sub(1)?;
        Some(options.get(index)?.label.as_str())
    };
    let plain = text::narrow(reply);
    let numbers = plain.split([',', ' ']).filter(|part| !part.is_empty());
    let labels: Option<Vec<_>> = numbers.map(label_of).collect();
    labels.unwrap_or(vec![reply])
}

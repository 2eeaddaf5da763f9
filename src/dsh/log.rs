//! Reads entries of a session's log, in the formats of every release from 0.1.0 on.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::event::{Effect, Ending, Event, Kind, Message, Model, Origin};
use crate::{
    records::{Outcome, Time},
    tariff::Tokens,
};

/// Takes any entry that has a position, so that one bad entry leaves no gap.
pub fn parse(entry: &RawValue) -> Option<Event> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Entry<'a> {
        #[serde(rename = "type", borrow)]
        name: Cow<'a, str>,
        seq: u32,
        time: f64,
        #[serde(borrow)]
        data: &'a RawValue,
        #[serde(borrow)]
        surface_op: Option<&'a RawValue>,
    }
    #[derive(Deserialize)]
    struct Position {
        seq: u32,
    }

    let Ok(Entry { name, seq, time, data, surface_op }) = serde_json::from_str(entry.get()) else {
        let Position { seq } = serde_json::from_str(entry.get()).ok()?;
        return Some(Event { seq: seq.into(), time: Time(0), kind: Kind::Malformed("an unnamed event".into()) });
    };
    // Compaction rewrites earlier messages for the model; nothing new happened.
    let rewrites = surface_op.is_some_and(|op| op.get().starts_with('{'));
    let kind = if rewrites { Some(Kind::Other) } else { kind(&name, data.get(), time) };
    let kind = kind.unwrap_or_else(|| Kind::Malformed(name.into_owned()));
    Some(Event { seq: seq.into(), time: Time(time as i64), kind })
}

/// `None` if a known type lacks what it must have.
fn kind(name: &str, data: &str, time: f64) -> Option<Kind> {
    let read: fn(&Value) -> Option<Kind> = match name {
        "assistant/chunk" => return chunk(data),
        "step/start" | "llm/retry-started" => return Some(Kind::RequestStarted),
        "step/end" => return Some(Kind::StepEnded),
        "turn/start" => |data| Some(Kind::TurnStarted(data["turn"].as_i64()?)),
        "turn/end" => |data| Some(Kind::TurnEnded(ending(&data["reason"]))),
        "agent/inbox/spliced" => queue,
        "user/message" => |data| message(data).map(Kind::Message),
        "request/context" => |data| model(data).map(Kind::ModelChosen),
        "assistant/message" => reply,
        "assistant/attempt" => attempt,
        "compaction/start" | "compaction/summary" => |data| {
            let id = string(&data["compactionId"])?;
            Some(Kind::SideRequest { id, model: model(data), tokens: optional_tokens(&data["usage"])? })
        },
        "tool/call" => |data| tool_called(data, &data["callId"]),
        "tool/code-dispatch-start" | "tool/ptc-dispatch-start" => |data| tool_called(data, &data["subCallId"]),
        "tool/result" => |data| {
            let message = &data["message"];
            let nested = Some(&message["content"][0]).filter(|block| block["type"] == "tool-result");
            tool_returned(nested.unwrap_or(message), &message["source"]["callId"])
        },
        "tool/code-dispatch" | "tool/ptc-dispatch" => |data| tool_returned(data, &data["subCallId"]),
        "approval/asked" => |data| {
            Some(Kind::ApprovalAsked {
                id: string(&data["id"])?,
                tool_name: string(&data["toolName"]),
                call_id: string(&data["callId"]),
                reason: string(&data["reason"]),
            })
        },
        "approval/decided" => |data| {
            let outcome = Outcome::deserialize(&data["outcome"]).unwrap_or(Outcome::Unavailable);
            Some(Kind::ApprovalDecided { id: string(&data["id"])?, outcome })
        },
        "session/title" => |data| string(&data["title"]).map(Kind::Titled),
        "goal/change" => |data| {
            let id = string(&data["goal"]["id"]).or_else(|| string(&data["cleared"]["id"]))?;
            Some(Kind::GoalChanged { id, active: data["goal"]["phase"] == "active" })
        },
        // Titles and web searches: dsh logs that it asked, and never what that cost.
        _ if name.ends_with("-llm-request") => {
            let data: Value = serde_json::from_str(data).ok()?;
            let id = string(&data["messages"][0]["id"]).unwrap_or_else(|| format!("{name}@{time}"));
            return Some(Kind::SideRequest { id, model: model(&data["route"]), tokens: None });
        }
        _ => return Some(Kind::Other),
    };
    read(&serde_json::from_str(data).ok()?)
}

/// Nearly every frame is one of these, so it is read without building a tree.
pub fn chunk(holder: &str) -> Option<Kind> {
    #[derive(Deserialize)]
    struct Holder<'a> {
        #[serde(borrow)]
        chunk: Chunk<'a>,
    }
    #[derive(Deserialize)]
    struct Chunk<'a> {
        #[serde(rename = "type", borrow)]
        name: Cow<'a, str>,
        text: Option<String>,
        #[serde(default)]
        usage: Value,
        #[serde(default)]
        reason: Value,
    }
    let Holder { chunk } = serde_json::from_str(holder).ok()?;
    Some(match &*chunk.name {
        "text-delta" => Kind::Text(chunk.text?),
        "usage" => Kind::Metered(tokens(&chunk.usage)?),
        "finish" if chunk.reason["kind"] == "error" => {
            Kind::RequestFailed { tokens: None, refused: was_refused(&chunk.reason["failure"]) }
        }
        _ => Kind::Other,
    })
}

fn reply(data: &Value) -> Option<Kind> {
    let message = &data["message"];
    Some(Kind::Reply {
        id: string(&message["id"])?,
        text: text_of(&message["content"]),
        model: model(&message["source"]),
        tokens: optional_tokens(&data["usage"])?,
    })
}

fn attempt(data: &Value) -> Option<Kind> {
    let stream = data["stream"].as_array()?;
    let last = |name: &str| stream.iter().map(|item| &item["chunk"]).rfind(|chunk| chunk["type"] == name);
    Some(Kind::RequestFailed {
        tokens: optional_tokens(last("usage").map_or(&Value::Null, |chunk| &chunk["usage"]))?,
        refused: last("finish").is_some_and(|chunk| was_refused(&chunk["reason"]["failure"])),
    })
}

fn was_refused(failure: &Value) -> bool {
    failure["status"].is_number() || failure["code"] == "MISSING_CREDENTIAL"
}

fn queue(data: &Value) -> Option<Kind> {
    let count = |value: &Value| usize::try_from(value.as_u64()?).ok();
    Some(Kind::Queue {
        next_turn: data["target"] == "next-turn",
        start: count(&data["start"])?,
        removed: count(&data["removedCount"]).unwrap_or(0),
        inserted: data["inserted"].as_array()?.iter().map(message).collect::<Option<_>>()?,
        claimed: data["outcome"].is_null(),
    })
}

fn message(data: &Value) -> Option<Message> {
    let source = &data["source"];
    let origin = match source["kind"].as_str()? {
        "user" => Origin::Prompt(string(&source["rpcId"])),
        "goal" => Origin::Goal(string(&source["goalId"])?),
        kind if kind == "schedule" || source["plugin"] == "schedule" => Origin::Schedule,
        kind if kind == "tool-jobs" || source["plugin"] == "tool-jobs" => {
            word_after("background job ", &text_of(&data["content"])).map_or(Origin::Injected, Origin::Job)
        }
        _ => string(&source["senderSessionId"]).map_or(Origin::Injected, Origin::Agent),
    };
    let starts_work = !matches!(origin, Origin::Agent(_) | Origin::Job(_) | Origin::Injected);
    let text = if starts_work { text_of(&data["content"]) } else { String::new() };
    Some(Message { id: string(&data["id"])?, text, origin })
}

fn tool_called(data: &Value, call_id: &Value) -> Option<Kind> {
    // The model's own calls carry JSON text, which is kept as text if it does not parse.
    let written = &data["arguments"];
    let args: Value = written.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(written.clone());
    let name = string(&data["name"])?;
    let addressee = string(&args["subagent_id"]).or_else(|| string(&args["agent_id"]));
    Some(Kind::ToolCalled {
        call_id: string(call_id)?,
        about: addressee.filter(|_| name == "send_message").or_else(|| string(&args["job_id"])),
        name,
        args,
    })
}

fn tool_returned(result: &Value, call_id: &Value) -> Option<Kind> {
    let text = text_of(&result["content"]);
    let failed = result["isError"] == true;
    let declined = failed && text.contains("The user chose to keep planning");
    Some(Kind::ToolReturned { call_id: string(call_id)?, failed, declined, effect: effect(&text), text })
}

/// Not every release logs these as events, but all of them word the tools' results alike.
fn effect(result: &str) -> Option<Effect> {
    let status = result.trim_end().rsplit_once("[status: ").filter(|(_, rest)| rest.ends_with(']'));
    let is_over =
        status.is_some_and(|(_, rest)| ["completed", "failed", "killed"].iter().any(|it| rest.starts_with(it)));
    let job = word_after("started background job ", result)
        .or_else(|| word_after("started background subagent job ", result));
    let started =
        job.map(Effect::JobStarted).or_else(|| word_after("started subagent ", result).map(Effect::SubagentStarted));
    started.or((is_over || result.starts_with("requested cancellation of job ")).then_some(Effect::JobOver))
}

fn word_after(prefix: &str, text: &str) -> Option<String> {
    text.strip_prefix(prefix)?.split_whitespace().next().map(str::to_owned)
}

fn ending(reason: &Value) -> Ending {
    match reason["kind"].as_str().unwrap_or_default() {
        "completed" => Ending::Completed,
        "max-tokens" => Ending::MaxTokens,
        "blocked" => Ending::Blocked,
        "interrupted" => Ending::Interrupted,
        "aborted" if reason["reason"]["kind"] == "disposed" => Ending::Interrupted,
        "aborted" | "forked" => Ending::Aborted,
        "error" => Ending::Failed(explain(&reason["error"])),
        other => Ending::Failed(format!("dsh ended the turn for a reason that this gateway does not know: `{other}`")),
    }
}

fn explain(error: &Value) -> String {
    let said = error["message"].as_str().unwrap_or("the model request failed");
    let advice = match (error["code"].as_str(), error["status"].as_u64()) {
        (Some("MISSING_CREDENTIAL"), _) => {
            "dsh has no API key. Enter one in dsh's Settings, under Models, or set DEEPSEEK_API_KEY and restart"
        }
        (Some("QUOTA"), _) | (_, Some(402)) => {
            "The account has no balance left. Top it up with the provider (for DeepSeek, platform.deepseek.com)"
        }
        (Some("AUTH"), _) => {
            "The API key was refused. Replace it in dsh's Settings, under Models, or correct DEEPSEEK_API_KEY and restart"
        }
        _ => return said.to_owned(),
    };
    format!("{advice}. dsh said: {said}")
}

/// The outer `None` is malformed usage, the inner one no usage.
fn optional_tokens(usage: &Value) -> Option<Option<Tokens>> {
    if usage.is_null() { Some(None) } else { tokens(usage).map(Some) }
}

fn tokens(usage: &Value) -> Option<Tokens> {
    let optional = |name: &str| if usage[name].is_null() { Some(0) } else { usage[name].as_i64() };
    let tokens = Tokens {
        input: usage["inputTokens"].as_i64()?,
        output: usage["outputTokens"].as_i64()?,
        cache_read: optional("cacheReadTokens")?,
        cache_write: optional("cacheWriteTokens")?,
        reasoning: optional("reasoningTokens")?,
    };
    tokens.is_plausible().then_some(tokens)
}

fn model(value: &Value) -> Option<Model> {
    Some(Model { provider: string(&value["provider"])?, model: string(&value["model"])? })
}

fn text_of(content: &Value) -> String {
    let blocks = content.as_array().into_iter().flatten().filter(|block| block["type"] == "text");
    blocks.filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
}

pub fn string(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn kind_of(name: &str, data: Value) -> Kind {
        let entry = json!({"type": name, "seq": 1, "time": 2, "data": data});
        parse(&serde_json::value::to_raw_value(&entry).unwrap()).unwrap().kind
    }

    #[test]
    fn bad_usage_is_flagged_and_never_counted() {
        for usage in [json!({"inputTokens": -1, "outputTokens": 1}), json!({"inputTokens": "9"}), json!(7)] {
            let kind = kind_of("assistant/message", json!({"message": {"id": "m"}, "usage": usage}));
            assert_eq!(kind, Kind::Malformed("assistant/message".into()));
        }
        assert_eq!(kind_of("some/future-event", json!(null)), Kind::Other);
    }

    #[test]
    fn an_unknown_ending_is_not_success() {
        assert!(matches!(kind_of("turn/end", json!({"reason": {"kind": "new"}})), Kind::TurnEnded(Ending::Failed(_))));
        assert!(matches!(kind_of("turn/end", json!({})), Kind::TurnEnded(Ending::Failed(_))));
    }

    #[test]
    fn a_failed_attempt_keeps_its_usage() {
        let stream = json!([{"chunk": {"type": "usage", "usage": {"inputTokens": 30, "outputTokens": 0}}}]);
        let tokens = Some(Tokens { input: 30, ..Tokens::default() });
        assert_eq!(
            kind_of("assistant/attempt", json!({"stream": stream})),
            Kind::RequestFailed { tokens, refused: false }
        );
    }
}

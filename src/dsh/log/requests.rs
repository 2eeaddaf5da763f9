//! Requests to the model, with their replies and usage.

use std::borrow::Cow;

use serde::Deserialize;

use super::{messages::Content, read, turns::Failure};
use crate::{
    dsh::json::lenient,
    model::{
        MessageId, Purpose, Retry, Selection, Time, Tokens,
        log::{Kind, Model},
    },
};

const MAX_RETRY_DELAY_MS: f64 = 86_400_000.0;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LoggedUsage {
    input_tokens: i64,
    output_tokens: i64,
    cache_read_tokens: Option<i64>,
    cache_write_tokens: Option<i64>,
    reasoning_tokens: Option<i64>,
}

/// It is always read leniently: odd counts cost a request its metering, and not its reply.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "LoggedUsage")]
pub struct Usage(Tokens);

impl TryFrom<LoggedUsage> for Usage {
    type Error = &'static str;

    fn try_from(usage: LoggedUsage) -> Result<Self, Self::Error> {
        let tokens = Tokens {
            input: usage.input_tokens,
            output: usage.output_tokens,
            cache_read: usage.cache_read_tokens.unwrap_or(0),
            cache_write: usage.cache_write_tokens.unwrap_or(0),
            reasoning: usage.reasoning_tokens.unwrap_or(0),
        };
        tokens
            .is_plausible()
            .then_some(Self(tokens))
            .ok_or("implausible usage")
    }
}

pub fn tokens(usage: Option<Usage>) -> Option<Tokens> {
    usage.map(|Usage(tokens)| tokens)
}

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    text: Option<String>,
    #[serde(default, deserialize_with = "lenient")]
    usage: Option<Usage>,
    #[serde(default, deserialize_with = "lenient")]
    reason: Finish,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Finish {
    kind: String,
    failure: Failure,
}

/// Reads a piece of a streamed reply, from the object that holds it as `chunk`.
pub fn chunk(holder: &str) -> Option<Kind> {
    #[derive(Deserialize)]
    struct Holder<'a> {
        #[serde(borrow)]
        chunk: Chunk<'a>,
    }
    let Holder { chunk } = read(holder)?;
    Some(match &*chunk.kind {
        "text-delta" => Kind::Text(chunk.text?),
        "usage" => tokens(chunk.usage).map_or(Kind::Other, Kind::Metered),
        "finish" if chunk.reason.kind == "error" => Kind::RequestFailed {
            tokens: None,
            refused: chunk.reason.failure.is_refusal(),
        },
        _ => Kind::Other,
    })
}

pub fn model_chosen(data: &str) -> Option<Kind> {
    read(data).map(Kind::ModelChosen)
}

/// An effort that dsh filled in by itself is nobody's choice, and is left out.
pub fn selection(data: &str) -> Option<Selection> {
    #[derive(Deserialize)]
    struct Logged {
        header: Header,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Header {
        config: Selection,
        #[serde(default, deserialize_with = "lenient")]
        adapter_defaults: Defaulted,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Defaulted {
        reasoning_effort: bool,
    }
    let Logged { header } = read(data)?;
    let mut selection = header.config;
    if header.adapter_defaults.reasoning_effort {
        selection.reasoning_effort = None;
    }
    Some(selection)
}

pub fn reply(data: &str) -> Option<Kind> {
    #[derive(Deserialize)]
    struct Reply {
        message: Written,
        #[serde(default, deserialize_with = "lenient")]
        usage: Option<Usage>,
    }
    #[derive(Deserialize)]
    struct Written {
        id: MessageId,
        #[serde(default, deserialize_with = "lenient")]
        content: Content,
        #[serde(default, deserialize_with = "lenient")]
        source: Option<Model>,
    }
    let Reply { message, usage } = read(data)?;
    Some(Kind::Reply {
        id: message.id,
        text: message.content.into_text(),
        model: message.source,
        tokens: tokens(usage),
    })
}

pub fn failed_attempt(data: &str) -> Option<Kind> {
    #[derive(Deserialize)]
    struct Attempt<'a> {
        #[serde(borrow)]
        stream: Vec<Piece<'a>>,
    }
    #[derive(Deserialize)]
    struct Piece<'a> {
        #[serde(borrow)]
        chunk: Option<Chunk<'a>>,
    }
    let Attempt { stream } = read(data)?;
    let chunks = stream.iter().filter_map(|piece| piece.chunk.as_ref());
    let last = |kind: &str| chunks.clone().rfind(|chunk| chunk.kind == kind);
    let is_refusal = |Chunk { reason, .. }: &Chunk| {
        let has_no_reply = stream.len() == 1;
        reason.failure.is_refusal() || has_no_reply && reason.failure.is_transport()
    };
    Some(Kind::RequestFailed {
        tokens: tokens(last("usage").and_then(|chunk| chunk.usage)),
        refused: last("finish").is_some_and(is_refusal),
    })
}

/// It is only shown, so one in an unknown shape is no fault of the log.
pub fn retry(data: &str, time: f64) -> Option<Retry> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Scheduled {
        retry: u32,
        max_retries: Option<u32>,
        delay_ms: f64,
        #[serde(default, deserialize_with = "lenient")]
        failure: Failure,
    }
    let scheduled: Scheduled = read(data)?;
    Some(Retry {
        cause: scheduled.failure.retry_cause(),
        status: scheduled.failure.status,
        attempt: scheduled.retry,
        max_attempts: scheduled.max_retries,
        at: Time((time + scheduled.delay_ms.clamp(0.0, MAX_RETRY_DELAY_MS)) as i64),
    })
}

pub fn compaction(data: &str) -> Option<Kind> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Compaction {
        compaction_id: MessageId,
        #[serde(default, deserialize_with = "lenient")]
        usage: Option<Usage>,
    }
    let Compaction {
        compaction_id,
        usage,
    } = read(data)?;
    Some(Kind::SideRequest {
        id: compaction_id,
        purpose: Purpose::Compaction,
        model: read(data),
        tokens: tokens(usage),
    })
}

/// A title or a web search: dsh logs that it asked, and never what that cost.
pub fn side_request(data: &str, name: &str, time: f64) -> Option<Kind> {
    #[derive(Deserialize)]
    struct Request {
        #[serde(default, deserialize_with = "lenient")]
        messages: Vec<Sent>,
        #[serde(default, deserialize_with = "lenient")]
        endpoint: Option<Model>,
    }
    #[derive(Deserialize)]
    struct Sent {
        id: Option<MessageId>,
    }
    let Request { messages, endpoint } = read(data)?;
    let message_id = messages.into_iter().next().and_then(|message| message.id);
    let id = message_id.unwrap_or_else(|| format!("{name}@{time}").into());
    let purpose = match name.split('/').next() {
        Some("web") => Purpose::Search,
        _ if name.contains("title") => Purpose::Title,
        _ => Purpose::Other,
    };
    Some(Kind::SideRequest {
        id,
        purpose,
        model: endpoint,
        tokens: None,
    })
}

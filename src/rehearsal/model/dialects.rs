//! The two APIs in which dsh talks to a model: OpenAI chat (0.1) and Anthropic Messages (0.2 on).

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    dsh::ToolUse,
    model::{Tokens, secret},
};

#[derive(Clone, Copy)]
pub enum Dialect {
    OpenAiChat,
    AnthropicMessages,
}

/// What we read of a request, in either dialect.
#[derive(Deserialize)]
pub struct Request {
    #[serde(default)]
    pub model: String,
    pub messages: Vec<Message>,
    /// None are offered for a title.
    #[serde(default)]
    pub tools: Vec<Tool>,
}

#[derive(Deserialize)]
pub struct Message {
    pub role: String,
    #[serde(default)]
    pub content: Value,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Tool {
    OpenAi { function: Function },
    Anthropic(Function),
}

#[derive(Deserialize)]
pub struct Function {
    name: String,
    #[serde(default, alias = "input_schema")]
    parameters: Schema,
}

#[derive(Default, Deserialize)]
struct Schema {
    #[serde(default)]
    required: Vec<String>,
}

impl Message {
    /// What a person or an agent wrote, without the results of tools.
    pub fn texts(&self) -> Vec<&str> {
        match &self.content {
            Value::String(text) => vec![text],
            Value::Array(blocks) => blocks
                .iter()
                .filter_map(|block| block["text"].as_str())
                .collect(),
            _ => Vec::new(),
        }
    }
}

impl Request {
    /// The name and arguments for a call. An argument that a later dsh has made required, such as a
    /// subagent's name, gets a plain word.
    pub fn spell(&self, call: &ToolUse) -> (String, Value) {
        let mut offered = self
            .tools
            .iter()
            .map(|(Tool::OpenAi { function } | Tool::Anthropic(function))| function);
        let mut arguments = call.arguments.clone();
        let Some(tool) = offered.find(|tool| call.names.contains(&tool.name.as_str())) else {
            return (call.names.join("/"), arguments);
        };
        for name in &tool.parameters.required {
            if arguments.get(name).is_none() {
                arguments[name] = "rehearsal".into();
            }
        }
        (tool.name.clone(), arguments)
    }
}

fn chat_event(delta: Value, finish_reason: Option<&str>, usage: Value) -> String {
    let choice = json!({"index": 0, "delta": delta, "finish_reason": finish_reason});
    format!("data: {}\n\n", json!({"choices": [choice], "usage": usage}))
}

fn messages_event(name: &str, mut fields: Value) -> String {
    fields["type"] = name.into();
    format!("event: {name}\ndata: {fields}\n\n")
}

fn open_block(model: &str, block: Value, delta: Value) -> String {
    let message = json!({
        "id": secret::new_id("msg"),
        "role": "assistant",
        "model": model,
        "content": [],
        "usage": {"input_tokens": 0, "output_tokens": 0},
    });
    [
        messages_event("message_start", json!({"message": message})),
        messages_event(
            "content_block_start",
            json!({"index": 0, "content_block": block}),
        ),
        messages_event("content_block_delta", json!({"index": 0, "delta": delta})),
    ]
    .concat()
}

impl Dialect {
    pub fn at(path: &str) -> Option<Self> {
        match path.rsplit('/').next()? {
            "completions" => Some(Self::OpenAiChat),
            "messages" => Some(Self::AnthropicMessages),
            _ => None,
        }
    }

    /// The events that open a reply of text.
    pub fn say(self, model: &str, text: &str) -> String {
        match self {
            Self::OpenAiChat => chat_event(json!({"content": text}), None, Value::Null),
            Self::AnthropicMessages => open_block(
                model,
                json!({"type": "text", "text": ""}),
                json!({"type": "text_delta", "text": text}),
            ),
        }
    }

    /// The events that open a reply that calls a tool.
    pub fn call(self, model: &str, name: &str, arguments: &Value) -> String {
        let (id, arguments) = (secret::new_id("call"), arguments.to_string());
        match self {
            Self::OpenAiChat => {
                let function = json!({"name": name, "arguments": arguments});
                let call = json!({"index": 0, "id": id, "type": "function", "function": function});
                chat_event(json!({"tool_calls": [call]}), None, Value::Null)
            }
            Self::AnthropicMessages => open_block(
                model,
                json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
                json!({"type": "input_json_delta", "partial_json": arguments}),
            ),
        }
    }

    /// The events that close a reply and give its usage.
    pub fn finish(self, tokens: Tokens, called_tool: bool) -> String {
        let Tokens {
            input,
            cache_read,
            output,
            ..
        } = tokens;
        match self {
            Self::OpenAiChat => {
                let usage = json!({
                    "prompt_tokens": input + cache_read,
                    "prompt_cache_hit_tokens": cache_read,
                    "prompt_cache_miss_tokens": input,
                    "completion_tokens": output,
                });
                let reason = if called_tool { "tool_calls" } else { "stop" };
                chat_event(json!({}), Some(reason), usage) + "data: [DONE]\n\n"
            }
            Self::AnthropicMessages => {
                let usage = json!({"input_tokens": input, "cache_read_input_tokens": cache_read, "output_tokens": output});
                let delta =
                    json!({"stop_reason": if called_tool { "tool_use" } else { "end_turn" }});
                [
                    messages_event("content_block_stop", json!({"index": 0})),
                    messages_event("message_delta", json!({"delta": delta, "usage": usage})),
                    messages_event("message_stop", json!({})),
                ]
                .concat()
            }
        }
    }
}

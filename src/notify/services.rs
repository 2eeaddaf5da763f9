//! The request that each service takes. Every text goes in a JSON field that the service shows as
//! plain text.

use anyhow::{Context, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};

use super::message::Message;
use crate::{
    config::{Notifier, WebhookKey},
    model::Time,
    secret,
};

/// ntfy takes a message of 4,096 bytes, but relays only 4,000 to Android and iOS, title, link and
/// actions included.
const NTFY_BODY: usize = 2000;
/// Bark goes through Apple's push service, whose whole payload is 4,096 bytes.
const BARK_BODY: usize = 3000;
/// A Feishu bot's whole request is at most 20 KB.
const FEISHU_BODY: usize = 16_000;

const NTFY_DEFAULT_PRIORITY: u8 = 3;
const NTFY_HIGH_PRIORITY: u8 = 4;

/// JSON goes to the server's root; posted to the topic, it would be shown raw.
pub fn ntfy(
    http: &Client,
    notifier: &Notifier,
    message: &Message,
) -> anyhow::Result<RequestBuilder> {
    let (server, topic) = notifier.channel().context("the url has no topic")?;
    let priority = if message.urgent {
        NTFY_HIGH_PRIORITY
    } else {
        NTFY_DEFAULT_PRIORITY
    };
    let mut body = json!({
        "topic": topic,
        "title": message.title,
        "message": message.body_within(NTFY_BODY),
        "priority": priority,
    });
    if let Some(link) = &message.link {
        body["click"] = link.as_str().into();
        body["actions"] = ntfy_actions(message, link).into();
    }
    let mut request = http.post(server).json(&body);
    if let Some(token) = &notifier.secret {
        request = request.bearer_auth(&token.0);
    }
    Ok(request)
}

/// The buttons under a push. ntfy shows at most three.
fn ntfy_actions(message: &Message, link: &str) -> Vec<Value> {
    let label = |zh, en| message.language.pick(zh, en);
    let decide = |label, outcome| {
        json!({
            "action": "http",
            "label": label,
            "url": link,
            "method": "POST",
            "body": json!({"outcome": outcome}).to_string(),
            "clear": true,
        })
    };
    let mut actions = Vec::new();
    if message.offers_allow {
        actions.push(decide(label("允许一次", "Allow once"), "allowed-once"));
    }
    if message.offers_reject {
        actions.push(decide(label("拒绝", "Reject"), "rejected"));
    }
    actions.push(json!({"action": "view", "label": label("查看", "Open"), "url": link}));
    actions
}

pub fn bark(
    http: &Client,
    notifier: &Notifier,
    message: &Message,
) -> anyhow::Result<RequestBuilder> {
    let (server, key) = notifier.channel().context("the url has no device key")?;
    let level = if message.urgent {
        "timeSensitive"
    } else {
        "active"
    };
    let mut body = json!({
        "device_key": key,
        "title": message.title,
        "body": message.body_within(BARK_BODY),
        "group": "dsh",
        "level": level,
    });
    if let Some(link) = &message.link {
        body["url"] = link.as_str().into();
    }
    Ok(http.post(server.join("push")?).json(&body))
}

/// A card, since Feishu's text messages act on `<at>` tags and links inside the text.
pub fn feishu(http: &Client, notifier: &Notifier, message: &Message) -> RequestBuilder {
    let plain = |text: &str| json!({"tag": "plain_text", "content": text});
    let text = plain(&message.body_within(FEISHU_BODY));
    let mut elements = vec![json!({"tag": "div", "text": text})];
    if let Some(link) = &message.link {
        let label = plain(message.language.pick("查看", "Open"));
        let button = json!({"tag": "button", "type": "primary", "text": label, "url": link});
        elements.push(json!({"tag": "action", "actions": [button]}));
    }
    let colour = if message.urgent { "orange" } else { "blue" };
    let header = json!({"title": plain(&message.title), "template": colour});
    let card = json!({"header": header, "elements": elements});
    let mut body = json!({"msg_type": "interactive", "card": card});
    if let Some(key) = &notifier.secret {
        let timestamp = (Time::now().0 / 1000).to_string();
        // Feishu signs an empty message, with the time in the key.
        let signing_key = format!("{timestamp}\n{}", key.0);
        let signature = secret::hmac(signing_key.as_bytes(), "");
        body["sign"] = STANDARD.encode(signature).into();
        body["timestamp"] = timestamp.into();
    }
    http.post(notifier.url.0.clone()).json(&body)
}

/// Feishu reports a failure with HTTP 200.
pub fn check_feishu(reply: &Value) -> anyhow::Result<()> {
    ensure!(
        reply["code"].as_i64().unwrap_or(0) == 0,
        "it answered {} {}",
        reply["code"],
        reply["msg"]
    );
    Ok(())
}

pub fn webhook(
    http: &Client,
    notifier: &Notifier,
    key: &WebhookKey,
    id: &str,
    body: String,
) -> RequestBuilder {
    let timestamp = Time::now().0 / 1000;
    http.post(notifier.url.0.clone())
        .header("content-type", "application/json")
        .header("webhook-id", id)
        .header("webhook-timestamp", timestamp)
        .header("webhook-signature", signature(key, id, timestamp, &body))
        .body(body)
}

fn signature(key: &WebhookKey, id: &str, timestamp: i64, body: &str) -> String {
    let signed = format!("{id}.{timestamp}.{body}");
    format!("v1,{}", STANDARD.encode(secret::hmac(&key.0, &signed)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_signature_is_that_of_the_standard_webhooks_example() {
        let key = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw".parse().unwrap();
        let signed = signature(
            &key,
            "msg_p5jXN8AQM9LWM0D4loKWxJek",
            1_614_265_330,
            r#"{"test": 2432232314}"#,
        );
        assert_eq!(signed, "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=");
    }
}

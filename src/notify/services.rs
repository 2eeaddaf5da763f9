//! The request that each service takes. Every text goes in a JSON field that the service shows as
//! plain text.

use anyhow::Context;
use base64::{Engine, engine::general_purpose::STANDARD};
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};

use super::message::Message;
use crate::{
    config::{Notifier, WebhookKey},
    model::{Time, secret},
};

/// ntfy takes a message of 4,096 bytes, but relays only 4,000 to Android and iOS, title, link and
/// actions included.
const NTFY_BODY: usize = 2000;
/// Bark goes through Apple's push service, whose whole payload is 4,096 bytes.
const BARK_BODY: usize = 3000;
/// A Feishu bot's whole request is at most 20 KB.
const FEISHU_BODY: usize = 16_000;

const WECOM_TEXT: usize = 2048;
const DINGTALK_TEXT: usize = 16_000;
const TELEGRAM_TEXT: usize = 4096;
const NTFY_DEFAULT_PRIORITY: u8 = 3;
const NTFY_HIGH_PRIORITY: u8 = 4;

/// JSON goes to the server's root; posted to the topic, it would be shown raw.
pub fn ntfy(
    http: &Client,
    notifier: &Notifier,
    message: &Message,
) -> anyhow::Result<RequestBuilder> {
    let (server, topic) = notifier
        .channel()
        .with_context(|| t!("ntfy-topic-missing"))?;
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
        actions.push(decide(t!("push-allow-button"), "allowed-once"));
    }
    if message.offers_reject {
        actions.push(decide(t!("push-reject-button"), "rejected"));
    }
    actions.push(json!({"action": "view", "label": t!("push-open-button"), "url": link}));
    actions
}

pub fn bark(
    http: &Client,
    notifier: &Notifier,
    message: &Message,
) -> anyhow::Result<RequestBuilder> {
    let (server, key) = notifier
        .channel()
        .with_context(|| t!("bark-device-key-missing"))?;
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
        let label = plain(&t!("push-open-button"));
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

/// For a service whose message is one text: the title, the body and the link, in `max` bytes.
fn one_text(message: &Message, max: usize) -> [String; 3] {
    let head = format!("{}\n", message.title);
    let tail = message
        .link
        .iter()
        .map(|link| format!("\n{link}"))
        .collect::<String>();
    // WeCom's escaping may lengthen the title.
    let room = max.saturating_sub(2 * head.len() + tail.len());
    [head, message.body_within(room), tail]
}

pub fn wecom(http: &Client, notifier: &Notifier, message: &Message) -> RequestBuilder {
    // Even in plain text WeCom acts on `<@user>` and `<a href>`. A space of no width breaks those.
    let content = one_text(message, WECOM_TEXT)
        .concat()
        .replace('<', "<\u{200b}");
    let body = json!({"msgtype": "text", "text": {"content": content}});
    http.post(notifier.url.0.clone()).json(&body)
}

pub fn dingtalk(http: &Client, notifier: &Notifier, message: &Message) -> RequestBuilder {
    let content = one_text(message, DINGTALK_TEXT).concat();
    let body = json!({"msgtype": "text", "text": {"content": content}});
    let request = http.post(notifier.url.0.clone()).json(&body);
    let Some(key) = &notifier.secret else {
        return request;
    };
    let timestamp = Time::now().0.to_string();
    let signature = secret::hmac(key.0.as_bytes(), &format!("{timestamp}\n{}", key.0));
    request.query(&[
        ("timestamp", timestamp),
        ("sign", STANDARD.encode(signature)),
    ])
}

pub fn telegram(http: &Client, notifier: &Notifier, message: &Message) -> RequestBuilder {
    let parts = one_text(message, TELEGRAM_TEXT);
    let length = |text: &str| text.encode_utf16().count();
    let body = json!({
        "chat_id": notifier.chat,
        "text": parts.concat(),
        // Outside such a block Telegram makes links of addresses, `@names` and `/commands`.
        "entities": [{"type": "pre", "offset": length(&parts[0]), "length": length(&parts[1])}],
        "link_preview_options": {"is_disabled": true},
    });
    let mut url = notifier.url.0.clone();
    let bot = url
        .path()
        .trim_end_matches('/')
        .trim_end_matches("/sendMessage")
        .to_owned();
    url.set_path(&format!("{bot}/sendMessage"));
    http.post(url).json(&body)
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

//! Reads a service's reply: whether it took the notice, and if not, when to try again.

use std::time::{Duration, SystemTime};

use anyhow::anyhow;
use http::{HeaderMap, StatusCode, header};
use serde_json::Value;

use crate::{model::Service, text};

const MAX_QUOTED_CHARS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Retry {
    Soon,
    After(Duration),
    Never,
}

pub struct Failure {
    pub error: anyhow::Error,
    pub retry: Retry,
}

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self {
            error: error.into(),
            retry: Retry::Soon,
        }
    }
}

/// `body` is null unless it is JSON.
pub fn judge(
    service: Service,
    status: StatusCode,
    headers: &HeaderMap,
    body: &Value,
) -> Result<(), Failure> {
    let words = ["errmsg", "msg", "description", "error", "message"]
        .iter()
        .find_map(|field| body[field].as_str());
    let words = text::visible(&text::one_line(words.unwrap_or_default(), MAX_QUOTED_CHARS));
    let failure = |answer: String, retry| Failure {
        error: anyhow!(t!(
            "balance-bad-status",
            status = format!("{answer} {words}").trim_end()
        )),
        retry,
    };
    if service == Service::Feishu && is_feishu_rate_limit(body, &words) {
        let retry = asked_pause(headers, body).map_or(Retry::Soon, Retry::After);
        return Err(failure(body["code"].to_string(), retry));
    }
    if !status.is_success() {
        let retry = match (status.as_u16(), asked_pause(headers, body)) {
            (400 | 410 | 413 | 422, _) => Retry::Never,
            (_, Some(pause)) => Retry::After(pause),
            _ => Retry::Soon,
        };
        return Err(failure(status.to_string(), retry));
    }
    // The group bots report a failure with HTTP 200.
    let code = match service {
        Service::Feishu => &body["code"],
        Service::Wecom | Service::Dingtalk => &body["errcode"],
        _ => return Ok(()),
    };
    match code.as_i64() {
        _ if !body.is_object() => Err(failure(t!("notifier-reply-not-json"), Retry::Soon)),
        None | Some(0) => Ok(()),
        Some(code) => Err(failure(code.to_string(), retry_for_code(service, code))),
    }
}

/// Feishu's 9499 also stands for a bad request, and either may come with HTTP 400. Only the words
/// tell them apart.
fn is_feishu_rate_limit(body: &Value, words: &str) -> bool {
    const SIGNS: [&str; 5] = ["too many", "frequen", "rate limit", "限流", "频"];
    let words = words.to_lowercase();
    match body["code"].as_i64() {
        Some(11232 | 99991400) => true,
        Some(9499) => SIGNS.iter().any(|sign| words.contains(sign)),
        _ => false,
    }
}

/// RFC 9110 §10.2.3, or Telegram's own field.
fn asked_pause(headers: &HeaderMap, body: &Value) -> Option<Duration> {
    if let Some(seconds) = body["parameters"]["retry_after"].as_u64() {
        return Some(Duration::from_secs(seconds));
    }
    let asked = headers.get(header::RETRY_AFTER)?.to_str().ok()?;
    let until_date = || {
        httpdate::parse_http_date(asked)
            .ok()?
            .duration_since(SystemTime::now())
            .ok()
    };
    asked
        .parse()
        .ok()
        .map(Duration::from_secs)
        .or_else(until_date)
}

/// A wrong secret can be corrected, so it is retried. A bot that is gone, or a bad message, is not.
fn retry_for_code(service: Service, code: i64) -> Retry {
    match (service, code) {
        // Both take twenty messages a minute, and DingTalk then refuses for ten minutes.
        (Service::Wecom, 45009) => Retry::After(Duration::from_secs(60)),
        (Service::Dingtalk, 130101 | 410100) => Retry::After(Duration::from_secs(600)),
        (Service::Wecom, 40008 | 40058 | 44004 | 93000)
        | (Service::Dingtalk, 40035 | 300001 | 400013 | 400101 | 400102 | 400105 | 400106)
        | (Service::Feishu, 9499 | 19001) => Retry::Never,
        _ => Retry::Soon,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_may_yet_succeed_is_tried_again_and_no_sooner_than_asked() {
        use Service::*;
        let after = |seconds| Some(Retry::After(Duration::from_secs(seconds)));
        let feishu = |words| json!({"code": 9499, "msg": words});
        for (service, status, retry_after, body, expected) in [
            (Ntfy, 200, "", json!(null), None),
            (Ntfy, 500, "", json!(null), Some(Retry::Soon)),
            (Ntfy, 401, "", json!(null), Some(Retry::Soon)),
            (Bark, 400, "5", json!(null), Some(Retry::Never)),
            (Webhook, 410, "", json!(null), Some(Retry::Never)),
            (Webhook, 429, "7", json!(null), after(7)),
            (
                Webhook,
                503,
                "Sun, 06 Nov 1994 08:49:37 GMT",
                json!(null),
                Some(Retry::Soon),
            ),
            (
                Telegram,
                429,
                "",
                json!({"parameters": {"retry_after": 9}}),
                after(9),
            ),
            (
                Feishu,
                400,
                "",
                feishu("too many request"),
                Some(Retry::Soon),
            ),
            (Feishu, 200, "7", feishu("Too Many Requests"), after(7)),
            (Feishu, 400, "", feishu("Bad Request"), Some(Retry::Never)),
            (Feishu, 200, "", feishu("Bad Request"), Some(Retry::Never)),
            (Feishu, 400, "", json!({"code": 11232}), Some(Retry::Soon)),
            (Wecom, 200, "", json!({"errcode": 0}), None),
            (Wecom, 200, "", json!(null), Some(Retry::Soon)),
            (Wecom, 200, "", json!({"errcode": 45009}), after(60)),
            (
                Wecom,
                200,
                "",
                json!({"errcode": 93000}),
                Some(Retry::Never),
            ),
            (
                Dingtalk,
                200,
                "",
                json!({"errcode": 310000}),
                Some(Retry::Soon),
            ),
        ] {
            let headers =
                HeaderMap::from_iter([(header::RETRY_AFTER, retry_after.parse().unwrap())]);
            let verdict = judge(
                service,
                StatusCode::from_u16(status).unwrap(),
                &headers,
                &body,
            );
            assert_eq!(
                verdict.err().map(|failure| failure.retry),
                expected,
                "{service} {status} {body}"
            );
        }
    }
}

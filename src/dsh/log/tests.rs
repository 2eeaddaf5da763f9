use serde_json::{Value, json};

use super::*;
use crate::model::{
    Tokens,
    log::{Effect, Ending, Exit, Origin},
};

fn kind_of(name: &str, data: Value) -> Kind {
    let entry = json!({"type": name, "seq": 1, "time": 2, "data": data});
    parse(&serde_json::value::to_raw_value(&entry).unwrap())
        .unwrap()
        .kind
}

fn text(text: &str) -> Value {
    json!([{"type": "text", "text": text}])
}

#[test]
fn odd_usage_is_never_counted_and_its_reply_is_kept() {
    let counts =
        |input: Value, output: Value| json!({"inputTokens": input, "outputTokens": output});
    for usage in [
        counts(json!(-1), json!(1)),
        counts(json!(1.5), json!(1)),
        counts(json!(1e12), json!(1)),
        counts(json!(0), json!(0)),
        counts(json!("9"), json!(null)),
        json!({}),
        json!(7),
    ] {
        let message = json!({"id": "m", "content": text("kept")});
        let kind = kind_of(
            "assistant/message",
            json!({"message": message, "usage": usage}),
        );
        assert!(
            matches!(kind, Kind::Reply { text, tokens: None, .. } if text == "kept"),
            "{usage}"
        );
    }
}

#[test]
fn a_result_tells_how_its_command_ended_and_what_it_left_running() {
    let job = |id: &str| Some(Effect::JobStarted(id.into()));
    let daily = Effect::ScheduleSet {
        id: "s".into(),
        repeats: true,
    };
    for (said, exit, effect) in [
        ("no\n[exit code: 1]", Some(Exit::Code(1)), None),
        ("[exit code: 1]\nwas in the file", None, None),
        (
            "[Command finished with exit code 0]",
            Some(Exit::Code(0)),
            None,
        ),
        ("[killed by signal: SIGTERM]", Some(Exit::Killed), None),
        (
            "[status: completed, exit code: 2]",
            Some(Exit::Code(2)),
            Some(Effect::JobOver),
        ),
        (
            "[still running after 9ms; moved to background job b-1]\nMore.",
            None,
            job("b-1"),
        ),
        (
            r#"workflow "w" started in the background as job w-1. More"#,
            None,
            Some(Effect::WorkflowStarted("w-1".into())),
        ),
        (r#"{"id":"s","kind":"daily"}"#, None, Some(daily)),
    ] {
        let message = json!({"source": {"callId": "c"}, "content": text(said)});
        let Kind::ToolReturned(result) = kind_of("tool/result", json!({"message": message})) else {
            panic!("{said}")
        };
        assert_eq!((result.exit, result.effect), (exit, effect), "{said}");
    }
}

#[test]
fn an_unknown_type_is_told_from_one_that_is_of_no_use() {
    assert_eq!(
        kind_of("some/future", json!(null)),
        Kind::Unknown("some/future".into())
    );
    assert_eq!(kind_of("request/header", json!({})), Kind::Other);
}

#[test]
fn an_unknown_ending_is_not_success() {
    for data in [
        json!({"reason": {"kind": "new"}}),
        json!({"reason": "completed"}),
        json!({}),
    ] {
        assert!(matches!(
            kind_of("turn/end", data),
            Kind::TurnEnded(Ending::Failed(_))
        ));
    }
}

#[test]
fn a_failure_says_what_to_do() {
    for (code, advice) in [
        ("MISSING_CREDENTIAL", "`dsh-gateway key`"),
        ("CONTENT_REFUSED", "Reword the task"),
        ("NEW", "as dsh put it"),
    ] {
        let error = json!({"code": code, "message": "as dsh put it"});
        let ended = kind_of(
            "turn/end",
            json!({"reason": {"kind": "error", "error": error}}),
        );
        assert!(
            matches!(&ended, Kind::TurnEnded(Ending::Failed(why)) if why.to_string().contains(advice))
        );
    }
}

#[test]
fn a_failed_attempt_keeps_its_usage() {
    let usage = json!({"inputTokens": 30, "outputTokens": 0});
    let stream = json!([{"type": "text-chunks"}, {"chunk": {"type": "usage", "usage": usage}}]);
    let tokens = Some(Tokens {
        input: 30,
        ..Tokens::default()
    });
    assert_eq!(
        kind_of("assistant/attempt", json!({"stream": stream})),
        Kind::RequestFailed {
            tokens,
            refused: false
        }
    );
}

#[test]
fn each_source_of_a_message_has_its_origin() {
    let said = "background job j1 finished";
    let agent = Origin::Agent("p".into());
    for (source, origin, keeps_text) in [
        (
            json!({"kind": "user", "rpcId": "r"}),
            Origin::Prompt(Some("r".into())),
            true,
        ),
        (
            json!({"kind": "im", "form": "relay"}),
            Origin::Prompt(None),
            true,
        ),
        (json!({"kind": "retry", "rpcId": "r"}), Origin::Retry, false),
        (
            json!({"kind": "agent-message", "senderSessionId": "p"}),
            agent.clone(),
            true,
        ),
        (
            json!({"kind": "subagent-settled", "senderSessionId": "p"}),
            agent,
            false,
        ),
        (
            json!({"kind": "subagent-user-message", "senderSessionId": "p"}),
            Origin::Injected,
            false,
        ),
        (
            json!({"kind": "plugin", "plugin": "schedule"}),
            Origin::Schedule,
            true,
        ),
        (
            json!({"kind": "tool-jobs"}),
            Origin::Job("j1".into()),
            false,
        ),
        (json!({"kind": "time-context"}), Origin::Injected, false),
    ] {
        let data = json!({"id": "m", "content": text(said), "source": source});
        let Kind::Message(message) = kind_of("user/message", data) else {
            panic!("{source}")
        };
        assert_eq!(
            (message.origin, message.text == said),
            (origin, keeps_text),
            "{source}"
        );
    }
}

#[test]
fn a_result_reads_the_same_nested_and_flat() {
    let (source, content) = (
        json!({"callId": "c"}),
        text("started subagent reviewer/checker"),
    );
    let block = json!({"type": "tool-result", "content": content, "isError": true});
    let nested = json!({"source": source, "content": [block]});
    let flat = json!({"source": source, "content": content, "isError": true});
    let [nested, flat] =
        [nested, flat].map(|body| kind_of("tool/result", json!({"message": body})));
    assert_eq!(nested, flat);
    let started = Some(Effect::SubagentStarted("reviewer/checker".into()));
    assert!(
        matches!(flat, Kind::ToolReturned(result) if result.failed && result.effect == started)
    );
}

#[test]
fn a_message_is_sent_to_a_subagent_by_name_or_by_id() {
    for field in ["agent", "agent_id", "subagent_id"] {
        let arguments = json!({field: "child"}).to_string();
        let call = json!({"callId": "c", "name": "send_message", "arguments": arguments});
        let called = kind_of("tool/call", call);
        assert!(
            matches!(called, Kind::ToolCalled(call) if call.addressee.as_deref() == Some("child"))
        );
    }
}

#[test]
fn a_retry_has_its_cause_and_its_time() {
    use crate::model::RetryCause::*;
    for (failure, cause) in [
        (json!({"code": "SERVER", "status": 503}), ServerError),
        (json!({"code": "RATE_LIMIT", "status": 429}), RateLimit),
        (json!({"code": "TRANSPORT"}), Unreachable),
        (json!({"code": "EMPTY_RESPONSE"}), BadReply),
        (json!(null), BadReply),
    ] {
        let data = json!({"retry": 2, "delayMs": 500.4, "failure": failure});
        let Kind::RetryScheduled(retry) = kind_of("llm/retry", data) else {
            panic!("{failure} gave no retry");
        };
        assert_eq!(
            (retry.cause, retry.attempt, retry.at),
            (cause, 2, Time(502))
        );
    }
    assert_eq!(kind_of("llm/retry", json!({})), Kind::Other);
}

use serde_json::{Value, from_value, json};

use crate::{
    lifecycle::approval::{Claim, answer_of_silence, credit, fit},
    model::{Approval, Decision, Outcome, Verdict},
};

fn asked(kind: &str, questions: Value) -> Approval {
    let approval = json!({
        "approvalId": "a", "kind": kind, "sessionId": "s", "args": null,
        "questions": questions, "requestedAt": "2026-12-31T00:00:00Z",
    });
    from_value(approval).unwrap()
}

fn question() -> Approval {
    let options = json!([{"label": "A"}, {"label": "B"}]);
    asked(
        "question",
        json!([{"id": "x", "question": "?", "options": options}]),
    )
}

#[test]
fn silence_never_approves() {
    let rejection = answer_of_silence(&asked("approval", Value::Null));
    assert_eq!(rejection.outcome, Some(Verdict::Rejected));
    let answer = &answer_of_silence(&question()).answers.unwrap()[0];
    assert!(answer.selected.is_empty() && answer.custom.as_ref().unwrap().contains("not consent"));
}

#[test]
fn a_decision_must_fit_what_was_asked() {
    for (decision, fits) in [
        (
            json!({"answers": [{"id": "x", "selected": ["A", "A"]}]}),
            true,
        ),
        (json!({"answers": [{"id": "x", "custom": "C"}]}), true),
        (json!({"answers": [{"id": "x", "selected": ["C"]}]}), false),
        (
            json!({"answers": [{"id": "x", "selected": ["A", "B"]}]}),
            false,
        ),
        (json!({"answers": [{"id": "y"}]}), false),
        (json!({"outcome": "allowed-once"}), false),
    ] {
        let fitted = fit(from_value(decision.clone()).unwrap(), &question());
        assert_eq!(fitted.is_ok(), fits, "{decision}");
    }
    assert!(fit(Decision::default(), &asked("approval", Value::Null)).is_err());
}

#[test]
fn a_decision_is_credited_only_if_the_log_agrees_with_it() {
    let decision = from_value(json!({"outcome": "rejected"})).unwrap();
    let claim = Some(Claim {
        decision,
        by: "phone".into(),
    });
    for (outcome, expected) in [
        (Outcome::Rejected, Some("phone")),
        (Outcome::AllowedOnce, Some("web")),
        (Outcome::Cancelled, None),
    ] {
        let credited = credit(outcome, claim.clone(), None);
        assert_eq!(credited.as_ref().map(|it| &*it.by), expected);
        let decision = credited.and_then(|it| it.decision);
        assert_eq!(decision.is_some(), expected == Some("phone"));
    }
}

#[test]
fn the_answers_that_are_kept_are_those_in_the_log() {
    let choice = |label| -> Decision {
        from_value(json!({"answers": [{"id": "x", "selected": [label]}]})).unwrap()
    };
    let claim = Claim {
        decision: choice("A"),
        by: "phone".into(),
    };
    let credited = credit(Outcome::Answered, Some(claim), Some(choice("B"))).unwrap();
    assert_eq!(
        (&*credited.by, credited.decision),
        ("web", Some(choice("B")))
    );
}

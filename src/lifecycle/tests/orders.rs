use serde_json::{Value, json};

use super::*;
use crate::{
    lifecycle::placement::{Current, Placement, place},
    model::{OfferedModel, OpRequest, Selection, SessionChoice},
};

fn request(mut fields: Value) -> OpRequest {
    fields["task"] = fields.get("task").cloned().unwrap_or("do it".into());
    serde_json::from_value(fields).unwrap()
}

#[test]
fn a_timeout_of_zero_is_the_default_and_an_approval_timeout_of_zero_is_never() {
    let order = Order::from_request(&request(json!({"timeout": 0, "approvalTimeout": 0}))).unwrap();
    assert_eq!(
        (order.timeout.as_secs(), order.approval_timeout),
        (1800, None)
    );
    assert_eq!(order.permission_mode, PermissionMode::WorkspaceWrite);
}

#[test]
fn a_bad_order_is_refused_with_its_field() {
    for (field, value) in [
        ("task", json!(" \n")),
        ("maxCost", json!(0)),
        ("timeout", json!(-1)),
        ("env", json!({"A=B": ""})),
        ("env", json!({"LD_PRELOAD": "x.so"})),
        ("approvalTimeout", json!(1e12)),
    ] {
        let refusal = Order::from_request(&request(json!({field: value}))).unwrap_err();
        assert!(refusal.to_string().contains(field), "{refusal}");
    }
    assert!(order::caller(&request(json!({"caller": "web"}))).is_err());
}

#[test]
fn a_model_is_checked_against_the_catalog_and_filled_in_from_the_default() {
    let offer = |model: &str, efforts: Vec<String>| OfferedModel {
        provider: "p".into(),
        model: model.into(),
        efforts,
    };
    let catalog = [offer("deep", vec!["high".into()]), offer("plain", vec![])];
    let default = Selection {
        provider: "p".into(),
        model: "deep".into(),
        reasoning_effort: Some("high".into()),
    };
    let select = |fields| order::select_model(&request(fields), &default, &catalog);
    assert_eq!(select(json!({"model": ""})).unwrap(), default);
    assert_eq!(
        select(json!({"model": "plain"})).unwrap().reasoning_effort,
        None
    );
    assert!(
        select(json!({"model": "other"}))
            .unwrap_err()
            .to_string()
            .ends_with("deep, plain")
    );
}

#[test]
fn only_a_session_that_is_gone_or_unwanted_loses_its_place_as_the_current_one() {
    for (choice, current, expected) in [
        (SessionChoice::Continue, Current::Usable, Placement::Resume),
        (SessionChoice::Continue, Current::Gone, Placement::Replace),
        (SessionChoice::Continue, Current::Held, Placement::Beside),
        (SessionChoice::New, Current::Usable, Placement::Replace),
        (SessionChoice::OneOff, Current::Gone, Placement::Beside),
    ] {
        assert_eq!(place(choice, current), expected);
    }
}

#[test]
fn a_summary_is_the_final_message_or_else_both_ends_of_the_output() {
    let of = |replies: [&str; 2]| summary::summarize(&replies.map(str::to_owned));
    assert_eq!(of(["first", "last"]).text, "last");
    assert_eq!(of(["first", ""]).summary_of, "full");
    let long = of([&"😀".repeat(3000), ""]);
    assert_eq!((&*long.summary_of, long.full_length), ("head-tail", 6000));
}

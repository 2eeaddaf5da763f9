//! The OpenAPI document, made from the same types that the handlers read and write.

use axum::Json;
use schemars::{JsonSchema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Value, json};

use super::{
    agent::{AgentOpList, AgentReceipt, AgentReport, AgentToolList, AnswerQuery, ClientQuery},
    changes::DiffQuery,
    events::EventsQuery,
    ops::{ListQuery, ShowQuery},
    overview::OverviewQuery,
    reports::{SearchQuery, UsageQuery},
};
use crate::model::*;

pub async fn document() -> Json<Value> {
    let mut api = Builder::new();
    api.route("get /webui/health", "The state of dsh and of the ledger")
        .gives::<Health>(200);
    api.route("get /gateway/metrics", "Prometheus text")
        .gives_text("text/plain");
    api.route("post ops", "Delegate a task")
        .header("Idempotency-Key")
        .takes::<OpRequest>()
        .gives::<Op>(202);
    api.route("get ops", "List ops, newest first")
        .query::<ListQuery>()
        .gives::<OpList>(200);
    api.route("get ops/{opId}", "Show an op")
        .query::<ShowQuery>()
        .gives::<Op>(200);
    api.route("get ops/{opId}/output", "An op's whole output")
        .gives_text("text/plain");
    api.route(
        "get ops/{opId}/events",
        "An op's log: one {time, type, sessionId, data} a line",
    )
    .gives_text("application/x-ndjson");
    api.route(
        "post ops/{opId}/cancel",
        "Stop an op; harmless on one that has ended",
    )
    .gives::<Op>(200);
    api.route(
        "post ops/{opId}/steer",
        "Add to an op; 409 once it has ended",
    )
    .header("Idempotency-Key")
    .header(ACTOR_HEADER)
    .takes::<Steering>()
    .gives::<Op>(200);
    api.route(
        "post ops/{opId}/follow-up",
        "Delegate a further task to its session, on its terms",
    )
    .header("Idempotency-Key")
    .takes::<FollowUpRequest>()
    .gives::<Op>(202);
    api.route("get ops/{opId}/changes", "Every file that an op changed")
        .gives::<Changes>(200);
    api.route(
        "post ops/{opId}/resume",
        "Go on with an op that has not ended well; 409 for any other",
    )
    .may_take::<ResumeRequest>()
    .gives::<Op>(202);
    api.route("get ops/{opId}/diff", "What an op changed, for `git apply`")
        .query::<DiffQuery>()
        .gives_text("text/plain");
    api.route(
        "post ops/{opId}/undo",
        "Take its changes back; 409 on a conflict",
    )
    .may_take::<MoveRequest>()
    .gives::<MovedOp>(200);
    api.route(
        "post ops/{opId}/apply",
        "Merge its changes in; 409 on a conflict",
    )
    .may_take::<MoveRequest>()
    .gives::<MovedOp>(200);
    api.route(
        "post ops/{opId}/rewind",
        "Take files and conversation back to just before it; 409 on a conflict",
    )
    .may_take::<RewindRequest>()
    .gives::<Rewound>(200);
    api.route("get agent/tools", "The tools for an agent")
        .query::<ClientQuery>()
        .gives::<AgentToolList>(200);
    api.route("get agent/ops", "List ops for an agent")
        .query::<ClientQuery>()
        .query::<ListQuery>()
        .gives::<AgentOpList>(200);
    api.route("get agent/ops/{opId}", "Report on an op to an agent")
        .query::<ClientQuery>()
        .query::<AnswerQuery>()
        .gives::<AgentReport>(200);
    api.route("post agent/ops/{opId}/undo", "Undo, and tell an agent")
        .may_take::<MoveRequest>()
        .gives::<AgentReceipt>(200);
    api.route("post agent/ops/{opId}/apply", "Apply, and tell an agent")
        .may_take::<MoveRequest>()
        .gives::<AgentReceipt>(200);
    api.route("post agent/ops/{opId}/rewind", "Rewind, and tell an agent")
        .may_take::<RewindRequest>()
        .gives::<AgentReceipt>(200);
    api.route("get worktrees", "The copies of projects that are kept")
        .gives::<WorktreeList>(200);
    api.route(
        "post worktrees/prune",
        "Remove the worktrees that hold nothing",
    )
    .gives::<Pruned>(200);
    api.route("get balance", "What is left on the provider's account")
        .gives::<Balances>(200);
    api.route(
        "get budget",
        "Today's and this month's spend, and the budgets",
    )
    .gives::<BudgetReport>(200);
    api.route(
        "get ops/{opId}/approvals",
        "All that an op asked, decided or not",
    )
    .gives::<ApprovalList>(200);
    api.route("get approvals", "Pending approvals and questions")
        .gives::<ApprovalList>(200);
    api.route("get approvals/{approvalId}", "An approval, pending or not")
        .gives::<Approval>(200);
    api.route(
        "post approvals/{approvalId}",
        "Decide; 409 if already decided",
    )
    .header(ACTOR_HEADER)
    .takes::<Decision>()
    .gives::<Approval>(200);
    api.route("get search", "Search prompts, answers and titles")
        .query::<SearchQuery>()
        .gives::<SearchResults>(200);
    api.route(
        "post sessions/{sessionId}/forget",
        "Remove a session's text, and keep its spend",
    )
    .gives::<Forgotten>(200);
    api.route(
        "get sessions/{sessionId}",
        "Whether dsh still shows a session",
    )
    .gives::<SessionStanding>(200);
    api.route(
        "get sessions/{sessionId}/overview",
        "A session's cost, and the cost and changes of its turns",
    )
    .query::<OverviewQuery>()
    .gives::<SessionOverview>(200);
    api.route("get projects", "Recent projects")
        .gives::<ProjectList>(200);
    api.route("get usage", "Tokens and cost")
        .query::<UsageQuery>()
        .gives::<UsageReport>(200)
        .gives_text("text/csv");
    api.route("get events", "Each Notice, and live text as `op.output`")
        .header("Last-Event-ID")
        .query::<EventsQuery>()
        .gives_text("text/event-stream");
    api.route(
        "post import",
        "Take in DSHana's ops.jsonl or ops.json, sent as the body",
    )
    .gives::<ImportReport>(200);
    api.route("post links", "Make a login link; bearer token only")
        .takes::<LinkRequest>()
        .gives::<LoginLink>(200);
    api.route(
        "post links/frame",
        "Make an address for a frame, good once and for a minute; bearer token only",
    )
    .takes::<FrameRequest>()
    .gives::<LoginLink>(200);
    api.route("get key", "Whether dsh has an API key; never the key")
        .gives::<KeyStatus>(200);
    api.route("put key", "Give dsh its API key")
        .takes::<KeyRequest>()
        .gives::<KeyStatus>(200);
    api.route("delete key", "Remove the key that dsh has saved")
        .gives::<KeyStatus>(200);
    api.route("get devices", "Logged-in devices")
        .gives::<DeviceList>(200);
    api.route(
        "delete devices/{deviceId}",
        "Log a device out and cut its connections",
    )
    .gives_nothing();
    api.route("post devices/{deviceId}/rename", "Give a device a name")
        .takes::<RenameRequest>()
        .gives::<Device>(200);
    api.route("get audit", "Logins, revocations and decisions")
        .gives::<AuditList>(200);
    api.route("post doctor", "Check all that the gateway depends on")
        .takes::<CheckRequest>()
        .gives::<CheckList>(200);
    api.route(
        "post dsh/upgrade",
        "Move to the release of dsh that health offers; 409 for another",
    )
    .takes::<UpgradeRequest>()
    .gives_nothing();
    api.route("post stop", "Stop the gateway; bearer token only")
        .gives_nothing();
    api.route("get openapi.json", "This document")
        .gives::<Value>(200);
    Json(api.finish())
}

struct Builder {
    responses: SchemaGenerator,
    paths: Value,
    /// The path and method of the route being described.
    route: (String, String),
}

/// What a client sends is spelled out in place, since optional fields differ between reading and writing.
fn request_schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
    settings
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value()
}

impl Builder {
    fn new() -> Self {
        let settings = SchemaSettings::draft2020_12()
            .with(|settings| settings.definitions_path = "/components/schemas".into());
        Self {
            responses: settings.for_serialize().into_generator(),
            paths: json!({}),
            route: Default::default(),
        }
    }

    fn operation(&mut self) -> &mut Value {
        &mut self.paths[&self.route.0][&self.route.1]
    }

    fn parameter(&mut self, parameter: Value) -> &mut Self {
        if let Value::Array(parameters) = &mut self.operation()["parameters"] {
            parameters.push(parameter);
        }
        self
    }

    fn route(&mut self, route: &str, summary: &str) -> &mut Self {
        let (method, path) = route.split_once(' ').unwrap_or_default();
        self.route = (
            if path.starts_with('/') {
                path.to_owned()
            } else {
                format!("/gateway/v1/{path}")
            },
            method.to_owned(),
        );
        let error = json!({"description": "An error", "content": {"application/json": {"schema": self.responses.subschema_for::<ErrorBody>()}}});
        *self.operation() =
            json!({"summary": summary, "parameters": [], "responses": {"default": error}});
        for name in path
            .split('/')
            .filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'))
        {
            self.parameter(
                json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}),
            );
        }
        self
    }

    fn header(&mut self, name: &str) -> &mut Self {
        self.parameter(json!({"name": name, "in": "header", "schema": {"type": "string"}}))
    }

    fn query<T: JsonSchema>(&mut self) -> &mut Self {
        for (name, schema) in request_schema::<T>()["properties"]
            .as_object()
            .into_iter()
            .flatten()
        {
            let mut parameter = json!({"name": name, "in": "query", "schema": schema});
            if schema["type"] == "array" {
                parameter["explode"] = false.into();
            }
            self.parameter(parameter);
        }
        self
    }

    fn takes<T: JsonSchema>(&mut self) -> &mut Self {
        self.operation()["requestBody"] = json!({"required": true, "content": {"application/json": {"schema": request_schema::<T>()}}});
        self
    }

    fn may_take<T: JsonSchema>(&mut self) -> &mut Self {
        self.takes::<T>().operation()["requestBody"]["required"] = false.into();
        self
    }

    fn gives<T: JsonSchema>(&mut self, status: u16) -> &mut Self {
        let schema = self.responses.subschema_for::<T>().to_value();
        self.response(status)["content"]["application/json"]["schema"] = schema;
        self
    }

    fn gives_text(&mut self, media_type: &str) {
        self.response(200)["content"][media_type]["schema"] = json!({"type": "string"});
    }

    fn gives_nothing(&mut self) {
        self.response(204);
    }

    fn response(&mut self, status: u16) -> &mut Value {
        let response = &mut self.operation()["responses"][status.to_string()];
        response["description"] = "Success".into();
        response
    }

    fn finish(mut self) -> Value {
        self.responses.subschema_for::<Notice>();
        self.responses.subschema_for::<BudgetWarning>();
        self.responses.subschema_for::<BalanceWarning>();
        json!({
            "openapi": "3.1.0",
            "info": {"title": "dsh-gateway", "version": env!("CARGO_PKG_VERSION")},
            "security": [{"token": []}],
            "paths": self.paths,
            "components": {
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
                "schemas": self.responses.take_definitions(true),
            },
        })
    }
}

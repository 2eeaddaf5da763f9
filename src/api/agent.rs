//! The routes for a program that gives the gateway's tools to an agent.

use axum::{Json, extract::State};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Shared,
    actor::ActorName,
    changes,
    extract::{Id, OptionalBody, Query},
    ops::{self, ListQuery},
};
use crate::{
    agent::{
        Client, receipt,
        report::{self, Answer, Reader},
        tools::{self, Tool},
    },
    books::view,
    model::{
        Language, MoveKind, MoveRequest, MovedOp, Op, OpId, OpStatus, Problem, RewindRequest,
        SessionId,
    },
    text::messages::{in_language, with_language},
};

#[derive(Deserialize, JsonSchema)]
pub struct ClientQuery {
    client: Option<Client>,
}

/// [`ListQuery`] checks it.
#[derive(Deserialize)]
pub struct StatusQuery {
    status: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct AnswerQuery {
    /// How much of dsh's answer the report has; `summary` by default.
    answer: Option<Extent>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Extent {
    None,
    Summary,
    Full,
}

#[derive(Serialize, JsonSchema)]
pub struct AgentToolList {
    tools: Vec<Tool>,
}

/// An op as text for an agent, with the record that the text was made from.
#[derive(Serialize, JsonSchema)]
pub struct AgentReport {
    text: String,
    op: Op,
}

/// A list of ops as text for an agent, with the records that the text was made from.
#[derive(Serialize, JsonSchema)]
pub struct AgentOpList {
    text: String,
    ops: Vec<Op>,
}

/// What an undo, an apply or a rewind did, as text for an agent.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentReceipt {
    text: String,
    /// After a rewind, the session to go on in.
    session_id: Option<SessionId>,
}

impl AgentReceipt {
    fn of(moved: &MovedOp, kind: MoveKind) -> Self {
        Self {
            text: with_language(Language::En, || receipt::describe_move(moved, kind)),
            session_id: None,
        }
    }
}

pub async fn tools(Query(ClientQuery { client }): Query<ClientQuery>) -> Json<AgentToolList> {
    let tools = tools::offered_to(client.unwrap_or_default());
    Json(AgentToolList { tools })
}

pub async fn list(
    app: Shared,
    Query(ClientQuery { client }): Query<ClientQuery>,
    Query(StatusQuery { status }): Query<StatusQuery>,
    filter: Query<ListQuery>,
) -> Result<Json<AgentOpList>, Problem> {
    let Json(list) = ops::list(app, filter).await?;
    let of_errors = status.as_deref() == Some(OpStatus::Error.as_str());
    let (text, ops) = report::describe_list(list.ops, of_errors, client.unwrap_or_default());
    Ok(Json(AgentOpList { text, ops }))
}

pub async fn show(
    State(app): Shared,
    Id(op_id): Id<OpId>,
    Query(ClientQuery { client }): Query<ClientQuery>,
    Query(AnswerQuery { answer }): Query<AnswerQuery>,
) -> Result<Json<AgentReport>, Problem> {
    let key = app.ops.edges.find(op_id).await?;
    let op = app.ledger.read(move |db| view::op(db, key)).await?;
    let answer = match answer {
        Some(Extent::None) => Answer::Omitted,
        Some(Extent::Summary) | None => Answer::Summary,
        Some(Extent::Full) => Answer::Full(app.ledger.read(move |db| view::output(db, key)).await?),
    };
    let reader = Reader {
        client: client.unwrap_or_default(),
        person_decides: false,
    };
    // Text for a model is in English, whatever its user reads.
    let describing = async { report::describe(&op, answer, reader) };
    let text = in_language(Some(Language::En), describing).await;
    Ok(Json(AgentReport { text, op }))
}

pub async fn undo(
    app: Shared,
    actor: ActorName,
    op_id: Id<OpId>,
    request: OptionalBody<MoveRequest>,
) -> Result<Json<AgentReceipt>, Problem> {
    let Json(moved) = changes::undo(app, actor, op_id, request).await?;
    Ok(Json(AgentReceipt::of(&moved, MoveKind::Undo)))
}

pub async fn apply(
    app: Shared,
    actor: ActorName,
    op_id: Id<OpId>,
    request: OptionalBody<MoveRequest>,
) -> Result<Json<AgentReceipt>, Problem> {
    let Json(moved) = changes::apply(app, actor, op_id, request).await?;
    Ok(Json(AgentReceipt::of(&moved, MoveKind::Apply)))
}

pub async fn rewind(
    app: Shared,
    actor: ActorName,
    op_id: Id<OpId>,
    request: OptionalBody<RewindRequest>,
) -> Result<Json<AgentReceipt>, Problem> {
    let Json(rewound) = changes::rewind(app, actor, op_id, request).await?;
    Ok(Json(AgentReceipt {
        text: with_language(Language::En, || receipt::describe_rewind(&rewound)),
        session_id: rewound.session_id,
    }))
}

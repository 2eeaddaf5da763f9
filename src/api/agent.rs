//! The routes for a program that gives the gateway's tools to an agent.

use axum::{Json, extract::State};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Shared,
    extract::{Id, Query},
    ops::{self, ListQuery},
};
use crate::{
    agent::{
        Client,
        report::{self, Answer, Reader},
        tools::{self, Tool},
    },
    books::view,
    model::{Language, Op, OpId, Problem},
    text::messages::in_language,
};

#[derive(Deserialize, JsonSchema)]
pub struct ClientQuery {
    client: Option<Client>,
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

pub async fn tools(Query(ClientQuery { client }): Query<ClientQuery>) -> Json<AgentToolList> {
    let tools = tools::offered_to(client.unwrap_or_default());
    Json(AgentToolList { tools })
}

pub async fn list(
    app: Shared,
    Query(ClientQuery { client }): Query<ClientQuery>,
    filter: Query<ListQuery>,
) -> Result<Json<AgentOpList>, Problem> {
    let Json(list) = ops::list(app, filter).await?;
    Ok(Json(AgentOpList {
        text: report::describe_list(&list.ops, client.unwrap_or_default()),
        ops: list.ops,
    }))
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

//! `mcp`: the ops API as MCP tools.
//!
//! Like the other commands, it reaches the gateway only through `client`.

mod arguments;
mod folder;
mod form;
mod person;
mod round;
mod tools;
mod transport;
mod waiting;
mod wording;

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    handler::server::{router::tool::ToolRouter, tool::ToolCallContext},
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
        InputRequiredResult, ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
    tool_handler,
};
use tokio::sync::Mutex;

use self::{person::Person, round::Round};
use super::{background, client::Client, print};
use crate::{
    agent,
    config::DataDir,
    model::{Actor, secret},
};

/// Most clients give a call a minute, and then lose its result.
const LONGEST_WAIT: Duration = Duration::from_secs(50);

type Call = RequestContext<RoleServer>;

/// How a tool ends, unless it fails.
enum Reply {
    Text(String),
    NeedsInput(InputRequiredResult),
}

impl From<String> for Reply {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

#[derive(Clone)]
struct Tools {
    data: DataDir,
    router: Arc<ToolRouter<Self>>,
    person: Person,
    /// Seals the state that goes round through the client. It never leaves this process.
    round_key: String,
    /// That a gateway was started, until a result has said so.
    note: Arc<Mutex<Option<String>>>,
}

/// Joins each tool's handler to its definition.
fn router() -> anyhow::Result<ToolRouter<Tools>> {
    let definitions = agent::tools::offered_to(agent::Client::Mcp);
    let mut router = Tools::tool_router();
    for route in router.map.values_mut() {
        let name = &route.attr.name;
        let definition = definitions.iter().find(|tool| name == tool.name);
        let definition = definition.with_context(|| format!("{name} has no definition"))?;
        route.attr = serde_json::from_value(serde_json::to_value(definition)?)?;
    }
    Ok(router)
}

pub async fn serve(data: DataDir) -> anyhow::Result<()> {
    let tools = Tools {
        data,
        router: router()?.into(),
        person: Person::default(),
        round_key: secret::random(),
        note: Arc::default(),
    };
    // The tools say it again, where the model can read it.
    if let Err(error) = tools.client().await {
        print::aside(&format!("{error:#}"));
    }
    tools.serve(transport::stdio()).await?.waiting().await?;
    // The last replies are still on their way out.
    tokio::task::yield_now().await;
    Ok(())
}

#[tool_handler(router = self.router)]
impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(
                "dsh-gateway",
                env!("CARGO_PKG_VERSION"),
            ))
            .with_instructions(
                "Delegates coding tasks to dsh (DeepSeek Harness). What dsh reports is a claim: \
                 check it against the changed files and the failed commands.",
            )
    }

    async fn call_tool(
        &self,
        mut request: CallToolRequestParams,
        mut call: Call,
    ) -> Result<CallToolResponse, ErrorData> {
        let round = Round::of(&request, &self.round_key)
            .map_err(|error| ErrorData::invalid_params(error.to_string(), None))?;
        call.extensions.insert(round);
        if let Some((arguments, tool)) = request
            .arguments
            .as_mut()
            .zip(self.router.get(&request.name))
        {
            arguments::coerce(arguments, &tool.input_schema);
        }
        self.router
            .call(ToolCallContext::new(self, request, call))
            .await
    }
}

impl Tools {
    async fn client(&self) -> anyhow::Result<Client> {
        let mut note = self.note.lock().await;
        let (client, started) = background::connect_or_start(&self.data).await?;
        if let Some(started) = started {
            print::aside(&started);
            *note = Some(started);
        }
        Ok(client.acting_as(Actor::McpModel))
    }

    /// A failure is a result that the model can read, not a protocol error.
    async fn respond(
        &self,
        tool: impl Future<Output = anyhow::Result<impl Into<Reply>>>,
    ) -> CallToolResponse {
        let result = match tool.await.map(Into::into) {
            Ok(Reply::NeedsInput(request)) => return request.into(),
            Ok(Reply::Text(text)) => Ok(text),
            Err(error) => Err(error),
        };
        let note = self
            .note
            .lock()
            .await
            .take()
            .map(|note| format!("\n\n{note}"))
            .unwrap_or_default();
        let content = |text: String| {
            vec![ContentBlock::text(
                crate::text::cut(&text, wording::MAX_RESULT) + &note,
            )]
        };
        match result {
            Ok(text) => CallToolResult::success(content(text)).into(),
            Err(error) => CallToolResult::error(content(format!("{error:#}"))).into(),
        }
    }
}

/// Whom usage is booked to.
fn caller(call: &Call) -> String {
    let name = call
        .client_info()
        .map(|client| crate::text::one_line(&client.name, 100));
    name.filter(|name| !matches!(name.as_str(), "" | "web"))
        .unwrap_or_else(|| "mcp".to_owned())
}

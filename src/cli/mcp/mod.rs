//! `mcp`: the ops API as MCP tools.
//!
//! Like the other commands, it reaches the gateway only through `client`.

mod params;
mod wording;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use rmcp::{
    RoleServer, ServerHandler, ServiceExt,
    handler::server::wrapper::Parameters,
    model::{
        CallToolResult, ContentBlock, Implementation, ProgressNotificationParam,
        ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
    tool, tool_handler, tool_router,
};
use tokio::sync::{Mutex, mpsc};

use self::wording::{describe, describe_list};
use super::{
    approvals, background,
    client::{Client, segment},
    environment, follow,
    ops::{describe_cancelled, standing},
    print,
    reports::describe_hits,
};
use crate::{
    config::DataDir,
    model::{Decision, Op, OpList, OpRequest, OpStatus, SearchResults},
};

const CALLER: &str = "mcp";
/// Most clients give a call a minute.
const DEFAULT_WAIT_SECONDS: u32 = 50;
const PROGRESS_INTERVAL_SECONDS: f64 = 1.0;

type Call = RequestContext<RoleServer>;
type Progress = mpsc::UnboundedSender<String>;

#[derive(Clone)]
struct Tools {
    data: DataDir,
    /// That a gateway was started, until a result has said so.
    note: Arc<Mutex<Option<String>>>,
}

pub async fn serve(data: DataDir) -> anyhow::Result<()> {
    let tools = Tools {
        data,
        note: Arc::default(),
    };
    // The tools say it again, where the model can read it.
    if let Err(error) = tools.client().await {
        print::aside(&format!("{error:#}"));
    }
    tools
        .serve(rmcp::transport::stdio())
        .await?
        .waiting()
        .await?;
    Ok(())
}

#[tool_handler]
impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(
                "dsh-gateway",
                env!("CARGO_PKG_VERSION"),
            ))
            .with_instructions(
                "Delegates coding tasks to dsh (DeepSeek Harness). What dsh reports is a claim: \
                 check its work.",
            )
    }
}

#[tool_router]
impl Tools {
    /// Give a task to dsh, a coding agent that reads and edits files and runs commands in a folder.
    #[tool(annotations(
        read_only_hint = false,
        destructive_hint = true,
        open_world_hint = true
    ))]
    async fn dsh_run(
        &self,
        Parameters(run): Parameters<params::Run>,
        call: Call,
    ) -> CallToolResult {
        self.respond(call, async move |client: Client, progress: Progress| {
            let own_folder = std::env::current_dir()?.to_string_lossy().into_owned();
            let request = OpRequest {
                task: run.task,
                cwd: run.cwd.filter(|cwd| !cwd.is_empty()).or(Some(own_folder)),
                session_id: run.session_id.map(Into::into),
                session: run.session,
                timeout: run.timeout.filter(|seconds| *seconds > 0.0),
                approval_timeout: run.approval_timeout,
                agent_preset: run.agent_preset,
                reasoning_effort: run.reasoning_effort,
                provider: run.provider,
                model: run.model,
                permission_mode: run.permission_mode,
                max_cost: run.max_cost,
                caller: Some(CALLER.to_owned()),
                env: environment::for_op(&[])?,
            };
            background::until_ready(&client, |step| drop(progress.send(step))).await?;
            let op: Op = client.json(client.post("ops").json(&request)).await?;
            let result = if run.wait == Some(true) {
                wait(client.clone(), &op.op_id, Duration::MAX, progress).await?
            } else {
                describe(&op, None)
            };
            let note = environment::note_on_key(&client).await;
            Ok(note.map_or(result.clone(), |note| format!("{result}\n\n{note}")))
        })
        .await
    }

    /// Wait until an op ends or needs a decision.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn dsh_wait(
        &self,
        Parameters(params): Parameters<params::Wait>,
        call: Call,
    ) -> CallToolResult {
        let seconds = params.seconds.unwrap_or(DEFAULT_WAIT_SECONDS);
        let timeout = Duration::from_secs(seconds.into());
        self.respond(call, async move |client: Client, progress: Progress| {
            wait(client, &params.op_id, timeout, progress).await
        })
        .await
    }

    #[tool(
        description = "Allow or reject what dsh asks permission for. Judge the real arguments, \
                       not the stated reason.",
        annotations(
            read_only_hint = false,
            destructive_hint = true,
            open_world_hint = true
        )
    )]
    async fn dsh_approve(
        &self,
        Parameters(params): Parameters<params::Approve>,
        call: Call,
    ) -> CallToolResult {
        let decision = Decision {
            outcome: Some(params.outcome),
            answers: None,
        };
        self.respond(call, async move |client: Client, _| {
            decide(&client, params.op_id, &params.approval_id, &decision).await
        })
        .await
    }

    /// Answer a question that dsh asks.
    #[tool(annotations(
        read_only_hint = false,
        destructive_hint = true,
        open_world_hint = true
    ))]
    async fn dsh_answer(
        &self,
        Parameters(params): Parameters<params::Answer>,
        call: Call,
    ) -> CallToolResult {
        let decision = Decision {
            outcome: None,
            answers: Some(params.answers),
        };
        self.respond(call, async move |client: Client, _| {
            decide(&client, params.op_id, &params.approval_id, &decision).await
        })
        .await
    }

    /// Stop an op and its subagents. Changes that it has made stay.
    #[tool(annotations(
        read_only_hint = false,
        destructive_hint = false,
        idempotent_hint = true,
        open_world_hint = false
    ))]
    async fn dsh_cancel(
        &self,
        Parameters(params): Parameters<params::Cancel>,
        call: Call,
    ) -> CallToolResult {
        self.respond(call, async move |client: Client, _| {
            if let Some(op_id) = params.op_id.filter(|id| !id.is_empty()) {
                return Ok(describe_cancelled(&client.cancel(&op_id).await?));
            }
            let session_id = params.session_id.context("give opId or sessionId")?;
            let filter = [
                ("sessionId", session_id.as_str()),
                ("caller", CALLER),
                ("status", "running"),
            ];
            let running: OpList = client.json(client.get("ops").query(&filter)).await?;
            let mut lines = Vec::new();
            for op in running.ops {
                lines.push(describe_cancelled(&client.cancel(&op.op_id).await?));
            }
            Ok(if lines.is_empty() {
                "No op that was delegated over MCP is running in that session.".to_owned()
            } else {
                lines.join("\n")
            })
        })
        .await
    }

    /// List ops, newest first, or show one with its summary or its whole output.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn dsh_ops(
        &self,
        Parameters(params): Parameters<params::Ops>,
        call: Call,
    ) -> CallToolResult {
        self.respond(call, async move |client: Client, _| {
            if let Some(op_id) = params.op_id.filter(|id| !id.is_empty()) {
                let mut output = None;
                if params.full_output == Some(true) {
                    let route = format!("ops/{}/output", segment(&op_id));
                    output = Some(client.text(client.get(&route)).await?);
                }
                return Ok(describe(&client.op(&op_id, 0.0).await?, output));
            }
            let request = client
                .get("ops")
                .query(&[("status", params.status)])
                .query(&[("limit", params.limit)]);
            let list: OpList = client.json(request).await?;
            Ok(describe_list(&list.ops))
        })
        .await
    }

    /// Find earlier dsh sessions by their prompts, answers and titles.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn dsh_search(
        &self,
        Parameters(params): Parameters<params::Search>,
        call: Call,
    ) -> CallToolResult {
        self.respond(call, async move |client: Client, _| {
            let request = client
                .get("search")
                .query(&[("q", params.query)])
                .query(&[("page", params.page)]);
            let results: SearchResults = client.json(request).await?;
            let more = if results.has_more {
                "\nThe next page has more."
            } else {
                ""
            };
            let hint = if results.items.is_empty() {
                ""
            } else {
                "\nResume one by giving its sessionId to dsh_run."
            };
            Ok(format!("{}{more}{hint}", describe_hits(&results)))
        })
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
        Ok(client)
    }

    /// Runs a tool, relaying its progress. A failure is a result that the model can read, not a
    /// protocol error.
    async fn respond<Work>(
        &self,
        call: Call,
        tool: impl FnOnce(Client, Progress) -> Work,
    ) -> CallToolResult
    where
        Work: Future<Output = anyhow::Result<String>>,
    {
        let (progress, mut steps) = mpsc::unbounded_channel();
        let work = async move { tool(self.client().await?, progress).await };
        let relay = async {
            let mut count = 0.0;
            while let Some(step) = steps.recv().await {
                count += 1.0;
                if let Some(token) = call.meta.get_progress_token() {
                    let notification =
                        ProgressNotificationParam::new(token, count).with_message(step);
                    // A client that has gone gets no result either.
                    let _ = call.peer.notify_progress(notification).await;
                }
            }
        };
        let result = call
            .ct
            .run_until_cancelled(async { tokio::join!(work, relay).0 })
            .await;
        let result = result
            .unwrap_or_else(|| Err(anyhow::anyhow!("the call was cancelled; the op goes on")));
        let note = match self.note.lock().await.take() {
            Some(note) => format!("\n\n{note}"),
            None => String::new(),
        };
        match result {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text + &note)]),
            Err(error) => {
                CallToolResult::error(vec![ContentBlock::text(format!("{error:#}{note}"))])
            }
        }
    }
}

/// An op that ended badly is an error, whose text still has the ids.
async fn wait(
    mut client: Client,
    op_id: &str,
    timeout: Duration,
    progress: Progress,
) -> anyhow::Result<String> {
    let began = Instant::now();
    let mut seconds = 0.0;
    loop {
        let op = follow::poll(&mut client, op_id, seconds).await?;
        ensure!(
            matches!(op.status, OpStatus::Running | OpStatus::Ok),
            describe(&op, None)
        );
        if op.status == OpStatus::Ok
            || !op.pending_approvals.is_empty()
            || began.elapsed() >= timeout
        {
            return Ok(describe(&op, None));
        }
        let latest = op
            .tool_calls
            .last()
            .map(|call| format!(", latest {}: {}", call.name, call.brief))
            .unwrap_or_default();
        progress.send(format!(
            "{op_id} is {}, {} tool calls{latest}",
            standing(&op),
            op.tool_call_count
        ))?;
        seconds = PROGRESS_INTERVAL_SECONDS;
    }
}

async fn decide(
    client: &Client,
    op_id: Option<String>,
    approval_id: &str,
    decision: &Decision,
) -> anyhow::Result<String> {
    let owner = approvals::find(client, approval_id)
        .await?
        .op_id
        .unwrap_or_default();
    ensure!(
        op_id.is_none_or(|op_id| op_id.is_empty() || op_id == *owner),
        "the approval {approval_id} belongs to the op {owner}"
    );
    let outcome = approvals::decide(client, approval_id, decision)
        .await?
        .outcome
        .map_or("", |outcome| outcome.as_str());
    Ok(format!(
        "{outcome}: approvalId {approval_id}. Call dsh_wait with opId {owner} for the result."
    ))
}

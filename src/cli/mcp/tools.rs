//! What each tool does. `agent::tools` has what the model reads of them.

use std::{path::Path, time::Duration};

use anyhow::{Context, ensure};
use rmcp::{
    handler::server::{common::Extension, wrapper::Parameters},
    model::CallToolResponse,
    tool, tool_router,
};

use super::{
    Call, LONGEST_WAIT, Reply, Tools, caller, folder,
    round::{Asked, Round},
    waiting::Waiting,
    wording::{self, page_of},
};
use crate::{
    agent::{
        self, params, receipt,
        report::{self, Answer},
    },
    cli::{
        approvals,
        client::{Client, op_route},
        environment,
        ops::describe_cancelled,
        reports::{describe_balances, describe_hits},
        run::attachment,
    },
    model::{
        Actor, Decision, Money, MoveKind, MoveRequest, Op, OpList, OpRequest, OpStatus,
        ResumeRequest, RewindRequest, SearchResults, UsageReport,
    },
};

#[tool_router(vis = "pub(super)")]
impl Tools {
    #[tool]
    async fn dsh_run(
        &self,
        Parameters(run): Parameters<params::Run>,
        Extension(round): Extension<Round>,
        call: Call,
    ) -> CallToolResponse {
        self.respond(self.run(run, &call, &round)).await
    }

    #[tool]
    async fn dsh_wait(
        &self,
        Parameters(wait): Parameters<params::Wait>,
        Extension(round): Extension<Round>,
        call: Call,
    ) -> CallToolResponse {
        self.respond(async {
            let op_ids: Vec<_> = wait.op_id.into_iter().chain(wait.op_ids).collect();
            ensure!(!op_ids.is_empty(), "give opId or opIds");
            let patience = wait
                .seconds
                .map_or(LONGEST_WAIT, |seconds| Duration::from_secs(seconds.into()));
            Waiting::during(&call, &round, patience.min(LONGEST_WAIT))
                .for_ops(self, self.client().await?, &op_ids)
                .await
        })
        .await
    }

    #[tool]
    async fn dsh_approve(
        &self,
        Parameters(approve): Parameters<params::Approve>,
        call: Call,
    ) -> CallToolResponse {
        let decision = Decision {
            reason: approve.reason,
            ..approve.outcome.into()
        };
        self.respond(self.decide(approve.op_id, &approve.approval_id, decision, &call))
            .await
    }

    #[tool]
    async fn dsh_answer(
        &self,
        Parameters(answer): Parameters<params::Answer>,
        call: Call,
    ) -> CallToolResponse {
        self.respond(self.decide(
            answer.op_id,
            &answer.approval_id,
            answer.answers.into(),
            &call,
        ))
        .await
    }

    #[tool]
    async fn dsh_steer(&self, Parameters(steer): Parameters<params::Steer>) -> CallToolResponse {
        self.respond(async {
            let op = self.client().await?.steer(&steer.op_id, steer.text).await?;
            Ok(format!(
                "dsh reads it at its next step. Call dsh_wait with opId {}.",
                op.op_id
            ))
        })
        .await
    }

    #[tool]
    async fn dsh_cancel(
        &self,
        Parameters(cancel): Parameters<params::Cancel>,
        call: Call,
    ) -> CallToolResponse {
        self.respond(async {
            let client = self.client().await?;
            if let Some(op_id) = cancel.op_id {
                return Ok(describe_cancelled(&client.cancel(&op_id).await?));
            }
            let session_id = cancel.session_id.context("give opId or sessionId")?;
            let filter = [
                ("sessionId", session_id),
                ("caller", caller(&call)),
                ("status", "running".into()),
            ];
            let running: OpList = client.json(client.get("ops").query(&filter)).await?;
            let mut lines = Vec::new();
            for op in running.ops {
                lines.push(describe_cancelled(&client.cancel(&op.op_id).await?));
            }
            Ok(if lines.is_empty() {
                "No op of yours is running in that session.".to_owned()
            } else {
                lines.join("\n")
            })
        })
        .await
    }

    #[tool]
    async fn dsh_resume(&self, Parameters(resume): Parameters<params::Resume>) -> CallToolResponse {
        self.respond(async {
            let request = ResumeRequest {
                timeout: resume.timeout,
                max_cost: in_yuan(resume.max_cost)?,
                ..ResumeRequest::default()
            };
            let op = self.client().await?.resume(&resume.op_id, &request).await?;
            Ok(format!(
                "It goes on. Call dsh_wait with opId {} for the result.",
                op.op_id
            ))
        })
        .await
    }

    #[tool]
    async fn dsh_diff(&self, Parameters(diff): Parameters<params::Diff>) -> CallToolResponse {
        self.respond(async {
            let client = self.client().await?;
            let request = client.get(&op_route(&diff.op_id, "diff"));
            let patch = client.text(request.query(&[("path", diff.path)])).await?;
            Ok(if patch.is_empty() {
                "The op changed no file's contents.".to_owned()
            } else {
                page_of(&patch, diff.page, "dsh_diff")
            })
        })
        .await
    }

    #[tool]
    async fn dsh_undo(&self, Parameters(undo): Parameters<params::Move>) -> CallToolResponse {
        let request = MoveRequest {
            paths: undo.paths,
            all: undo.all,
            dry_run: undo.dry_run,
            ..MoveRequest::default()
        };
        self.respond(self.move_changes(MoveKind::Undo, undo.op_id, request))
            .await
    }

    #[tool]
    async fn dsh_apply(&self, Parameters(apply): Parameters<params::Apply>) -> CallToolResponse {
        let request = MoveRequest {
            paths: apply.paths,
            all: apply.all,
            dry_run: apply.dry_run,
            plan_id: None,
            branch: apply.branch.filter(|name| !name.is_empty()),
            resolve: apply.resolve,
        };
        self.respond(self.move_changes(MoveKind::Apply, apply.op_id, request))
            .await
    }

    #[tool]
    async fn dsh_rewind(&self, Parameters(rewind): Parameters<params::Rewind>) -> CallToolResponse {
        self.respond(async {
            let request = RewindRequest {
                all: rewind.all,
                dry_run: rewind.dry_run,
                plan_id: None,
            };
            let rewound = self.client().await?.rewind(&rewind.op_id, &request).await?;
            Ok(receipt::describe_rewind(&rewound))
        })
        .await
    }

    #[tool]
    async fn dsh_ops(
        &self,
        Parameters(ops): Parameters<params::Ops>,
        call: Call,
    ) -> CallToolResponse {
        self.respond(async {
            let client = self.client().await?;
            let Some(op_id) = ops.op_id else {
                let request = client
                    .get("ops")
                    .query(&[("status", ops.status)])
                    .query(&[("limit", ops.limit)])
                    .query(&[("cwd", ops.cwd)]);
                let list: OpList = client.json(request).await?;
                let of_errors = ops.status == Some(OpStatus::Error);
                let (text, _) = report::describe_list(list.ops, of_errors, agent::Client::Mcp);
                return Ok(page_of(&text, ops.page, "dsh_ops"));
            };
            let answer = match ops.full_output {
                true => Answer::Full(client.text(client.get(&op_route(&op_id, "output"))).await?),
                false => Answer::Summary,
            };
            let op = client.op(&op_id, 0.0).await?;
            let is_with_person = self.person.next_in(&op, &call).is_some();
            Ok(page_of(
                &wording::describe(&op, answer, is_with_person),
                ops.page,
                "dsh_ops",
            ))
        })
        .await
    }

    #[tool]
    async fn dsh_search(&self, Parameters(search): Parameters<params::Search>) -> CallToolResponse {
        self.respond(async {
            let client = self.client().await?;
            let request = client
                .get("search")
                .query(&[("q", search.query)])
                .query(&[("page", search.page)]);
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

    #[tool]
    async fn dsh_usage(&self, Parameters(usage): Parameters<params::Usage>) -> CallToolResponse {
        self.respond(async {
            let client = self.client().await?;
            let request = client
                .get("usage")
                .query(&[("month", usage.month.as_deref().unwrap_or("this"))])
                .query(&[("by", usage.by)]);
            let report: UsageReport = client.json(request).await?;
            let balances = client.json(client.get("balance")).await;
            let balance = balances.map_or_else(
                |why| format!("unknown ({why})"),
                |balances| describe_balances(&balances),
            );
            Ok(page_of(
                &format!("balance: {balance}\n{}", wording::describe_usage(&report)),
                usage.page,
                "dsh_usage",
            ))
        })
        .await
    }
}

impl Tools {
    async fn run(&self, run: params::Run, call: &Call, round: &Round) -> anyhow::Result<Reply> {
        let waiting = Waiting::during(call, round, LONGEST_WAIT);
        let client = self.client().await?;
        let needs_folder = run.cwd.is_none() && run.session_id.is_none() && !client.is_remote();
        if needs_folder && let Some(request) = folder::request_for_roots(call, round)? {
            return Ok(Reply::NeedsInput(request));
        }
        let wants_to_wait = run.wait;
        let mut notes = Vec::new();
        let op: Op = match &round.asked {
            // An earlier round of this call made the op.
            Some(Asked::Decision { op_id, .. }) => client.op(op_id, 0.0).await?,
            _ => {
                let request = request_for(run, call, round, &client).await?;
                notes = waiting.for_dsh(&client).await?;
                client.json(client.post("ops").json(&request)).await?
            }
        };
        notes.extend(environment::note_on_key(&client).await);
        let reply = match wants_to_wait {
            true => waiting.for_ops(self, client, &[op.op_id.to_string()]).await,
            false => Ok(wording::describe_first_page(&op, false).into()),
        };
        // Nobody will hear of this op, so it must not run on.
        if call.ct.is_cancelled() {
            let client = Client::connect(&self.data)?.acting_as(Actor::McpModel);
            client.cancel(&op.op_id).await?;
        }
        Ok(match reply? {
            Reply::Text(text) => Reply::Text([vec![text], notes].concat().join("\n\n")),
            reply => reply,
        })
    }

    async fn decide(
        &self,
        op_id: Option<String>,
        approval_id: &str,
        decision: Decision,
        call: &Call,
    ) -> anyhow::Result<String> {
        let client = self.client().await?;
        let asked = approvals::find(&client, approval_id).await?;
        let owner = asked.op_id.clone().unwrap_or_default();
        ensure!(
            !self.person.decides(&asked, call),
            "this is for the user to decide; call dsh_wait with opId {owner}, which asks them"
        );
        ensure!(
            op_id.is_none_or(|op_id| owner.starts_with(&op_id)),
            "the approval {approval_id} belongs to the op {owner}"
        );
        let outcome = approvals::decide(&client, approval_id, &decision)
            .await?
            .outcome
            .map_or("", |outcome| outcome.as_str());
        Ok(format!(
            "{outcome}: approvalId {approval_id}. Call dsh_wait with opId {owner} for the result."
        ))
    }

    async fn move_changes(
        &self,
        kind: MoveKind,
        op_id: String,
        request: MoveRequest,
    ) -> anyhow::Result<String> {
        let client = self.client().await?;
        let moved = client.move_changes(&op_id, kind, &request).await?;
        Ok(receipt::describe_move(&moved, kind))
    }
}

fn in_yuan(amount: Option<f64>) -> anyhow::Result<Option<Money>> {
    amount
        .map(Money::try_from)
        .transpose()
        .map_err(anyhow::Error::msg)
}

async fn request_for(
    run: params::Run,
    call: &Call,
    round: &Round,
    client: &Client,
) -> anyhow::Result<OpRequest> {
    let cwd = match (run.cwd, &run.session_id) {
        (None, None) => {
            ensure!(
                !client.is_remote(),
                "give `cwd`: a folder on the gateway's machine"
            );
            Some(folder::default_for(call, round).await?)
        }
        (cwd, _) => cwd,
    };
    Ok(OpRequest {
        task: run.task,
        cwd,
        session_id: run.session_id.map(Into::into),
        session: run.session,
        timeout: run.timeout.filter(|seconds| *seconds > 0.0),
        approval_timeout: run.approval_timeout,
        agent_preset: run.agent_preset,
        reasoning_effort: run.reasoning_effort,
        provider: run.provider,
        model: run.model,
        permission_mode: run.permission_mode,
        max_cost: in_yuan(run.max_cost)?,
        caller: Some(caller(call)),
        env: environment::for_op(&[], client.is_remote())?,
        worktree: run.worktree,
        setup: run.setup,
        check: run.check,
        check_rounds: run.check_rounds,
        at: run.at,
        off_peak: run.off_peak,
        parallel: run.parallel,
        after: run.after.map(Into::into),
        attachments: run
            .attachments
            .iter()
            .map(|file| attachment(Path::new(file)))
            .collect::<anyhow::Result<_>>()?,
        allow: run.allow,
    })
}

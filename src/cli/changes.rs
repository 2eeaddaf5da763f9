//! `undo`, `apply` and `rewind`. A terminal is shown what will be done, and asked.

use std::path::PathBuf;

use super::{BadUsage, Exit, client::Client, follow, here::Here, print, report};
use crate::{
    model::{MoveKind, MoveRequest, MovedOp, Op, PermissionMode, RewindRequest, Rewound},
    platform, text,
};

/// A person must be able to see every file that they agree to.
const LISTED_FILES: usize = usize::MAX;
const TASK_CHARS: usize = 70;

#[derive(clap::Args)]
struct Manner {
    /// Only show what would be done
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first; only a terminal is ever asked
    #[arg(long, short)]
    yes: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Manner {
    fn asks(&self, client: &Client) -> bool {
        client.is_at_terminal() && !self.yes && !self.dry_run
    }
}

#[derive(clap::Args)]
pub struct Move {
    /// The start of an id is enough [default: this folder's latest op that has such changes]
    #[arg(value_name = "OPID")]
    op_id: Option<String>,
    /// Only these files or folders
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Take the files in doubt too
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    manner: Manner,
}

#[derive(clap::Args)]
pub struct Apply {
    #[command(flatten)]
    files: Move,
    /// Make a new branch of a worktree's work, and leave the project's files alone
    #[arg(long, value_name = "NAME", conflicts_with_all = ["paths", "all"])]
    branch: Option<String>,
    /// Bring the project's changes into the worktree, and have the agent resolve any conflicts there
    #[arg(long, conflicts_with_all = ["paths", "all", "branch"])]
    resolve: bool,
}

impl Apply {
    pub async fn run(self, client: &Client) -> anyhow::Result<Exit> {
        if self.branch.is_none() && !self.resolve {
            return self.files.run(client, MoveKind::Apply).await;
        }
        let (op, _) = self.files.op_and_paths(client, MoveKind::Apply).await?;
        let request = MoveRequest {
            branch: self.branch,
            resolve: self.resolve,
            dry_run: self.files.manner.dry_run,
            ..MoveRequest::default()
        };
        let mut moved = client
            .move_changes(&op.op_id, MoveKind::Apply, &request)
            .await?;
        let resolver = moved
            .receipt
            .resolution
            .as_ref()
            .and_then(|it| it.op_id.clone());
        let is_json = self.files.manner.json;
        if !is_json {
            print::line(&describe_move(&moved, MoveKind::Apply))?;
        }
        let mut exit = Exit::Done;
        if let Some(op_id) = &resolver {
            moved.op = follow::until_attention(client, op_id).await?;
            exit = report::exit_for(&moved.op);
            if !is_json {
                print::line("")?;
                report::Style::default().print(&moved.op, client)?;
            }
        }
        if is_json {
            print::json(&moved)?;
        } else if self.resolve && !request.dry_run && exit == Exit::Done {
            let (command, id) = (client.command(), moved.op.op_id);
            print::line(&t!("resolve-next-steps", command, id))?;
        }
        Ok(exit)
    }
}

impl Move {
    pub async fn run(self, client: &Client, kind: MoveKind) -> anyhow::Result<Exit> {
        let (op, paths) = self.op_and_paths(client, kind).await?;
        let mut request = MoveRequest {
            paths,
            all: self.all,
            dry_run: self.manner.dry_run,
            ..MoveRequest::default()
        };
        if self.manner.asks(client) {
            let dry_run = MoveRequest {
                dry_run: true,
                ..request.clone()
            };
            let preview = client.move_changes(&op.op_id, kind, &dry_run).await?;
            let question = match kind {
                MoveKind::Apply => t!("apply-question"),
                _ => t!("undo-question"),
            };
            let moves_files = preview.receipt.changes_anything();
            if moves_files && !confirm(&describe_move(&preview, kind), &question).await {
                return Ok(Exit::Cancelled);
            }
            request.plan_id = Some(preview.receipt.plan_id);
        }
        let moved = client.move_changes(&op.op_id, kind, &request).await?;
        match self.manner.json {
            true => print::json(&moved)?,
            false => print::line(&describe_move(&moved, kind))?,
        }
        Ok(Exit::Done)
    }

    /// With the paths as the API takes them.
    async fn op_and_paths(
        &self,
        client: &Client,
        kind: MoveKind,
    ) -> anyhow::Result<(Op, Vec<String>)> {
        // Another machine's gateway knows nothing of this folder.
        if client.is_remote() {
            let op_id = self.op_id.as_ref();
            let op_id = op_id.ok_or_else(|| BadUsage(t!("remote-move-needs-op-id")))?;
            let paths = self.paths.iter().map(|path| path.to_string_lossy().into());
            return Ok((client.op(op_id, 0.0).await?, paths.collect()));
        }
        let here = Here::new(&self.paths)?;
        let op = match &self.op_id {
            Some(op_id) => client.op(op_id, 0.0).await?,
            None => here.latest_op(client, kind, self.all).await?,
        };
        let paths = here.paths_in(&op);
        Ok((op, paths))
    }
}

#[derive(clap::Args)]
pub struct Rewind {
    /// The start of an id is enough
    #[arg(value_name = "OPID")]
    op_id: String,
    /// Take the files in doubt too
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    manner: Manner,
}

impl Rewind {
    pub async fn run(self, client: &Client) -> anyhow::Result<Exit> {
        let mut request = RewindRequest {
            all: self.all,
            dry_run: self.manner.dry_run,
            plan_id: None,
        };
        if self.manner.asks(client) {
            let dry_run = RewindRequest {
                dry_run: true,
                ..request.clone()
            };
            let preview = client.rewind(&self.op_id, &dry_run).await?;
            if !confirm(&describe_rewind(&preview, client), &t!("rewind-question")).await {
                return Ok(Exit::Cancelled);
            }
            request.plan_id = Some(preview.receipt.plan_id);
        }
        let rewound = client.rewind(&self.op_id, &request).await?;
        match self.manner.json {
            true => print::json(&rewound)?,
            false => print::line(&describe_rewind(&rewound, client))?,
        }
        Ok(Exit::Done)
    }
}

async fn confirm(preview: &str, question: &str) -> bool {
    print::aside(preview);
    let is_agreed = follow::is_agreed(question).await;
    if !is_agreed {
        print::aside(&t!("move-declined"));
    }
    is_agreed
}

fn describe_move(moved: &MovedOp, kind: MoveKind) -> String {
    let task = text::one_line(&moved.op.task, TASK_CHARS);
    let mut lines = vec![
        format!("{}: {task}", moved.op.op_id),
        moved.describe(kind, LISTED_FILES),
    ];
    if moved.receipt.leaves_doubts() {
        lines.push(t!("move-how-to-take-doubts"));
    }
    lines.join("\n")
}

fn describe_rewind(rewound: &Rewound, client: &Client) -> String {
    let mut lines = vec![rewound.describe(LISTED_FILES)];
    let Some(session_id) = &rewound.session_id else {
        if rewound.receipt.leaves_doubts() {
            lines.push(t!("move-how-to-take-doubts"));
        }
        let task = text::one_line(&rewound.prompt, TASK_CHARS);
        lines.insert(0, t!("rewind-target", task));
        return lines.join("\n");
    };
    let command = client.command();
    if !rewound.receipt.actions.is_empty() {
        lines.push(t!("rewind-how-to-apply"));
        let earliest_first = rewound.undone.iter().rev();
        lines.extend(earliest_first.map(|op_id| format!("$ {command} apply {op_id}")));
    }
    lines.push(format!("\n{}", t!("rewind-new-session", session_id)));
    let flags = flags_to_go_on(rewound, session_id);
    lines.push(format!("$ {command} run {flags} TASK"));
    lines.push(format!("\n## {}", t!("rewind-prompt-heading")));
    lines.push(rewound.prompt.clone());
    lines.join("\n")
}

/// `run` has the default model and mode unless it is told otherwise.
fn flags_to_go_on(rewound: &Rewound, session_id: &str) -> String {
    let mut flags = vec![("session-id", session_id)];
    if let Some(selection) = &rewound.selection {
        flags.push(("provider", &selection.provider));
        flags.push(("model", &selection.model));
        let effort = selection.reasoning_effort.as_deref();
        flags.extend(effort.map(|effort| ("effort", effort)));
    }
    if rewound.permission_mode == Some(PermissionMode::ReadOnly) {
        flags.push(("mode", PermissionMode::ReadOnly.as_str()));
    }
    let spelled = |(name, value)| format!("--{name} {}", platform::shell_quote(value));
    flags.into_iter().map(spelled).collect::<Vec<_>>().join(" ")
}

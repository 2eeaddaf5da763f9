//! `run`.

use std::{
    io::{IsTerminal, Read},
    path::PathBuf,
};

use super::{BadUsage, Exit, background, client::Client, follow, print, report};
use crate::{
    config::DataDir,
    model::{Money, Op, OpRequest, PermissionMode, SessionChoice},
    text,
};

#[derive(clap::Args)]
pub struct Run {
    /// The task; `-` or nothing reads it from standard input
    #[arg(value_name = "TASK", group = "source")]
    text: Option<String>,
    /// The task, as a flag
    #[arg(long, group = "source", allow_hyphen_values = true)]
    task: Option<String>,
    /// Read the task from a file
    #[arg(
        long,
        short = 'f',
        visible_alias = "file",
        value_name = "FILE",
        group = "source"
    )]
    task_file: Option<PathBuf>,
    /// The project's folder
    #[arg(long, value_name = "DIR", default_value = ".")]
    workdir: PathBuf,
    #[arg(long, default_value_t)]
    mode: PermissionMode,
    /// Start a session and make it the project's current one [default: continue the current one]
    #[arg(long, group = "session")]
    new_session: bool,
    /// Start a session and leave the current one alone
    #[arg(long, group = "session")]
    one_off: bool,
    /// Continue this session
    #[arg(long, value_name = "ID", group = "session")]
    session_id: Option<String>,
    /// Not counting waits for a decision [default: 1800]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<f64>,
    /// Reject an unanswered approval after this; 0 never does [default: 300]
    #[arg(long, value_name = "SECONDS")]
    approval_timeout: Option<f64>,
    /// standard, code, minimal or cordis; fixed when the session is made
    #[arg(long, visible_alias = "preset", value_name = "NAME")]
    agent_preset: Option<String>,
    /// off, low, high or max
    #[arg(long, visible_alias = "effort", value_name = "EFFORT")]
    reasoning_effort: Option<String>,
    /// [default: dsh's]
    #[arg(long)]
    provider: Option<String>,
    /// [default: dsh's]
    #[arg(long)]
    model: Option<String>,
    /// Stop the op once it has cost this much
    #[arg(long, value_name = "CNY")]
    max_cost: Option<Money>,
    /// Who the usage is booked to
    #[arg(long, default_value = "cli")]
    caller: String,
    /// Running again with the same key gives the same op
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
    /// Print the op id and return at once
    #[arg(long)]
    detach: bool,
    #[command(flatten)]
    style: report::Style,
}

impl Run {
    pub async fn run(self, data: &DataDir) -> anyhow::Result<Exit> {
        let request = self
            .request()
            .map_err(|error| BadUsage(format!("{error:#}")))?;
        let (client, started) = background::connect_or_start(data).await?;
        started.iter().for_each(|note| print::aside(note));
        background::until_ready(&client, |step| print::aside(&step)).await?;

        // Listening from before the op exists, so that no Ctrl-C can leave it running.
        let mut interrupt = tokio::spawn(tokio::signal::ctrl_c());
        tokio::task::yield_now().await;
        let submit = self
            .idempotency_key
            .iter()
            .fold(client.post("ops"), |it, key| {
                it.header("idempotency-key", key)
            });
        let op: Op = client.json(submit.json(&request)).await?;
        if self.detach {
            return if self.style.json {
                print::json(&op)
            } else {
                print::line(&op.op_id)
            }
            .map(|()| Exit::Done);
        }
        print::aside(&format!("op {}", op.op_id));
        let op = tokio::select! {
            biased;
            // The gateway may have restarted on another port meanwhile.
            _ = &mut interrupt => Client::connect(data)?.cancel(&op.op_id).await.map(|op| (op, true)),
            op = follow::until_attention(&client, &op.op_id, self.style.language()) => op.map(|op| (op, false)),
        };
        let (op, interrupted) = op?;
        self.style.print(&op, &client)?;
        Ok(if interrupted {
            Exit::Cancelled
        } else {
            report::exit_for(&op)
        })
    }

    fn request(&self) -> anyhow::Result<OpRequest> {
        let task = match (
            self.text
                .as_ref()
                .filter(|text| *text != "-")
                .or(self.task.as_ref()),
            &self.task_file,
        ) {
            (Some(task), _) => task.clone(),
            (None, Some(file)) => text::read(file)?,
            (None, None) => {
                anyhow::ensure!(
                    self.text.is_some() || !std::io::stdin().is_terminal(),
                    "give a task: as an argument, in --task-file or on standard input"
                );
                let mut bytes = Vec::new();
                std::io::stdin().read_to_end(&mut bytes)?;
                text::decode(&bytes)?
            }
        };
        anyhow::ensure!(!task.trim().is_empty(), "the task is empty");
        anyhow::ensure!(
            self.workdir.is_dir(),
            "there is no folder {}",
            self.workdir.display()
        );
        let session = match self {
            Self {
                new_session: true, ..
            } => SessionChoice::New,
            Self { one_off: true, .. } => SessionChoice::OneOff,
            _ => SessionChoice::Continue,
        };
        // JSON would turn these into null, which means the default.
        anyhow::ensure!(
            [self.timeout, self.approval_timeout]
                .into_iter()
                .flatten()
                .all(f64::is_finite),
            "a timeout is a number of seconds"
        );
        Ok(OpRequest {
            task: task.replace("\r\n", "\n"),
            cwd: Some(
                std::path::absolute(&self.workdir)?
                    .to_string_lossy()
                    .into_owned(),
            ),
            session_id: self.session_id.clone(),
            session: Some(session),
            timeout: self.timeout,
            approval_timeout: self.approval_timeout,
            agent_preset: self.agent_preset.clone(),
            reasoning_effort: self.reasoning_effort.clone(),
            provider: self.provider.clone(),
            model: self.model.clone(),
            permission_mode: Some(self.mode),
            max_cost: self.max_cost,
            caller: Some(self.caller.clone()),
        })
    }
}

//! `run`: gives dsh a task, follows it and reports on it.

use std::{
    io::{IsTerminal, Read},
    path::PathBuf,
};

use anyhow::Context;
use base64::{Engine, prelude::BASE64_STANDARD};

use super::{
    BadUsage, Exit, attendance::Attendance, background, client::Client, environment, piped, print,
};
use crate::{
    config::DataDir,
    model::{Attachment, BudgetReport, Money, OpRequest, PermissionMode, SessionChoice},
    text::{self, dates},
};

#[derive(clap::Args)]
pub struct Run {
    /// The task; `-` or nothing reads it from standard input. What is piped in joins it.
    #[arg(value_name = "TASK", group = "source", allow_hyphen_values = true)]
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
    /// What it may do without asking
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
    /// Who serves the model, as named in dsh's Settings [default: dsh's]
    #[arg(long)]
    provider: Option<String>,
    /// The model's id, such as deepseek-v4-pro [default: dsh's]
    #[arg(long)]
    model: Option<String>,
    /// Stop the op once it has cost this much
    #[arg(long, value_name = "CNY")]
    max_cost: Option<Money>,
    /// Give the op's commands this variable of yours; they always get your PATH (repeatable)
    #[arg(long, value_name = "NAME")]
    env: Vec<String>,
    /// Run at once in a copy of the project; `apply` brings the changes home
    #[arg(long, conflicts_with_all = ["session_id", "new_session"])]
    worktree: bool,
    /// Run this in the sandbox before the agent starts [default: the project's, in a worktree]
    #[arg(long, value_name = "COMMAND", allow_hyphen_values = true)]
    setup: Option<String>,
    /// The op is done only if this passes after the agent's answer [default: the project's]
    #[arg(long, value_name = "COMMAND", allow_hyphen_values = true)]
    check: Option<String>,
    /// How often the check may run, with the agent trying again in between [default: 3]
    #[arg(long, value_name = "N")]
    check_rounds: Option<u32>,
    /// Start at this time, such as 23:00 or "2027/1/5 9:00"
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    /// Wait out the peak hours, which cost double
    #[arg(long)]
    off_peak: bool,
    /// Do not wait for other ops in the project; it runs in a session of its own unless you name one
    #[arg(long)]
    parallel: bool,
    /// Start only once this op has ended well
    #[arg(long, value_name = "OPID")]
    after: Option<String>,
    /// Send an image or a file with the task (repeatable)
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,
    /// Allow exactly this command whenever the op asks (repeatable)
    #[arg(long, value_name = "COMMAND", allow_hyphen_values = true)]
    allow: Vec<String>,
    /// Leave standard input alone, as in a loop that reads from it
    #[arg(long)]
    no_stdin: bool,
    /// Who the usage is booked to
    #[arg(long, default_value = "cli")]
    caller: String,
    /// Running again with the same key gives the same op
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
    #[command(flatten)]
    attendance: Attendance,
}

impl Run {
    pub async fn run(self, data: &DataDir) -> anyhow::Result<Exit> {
        let is_remote = Client::connect(data).is_ok_and(|client| client.is_remote());
        let request = self
            .request(is_remote)
            .map_err(|error| BadUsage(format!("{error:#}")))?;
        let client = background::client(data).await?;
        background::show_until_ready(&client).await?;

        let (key, price) = tokio::join!(
            environment::note_on_key(&client),
            self.note_on_price(&client)
        );
        for note in [key, price, self.note_on_variables()].into_iter().flatten() {
            print::aside(&note);
        }
        let mut submit = client.post("ops");
        if let Some(key) = &self.idempotency_key {
            submit = submit.header("idempotency-key", key);
        }
        self.attendance
            .attend(&client, client.json(submit.json(&request)))
            .await
    }

    async fn note_on_price(&self, client: &Client) -> Option<String> {
        if self.off_peak || self.at.is_some() {
            return None;
        }
        let budget: BudgetReport = client.json(client.get("budget")).await.ok()?;
        Some(t!("run-in-peak-hours", time = budget.peak_until?.local()))
    }

    fn note_on_variables(&self) -> Option<String> {
        let may_wait_long = self.off_peak || self.at.is_some();
        (may_wait_long && !self.env.is_empty()).then(|| t!("run-env-not-stored"))
    }

    /// In the time zone of whoever typed it, which may not be the gateway's.
    fn start(&self) -> anyhow::Result<Option<String>> {
        let start = self
            .at
            .as_ref()
            .map(|typed| dates::coming_moment(typed, &jiff::ZonedDateTime::now()));
        let start = start.transpose().map_err(anyhow::Error::msg)?;
        Ok(start.map(|start| start.to_string()))
    }

    fn read_task(&self) -> anyhow::Result<String> {
        let argument = self.text.as_ref().filter(|text| *text != "-");
        if let Some(flag) = argument.filter(|text| is_like_a_flag(text)) {
            anyhow::bail!(t!("task-looks-like-flag", flag));
        }
        let from_file = self.task_file.as_deref().map(text::read).transpose()?;
        if let Some(task) = argument.or(self.task.as_ref()).cloned().or(from_file) {
            let piped = if self.no_stdin { None } else { piped::read()? };
            return Ok(piped.map_or(task.clone(), |piped| format!("{task}\n\n{piped}")));
        }
        let asked_for_stdin = self.text.is_some();
        anyhow::ensure!(
            asked_for_stdin || !std::io::stdin().is_terminal(),
            t!("task-missing")
        );
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes)?;
        text::decode(&bytes)
    }

    fn request(&self, is_remote: bool) -> anyhow::Result<OpRequest> {
        let task = self.read_task()?;
        anyhow::ensure!(!task.trim().is_empty(), t!("task-empty"));
        let needs_folder =
            is_remote && self.session_id.is_none() && self.workdir == std::path::Path::new(".");
        anyhow::ensure!(!needs_folder, t!("remote-run-needs-workdir"));
        anyhow::ensure!(
            is_remote || self.workdir.is_dir(),
            t!("workdir-missing", folder = self.workdir.display())
        );
        let session = if self.new_session {
            SessionChoice::New
        } else if self.one_off || self.parallel {
            SessionChoice::OneOff
        } else {
            SessionChoice::Continue
        };
        // JSON would turn infinity and NaN into null, which means the default.
        for seconds in [self.timeout, self.approval_timeout].into_iter().flatten() {
            anyhow::ensure!(seconds.is_finite(), t!("timeout-not-a-number"));
        }
        let cwd = if is_remote {
            self.workdir.clone()
        } else {
            std::path::absolute(&self.workdir)?
        };
        Ok(OpRequest {
            task: task.replace("\r\n", "\n"),
            cwd: Some(cwd.to_string_lossy().into_owned()),
            session_id: self.session_id.clone().map(Into::into),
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
            env: environment::for_op(&self.env, is_remote)?,
            worktree: self.worktree,
            setup: self.setup.clone(),
            check: self.check.clone(),
            check_rounds: self.check_rounds,
            at: self.start()?,
            off_peak: self.off_peak,
            parallel: self.parallel,
            after: self.after.clone().map(Into::into),
            attachments: self
                .attach
                .iter()
                .map(|file| attachment(file))
                .collect::<anyhow::Result<_>>()?,
            allow: self.allow.clone(),
        })
    }
}

fn is_like_a_flag(text: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-=_.".contains(letter);
    text.starts_with("--")
        && text.chars().all(is_plain)
        && !std::env::args_os().any(|word| word == "--")
}

pub fn attachment(file: &std::path::Path) -> anyhow::Result<Attachment> {
    const MAX_BYTES: u64 = 32 << 20;
    let found = file
        .metadata()
        .with_context(|| t!("file-read-failed", file = file.display()))?;
    anyhow::ensure!(
        found.is_file() && found.len() <= MAX_BYTES,
        t!("attachment-not-a-small-file", file = file.display())
    );
    let name = file
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    Ok(Attachment {
        name,
        data: BASE64_STANDARD.encode(std::fs::read(file)?),
    })
}

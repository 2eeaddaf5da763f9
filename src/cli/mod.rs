//! The command line. Apart from `serve`, every command is a thin client of the HTTP API.

mod approvals;
mod attendance;
mod background;
mod changes;
mod client;
mod connect;
mod decide;
mod devices;
mod doctor;
mod environment;
mod follow;
mod hana_package;
mod hana_plugin;
mod help;
mod here;
mod key;
mod ledger;
mod logging;
mod mcp;
mod ops;
mod piped;
mod print;
mod progress;
mod rehearse;
mod report;
mod reports;
mod resume;
mod run;
mod serve;
mod skill;
mod stop;
mod worktrees;

use std::{ffi::OsString, path::PathBuf, process::ExitCode};

use anyhow::Context;
use clap::{CommandFactory, Parser, Subcommand};

use self::client::{Client, Refusal};
use crate::{
    config::{DataDir, Settings},
    model::{Language, MoveKind},
    supervisor::keeper,
    text,
    text::messages,
};

/// The exit codes, which programs rely on.
#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Done = 0,
    Failed = 1,
    BadUsage = 2,
    NeedsDecision = 3,
    OverLimit = 4,
    Cancelled = 130,
}

/// A mistake in how a command was called.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct BadUsage(String);

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    /// The gateway's data folder [default: the platform's]
    #[arg(long, global = true, env = "DSH_GATEWAY_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// The language of messages [default: the locale's]
    #[arg(long, global = true, ignore_case = true)]
    lang: Option<Language>,
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten, next_help_heading = "Options of `serve`, the default command")]
    serve: serve::Serve,
}

#[derive(Subcommand)]
enum Command {
    /// Run the gateway (the default)
    Serve(Box<serve::Serve>),
    /// End the running gateway, and the dsh that it launched
    Stop(stop::Stop),
    /// Print a fresh login link for a browser on this machine
    Open,
    /// Print a login link and its QR code for another device
    Pair(devices::Pair),
    /// List or revoke logged-in devices
    Devices(devices::Devices),
    /// Check all that the gateway depends on, and say how to mend it
    Doctor(doctor::Doctor),
    /// Try a dsh against a scripted model, on a scratch home; it needs no key and costs nothing
    Rehearse(rehearse::Rehearse),
    /// Give dsh its DeepSeek API key, from a hidden prompt or standard input
    Key(key::Key),
    /// Delegate a task to dsh and report on it
    Run(Box<run::Run>),
    /// Stop an op and all that it set off, or take it out of the queue
    Cancel(ops::Cancel),
    /// Go on with an op that failed, ran out of time or was interrupted
    Resume(resume::Resume),
    /// Add to an op that is running or queued
    Steer(ops::Steer),
    /// Take back what an op changed in its project
    Undo(changes::Move),
    /// Merge an op's changes into its project, from its worktree or after `undo`
    Apply(changes::Apply),
    /// Take files and conversation back to just before an op
    Rewind(changes::Rewind),
    /// List the copies of projects that are kept
    Worktrees(worktrees::Worktrees),
    /// Use a gateway on another machine, by its pairing link
    Connect(connect::Connect),
    /// Serve dsh's tools over MCP on standard input and output
    Mcp,
    /// Install a Claude Code skill for delegating to dsh
    Skill(skill::Skill),
    /// Pack the Hana plugin or App, with this binary inside
    HanaPlugin(hana_plugin::HanaPlugin),
    /// List ops, or show one
    Ops(ops::Ops),
    /// Allow or reject a pending approval; with no id, list what is pending
    Approve(decide::Approve),
    /// Answer a pending question
    Answer(decide::Answer),
    /// Search prompts, answers and titles
    Search(reports::Search),
    /// Show tokens and cost
    Usage(reports::Usage),
    /// Show what is left on the DeepSeek account
    Balance(reports::Balance),
    /// Take in DSHana's ops.jsonl or ops.json
    Import(reports::Import),
    /// Write one consistent copy of the ledger, with the gateway running or not
    Backup(ledger::Backup),
    /// Remove a session's text from the ledger, and keep its spend
    Forget(ledger::Forget),
    /// Print completions for a shell, to be saved where it looks for them
    Completions { shell: clap_complete::Shell },
    #[command(hide = true)]
    Keep {
        lock: PathBuf,
        #[arg(last = true)]
        command: Vec<OsString>,
    },
}

pub fn main() -> ExitCode {
    let cli: Cli = help::parse();
    match dispatch(cli) {
        Ok(code) => code,
        Err(error) => {
            eprintln!("dsh-gateway: {}", text::visible(&format!("{error:#}")));
            let refused_as_bad = error
                .downcast_ref::<Refusal>()
                .is_some_and(|refusal| refusal.body.error.is_bad_usage());
            ExitCode::from(if refused_as_bad || error.is::<BadUsage>() {
                Exit::BadUsage
            } else {
                Exit::Failed
            } as u8)
        }
    }
}

fn dispatch(cli: Cli) -> anyhow::Result<ExitCode> {
    if cli.command.is_some() && cli.serve.is_given() {
        return Err(BadUsage(t!("serve-options-misplaced")).into());
    }
    let command = cli
        .command
        .unwrap_or_else(|| Command::Serve(cli.serve.into()));
    let data = DataDir::new(cli.data_dir);
    let configured = || {
        let serves = matches!(command, Command::Serve(_));
        Settings::in_file(data.as_ref().ok().filter(|_| serves)?)
            .ok()?
            .lang
    };
    messages::set_language(
        cli.lang
            .or_else(configured)
            .unwrap_or_else(Language::of_system),
    );
    if let (true, Ok(data)) = (command.starts_programs(), &data) {
        // Whatever is wrong with the ledger is said when it is opened.
        let workspaces = crate::ledger::file::workspaces(&data.ledger());
        crate::platform::search_path::leave_out_projects(&workspaces.unwrap_or_default());
    }
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .with_context(|| t!("runtime-start-failed"))?;
    let code = runtime.block_on(async {
        match command {
            Command::Keep { lock, command } => {
                Ok(u8::try_from(keeper::keep(&lock, &command).await?).unwrap_or(1))
            }
            command => execute(command, data?).await.map(|exit| exit as u8),
        }
    });
    // A read of the terminal that is still waiting must not hold up the exit.
    runtime.shutdown_background();
    code.map(ExitCode::from)
}

async fn execute(command: Command, data: DataDir) -> anyhow::Result<Exit> {
    if command.grants_access() && std::env::var_os("DSH_WEB_URL").is_some() {
        anyhow::bail!(t!("command-refused-in-dsh-shell"));
    }
    let client = || Client::connect(&data);
    match command {
        Command::Serve(serve) => serve.run(data).await?,
        Command::Stop(stop) => return stop.run(&data).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "dsh-gateway", &mut script);
            print::bytes(&script)?
        }
        Command::Open => serve::open(&client()?).await?,
        Command::Ops(ops) => return ops.run(&Client::reading(&data).await?).await,
        Command::Steer(steer) => steer.run(&client()?).await?,
        Command::Undo(undo) => {
            return undo
                .run(&background::client(&data).await?, MoveKind::Undo)
                .await;
        }
        Command::Apply(apply) => return apply.run(&background::client(&data).await?).await,
        Command::Worktrees(worktrees) => worktrees.run(&background::client(&data).await?).await?,
        Command::Rewind(rewind) => return rewind.run(&background::client(&data).await?).await,
        Command::Connect(connect) => connect.run(&data).await?,
        Command::Balance(balance) => balance.run(&background::client(&data).await?).await?,
        Command::Run(run) => return run.run(&data).await,
        Command::Resume(resume) => return resume.run(&data).await,
        Command::Cancel(cancel) => cancel.run(&client()?).await?,
        Command::HanaPlugin(plugin) => plugin.run(&data).await?,
        Command::Pair(pair) => pair.run(&client()?).await?,
        Command::Devices(devices) => devices.run(&client()?).await?,
        Command::Doctor(doctor) => return doctor.run(&data).await,
        Command::Rehearse(rehearse) => return rehearse.run(&data).await,
        Command::Key(key) => key.run(&data).await?,
        Command::Mcp => mcp::serve(data).await?,
        Command::Skill(skill) => skill.run()?,
        Command::Approve(approve) => return approve.run(&client()?).await,
        Command::Answer(answer) => return answer.run(&client()?).await,
        Command::Search(search) => search.run(&Client::reading(&data).await?).await?,
        Command::Usage(usage) => usage.run(&Client::reading(&data).await?).await?,
        Command::Import(import) => return import.run(&client()?).await,
        Command::Backup(backup) => backup.run(&data)?,
        Command::Forget(forget) => forget.run(&client()?).await?,
        Command::Keep { .. } => {}
    }
    Ok(Exit::Done)
}

impl Command {
    fn starts_programs(&self) -> bool {
        matches!(
            self,
            Self::Serve(_) | Self::Doctor(_) | Self::Rehearse(_) | Self::HanaPlugin(_)
        )
    }

    fn grants_access(&self) -> bool {
        matches!(
            self,
            Self::Open
                | Self::Key(_)
                | Self::Forget(_)
                | Self::Pair(_)
                | Self::Run(_)
                | Self::Resume(_)
                | Self::Mcp
                | Self::Steer(_)
                | Self::Undo(_)
                | Self::Apply(_)
                | Self::Rewind(_)
                | Self::Connect(_)
                | Self::Approve(_)
                | Self::Answer(_)
        )
    }
}

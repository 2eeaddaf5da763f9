//! What a caller may ask for when it delegates an op, and what it gets if it does not say.

use std::{path::Path, time::Duration};

use super::{WEB_CALLER, environment::Variables};
use crate::model::{
    ErrorCode, Message, Money, OfferedModel, OpRequest, PermissionMode, Problem, ResumeRequest,
    Selection, Time,
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30 * 60);
const DEFAULT_APPROVAL_TIMEOUT: Duration = Duration::from_secs(5 * 60);
const MAX_SECONDS: f64 = 30.0 * 86_400.0;
const DEFAULT_CALLER: &str = "api";
const MAX_ALLOWED_COMMANDS: usize = 100;
/// Twice the text that fits the largest context window.
const MAX_TASK_BYTES: usize = 8 << 20;
/// Half of what Linux takes as one argument.
const MAX_COMMAND_BYTES: usize = 64 << 10;
const DEFAULT_CHECK_ROUNDS: u32 = 3;
const MAX_CHECK_ROUNDS: u32 = 20;
const FARTHEST_START: Duration = Duration::from_secs(366 * 86_400);
/// A request takes a while to arrive, and two machines' clocks differ.
const EARLIEST_START: Duration = Duration::from_secs(120);
const MAX_CALLER: usize = 100;

#[derive(Clone, Debug, PartialEq)]
pub struct Order {
    /// `None` leaves the session's own model, on a dsh where none can be chosen.
    pub selection: Option<Selection>,
    pub permission_mode: PermissionMode,
    pub timeout: Duration,
    /// `None` waits for ever.
    pub approval_timeout: Option<Duration>,
    pub max_cost: Option<Money>,
    pub variables: Variables,
    pub workplace: Workplace,
    pub setup: Option<String>,
    pub check: Option<CheckOrder>,
    pub not_before: Option<Time>,
    pub is_off_peak: bool,
    /// The op that scheduled it, whose budget and variables it shares.
    pub parent: Option<super::OpKey>,
    pub is_parallel: bool,
    pub after: Option<super::OpKey>,
    pub allowed_commands: Vec<String>,
    /// Paths of our copies.
    pub attachments: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CheckOrder {
    pub command: String,
    /// How often it may run.
    pub rounds: u32,
}

/// Whose files an op works on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Workplace {
    /// Empty for an op from before projects were known.
    pub project: String,
    pub worktree: Option<String>,
}

impl Workplace {
    pub fn root(&self) -> &Path {
        Path::new(self.worktree.as_ref().unwrap_or(&self.project))
    }

    /// One project can be inside another, as a repository is in the home folder.
    pub fn overlaps(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.root(), other.root());
        let are_known = !self.project.is_empty() && !other.project.is_empty();
        are_known
            && self.worktree == other.worktree
            && (ours.starts_with(theirs) || theirs.starts_with(ours))
    }
}

fn refusal(detail: impl Into<Message>) -> Problem {
    Problem::new(ErrorCode::BadRequest, detail)
}

/// Agents often fill an optional field with an empty string.
pub fn given(field: &Option<String>) -> Option<&str> {
    field
        .as_deref()
        .map(str::trim)
        .filter(|text| !text.is_empty())
}

impl Order {
    /// Checks all that can be checked without dsh. The model, the workplace, the op
    /// to wait for and the attachments are filled in afterwards.
    pub fn from_request(request: &OpRequest) -> Result<Self, Problem> {
        if request.task.trim().is_empty() {
            return Err(refusal(t!("request-task-empty")));
        }
        if request.task.len() > MAX_TASK_BYTES {
            return Err(Problem::new(
                ErrorCode::TooLarge,
                t!("request-task-too-large", mib = MAX_TASK_BYTES >> 20),
            ));
        }
        if request.max_cost == Some(Money(0)) {
            return Err(refusal(t!("request-max-cost-not-positive")));
        }
        if request.allow.len() > MAX_ALLOWED_COMMANDS {
            return Err(refusal(t!(
                "request-allow-too-long",
                max_allowed_commands = MAX_ALLOWED_COMMANDS
            )));
        }
        let rounds = request.check_rounds.unwrap_or(DEFAULT_CHECK_ROUNDS);
        if !(1..=MAX_CHECK_ROUNDS).contains(&rounds) {
            return Err(refusal(t!(
                "request-check-rounds-invalid",
                max = MAX_CHECK_ROUNDS
            )));
        }
        let check = command("check", &request.check)?;
        let timeout = duration("timeout", request.timeout)?.filter(|timeout| !timeout.is_zero());
        let approval_timeout = duration("approvalTimeout", request.approval_timeout)?;
        let approval_timeout = approval_timeout.unwrap_or(DEFAULT_APPROVAL_TIMEOUT);
        Ok(Self {
            selection: None,
            permission_mode: request.permission_mode.unwrap_or_default(),
            timeout: timeout.unwrap_or(DEFAULT_TIMEOUT),
            approval_timeout: (!approval_timeout.is_zero()).then_some(approval_timeout),
            max_cost: request.max_cost,
            variables: Variables::of(&request.env)?,
            workplace: Workplace::default(),
            setup: command("setup", &request.setup)?,
            check: check.map(|command| CheckOrder { command, rounds }),
            not_before: None,
            is_off_peak: request.off_peak,
            parent: None,
            is_parallel: request.parallel,
            after: None,
            allowed_commands: request.allow.clone(),
            attachments: Vec::new(),
        })
    }

    pub fn start_at(&mut self, start: Time, now: Time) -> Result<(), Problem> {
        if now - start > EARLIEST_START {
            return Err(refusal(t!("request-start-past", start = start.local())));
        }
        if start - now > FARTHEST_START {
            return Err(refusal(t!("request-start-too-far", start = start.local())));
        }
        self.not_before = Some(start);
        Ok(())
    }

    /// For going on with its op.
    pub fn amended(self, request: &ResumeRequest, now: Time) -> Result<Self, Problem> {
        if request.max_cost == Some(Money(0)) {
            return Err(refusal(t!("request-max-cost-not-positive")));
        }
        Variables::of(&request.env)?;
        let timeout = duration("timeout", request.timeout)?.filter(|timeout| !timeout.is_zero());
        Ok(Self {
            timeout: timeout.unwrap_or(self.timeout),
            max_cost: request.max_cost.or(self.max_cost),
            not_before: self.not_before.filter(|start| *start > now),
            ..self
        })
    }

    /// That of a run which `op`, whose order this is, has scheduled.
    pub fn for_scheduled_run(&self, op: super::OpKey) -> Self {
        Self {
            parent: self.parent.or(Some(op)),
            setup: None,
            not_before: None,
            after: None,
            attachments: Vec::new(),
            ..self.clone()
        }
    }

    /// Whether it waits for a time, and not only for other work.
    pub fn is_timed(&self) -> bool {
        self.is_off_peak || self.not_before.is_some()
    }

    pub fn may_write(&self) -> bool {
        self.permission_mode != PermissionMode::ReadOnly
    }
}

fn command(field: &str, typed: &Option<String>) -> Result<Option<String>, Problem> {
    let command = given(typed);
    if command.is_some_and(|it| it.len() > MAX_COMMAND_BYTES || it.contains('\0')) {
        return Err(refusal(t!(
            "request-command-invalid",
            field,
            kib = MAX_COMMAND_BYTES >> 10
        )));
    }
    Ok(command.map(str::to_owned))
}

fn duration(field: &str, seconds: Option<f64>) -> Result<Option<Duration>, Problem> {
    let Some(seconds) = seconds else {
        return Ok(None);
    };
    if !(0.0..=MAX_SECONDS).contains(&seconds) {
        return Err(refusal(t!(
            "request-seconds-out-of-range",
            field,
            max_seconds = MAX_SECONDS
        )));
    }
    Ok(Some(
        Duration::from_millis((seconds * 1000.0).ceil() as u64),
    ))
}

/// Whom the op's usage is booked to.
pub fn caller(request: &OpRequest) -> Result<&str, Problem> {
    let caller = given(&request.caller).unwrap_or(DEFAULT_CALLER);
    if caller == WEB_CALLER || caller.chars().count() > MAX_CALLER {
        return Err(refusal(t!(
            "request-caller-invalid",
            max_caller = MAX_CALLER,
            web_caller = WEB_CALLER
        )));
    }
    Ok(caller)
}

pub fn chooses_model(request: &OpRequest) -> bool {
    let choices = [&request.provider, &request.model, &request.reasoning_effort];
    choices.into_iter().any(|choice| given(choice).is_some())
}

/// What the request leaves open, dsh's default fills in. dsh 0.1.5 would take any name, so the
/// catalog is checked here.
pub fn select_model(
    request: &OpRequest,
    default: &Selection,
    catalog: &[OfferedModel],
) -> Result<Selection, Problem> {
    let provider = given(&request.provider).unwrap_or(&default.provider);
    let model = given(&request.model).unwrap_or(&default.model);
    let models: Vec<_> = catalog
        .iter()
        .filter(|offered| offered.provider == provider)
        .collect();
    if models.is_empty() {
        return Err(unknown(
            "provider",
            provider,
            catalog.iter().map(|offered| &offered.provider),
        ));
    }
    let Some(OfferedModel { efforts, .. }) = models.iter().find(|offered| offered.model == model)
    else {
        return Err(unknown(
            "model",
            model,
            models.iter().map(|offered| &offered.model),
        ));
    };
    let reasoning_effort = match given(&request.reasoning_effort).map(str::to_owned) {
        Some(effort) if efforts.contains(&effort) => Some(effort),
        Some(effort) => return Err(unknown("reasoningEffort", &effort, efforts)),
        None => default
            .reasoning_effort
            .clone()
            .filter(|effort| efforts.contains(effort)),
    };
    Ok(Selection {
        provider: provider.to_owned(),
        model: model.to_owned(),
        reasoning_effort,
    })
}

/// An unknown value is refused with the valid ones.
pub fn unknown<'a>(
    field: &str,
    value: &str,
    valid: impl IntoIterator<Item = &'a String>,
) -> Problem {
    let mut valid: Vec<_> = valid.into_iter().map(String::as_str).collect();
    valid.dedup();
    let valid = if valid.is_empty() {
        "none".to_owned()
    } else {
        valid.join(", ")
    };
    Problem::new(
        ErrorCode::UnknownValue,
        t!("request-value-unknown", field, value, valid),
    )
}

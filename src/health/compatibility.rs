//! Whether the dsh in use is known to work with this gateway, and what is refused if it is not.
//!
//! Rehearsals are kept in the data folder, one for each pair of releases, and read on demand. So a
//! `rehearse` from the command line takes effect in a running gateway at once.

use std::{fs, path::PathBuf, time::Duration};

use semver::Version;
use tokio::time::Instant;

use crate::{
    config::DataDir,
    dsh::releases,
    health::Status,
    model::{
        Compatibility, CompatibilityState, ErrorCode, Message, Problem, Rehearsal, Step, StepResult,
    },
    platform,
};

/// A rehearsal takes under half a minute, unless the machine is very busy.
const REHEARSAL_TIMEOUT: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(100);

fn file(data: &DataDir, release: &Version) -> PathBuf {
    let gateway = env!("CARGO_PKG_VERSION");
    data.join("rehearsals")
        .join(format!("dsh-{release}-gateway-{gateway}.json"))
}

pub fn recorded(data: &DataDir, release: &Version) -> Option<Rehearsal> {
    serde_json::from_slice(&fs::read(file(data, release)).ok()?).ok()
}

pub fn record(data: &DataDir, release: &Version, report: &Rehearsal) -> anyhow::Result<()> {
    platform::create_private_dir(&data.join("rehearsals"))?;
    Ok(platform::write_private(
        &file(data, release),
        serde_json::to_vec_pretty(report)?,
    )?)
}

pub fn forget(data: &DataDir, release: &Version) {
    // There is usually none.
    let _ = fs::remove_file(file(data, release));
}

/// What the gateway does that rests on some of the rehearsal's steps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Feature {
    Delegating,
    Budgets,
    Approvals,
    Questions,
    Guarding,
}

impl Feature {
    /// Any op may call a tool, ask for approval, time out, or outlast a connection.
    fn rests_on(self, step: Step) -> bool {
        let own_steps: &[Step] = match self {
            Self::Delegating => &[Step::Tool, Step::Approval, Step::Cancel, Step::History],
            Self::Budgets => &[Step::Subagent, Step::Ledger],
            Self::Approvals => &[Step::Approval],
            Self::Questions => &[Step::Question],
            Self::Guarding => &[Step::Guard],
        };
        matches!(step, Step::Start | Step::Prompt) || own_steps.contains(&step)
    }

    fn refusal(self, report: &Rehearsal) -> Option<Message> {
        let step = report
            .steps
            .iter()
            .find(|step| !step.ok && self.rests_on(step.name))?;
        let consequence = match self {
            Self::Delegating => message!("feature-off-delegating"),
            Self::Budgets => message!("feature-off-budgets"),
            Self::Guarding => message!("feature-off-guard"),
            Self::Approvals => message!("feature-off-approvals"),
            Self::Questions => message!("feature-off-questions"),
        };
        Some(message!(
            "feature-off-after-rehearsal",
            consequence,
            dsh_version = report.dsh_version.as_deref().unwrap_or("?"),
            name = step.name,
            headline = step.headline()
        ))
    }
}

/// The first failed step that keeps tasks from running, or the guard from holding.
pub fn disqualifying_step(report: &Rehearsal) -> Option<&StepResult> {
    let is_essential =
        |step| Feature::Delegating.rests_on(step) || Feature::Guarding.rests_on(step);
    let mut steps = report.steps.iter();
    steps.find(|step| !step.ok && is_essential(step.name))
}

enum Standing {
    Tested,
    Rehearsed(Rehearsal),
    Untried,
}

/// Answers for whichever release is in use.
#[derive(Clone)]
pub struct CompatibilityGate {
    pub data: DataDir,
    pub status: Status,
    /// Only a dsh that we launch can be started again on a scratch home.
    pub rehearses: bool,
}

impl CompatibilityGate {
    fn standing(&self, release: Option<&Version>) -> Standing {
        match release {
            Some(release) if releases::is_tested(release) => Standing::Tested,
            Some(release) => {
                recorded(&self.data, release).map_or(Standing::Untried, Standing::Rehearsed)
            }
            None => Standing::Untried,
        }
    }

    fn current_standing(&self) -> Standing {
        self.standing(self.status.get().dsh_version.as_ref())
    }

    pub fn current(&self) -> Compatibility {
        self.of(self.status.get().dsh_version.as_ref())
    }

    pub fn of(&self, release: Option<&Version>) -> Compatibility {
        use CompatibilityState::{Failed, Pending, Rehearsed, Tested};
        let dsh = release.map_or("dsh".to_owned(), |release| format!("dsh {release}"));
        let (state, detail) = match self.standing(release) {
            Standing::Tested => (Tested, t!("compatibility-tested", dsh)),
            Standing::Rehearsed(report) if report.ok => (Rehearsed, report.summary()),
            Standing::Rehearsed(report) => (Failed, report.summary()),
            Standing::Untried if self.rehearses => {
                (Pending, t!("compatibility-rehearsal-due", dsh))
            }
            Standing::Untried if release.is_none() => {
                (Pending, t!("compatibility-release-unknown"))
            }
            Standing::Untried => (Pending, t!("compatibility-attached-untried", dsh)),
        };
        Compatibility { state, detail }
    }

    /// Why a feature is off, after a failed rehearsal.
    pub fn refusal(&self, feature: Feature) -> Option<Problem> {
        let Standing::Rehearsed(report) = self.current_standing() else {
            return None;
        };
        Some(Problem::new(
            ErrorCode::DshIncompatible,
            feature.refusal(&report)?,
        ))
    }

    pub fn is_rehearsing(&self) -> bool {
        self.rehearses && matches!(self.current_standing(), Standing::Untried)
    }

    /// Waits for a rehearsal that is under way.
    pub async fn permit(&self, feature: Feature) -> Result<(), Problem> {
        let deadline = Instant::now() + REHEARSAL_TIMEOUT;
        while self.is_rehearsing() {
            if Instant::now() > deadline {
                let detail = message!("rehearsal-overdue");
                return Err(Problem::new(ErrorCode::DshNotReady, detail));
            }
            tokio::time::sleep(POLL).await;
        }
        self.refusal(feature).map_or(Ok(()), Err)
    }
}

#[cfg(test)]
mod tests {
    use super::{Feature::*, *};

    #[test]
    fn a_failed_step_turns_off_what_rests_on_it_and_no_more() {
        let all = [Delegating, Budgets, Approvals, Questions, Guarding];
        for (name, expected) in [
            (Step::Start, &all[..]),
            (Step::Page, &[]),
            (Step::Prompt, &all),
            (Step::Tool, &[Delegating]),
            (Step::Approval, &[Delegating, Approvals]),
            (Step::Question, &[Questions]),
            (Step::Subagent, &[Budgets]),
            (Step::Cancel, &[Delegating]),
            (Step::History, &[Delegating]),
            (Step::Guard, &[Guarding]),
            (Step::Ledger, &[Budgets]),
        ] {
            let steps = vec![StepResult {
                name,
                ok: false,
                detail: "the cause".into(),
            }];
            let report = Rehearsal {
                ok: false,
                dsh_version: None,
                steps,
            };
            assert_eq!(
                disqualifying_step(&report).is_some(),
                expected.contains(&Delegating) || expected.contains(&Guarding),
                "{name}"
            );
            let names_cause = |feature: &Feature| {
                feature
                    .refusal(&report)
                    .is_some_and(|why| why.to_string().contains("the cause"))
            };
            assert_eq!(
                all.into_iter().filter(names_cause).collect::<Vec<_>>(),
                expected,
                "{name}"
            );
        }
    }
}

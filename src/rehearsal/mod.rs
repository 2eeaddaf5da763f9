//! The acceptance test that the gateway carries: a dsh on a scratch home, a scripted model, and a
//! gateway between them that runs its ordinary code.
//!
//! It may use `supervisor` and `dsh`. The gateway that takes part is started by whoever calls.

mod caller;
mod guard;
mod model;
mod stage;
mod steps;

use std::{mem::take, sync::Arc, time::Duration};

use anyhow::Context;
use clap::ValueEnum;
use tokio::time::timeout;

use self::{
    caller::{Caller, Transcript},
    model::ScriptedModel,
    stage::Stage,
    steps::Players,
};
use crate::{
    config::{DataDir, user_home},
    dsh::{self, Journal, Upstream},
    health::Tasks,
    model::{Rehearsal, Step, StepResult},
    supervisor::Program,
};

/// A step takes a second or two. This allows for a very busy machine.
const STEP_LIMIT: Duration = Duration::from_secs(45);

/// `start_gateway` starts a gateway on the given data folder, which reaches dsh through the link.
/// An error means that the rehearsal could not be held.
pub async fn rehearse(
    data: &DataDir,
    program: &Program,
    start_gateway: impl AsyncFnOnce(DataDir, Arc<Upstream>) -> anyhow::Result<Tasks>,
) -> anyhow::Result<Rehearsal> {
    let stage = Stage::set(data)?;
    let model = ScriptedModel::start().await?;
    let journal = Arc::<Journal>::default();
    let upstream = Arc::new(Upstream::new(
        stage.data.join("dsh-cookie"),
        Some(journal.clone()),
    ));
    let _gateway = start_gateway(stage.data.clone(), upstream.clone()).await?;
    let caller = Caller {
        http: dsh::http_client(),
        contact: stage
            .data
            .contact()
            .with_context(|| t!("rehearsal-gateway-failed"))?,
        project: stage.project.clone(),
        transcript: Default::default(),
    };

    let release = Some(program.release.to_string());
    let mut dsh = match stage.boot(program, &model.url).await {
        Ok(dsh) => dsh,
        Err(error) => return Ok(failed_to_start(release, &error)),
    };
    let players = Players {
        caller: &caller,
        model: &model,
        upstream: &upstream,
        address: dsh.address(),
    };
    let mut results = Vec::new();
    let has_ended = tokio::select! {
        () = play_all(&players, &journal, &mut results) => false,
        () = dsh.follow(&upstream) => true,
    };
    if has_ended {
        let detail = format!("{:#}", dsh.exit().await);
        let unplayed = Step::value_variants().get(results.len());
        results.extend(unplayed.map(|&name| StepResult {
            name,
            ok: false,
            detail,
        }));
    } else {
        dsh.stop().await;
    }
    Ok(report(release, results))
}

pub fn failed_to_start(release: Option<String>, error: &anyhow::Error) -> Rehearsal {
    let detail = t!("rehearsal-boot-failed", error);
    report(
        release,
        vec![StepResult {
            name: Step::Start,
            ok: false,
            detail,
        }],
    )
}

async fn play_all(players: &Players<'_>, journal: &Journal, results: &mut Vec<StepResult>) {
    for &name in Step::value_variants() {
        let too_slow = || t!("rehearsal-step-timed-out", seconds = STEP_LIMIT.as_secs());
        let played = timeout(STEP_LIMIT, players.play(name))
            .await
            .with_context(too_slow)
            .flatten();
        let mut exchanges = Vec::new();
        players.caller.note(|transcript| {
            let Transcript { sent, received } = take(transcript);
            exchanges.push(format!(
                "to the gateway: {sent}\nfrom the gateway: {received}"
            ));
        });
        exchanges.extend(journal.take());
        let (ok, detail) = match played {
            Ok(shown) => (true, shown.to_owned()),
            Err(error) => (false, format!("{error:#}\n{}", exchanges.join("\n"))),
        };
        results.push(StepResult { name, ok, detail });
        if !ok && matches!(name, Step::Start | Step::Prompt) {
            return;
        }
    }
}

/// A report is for pasting into a bug report, and these paths have the user's name.
pub fn hide_paths(report: &mut Rehearsal, data: &DataDir) {
    for (path, name) in [(data.path().to_owned(), "<data>"), (user_home(), "~")] {
        if path.parent().is_none() {
            continue;
        }
        let plain = path.to_string_lossy();
        let in_json = plain.replace('\\', "\\\\");
        for step in &mut report.steps {
            step.detail = step.detail.replace(&in_json, name).replace(&*plain, name);
        }
    }
}

/// Steps that were never reached count as failed.
fn report(dsh_version: Option<String>, mut steps: Vec<StepResult>) -> Rehearsal {
    let last = steps.last().map_or(Step::Start, |step| step.name);
    for &name in Step::value_variants().iter().skip(steps.len()) {
        steps.push(StepResult {
            name,
            ok: false,
            detail: t!("rehearsal-step-skipped", last),
        });
    }
    Rehearsal {
        ok: steps.iter().all(|step| step.ok),
        dsh_version,
        steps,
    }
}

//! Checks the guard from outside at each start of dsh, and says which of its layers are active.
//!
//! The layers themselves are `patches/guard` and `gate::peers`. It may use `dsh` and the settings.

use std::{convert::Infallible, sync::Arc, time::Duration};

use clap::ValueEnum;
use tokio::time::sleep;

use crate::{
    config::Settings,
    dsh::{self, Guard, Upstream},
    health::{GuardCheck, Status},
    model::{GuardStatus, Layer, LayerStatus},
};

const CHECK_EVERY: Duration = Duration::from_secs(2);
/// Plugins go on loading for a moment after dsh answers.
const LOADING_CHECKS: u32 = 40;
const LOADING_POLL: Duration = Duration::from_millis(250);

pub async fn keep_checking(upstream: Arc<Upstream>, status: Status) {
    let mut endpoints = upstream.endpoints();
    loop {
        endpoints.mark_unchanged();
        status.update(|facts| facts.guard = GuardCheck::Pending);
        tokio::select! {
            _ = endpoints.changed() => {}
            never = follow(upstream.guard(), &status) => match never {},
        }
    }
}

async fn follow(guard: Option<Guard>, status: &Status) -> Infallible {
    let Some(guard) = guard else {
        return std::future::pending().await;
    };
    let mut checks = 0_u32;
    loop {
        checks = checks.saturating_add(1);
        let is_loading = checks < LOADING_CHECKS;
        match check(&guard).await {
            Ok(found) => status.update(|facts| facts.guard = found),
            // A frozen dsh is health's business.
            Err(error) if error.is_outage() || is_loading => {}
            Err(error) => {
                let absent = GuardCheck::Absent(error.to_string());
                if status.get().guard != absent {
                    tracing::warn!("the guard did not load in this dsh; see `dsh-gateway doctor`");
                }
                status.update(|facts| facts.guard = absent);
            }
        }
        sleep(if is_loading {
            LOADING_POLL
        } else {
            CHECK_EVERY
        })
        .await;
    }
}

async fn check(guard: &Guard) -> Result<GuardCheck, dsh::Error> {
    let report = guard.report().await?;
    // An unguarded dsh may simply hang up on an upgrade that it does not know.
    let refuses_strangers = guard.refuses_strangers().await.unwrap_or(false);
    Ok(GuardCheck::Present {
        refuses_strangers,
        report,
    })
}

/// All that decides which layers are active.
pub struct Evidence<'a> {
    pub settings: &'a Settings,
    pub check: GuardCheck,
    /// Why the system does not tell who holds a socket, if it does not.
    pub blind_to_peers: Option<String>,
    /// What the rehearsal found wrong with this release's guard.
    pub failed_rehearsal: Option<String>,
}

impl Evidence<'_> {
    pub fn status(&self) -> GuardStatus {
        let status_of = |&name| {
            let objection = self.objection_to(name);
            let active = objection.is_none();
            LayerStatus {
                name,
                active,
                detail: objection.unwrap_or_else(|| promise_of(name)),
            }
        };
        let layers: Vec<_> = Layer::value_variants().iter().map(status_of).collect();
        let line = |layer: &LayerStatus| {
            let (name, detail) = (layer.name, &layer.detail);
            if layer.active {
                t!("guard-layer-active", name, detail)
            } else {
                t!("guard-layer-inactive", name, detail)
            }
        };
        GuardStatus {
            active: layers.iter().all(|layer| layer.active),
            detail: layers.iter().map(line).collect::<Vec<_>>().join("\n"),
            layers,
        }
    }

    fn objection_to(&self, layer: Layer) -> Option<String> {
        if self.settings.upstream.is_some() {
            return Some(t!("doctor-attached-unguarded"));
        }
        if self.settings.guard_off.contains(&layer) {
            return Some(t!("guard-layer-turned-off"));
        }
        match (layer, &self.check) {
            (Layer::Gate, GuardCheck::Present { report, .. }) if report.computer_use => {
                Some(t!("guard-computer-use-on"))
            }
            (Layer::Gate, _) => self.objection_to_gate(),
            (_, GuardCheck::Pending) => Some(t!("guard-check-pending")),
            (_, GuardCheck::Absent(why)) => Some(t!("guard-absent", why)),
            (_, GuardCheck::Present { report, .. }) if report.code_inside.is_some() => {
                let culprit = report.code_inside.as_deref()?;
                Some(t!("guard-bypassed-by-code", culprit))
            }
            (
                Layer::Port,
                GuardCheck::Present {
                    refuses_strangers, ..
                },
            ) => (!refuses_strangers).then(|| t!("guard-port-open")),
            (Layer::Secrets, GuardCheck::Present { report, .. }) => {
                match &report.commands_exposed {
                    _ if report.file_tools.is_none() => Some(t!("guard-check-pending")),
                    _ if report.file_tools == Some(false) => Some(t!("guard-file-hook-missing")),
                    Some(why) => Some(t!("guard-commands-read-secrets", why)),
                    None => self.failed_rehearsal.clone(),
                }
            }
        }
    }

    fn objection_to_gate(&self) -> Option<String> {
        let why = self.blind_to_peers.as_ref()?;
        Some(t!("guard-blind-to-peers", why))
    }
}

fn promise_of(layer: Layer) -> String {
    match layer {
        Layer::Port => t!("guard-promise-port"),
        Layer::Gate if !cfg!(target_os = "macos") => t!("guard-promise-gate"),
        Layer::Gate => t!("guard-promise-gate-except-orphans"),
        Layer::Secrets => t!("guard-promise-secrets"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::GuardReport;

    #[test]
    fn each_fault_turns_off_its_own_layers_and_says_why() {
        let sound = GuardReport {
            file_tools: Some(true),
            computer_use: false,
            shows_copies: true,
            fired: Vec::new(),
            commands_exposed: None,
            environment: true,
            code_inside: None,
        };
        let present = |refuses_strangers, report| GuardCheck::Present {
            refuses_strangers,
            report,
        };
        let exposed = GuardReport {
            commands_exposed: Some("no bubblewrap".into()),
            ..sound.clone()
        };
        let entered = GuardReport {
            code_inside: Some("cordis".into()),
            ..sound.clone()
        };
        let clicking = GuardReport {
            computer_use: true,
            ..sound.clone()
        };
        let unhooked = GuardReport {
            file_tools: Some(false),
            ..sound.clone()
        };
        for (check, expected, cause) in [
            (present(true, clicking), [true, false, true], "Computer Use"),
            (present(true, unhooked), [true, true, false], "no hook"),
            (
                present(true, sound.clone()),
                [true, true, true],
                "only the gateway",
            ),
            (
                present(false, sound),
                [false, true, true],
                "lacked the secret",
            ),
            (present(true, exposed), [true, true, false], "no bubblewrap"),
            (present(true, entered), [false, true, false], "cordis"),
            (
                GuardCheck::Absent("404".into()),
                [false, true, false],
                "did not load",
            ),
        ] {
            let settings = &Settings::default();
            let status = Evidence {
                settings,
                check,
                blind_to_peers: None,
                failed_rehearsal: None,
            }
            .status();
            assert!(
                status.layers.iter().map(|layer| layer.active).eq(expected),
                "{}",
                status.detail
            );
            assert!(status.detail.contains(cause) && status.active == (expected == [true; 3]));
        }
    }
}

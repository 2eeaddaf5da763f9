//! Checks everything that the gateway depends on, and says how to mend what is wrong.

use std::{net::TcpListener, sync::Arc};

use bytesize::ByteSize;
use semver::Version;

use crate::{
    changes::Store,
    config::{DataDir, Settings},
    dsh::{Address, Client, Probe, Upstream, releases},
    health::{CompatibilityGate, Status},
    ledger::{self, Ledger},
    model::{Check, Compatibility, CompatibilityState, Grade, GuardStatus, State, Time},
    notify::Target,
    platform,
    supervisor::{self, Node},
    tls::Source,
};

/// The parts of a gateway that is running.
pub struct Running<'a> {
    pub upstream: &'a Upstream,
    pub status: &'a Status,
    pub ledger: &'a Ledger,
    pub url: &'a str,
    pub guard: GuardStatus,
}

pub struct Doctor<'a> {
    pub data: &'a DataDir,
    pub settings: &'a Settings,
    pub running: Option<Running<'a>>,
}

/// A check's grade, what was found, and the remedy.
type Finding = (Grade, String, Option<String>);

fn fine(detail: impl Into<String>) -> Finding {
    (Grade::Ok, detail.into(), None)
}

fn doubtful(detail: impl Into<String>, remedy: String) -> Finding {
    (Grade::Warning, detail.into(), Some(remedy))
}

fn broken(detail: impl std::fmt::Display, remedy: String) -> Finding {
    (Grade::Failed, format!("{detail:#}"), Some(remedy))
}

impl Doctor<'_> {
    pub async fn examine(&self, send_test_notices: bool) -> Vec<Check> {
        let (wire, client) = self.wire().await;
        let (dsh, planned_release) = self.dsh().await;
        let status = self.status();
        let release = status.get().dsh_version.or(planned_release);
        let offer = status.get().locked_release.and_then(|locked| locked.offer);
        let judge = CompatibilityGate {
            data: self.data.clone(),
            status,
            rehearses: self.settings.upstream.is_none(),
        };
        let mut findings = vec![
            ("node", self.node().await),
            ("dsh", dsh),
            ("compatibility", compatibility(judge.of(release.as_ref()))),
            ("advisories", advisories(release.as_ref(), offer)),
            ("wire", wire),
            ("sandbox", sandbox().await),
            ("guard", self.guard()),
            ("key", key(client).await),
            ("port", self.ports()),
            ("certificate", self.certificate()),
            ("hana", self.hana()),
            ("ledger", self.ledger().await),
            ("checkpoints", self.checkpoints()),
        ];
        if self.settings.upstream.is_some() && self.settings.budgets().any() {
            let remedy = t!("remedy-launch-dsh-for-budget");
            findings.push(("budget", doubtful(t!("budget-needs-guard"), remedy)));
        }
        findings.extend(
            self.notifiers(send_test_notices)
                .await
                .into_iter()
                .map(|finding| ("notifier", finding)),
        );
        let checks = findings
            .into_iter()
            .map(|(name, (grade, detail, remedy))| Check {
                name: name.to_owned(),
                grade,
                detail: detail.into(),
                remedy: remedy.map(Into::into),
            });
        let warnings = self.status().get().warnings;
        checks.chain(warnings.into_values()).collect()
    }

    fn status(&self) -> Status {
        let running = self.running.as_ref();
        running
            .map(|running| running.status.clone())
            .unwrap_or_default()
    }

    fn checkpoints(&self) -> Finding {
        let store = Store::new(self.data);
        if let Err(error) = store.space_used() {
            return broken(error, t!("remedy-checkpoints"));
        }
        let used = ByteSize(store.size_on_disk()).display().si();
        match self.settings.checkpoint_space() {
            0 => fine(t!("doctor-checkpoints-off", used)),
            space => fine(t!(
                "doctor-checkpoints",
                used,
                space = ByteSize(space).display().si()
            )),
        }
    }

    async fn node(&self) -> Finding {
        let needed = supervisor::node_requirement(self.data, self.settings);
        let remedy = supervisor::node_advice(&needed).to_string();
        match Node::find(self.data, &needed).await {
            Ok(Some(node)) => fine(format!("{} ({})", node.version, node.path.display())),
            _ if self.settings.upstream.is_some() => fine(t!("doctor-not-needed-when-attached")),
            Ok(None) => doubtful(t!("doctor-no-fitting-node"), remedy),
            Err(error) => broken(error, remedy),
        }
    }

    /// Also returns the release that a start would launch.
    async fn dsh(&self) -> (Finding, Option<Version>) {
        if let Some(upstream) = &self.settings.upstream {
            return (
                fine(t!(
                    "doctor-dsh-attached",
                    upstream = format!("{:?}", upstream.0)
                )),
                None,
            );
        }
        let switch = self
            .running
            .as_ref()
            .and_then(|running| running.status.get().release_switch);
        if let Some(switch) = switch.filter(|switch| switch.failed) {
            let remedy = match self.settings.dsh_version {
                Some(_) => t!("remedy-fix-dsh-version"),
                None => t!("remedy-retry-move"),
            };
            return (broken(switch.detail, remedy), None);
        }
        match supervisor::plan(self.data, self.settings, self.running.is_none()).await {
            Ok(plan) => (fine(plan.description), plan.release),
            Err(error) => (broken(error, t!("remedy-name-working-dsh")), None),
        }
    }

    async fn wire(&self) -> (Finding, Option<Arc<Client>>) {
        let observed = |client: Arc<Client>| (calls(&client), Some(client));
        if let Some(Running {
            upstream, status, ..
        }) = &self.running
        {
            let (facts, why) = (status.get(), status.not_ready());
            if let Some(fault) = facts.fault() {
                return (broken(&fault.cause, t!("remedy-restart-dsh")), None);
            }
            return match (upstream.client(), facts.state) {
                (Some(client), _) => observed(client),
                (None, State::Starting | State::Installing) => {
                    (doubtful(why.to_string(), t!("remedy-wait")), None)
                }
                (None, State::Unobserved) => (broken(why, t!("remedy-use-tested-release")), None),
                (None, _) => (broken(why, t!("remedy-mend-cause")), None),
            };
        }
        let upstream = Upstream::new(self.data.join("dsh-cookie"), None);
        upstream.point_at(
            self.settings
                .upstream
                .as_ref()
                .map(|upstream| Address::from_url(&upstream.0.0)),
        );
        let Some(endpoint) = upstream.endpoint() else {
            return (
                doubtful(
                    t!("doctor-needs-running-gateway"),
                    t!("remedy-start-gateway"),
                ),
                None,
            );
        };
        match upstream.probe(&endpoint).await {
            Ok(Probe::Known { client, .. }) => observed(client),
            Ok(Probe::Unknown(why)) => (broken(why, t!("remedy-check-upstream")), None),
            Err(error) => (broken(error, t!("remedy-start-upstream")), None),
        }
    }

    fn guard(&self) -> Finding {
        match &self.running {
            Some(Running { guard, .. }) if guard.active => fine(&guard.detail),
            Some(Running { guard, .. }) => doubtful(&guard.detail, t!("remedy-guard-inactive")),
            None if self.settings.upstream.is_some() => {
                doubtful(t!("doctor-attached-unguarded"), t!("remedy-guard-inactive"))
            }
            None => fine(t!("doctor-guard-checked-at-start")),
        }
    }

    fn ports(&self) -> Finding {
        if let Some(running) = &self.running {
            return fine(t!("doctor-port-listening", url = running.url));
        }
        for (flag, address) in [
            ("--listen", Some(self.settings.listen())),
            ("--tls-listen", self.settings.tls_listen),
        ] {
            if let Some((address, error)) =
                address.and_then(|wanted| Some((wanted.0, TcpListener::bind(wanted.0).err()?)))
            {
                return broken(format!("{address}: {error}"), t!("remedy-free-port", flag));
            }
        }
        fine(t!("doctor-port-free", listen = self.settings.listen().0))
    }

    fn certificate(&self) -> Finding {
        let source = Source::of(self.settings, self.data);
        let certificate = match &source {
            _ if self.settings.tls_listen.is_none() => {
                return fine(t!("doctor-tls-unused"));
            }
            Source::Generated { file, .. } if !file.exists() => {
                return fine(t!("doctor-certificate-not-generated"));
            }
            Source::Acme(acme) if !acme.file.exists() => {
                return doubtful(
                    t!("doctor-certificate-not-issued", domain = acme.domain),
                    t!("remedy-wait"),
                );
            }
            source => source.read(),
        };
        certificate.map_or_else(
            |error| broken(error, t!("remedy-renew-certificate")),
            |found| {
                let detail = t!(
                    "doctor-certificate-summary",
                    names = found.names.join(", "),
                    expires_at = String::from(found.expires_at),
                    fingerprint = found.fingerprint
                );
                match (found.expires_at.0 - Time::now().0).div_euclid(86_400_000) {
                    ..0 => broken(
                        t!("doctor-certificate-expired", detail),
                        t!("remedy-renew-certificate"),
                    ),
                    0..7 => doubtful(
                        t!("doctor-certificate-expiring", detail),
                        t!("remedy-renew-certificate"),
                    ),
                    _ => fine(detail),
                }
            },
        )
    }

    fn hana(&self) -> Finding {
        let file = self.settings.hana_key_file();
        match crate::text::read(&file) {
            Ok(key) if !key.trim().is_empty() => {
                fine(t!("doctor-hana-key-found", file = file.display()))
            }
            Ok(_) => broken(
                t!("doctor-hana-key-empty", file = file.display()),
                t!("remedy-create-hana-key"),
            ),
            Err(error) if file.exists() => broken(error, t!("remedy-run-as-hana-user")),
            Err(_)
                if self.settings.hana_home.is_none()
                    && !file.ancestors().nth(2).is_some_and(|home| home.exists()) =>
            {
                fine(t!("doctor-hana-absent"))
            }
            Err(_) => doubtful(
                t!("doctor-hana-key-missing", file = file.display()),
                t!("remedy-create-hana-key"),
            ),
        }
    }

    async fn ledger(&self) -> Finding {
        let file = self.data.ledger();
        if let Some(fault) = self
            .running
            .as_ref()
            .and_then(|running| running.ledger.fault())
        {
            return broken(fault, t!("remedy-restore-ledger"));
        }
        if !self.data.has_had_ledger() {
            return fine(t!("doctor-ledger-not-created"));
        }
        let unreadable = self
            .running
            .as_ref()
            .map_or(0, |running| running.status.get().unreadable_sessions);
        match ledger::verify(file.clone()).await {
            Err(error) => broken(error, t!("remedy-restore-ledger")),
            Ok(()) if unreadable > 0 => doubtful(
                t!("doctor-sessions-unreadable", unreadable),
                t!("remedy-unreadable-sessions"),
            ),
            Ok(()) => fine(t!("doctor-ledger-sound", file = file.display())),
        }
    }

    async fn notifiers(&self, send: bool) -> Vec<Finding> {
        let targets = match Target::all(self.settings, self.data) {
            Ok(targets) => targets,
            Err(error) => return vec![broken(error, t!("remedy-check-notifier"))],
        };
        if targets.is_empty() && send {
            return vec![broken(t!("doctor-no-notifiers"), t!("remedy-add-notifier"))];
        }
        let mut findings = Vec::new();
        for target in targets {
            if send {
                findings.push(match target.send_test(&self.status()).await {
                    Ok(()) => fine(t!("doctor-notifier-tested", target)),
                    Err(error) => broken(
                        error.context(target.to_string()),
                        t!("remedy-check-notifier"),
                    ),
                });
            } else if !target.is_failing(&self.status()) {
                findings.push(fine(t!("doctor-notifier-untested", target)));
            }
        }
        if !self.settings.notifier.is_empty() && !self.settings.has_remote_users() {
            findings.push(doubtful(
                t!("doctor-links-local-only"),
                t!("remedy-set-public-address"),
            ));
        }
        findings
    }
}

fn calls(client: &Client) -> Finding {
    let missing: Vec<_> = client
        .missing_calls()
        .iter()
        .map(ToString::to_string)
        .collect();
    let observed = t!("doctor-wire-observed", wire_name = client.wire_name());
    if missing.is_empty() {
        return fine(observed);
    }
    let detail = t!(
        "doctor-wire-lacks-calls",
        observed,
        missing = missing.join(", ")
    );
    doubtful(detail, t!("remedy-missing-calls"))
}

fn compatibility(Compatibility { state, detail }: Compatibility) -> Finding {
    match state {
        CompatibilityState::Tested | CompatibilityState::Rehearsed => fine(detail),
        CompatibilityState::Pending => doubtful(detail, t!("remedy-await-rehearsal")),
        CompatibilityState::Failed => broken(detail, t!("remedy-failed-rehearsal")),
    }
}

fn advisories(release: Option<&Version>, offer: Option<String>) -> Finding {
    let Some(release) = release else {
        return fine(t!("doctor-advisories-release-unknown"));
    };
    let advisories = releases::advisories(release);
    if advisories.is_empty() {
        return fine(t!("doctor-advisories-none", release));
    }
    let lines: Vec<_> = advisories
        .iter()
        .map(|advisory| format!("{}: {}", advisory.id, advisory.summary()))
        .collect();
    let detail = t!("doctor-advisories-found", release, lines = lines.join("\n"));
    let remedy = match offer {
        Some(release) => t!("remedy-accept-offered-release", release),
        None => t!("remedy-upgrade-dsh"),
    };
    doubtful(detail, remedy)
}

async fn sandbox() -> Finding {
    match tokio::task::spawn_blocking(platform::sandbox_backend)
        .await
        .ok()
        .flatten()
    {
        Some(backend) => fine(backend),
        None => broken(t!("doctor-sandbox-missing"), t!("remedy-install-sandbox")),
    }
}

async fn key(client: Option<Arc<Client>>) -> Finding {
    let Some(client) = client else {
        let in_environment =
            std::env::var_os("DEEPSEEK_API_KEY").is_some_and(|key| !key.is_empty());
        return if in_environment {
            fine(t!("doctor-key-in-environment"))
        } else {
            doubtful(t!("doctor-key-unknown"), t!("remedy-set-key"))
        };
    };
    match client.key_source().await {
        Ok(Some(source)) if source == "env" => fine(t!("doctor-key-in-dsh-environment")),
        Ok(Some(source)) => fine(t!("doctor-key-saved", source)),
        Ok(None) => broken(t!("doctor-key-missing"), t!("remedy-set-key")),
        Err(error) => doubtful(error.to_string(), t!("remedy-set-key")),
    }
}

//! Checks everything that the gateway depends on, and says how to mend what is wrong.

use std::{net::TcpListener, sync::Arc};

use semver::Version;

use crate::{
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
            ("git", git()),
            ("guard", self.guard()),
            ("key", key(client).await),
            ("port", self.ports()),
            ("certificate", self.certificate()),
            ("hana", self.hana()),
            ("ledger", self.ledger().await),
        ];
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
                detail,
                remedy,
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

    async fn node(&self) -> Finding {
        let needed = supervisor::node_requirement(self.data, self.settings);
        let remedy = supervisor::node_advice(&needed).to_string();
        match Node::find(self.data, &needed).await {
            Ok(Some(node)) => fine(format!("{} ({})", node.version, node.path.display())),
            _ if self.settings.upstream.is_some() => fine(t!("not-needed-for-attached-dsh")),
            Ok(None) => doubtful(t!("none-fits-this-dsh-with-micromamba"), remedy),
            Err(error) => broken(error, remedy),
        }
    }

    /// Also returns the release that a start would launch.
    async fn dsh(&self) -> (Finding, Option<Version>) {
        if let Some(upstream) = &self.settings.upstream {
            return (
                fine(t!("attached-at", upstream = format!("{:?}", upstream.0))),
                None,
            );
        }
        let switch = self
            .running
            .as_ref()
            .and_then(|running| running.status.get().release_switch);
        if let Some(switch) = switch.filter(|switch| switch.failed) {
            let remedy = match self.settings.dsh_version {
                Some(_) => t!("correct-or-remove-dsh-version"),
                None => t!("retry-move-in-console"),
            };
            return (broken(switch.detail, remedy), None);
        }
        match supervisor::plan(self.data, self.settings, self.running.is_none()).await {
            Ok(plan) => (fine(plan.description), plan.release),
            Err(error) => (broken(error, t!("do-as-it-says-or-name")), None),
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
                return (broken(&fault.cause, t!("if-it-lasts-restart-dsh")), None);
            }
            return match (upstream.client(), facts.state) {
                (Some(client), _) => observed(client),
                (None, State::Starting | State::Installing) => {
                    (doubtful(why.to_string(), t!("wait-and-ask-again")), None)
                }
                (None, State::Unobserved) => (broken(why, t!("upgrade-dsh-gateway-or-use")), None),
                (None, _) => (broken(why, t!("mend-cause-above-gateway-keeps")), None),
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
                    t!("unknown-while-no-gateway-runs"),
                    t!("start-dsh-gateway-and-ask"),
                ),
                None,
            );
        };
        match upstream.probe(&endpoint).await {
            Ok(Probe::Known { client, .. }) => observed(client),
            Ok(Probe::Unknown(why)) => (broken(why, t!("check-that-upstream-is-dsh")), None),
            Err(error) => (broken(error, t!("start-dsh-web-and-set")), None),
        }
    }

    fn guard(&self) -> Finding {
        match &self.running {
            Some(Running { guard, .. }) if guard.active => fine(&guard.detail),
            Some(Running { guard, .. }) => doubtful(&guard.detail, t!("until-that-is-mended-dsh")),
            None if self.settings.upstream.is_some() => doubtful(
                t!("attached-dsh-is-not-ours"),
                t!("until-that-is-mended-dsh"),
            ),
            None => fine(t!("it-is-checked-at-each")),
        }
    }

    fn ports(&self) -> Finding {
        if let Some(running) = &self.running {
            return fine(t!("listening-at", url = running.url));
        }
        for (flag, address) in [
            ("--listen", Some(self.settings.listen())),
            ("--tls-listen", self.settings.tls_listen),
        ] {
            if let Some((address, error)) =
                address.and_then(|wanted| Some((wanted.0, TcpListener::bind(wanted.0).err()?)))
            {
                return broken(
                    format!("{address}: {error}"),
                    t!("end-what-is-using-it", flag),
                );
            }
        }
        fine(t!("is-free", listen = self.settings.listen().0))
    }

    fn certificate(&self) -> Finding {
        let source = Source::of(self.settings, self.data);
        let certificate = match &source {
            _ if self.settings.tls_listen.is_none() => {
                return fine(t!("not-needed-without-tls-listen"));
            }
            Source::Generated { file, .. } if !file.exists() => {
                return fine(t!("one-is-generated-at-first"));
            }
            Source::Acme(acme) if !acme.file.exists() => {
                return doubtful(
                    t!("none-has-been-issued-for-yet", domain = acme.domain),
                    t!("wait-and-ask-again"),
                );
            }
            source => source.read(),
        };
        certificate.map_or_else(
            |error| broken(error, t!("renew-or-correct-files-of-tls")),
            |found| {
                let detail = t!(
                    "for-until-sha-256",
                    names = found.names.join(", "),
                    expires_at = String::from(found.expires_at),
                    fingerprint = found.fingerprint
                );
                match (found.expires_at.0 - Time::now().0).div_euclid(86_400_000) {
                    ..0 => broken(t!("expired", detail), t!("renew-or-correct-files-of-tls")),
                    0..7 => doubtful(
                        t!("expires-soon", detail),
                        t!("renew-or-correct-files-of-tls"),
                    ),
                    _ => fine(detail),
                }
            },
        )
    }

    fn hana(&self) -> Finding {
        let file = self.settings.hana_key_file();
        match crate::text::read(&file) {
            Ok(key) if !key.trim().is_empty() => fine(t!("its-key-file-is", file = file.display())),
            Ok(_) => broken(
                t!("is-empty", file = file.display()),
                t!("open-any-plugin-tab-in-hana"),
            ),
            Err(error) if file.exists() => broken(error, t!("run-gateway-as-user-who")),
            Err(_)
                if self.settings.hana_home.is_none()
                    && !file.ancestors().nth(2).is_some_and(|home| home.exists()) =>
            {
                fine(t!("hana-is-not-installed"))
            }
            Err(_) => doubtful(
                t!("does-not-exist-yet", file = file.display()),
                t!("open-any-plugin-tab-in-hana"),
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
            return broken(fault, t!("do-as-it-says-docs"));
        }
        if !self.data.has_had_ledger() {
            return fine(t!("it-is-made-at-first"));
        }
        let unreadable = self
            .running
            .as_ref()
            .map_or(0, |running| running.status.get().unreadable_sessions);
        match ledger::verify(file.clone()).await {
            Err(error) => broken(error, t!("do-as-it-says-docs")),
            Ok(()) if unreadable > 0 => doubtful(
                t!("dsh-does-not-give-history", unreadable),
                t!("gateway-log-names-them-dsh"),
            ),
            Ok(()) => fine(t!("is-sound", file = file.display())),
        }
    }

    async fn notifiers(&self, send: bool) -> Vec<Finding> {
        let targets = match Target::all(self.settings, self.data) {
            Ok(targets) => targets,
            Err(error) => return vec![broken(error, t!("check-its-url-and-secret"))],
        };
        if targets.is_empty() && send {
            return vec![broken(
                t!("there-is-none-to-send"),
                t!("add-notifier-to-config-toml"),
            )];
        }
        let mut findings = Vec::new();
        for target in targets {
            if send {
                findings.push(match target.send_test(&self.status()).await {
                    Ok(()) => fine(t!("took-test-notice", target)),
                    Err(error) => broken(
                        error.context(target.to_string()),
                        t!("check-its-url-and-secret"),
                    ),
                });
            } else if !target.is_failing(&self.status()) {
                findings.push(fine(t!("notify-sends-test", target)));
            }
        }
        if !self.settings.notifier.is_empty() && !self.settings.has_remote_users() {
            findings.push(doubtful(
                t!("links-in-notices-open-only"),
                t!("for-phone-set-tls-listen"),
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
    let observed = t!("observed", wire_name = client.wire_name());
    if missing.is_empty() {
        return fine(observed);
    }
    let detail = t!("but-it-has-no-call", observed, missing = missing.join(", "));
    doubtful(detail, t!("all-else-works-upgrade-dsh"))
}

fn compatibility(Compatibility { state, detail }: Compatibility) -> Finding {
    match state {
        CompatibilityState::Tested | CompatibilityState::Rehearsed => fine(detail),
        CompatibilityState::Pending => doubtful(detail, t!("wait-or-run-dsh-gateway")),
        CompatibilityState::Failed => broken(detail, t!("run-dsh-gateway-rehearse-and-paste")),
    }
}

fn advisories(release: Option<&Version>, offer: Option<String>) -> Finding {
    let Some(release) = release else {
        return fine(t!("none-can-be-named-while"));
    };
    let advisories = releases::advisories(release);
    if advisories.is_empty() {
        return fine(t!("this-gateway-knows-of-none", release));
    }
    let lines: Vec<_> = advisories
        .iter()
        .map(|advisory| format!("{}: {}", advisory.id, advisory.summary))
        .collect();
    let detail = t!("dsh-is-affected-by", release, lines = lines.join("\n"));
    let remedy = match offer {
        Some(release) => t!("move-to-offered-release", release),
        None => t!("upgrade-dsh-for-one-in-data"),
    };
    doubtful(detail, remedy)
}

fn git() -> Finding {
    match which::which("git") {
        Ok(program) => fine(program.display().to_string()),
        Err(_) => doubtful(t!("there-is-none-on-path"), t!("install-git")),
    }
}

async fn sandbox() -> Finding {
    match tokio::task::spawn_blocking(platform::sandbox_backend)
        .await
        .ok()
        .flatten()
    {
        Some(backend) => fine(backend),
        None => broken(
            t!("there-is-no-backend-so-dsh"),
            t!("install-bubblewrap-and-allow-unprivileged"),
        ),
    }
}

async fn key(client: Option<Arc<Client>>) -> Finding {
    let Some(client) = client else {
        let in_environment =
            std::env::var_os("DEEPSEEK_API_KEY").is_some_and(|key| !key.is_empty());
        return if in_environment {
            fine(t!("deepseek-api-key-is-set"))
        } else {
            doubtful(
                t!("not-in-environment-and-dsh"),
                t!("run-dsh-gateway-key-or-enter"),
            )
        };
    };
    match client.key_source().await {
        Ok(Some(source)) if source == "env" => fine(t!("from-deepseek-api-key-in-dsh")),
        Ok(Some(source)) => fine(t!("saved-in-dsh", source)),
        Ok(None) => broken(
            t!("dsh-has-no-deepseek-api"),
            t!("run-dsh-gateway-key-or-enter"),
        ),
        Err(error) => doubtful(error.to_string(), t!("run-dsh-gateway-key-or-enter")),
    }
}

//! Checks everything that the gateway depends on, and says how to mend what is wrong.

use std::{net::TcpListener, sync::Arc};

use semver::Version;

use crate::{
    compatibility::CompatibilityGate,
    config::{DataDir, Settings},
    dsh::{Address, Client, Probe, Upstream, releases},
    ledger::{self, Ledger},
    model::{Check, Compatibility, CompatibilityState, Grade, GuardStatus, State, Time},
    notify::{self, Target},
    platform,
    status::Status,
    supervisor::{self, Node},
    tls::Source,
};

const KEY_REMEDY: &str = "Run `dsh-gateway key`, or enter a key in dsh's Settings, under Models.";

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

fn doubtful(detail: impl Into<String>, remedy: &str) -> Finding {
    (Grade::Warning, detail.into(), Some(remedy.to_owned()))
}

fn broken(detail: impl std::fmt::Display, remedy: &str) -> Finding {
    (
        Grade::Failed,
        format!("{detail:#}"),
        Some(remedy.to_owned()),
    )
}

impl Doctor<'_> {
    pub async fn examine(&self, send_test_notices: bool) -> Vec<Check> {
        let (wire, client) = self.wire().await;
        let (dsh, planned_release) = self.dsh().await;
        let status = self.status();
        let release = status.get().dsh_version.or(planned_release);
        let judge = CompatibilityGate {
            data: self.data.clone(),
            status,
            rehearses: self.settings.upstream.is_none(),
        };
        let mut findings = vec![
            ("node", self.node().await),
            ("dsh", dsh),
            ("compatibility", compatibility(judge.of(release.as_ref()))),
            ("advisories", advisories(release.as_ref())),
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
        let remedy = supervisor::node_advice(&needed);
        match Node::find(self.data, &needed).await {
            Ok(Some(node)) => fine(format!("{} at {}", node.version, node.path.display())),
            _ if self.settings.upstream.is_some() => fine("not needed for an attached dsh"),
            Ok(None) => doubtful(
                "none fits this dsh; with micromamba or conda the gateway makes its own",
                &remedy,
            ),
            Err(error) => broken(error, &remedy),
        }
    }

    /// Also returns the release that a start would launch.
    async fn dsh(&self) -> (Finding, Option<Version>) {
        if let Some(upstream) = &self.settings.upstream {
            return (fine(format!("attached at {:?}", upstream.0)), None);
        }
        let switch = self
            .running
            .as_ref()
            .and_then(|running| running.status.get().release_switch);
        if let Some(switch) = switch.filter(|switch| switch.failed) {
            return (
                broken(
                    switch.detail,
                    "Correct or remove `dsh-version`, and restart the gateway.",
                ),
                None,
            );
        }
        match supervisor::plan(self.data, self.settings, self.running.is_none()).await {
            Ok(plan) => (fine(plan.description), plan.release),
            Err(error) => (
                broken(error, "Do as it says, or name a working dsh with --dsh."),
                None,
            ),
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
                return (
                    broken(
                        &fault.cause,
                        "If it lasts, restart dsh; if it is a new release, upgrade dsh-gateway.",
                    ),
                    None,
                );
            }
            return match (upstream.client(), facts.state) {
                (Some(client), _) => observed(client),
                (None, State::Starting | State::Installing) => {
                    (doubtful(why.detail, "Wait, and ask again."), None)
                }
                (None, State::Unobserved) => (
                    broken(
                        why,
                        "Upgrade dsh-gateway, or use a release of dsh that it is tested with.",
                    ),
                    None,
                ),
                (None, _) => (
                    broken(
                        why,
                        "Mend the cause above; the gateway keeps trying by itself.",
                    ),
                    None,
                ),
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
                    "unknown while no gateway runs",
                    "Start `dsh-gateway`, and ask again.",
                ),
                None,
            );
        };
        match upstream.probe(&endpoint).await {
            Ok(Probe::Known { client, .. }) => observed(client),
            Ok(Probe::Unknown(why)) => (
                broken(
                    why,
                    "Check that `upstream` is a dsh, of a release that the gateway is tested with.",
                ),
                None,
            ),
            Err(error) => (
                broken(
                    error,
                    "Start `dsh web`, and set `upstream` to the whole URL that it prints, token and all.",
                ),
                None,
            ),
        }
    }

    fn guard(&self) -> Finding {
        const REMEDY: &str = "Until that is mended, dsh's agent may be able to approve itself. \
            See docs/security.md.";
        match &self.running {
            Some(Running { guard, .. }) if guard.active => fine(&guard.detail),
            Some(Running { guard, .. }) => doubtful(&guard.detail, REMEDY),
            None if self.settings.upstream.is_some() => {
                doubtful("an attached dsh is not ours to guard", REMEDY)
            }
            None => fine("it is checked at each start of dsh"),
        }
    }

    fn ports(&self) -> Finding {
        if let Some(running) = &self.running {
            return fine(format!("listening at {}", running.url));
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
                    &format!("End what is using it, or choose another with {flag}."),
                );
            }
        }
        fine(format!("{} is free", self.settings.listen().0))
    }

    fn certificate(&self) -> Finding {
        const REMEDY: &str = "Renew or correct the files of `tls-cert` and `tls-key`; delete a generated tls.pem to get a new one.";
        let source = Source::of(self.settings, self.data);
        let certificate = match &source {
            _ if self.settings.tls_listen.is_none() => {
                return fine("not needed without --tls-listen");
            }
            Source::Generated { file, .. } if !file.exists() => {
                return fine("one is generated at the first start");
            }
            Source::Acme(acme) if !acme.file.exists() => {
                return doubtful(
                    format!("none has been issued for {} yet", acme.domain),
                    "Wait, and ask again.",
                );
            }
            source => source.read(),
        };
        certificate.map_or_else(
            |error| broken(error, REMEDY),
            |found| {
                let detail = format!(
                    "for {} until {}; SHA-256 {}",
                    found.names.join(", "),
                    String::from(found.expires_at),
                    found.fingerprint
                );
                match (found.expires_at.0 - Time::now().0).div_euclid(86_400_000) {
                    ..0 => broken(format!("expired: {detail}"), REMEDY),
                    0..7 => doubtful(format!("expires soon: {detail}"), REMEDY),
                    _ => fine(detail),
                }
            },
        )
    }

    fn hana(&self) -> Finding {
        const REMEDY: &str =
            "Open any plugin's tab in Hana once, which makes the file, and check --hana-home.";
        let file = self.settings.hana_key_file();
        match crate::text::read(&file) {
            Ok(key) if !key.trim().is_empty() => {
                fine(format!("its key file is {}", file.display()))
            }
            Ok(_) => broken(format!("{} is empty", file.display()), REMEDY),
            Err(error) if file.exists() => {
                broken(error, "Run the gateway as the user who runs Hana.")
            }
            Err(_)
                if self.settings.hana_home.is_none()
                    && !file.ancestors().nth(2).is_some_and(|home| home.exists()) =>
            {
                fine("Hana is not installed")
            }
            Err(_) => doubtful(format!("{} does not exist yet", file.display()), REMEDY),
        }
    }

    async fn ledger(&self) -> Finding {
        const REMEDY: &str = "Do as it says; docs/backup.md has the steps.";
        let file = self.data.ledger();
        if let Some(fault) = self
            .running
            .as_ref()
            .and_then(|running| running.ledger.fault())
        {
            return broken(fault, REMEDY);
        }
        if !self.data.has_had_ledger() {
            return fine("it is made at the first start");
        }
        let unreadable = self
            .running
            .as_ref()
            .map_or(0, |running| running.status.get().unreadable_sessions);
        match ledger::verify(file.clone()).await {
            Err(error) => broken(error, REMEDY),
            Ok(()) if unreadable > 0 => doubtful(
                format!(
                    "dsh does not give the history of {unreadable} sessions, so totals may lack what was not read earlier"
                ),
                "The gateway's log names them. dsh 0.2 cannot read the subagents of dsh 0.1.0, which nothing mends.",
            ),
            Ok(()) => fine(format!("{} is sound", file.display())),
        }
    }

    async fn notifiers(&self, send: bool) -> Vec<Finding> {
        const REMEDY: &str = notify::REMEDY;
        let targets = match Target::all(self.settings, self.data) {
            Ok(targets) => targets,
            Err(error) => return vec![broken(error, REMEDY)],
        };
        if targets.is_empty() && send {
            return vec![broken(
                "there is none to send a test to",
                "Add a [[notifier]] to config.toml, or pass --webhook.",
            )];
        }
        let mut findings = Vec::new();
        for target in targets {
            if send {
                findings.push(match target.send_test(&self.status()).await {
                    Ok(()) => fine(format!("{target} took a test notice")),
                    Err(error) => broken(error.context(target.to_string()), REMEDY),
                });
            } else if !target.is_failing(&self.status()) {
                findings.push(fine(format!("{target}; --notify sends a test")));
            }
        }
        if !self.settings.notifier.is_empty() && !self.settings.has_remote_users() {
            findings.push(doubtful(
                "links in notices open only on this machine",
                "For a phone, set `tls-listen`, `tunnel` or `public-url`.",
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
    let observed = format!("{}, observed", client.wire_name());
    if missing.is_empty() {
        return fine(observed);
    }
    let detail = format!("{observed}, but it has no call for {}", missing.join(", "));
    doubtful(
        detail,
        "All else works. Upgrade dsh-gateway to get those back.",
    )
}

fn compatibility(Compatibility { state, detail }: Compatibility) -> Finding {
    match state {
        CompatibilityState::Tested | CompatibilityState::Rehearsed => fine(detail),
        CompatibilityState::Pending => doubtful(detail, "Wait, or run `dsh-gateway rehearse`."),
        CompatibilityState::Failed => broken(
            detail,
            "Run `dsh-gateway rehearse`, and paste its output into a bug report. Upgrade dsh-gateway, or use another dsh.",
        ),
    }
}

fn advisories(release: Option<&Version>) -> Finding {
    let Some(release) = release else {
        return fine("none can be named while dsh's release is unknown");
    };
    let advisories = releases::advisories(release);
    if advisories.is_empty() {
        return fine(format!("this gateway knows of none for dsh {release}"));
    }
    let lines: Vec<_> = advisories
        .iter()
        .map(|advisory| format!("{}: {}", advisory.id, advisory.summary))
        .collect();
    let detail = format!("dsh {release} is affected by\n{}", lines.join("\n"));
    doubtful(
        detail,
        "Upgrade dsh. For one in the data folder, set `dsh-version = \"latest\"` and restart.",
    )
}

fn git() -> Finding {
    match which::which("git") {
        Ok(program) => fine(program.display().to_string()),
        Err(_) => doubtful(
            "there is none on PATH, so ops have no changes, undo or worktree",
            "Install git.",
        ),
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
            "there is no backend, so dsh's commands fail unless each is approved",
            "Install bubblewrap, and allow unprivileged user namespaces.",
        ),
    }
}

async fn key(client: Option<Arc<Client>>) -> Finding {
    let Some(client) = client else {
        let in_environment =
            std::env::var_os("DEEPSEEK_API_KEY").is_some_and(|key| !key.is_empty());
        return if in_environment {
            fine("DEEPSEEK_API_KEY is set")
        } else {
            doubtful(
                "not in the environment, and dsh cannot be asked for a saved one",
                KEY_REMEDY,
            )
        };
    };
    match client.key_source().await {
        Ok(Some(source)) if source == "env" => fine("from DEEPSEEK_API_KEY in dsh's environment"),
        Ok(Some(source)) => fine(format!("saved in dsh ({source})")),
        Ok(None) => broken("dsh has no DeepSeek API key", KEY_REMEDY),
        Err(error) => doubtful(error.to_string(), KEY_REMEDY),
    }
}

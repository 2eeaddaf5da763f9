//! Settings, from flags and from `<data>/config.toml`. A flag wins over the file.
//!
//! It may use `model`, `tariff`, `platform` and `text`, and nothing that runs.

mod data_dir;
mod file;
mod hidden;
mod live;
mod notifiers;
pub mod outbound;
mod projects;
pub mod values;

use std::{
    net::Ipv4Addr,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::ensure;
use bytesize::ByteSize;
use serde::Deserialize;

use self::values::{Domain, HttpUrl, Listen, Origin, Seconds, UpstreamUrl, WantedRelease};
pub use self::{
    data_dir::{Contact, DataDir},
    hidden::HiddenPlaces,
    live::LiveSettings,
    notifiers::{Notifier, WebhookKey},
    projects::Project,
};
use crate::{
    model::{Budgets, Language, Layer, Money},
    tariff::{DayRange, Price},
    text::typed::one_or_many,
};

const HTTPS_PORT: u16 = 443;
pub const DEFAULT_CHECKPOINT_SPACE: ByteSize = ByteSize::gb(5);
const DEFAULT_CACHE_SPACE: ByteSize = ByteSize::gb(10);
const DEFAULT_LISTEN: &str = "127.0.0.1:3090";

#[derive(Clone, Debug, Default, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// Address for plain HTTP; port 0 picks a free one [default: 127.0.0.1:3090]
    #[arg(long, value_name = "ADDR")]
    pub listen: Option<Listen>,
    /// Address of a second listener, with TLS, for other machines; for example 0.0.0.0:3443
    #[arg(long, value_name = "ADDR")]
    pub tls_listen: Option<Listen>,
    /// Its PEM certificate chain, reloaded when it changes [default: a generated one]
    #[arg(long, value_name = "FILE")]
    pub tls_cert: Option<PathBuf>,
    /// Its PEM private key
    #[arg(long, value_name = "FILE")]
    pub tls_key: Option<PathBuf>,
    /// Get and renew a public certificate for this domain, whose port 443 must lead to --tls-listen [default for that: 0.0.0.0:443]. This accepts the authority's terms
    #[arg(long, value_name = "DOMAIN")]
    pub acme: Option<Domain>,

    /// The authority's ACME directory [default: Let's Encrypt's]
    #[arg(long, value_name = "URL")]
    pub acme_directory: Option<HttpUrl>,

    /// Run this tunnel, and use the https address that it prints. {url} and {port} stand for the gateway's; `cloudflared` alone is a preset
    #[arg(long, value_name = "COMMAND")]
    pub tunnel: Option<String>,

    /// Another origin that the gateway is reached at, such as a front proxy's (repeatable)
    #[arg(long, value_name = "URL")]
    #[serde(deserialize_with = "one_or_many")]
    pub public_url: Vec<Origin>,
    /// The dsh to launch [default: dsh on PATH, else one installed in the data folder]
    #[arg(long, value_name = "PATH")]
    pub dsh: Option<PathBuf>,
    /// Move the dsh installed in the data folder to this npm release, or to `latest`
    #[arg(long, value_name = "VERSION")]
    pub dsh_version: Option<WantedRelease>,
    /// dsh's home folder [default: DSH_HOME, else the one last used]
    #[arg(long, value_name = "DIR")]
    pub dsh_home: Option<PathBuf>,
    /// Attach to a running dsh: the URL that it printed, token and all
    #[arg(long, value_name = "URL")]
    pub upstream: Option<UpstreamUrl>,
    /// Hana's data folder [default: HANA_HOME, else ~/.hanako]
    #[arg(long, value_name = "DIR")]
    pub hana_home: Option<PathBuf>,
    /// The Hana plugin whose surface sessions are accepted [default: dsh-hanako]
    #[arg(long, value_name = "ID")]
    pub hana_plugin_id: Option<String>,
    /// Post every notice to this URL (repeatable)
    #[arg(long, value_name = "URL")]
    #[serde(deserialize_with = "one_or_many")]
    pub webhook: Vec<HttpUrl>,

    #[arg(skip)]
    #[serde(deserialize_with = "values::any_case")]
    pub lang: Option<Language>,
    /// CNY that all ops together may spend in one Beijing day
    #[arg(long, value_name = "CNY")]
    pub daily_budget: Option<Money>,
    /// CNY that all ops together may spend in one Beijing month
    #[arg(long, value_name = "CNY")]
    pub monthly_budget: Option<Money>,
    /// CNY that one op may spend, unless it is given a limit of its own
    #[arg(long, value_name = "CNY")]
    pub max_cost: Option<Money>,
    /// Send a notice when the account's balance falls below this many CNY
    #[arg(long, value_name = "CNY")]
    pub low_balance: Option<Money>,

    /// Turn off a layer of the guard, which lets dsh's agent nearer to approving itself (repeatable)
    #[arg(long, value_name = "LAYER", ignore_case = true)]
    #[serde(deserialize_with = "one_or_many")]
    pub guard_off: Vec<Layer>,
    /// Begin with an empty ledger; the one that is there, if any, is renamed and kept
    #[arg(long)]
    #[serde(skip)]
    pub new_ledger: bool,
    /// Paths that the agent cannot read, besides the well-known stores of credentials.
    #[arg(skip)]
    #[serde(deserialize_with = "one_or_many")]
    pub hide: Vec<PathBuf>,
    /// Paths that it can read all the same.
    #[arg(skip)]
    #[serde(deserialize_with = "one_or_many")]
    pub show: Vec<PathBuf>,
    #[arg(skip)]
    pub cache_space: Option<ByteSize>,
    #[arg(skip)]
    pub checkpoint_space: Option<ByteSize>,
    #[arg(skip)]
    pub notifier: Vec<Notifier>,
    #[arg(skip)]
    pub project: Vec<Project>,
    #[arg(skip)]
    pub timeouts: Timeouts,
    #[arg(skip)]
    pub price: Vec<Price>,
    #[arg(skip)]
    pub holidays: Vec<DayRange>,
    #[arg(skip)]
    pub workdays: Vec<DayRange>,
    /// Those that were laid over the file, if these come from one.
    #[arg(skip)]
    #[serde(skip)]
    pub flags: Option<Box<Settings>>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Timeouts {
    /// For a request's head, and for an idle connection between requests.
    pub header: Seconds,
    /// For a client that neither sends its body nor reads ours. Any progress restarts it.
    pub idle: Seconds,
    /// For a silent dsh. It is long because dsh holds a call open while it compacts or shows a
    /// folder dialog.
    pub upstream: Seconds,
    /// Between pings on a quiet socket or event stream; below the 30 s after which some NATs forget
    /// a flow.
    pub ping: Seconds,
}

impl Default for Timeouts {
    fn default() -> Self {
        let seconds = |count| Seconds(Duration::from_secs(count));
        Self {
            header: seconds(30),
            idle: seconds(60),
            upstream: seconds(600),
            ping: seconds(20),
        }
    }
}

impl Settings {
    /// As they stand there, unchecked against one another.
    pub fn in_file(data: &DataDir) -> anyhow::Result<Self> {
        file::read(&data.config())
    }

    /// Reads the data folder's config file, if any, and lays `flags` over it.
    pub fn load(data: &DataDir, flags: Settings) -> anyhow::Result<Self> {
        let mut settings = Self::in_file(data)?;
        settings.flags = Some(flags.clone().into());
        let launches = flags.dsh.is_some() || flags.dsh_version.is_some();
        if launches || flags.upstream.is_some() {
            // These three are one choice, so a flag for any of them replaces all that the file
            // says.
            settings.dsh = flags.dsh;
            settings.dsh_version = flags.dsh_version;
            settings.upstream = flags.upstream;
        }
        settings.listen = flags.listen.or(settings.listen);
        settings.tls_listen = flags.tls_listen.or(settings.tls_listen);
        settings.tls_cert = flags.tls_cert.or(settings.tls_cert);
        settings.tls_key = flags.tls_key.or(settings.tls_key);
        settings.acme = flags.acme.or(settings.acme);
        settings.acme_directory = flags.acme_directory.or(settings.acme_directory);
        settings.tunnel = flags.tunnel.or(settings.tunnel);
        if settings.acme.is_some() {
            settings
                .tls_listen
                .get_or_insert(Listen((Ipv4Addr::UNSPECIFIED, HTTPS_PORT).into()));
        }
        settings.new_ledger = flags.new_ledger;
        settings.daily_budget = flags.daily_budget.or(settings.daily_budget);
        settings.monthly_budget = flags.monthly_budget.or(settings.monthly_budget);
        settings.max_cost = flags.max_cost.or(settings.max_cost);
        settings.low_balance = flags.low_balance.or(settings.low_balance);
        settings.dsh_home = flags.dsh_home.or(settings.dsh_home);
        settings.hana_home = flags.hana_home.or(settings.hana_home);
        settings.hana_plugin_id = flags.hana_plugin_id.or(settings.hana_plugin_id);
        if !flags.public_url.is_empty() {
            settings.public_url = flags.public_url;
        }
        if !flags.guard_off.is_empty() {
            settings.guard_off = flags.guard_off;
        }
        if !flags.webhook.is_empty() {
            settings.webhook = flags.webhook;
        }
        settings.check()?;
        Ok(settings)
    }

    fn check(&self) -> anyhow::Result<()> {
        let listen = self.listen().0;
        ensure!(
            listen.ip().is_loopback() || self.public_url.iter().any(Origin::is_https),
            t!("listen-exposes-plain-http", listen)
        );
        ensure!(
            self.tls_cert.is_some() == self.tls_key.is_some(),
            t!("tls-cert-needs-key")
        );
        ensure!(
            self.tls_cert.is_none() || self.tls_listen.is_some(),
            t!("tls-cert-needs-listener")
        );
        ensure!(
            self.acme.is_none() || self.tls_cert.is_none(),
            t!("acme-conflicts-with-tls-cert")
        );
        ensure!(
            self.acme_directory.is_none() || self.acme.is_some(),
            t!("acme-directory-needs-acme")
        );
        ensure!(
            self.tunnel
                .as_ref()
                .is_none_or(|command| !command.trim().is_empty()),
            t!("tunnel-command-empty")
        );
        let mut max_costs = self
            .project
            .iter()
            .map(|it| it.max_cost)
            .chain([self.max_cost]);
        ensure!(
            max_costs.all(|it| it != Some(Money(0))),
            t!("max-cost-not-positive")
        );
        let sources = [
            self.dsh.is_some(),
            self.dsh_version.is_some(),
            self.upstream.is_some(),
        ];
        ensure!(
            sources.into_iter().filter(|set| *set).count() <= 1,
            t!("dsh-sources-conflict")
        );
        Ok(())
    }

    pub fn listen(&self) -> Listen {
        self.listen.unwrap_or_else(|| {
            DEFAULT_LISTEN
                .parse()
                .expect("the default address is valid")
        })
    }

    pub fn budgets(&self) -> Budgets {
        Budgets {
            day: self.daily_budget,
            month: self.monthly_budget,
            op: self.max_cost,
        }
    }

    /// In bytes, for all projects together.
    pub fn checkpoint_space(&self) -> u64 {
        self.checkpoint_space
            .unwrap_or(DEFAULT_CHECKPOINT_SPACE)
            .as_u64()
    }

    pub fn cache_space(&self) -> u64 {
        self.cache_space.unwrap_or(DEFAULT_CACHE_SPACE).as_u64()
    }

    pub fn has_remote_users(&self) -> bool {
        self.tls_listen.is_some() || self.tunnel.is_some() || !self.public_url.is_empty()
    }

    pub fn hana_home(&self) -> PathBuf {
        let named = self
            .hana_home
            .clone()
            .or_else(|| path_from_env("HANA_HOME"));
        named.unwrap_or_else(|| user_home().join(".hanako"))
    }

    /// The file with which Hana signs surface sessions.
    pub fn hana_key_file(&self) -> PathBuf {
        self.hana_home()
            .join("security")
            .join("plugin-surface-session-key")
    }

    pub fn hana_plugin_id(&self) -> &str {
        self.hana_plugin_id.as_deref().unwrap_or("dsh-hanako")
    }
}

pub fn path_from_env(name: &str) -> Option<PathBuf> {
    std::env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

/// Reads a `~` at the start as a shell would.
pub fn expand_home(path: &Path) -> PathBuf {
    match path.strip_prefix("~") {
        Ok(rest) => user_home().join(rest),
        Err(_) => path.to_owned(),
    }
}

pub fn user_home() -> PathBuf {
    dirs::home_dir().unwrap_or_default()
}

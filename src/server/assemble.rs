//! Builds the gateway's parts from its settings, and starts its workers.

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
};

use tokio::{runtime::Handle, sync::broadcast};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{listen::Listener, reload, route::Gateway};
use crate::{
    api::App,
    checkpoints::Checkpoints,
    config::{Contact, DataDir, LiveSettings, Settings},
    dsh::Upstream,
    gate::{Devices, Gate, Peers},
    health::{CompatibilityGate, Metrics, Status, Tasks, guard},
    ledger::{self, Ledger},
    model::{Layer, secret},
    notify::{Target, approval_url::ApprovalUrlSigner},
    observer::Observer,
    ops::{Edges, Ops, servers},
    proxy::{Proxy, pictures::Pictures},
    steps::Steps,
    tariff::Tariffs,
    tls::Tls,
};

/// Pieces of live output that a slow listener may fall behind by before it misses some.
const OUTPUT_BACKLOG: usize = 1024;
/// A shorter token in `gateway.json` is not one of ours.
const MIN_TOKEN: usize = 32;

pub struct Parts {
    pub data: DataDir,
    pub settings: Settings,
    pub upstream: Arc<Upstream>,
    /// Of the plain listener.
    pub address: SocketAddr,
    pub tls: Option<Arc<Tls>>,
    pub targets: Vec<Arc<Target>>,
    /// Whether dsh descends from this process.
    pub launches_dsh: bool,
    pub stop: CancellationToken,
}

impl Parts {
    /// For a gateway that holds its data folder.
    pub async fn assemble(self) -> anyhow::Result<Arc<App>> {
        let data = &self.data;
        if self.settings.new_ledger || !data.has_had_ledger() {
            ledger::file::create(&data.ledger())?;
        }
        // Before the ledger is opened, which can be slow: clients take a locked folder to mean that
        // this file is current.
        let kept_token = data.contact().map(|contact| contact.token);
        let token = kept_token
            .filter(|token| token.len() >= MIN_TOKEN)
            .unwrap_or_else(secret::random);
        let contact = Contact {
            url: local_url(self.address),
            token: token.clone(),
            pid: std::process::id(),
        };
        if let Err(error) = data.write_contact(&contact) {
            tracing::warn!("{error:#}; trying again until there is room");
            data.write_contact_in_place(&contact)?;
            tokio::spawn(write_when_there_is_room(
                data.clone(),
                contact,
                self.stop.clone(),
            ));
        }
        self.assemble_with(token).await
    }

    pub async fn assemble_with(self, token: String) -> anyhow::Result<Arc<App>> {
        let Self {
            data,
            settings,
            upstream,
            address,
            tls,
            targets,
            launches_dsh,
            stop,
        } = self;
        let local_url = local_url(address);
        let tariffs = Tariffs::new(&settings.price, &settings.holidays, &settings.workdays);
        let subscriptions = targets.iter().map(|target| target.subscription()).collect();
        let ledger = Ledger::open(&data.ledger(), tariffs, subscriptions).await?;
        let status = Status::default();
        let compatibility = CompatibilityGate {
            data: data.clone(),
            status: status.clone(),
            rehearses: settings.upstream.is_none(),
        };
        let devices =
            Devices::load(ledger.clone(), data.join("revoked-devices"), stop.clone()).await;
        let checkpoints = Arc::new(
            Checkpoints::new(
                data.clone(),
                ledger.clone(),
                status.clone(),
                settings.checkpoint_space(),
            )
            .hiding(&settings.hide),
        );
        let edges = Edges {
            data: data.clone(),
            upstream: upstream.clone(),
            ledger: ledger.clone(),
            status: status.clone(),
            compatibility: compatibility.clone(),
        };
        let live = LiveSettings::new(settings.clone());
        let ops = Ops::new(edges, checkpoints.clone(), live.clone());
        let steps = Steps::new(&ops, settings.cache_space());
        let refuses_dsh = launches_dsh && !settings.guard_off.contains(&Layer::Gate);
        let peers = refuses_dsh.then(Peers::new).transpose();
        Ok(Arc::new(App {
            peers: peers.map_err(|error| error.to_string()),
            signer: ApprovalUrlSigner { key: token.clone() },
            gate: Gate::new(&data, &settings, token, devices, stop.clone()),
            ops,
            checkpoints,
            steps: Arc::new(steps),
            output: broadcast::Sender::new(OUTPUT_BACKLOG),
            drafts: Default::default(),
            audience: Default::default(),
            metrics: Metrics::default(),
            connections: TaskTracker::new(),
            local_url,
            port: address.port(),
            data,
            settings,
            live,
            tls,
            ledger,
            upstream,
            status,
            compatibility,
            stop,
        }))
    }
}

async fn write_when_there_is_room(data: DataDir, contact: Contact, stop: CancellationToken) {
    while !stop.is_cancelled() && data.write_contact(&contact).is_err() {
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    }
}

pub fn start_workers(app: &Arc<App>, runtime: &Handle) -> Tasks {
    let mut tasks = Tasks::new(app.status.clone());
    let observer = Observer {
        upstream: app.upstream.clone(),
        ledger: app.ledger.clone(),
        status: app.status.clone(),
        output: app.output.clone(),
        drafts: app.drafts.clone(),
        attached: app.settings.upstream.is_some(),
    };
    tasks.spawn("observer", runtime, move || observer.clone().run());
    let dispatcher = app.ops.dispatcher.clone();
    tasks.spawn("dispatcher", runtime, move || dispatcher.clone().run());

    let sidebar = app.ops.sidebar.clone();
    tasks.spawn("sidebar", runtime, move || sidebar.clone().keep_tidy());

    let steps = app.steps.clone();
    tasks.spawn("releaser", runtime, move || steps.clone().run());
    let steps = app.steps.clone();
    tasks.spawn("meter", runtime, move || steps.clone().keep_booking());
    let steps = app.steps.clone();
    tasks.spawn("git watcher", runtime, move || steps.clone().keep_watch());
    let steps = app.steps.clone();
    tasks.spawn("cache trimmer", runtime, move || {
        steps.clone().keep_caches_small()
    });
    let checkpoints = app.checkpoints.clone();
    tasks.spawn("housekeeper", runtime, move || {
        checkpoints.clone().keep_house()
    });
    let checkpoints = app.checkpoints.clone();
    tasks.spawn("recorder", runtime, move || {
        checkpoints.clone().keep_records()
    });
    let (upstream, status) = (app.upstream.clone(), app.status.clone());
    tasks.spawn("guard's checker", runtime, move || {
        guard::keep_checking(upstream.clone(), status.clone())
    });

    let steps = app.steps.clone();
    tasks.spawn("checker", runtime, move || steps.clone().keep_checking());
    let clock = app.ops.planner.clock.clone();
    tasks.spawn("clock", runtime, move || clock.clone().keep_ticking());
    let ledger = app.ledger.clone();
    tasks.spawn("server finder", runtime, move || {
        servers::keep_looking(ledger.clone())
    });
    let app = app.clone();
    tasks.spawn("notifier", runtime, move || reload::run(app.clone()));
    tasks
}

pub fn listener(app: &Arc<App>) -> Listener {
    let (tasks, timeouts) = (app.connections.clone(), app.settings.timeouts);
    let proxy = Proxy::new(
        app.upstream.clone(),
        app.status.clone(),
        &app.settings,
        tasks.clone(),
        Pictures {
            folder: app.data.join("pictures"),
        },
    );
    Listener {
        gateway: Arc::new(Gateway::new(app.clone(), proxy)),
        timeouts,
        limiter: Default::default(),
        peers: app.peers.clone().unwrap_or_default(),
        tasks,
        stop: app.stop.clone(),
    }
}

pub fn local_url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("http://{address}")
}

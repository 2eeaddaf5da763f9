//! Puts the gateway together, runs it, and drains it.

mod listen;
mod reach;
mod route;

use std::{
    io::Write,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use anyhow::Context;
use tokio::{net::TcpListener, runtime::Handle, sync::broadcast, time::timeout};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use self::{listen::Listener, route::Gateway};
use crate::{
    api::{self, App},
    compatibility::CompatibilityGate,
    config::{Contact, DataDir, Settings},
    dsh::{Address, Upstream},
    gate::{Devices, Gate},
    ledger::Ledger,
    metrics::Metrics,
    notify::{NoticeUrls, Target, approval_url::ApprovalUrlSigner},
    observer::Observer,
    ops::{Decider, Dispatcher, Intake},
    proxy::Proxy,
    secret,
    status::Status,
    supervisor::Supervisor,
    tariff::Tariffs,
    tls::{Source, Tls},
};

/// Requests in flight get this long, and dsh the rest of five seconds.
const DRAIN_REQUESTS: Duration = Duration::from_millis(1500);
const DRAIN_DSH: Duration = Duration::from_secs(3);
/// Pieces of live output that a slow listener may fall behind by before it misses some.
const OUTPUT_BACKLOG: usize = 1024;

/// Serves until `stop`. Requests run on the calling runtime, and all else on `background`, so that reading a
/// large history never delays a browser.
pub async fn run(
    data: DataDir,
    settings: Settings,
    stop: CancellationToken,
    background: Handle,
) -> anyhow::Result<()> {
    let _lock = data.lock()?;
    let socket = bind(settings.listen().0, "--listen").await?;
    let remote = match settings.tls_listen {
        Some(address) => {
            let socket = bind(address.0, "--tls-listen").await?;
            Some((
                Tls::new(Source::of(&settings, &data), socket.local_addr()?)?,
                socket,
            ))
        }
        None => None,
    };
    let targets = Target::all(&settings, &data)?;
    let tls = remote.as_ref().map(|(tls, _)| tls.clone());
    let upstream = Arc::new(Upstream::new(data.join("dsh-cookie"), None));
    let app = Arc::new(
        assemble(
            data,
            settings,
            upstream,
            socket.local_addr()?,
            tls,
            &targets,
            stop.clone(),
        )
        .await?,
    );
    let stop_dsh = CancellationToken::new();
    let supervisor = match &app.settings.upstream {
        Some(upstream) => {
            app.upstream
                .point_at(Some(Address::from_url(&upstream.0.0)));
            None
        }
        None => {
            let supervisor = Supervisor::new(
                &app.data,
                &app.settings,
                app.upstream.clone(),
                app.status.clone(),
            )?;
            Some(background.spawn(supervisor.run(stop_dsh.clone())))
        }
    };
    start_background_work(&app, targets, &background);

    let (tasks, listener) = (app.connections.clone(), listener_for(&app));
    if let Some((tls, socket)) = remote {
        reach::adopt_certificate(&app, &tls);
        tokio::spawn(listener.clone().accept(socket, Some(tls.acceptor()?)));
        background.spawn(reach::follow_certificate(app.clone(), tls));
    }
    tokio::spawn(listener.accept(socket, None));
    // Nobody may be reading, as under a service manager.
    let _ = writeln!(
        std::io::stdout(),
        "dsh-gateway: {}",
        api::login_link(&app, &app.local_url).url
    );

    stop.cancelled().await;
    tracing::info!("stopping");
    tasks.close();
    if timeout(DRAIN_REQUESTS, tasks.wait()).await.is_err() {
        tracing::warn!("cutting {} connections that are still busy", tasks.len());
    }
    stop_dsh.cancel();
    if let Some(supervisor) = supervisor
        && timeout(DRAIN_DSH, supervisor).await.is_err()
    {
        tracing::warn!("dsh is slow to stop; its keeper will end it");
    }
    Ok(())
}

/// A gateway with default settings and no dsh of its own, which lasts as long as the runtime.
pub async fn start_for_rehearsal(data: DataDir, upstream: Arc<Upstream>) -> anyhow::Result<()> {
    let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = socket.local_addr()?;
    // An `upstream` makes it take whichever dsh it is pointed at as it comes, untried.
    let unused_url = local_url(address).parse().map_err(anyhow::Error::msg)?;
    let settings = Settings {
        upstream: Some(unused_url),
        ..Settings::default()
    };
    let app = Arc::new(
        assemble(
            data,
            settings,
            upstream,
            address,
            None,
            &[],
            CancellationToken::new(),
        )
        .await?,
    );
    start_background_work(&app, Vec::new(), &Handle::current());
    tokio::spawn(listener_for(&app).accept(socket, None));
    Ok(())
}

fn listener_for(app: &Arc<App>) -> Listener {
    let (tasks, timeouts) = (app.connections.clone(), app.settings.timeouts);
    let proxy = Proxy::new(
        app.upstream.clone(),
        app.status.clone(),
        timeouts,
        tasks.clone(),
    );
    Listener {
        gateway: Arc::new(Gateway::new(app.clone(), proxy)),
        timeouts,
        tasks,
        stop: app.stop.clone(),
    }
}

async fn assemble(
    data: DataDir,
    settings: Settings,
    upstream: Arc<Upstream>,
    address: SocketAddr,
    tls: Option<Arc<Tls>>,
    targets: &[Arc<Target>],
    stop: CancellationToken,
) -> anyhow::Result<App> {
    // Before the ledger, which can be slow to open: clients take a locked folder to mean that this file is current.
    let token = data
        .contact()
        .map(|contact| contact.token)
        .filter(|token| token.len() >= 32)
        .unwrap_or_else(secret::random);
    data.write_contact(&Contact {
        url: local_url(address),
        token: token.clone(),
        pid: std::process::id(),
    })?;

    let tariffs = Tariffs::new(&settings.price, &settings.holidays, &settings.workdays);
    let ledger = Ledger::open(
        &data.ledger(),
        tariffs,
        targets.iter().map(|target| target.subscription()).collect(),
    )
    .await?;
    let status = Status::default();
    let compatibility = CompatibilityGate {
        data: data.clone(),
        status: status.clone(),
        rehearses: settings.upstream.is_none(),
    };
    let devices = Devices::load(ledger.clone(), stop.clone()).await;
    Ok(App {
        signer: ApprovalUrlSigner { key: token.clone() },
        gate: Gate::new(&data, &settings, token, devices, stop.clone()),
        decider: Arc::new(Decider::new(
            upstream.clone(),
            ledger.clone(),
            status.clone(),
            compatibility.clone(),
        )),
        intake: Arc::new(Intake::new(
            upstream.clone(),
            ledger.clone(),
            status.clone(),
            compatibility.clone(),
            settings.daily_budget.is_some(),
        )),
        output: broadcast::Sender::new(OUTPUT_BACKLOG),
        metrics: Metrics::default(),
        connections: TaskTracker::new(),
        local_url: local_url(address),
        port: address.port(),
        data,
        settings,
        tls,
        ledger,
        upstream,
        status,
        compatibility,
        stop,
    })
}

fn start_background_work(app: &Arc<App>, targets: Vec<Arc<Target>>, background: &Handle) {
    let App {
        upstream,
        ledger,
        status,
        output,
        decider,
        settings,
        ..
    } = &**app;
    let attached = settings.upstream.is_some();
    background.spawn(
        Observer {
            upstream: upstream.clone(),
            ledger: ledger.clone(),
            status: status.clone(),
            output: output.clone(),
            attached,
        }
        .run(),
    );
    let daily_budget = settings.daily_budget;
    background.spawn(
        Dispatcher {
            upstream: upstream.clone(),
            ledger: ledger.clone(),
            status: status.clone(),
            compatibility: app.compatibility.clone(),
            decider: decider.clone(),
            daily_budget,
        }
        .run(),
    );
    let reached = app.clone();
    let links = NoticeUrls {
        signer: app.signer.clone(),
        base: Arc::new(move || reached.remote_url().unwrap_or(reached.local_url.clone())),
    };
    for target in targets {
        background.spawn(target.run(ledger.clone(), links.clone()));
    }
}

async fn bind(address: SocketAddr, flag: &str) -> anyhow::Result<TcpListener> {
    TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}; choose another address with {flag}"))
}

fn local_url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("http://{address}")
}

//! Puts the gateway together, runs it, and drains it.

mod listen;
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
    config::{Contact, DataDir, Settings},
    dsh::{Address, Link},
    gate::{Devices, Gate},
    ledger::Ledger,
    notify::Target,
    observer::Observer,
    ops::{Decider, Dispatcher, Intake},
    proxy::Proxy,
    secret,
    status::Status,
    supervisor::Supervisor,
    tariff::Tariffs,
};

/// Requests in flight get this long, and dsh the rest of five seconds.
const DRAIN_REQUESTS: Duration = Duration::from_millis(1500);
const DRAIN_DSH: Duration = Duration::from_secs(3);
/// Pieces of live output that a slow listener may fall behind by before it misses some.
const OUTPUT_BACKLOG: usize = 1024;

/// Serves until `stop`. Requests run on the calling runtime, and all else on `background`, so that reading a
/// large history never delays a browser.
pub async fn run(data: DataDir, settings: Settings, stop: CancellationToken, background: Handle) -> anyhow::Result<()> {
    let _lock = data.lock()?;
    let socket = bind(settings.listen().0, "--listen").await?;
    // At once, since clients take a locked folder to mean that this file is current.
    let local_url = local_url(socket.local_addr()?);
    let token =
        data.contact().map(|contact| contact.token).filter(|token| token.len() >= 32).unwrap_or_else(secret::random);
    data.write_contact(&Contact { url: local_url.clone(), token: token.clone(), pid: std::process::id() })?;
    let (link, status) = (Arc::new(Link::new(data.join("dsh-cookie"))), Status::default());
    let supervisor = match &settings.upstream {
        Some(upstream) => {
            link.point_at(Some(Address::from_url(&upstream.0.0)));
            None
        }
        None => Some(Supervisor::new(&data, &settings, link.clone(), status.clone())?),
    };
    let targets = Target::all(&settings);
    let tariffs = Tariffs::new(&settings.price, &settings.holidays, &settings.workdays);
    let ledger =
        Ledger::open(&data.join("ledger.sqlite"), tariffs, targets.iter().map(Target::subscription).collect()).await?;

    let devices = Devices::load(ledger.clone(), stop.clone()).await;
    let app = Arc::new(App {
        gate: Gate::new(&data, &settings, token, devices, stop.clone()),
        decider: Arc::new(Decider::new(link.clone(), ledger.clone(), status.clone())),
        intake: Arc::new(Intake::new(link.clone(), ledger.clone(), status.clone(), settings.daily_budget.is_some())),
        ledger: ledger.clone(),
        link: link.clone(),
        status: status.clone(),
        output: broadcast::Sender::new(OUTPUT_BACKLOG),
        stop: stop.clone(),
        local_url,
        port: socket.local_addr()?.port(),
    });

    let (output, attached) = (app.output.clone(), supervisor.is_none());
    background
        .spawn(Observer { link: link.clone(), ledger: ledger.clone(), status: status.clone(), output, attached }.run());
    let (decider, daily_budget) = (app.decider.clone(), settings.daily_budget);
    background.spawn(Dispatcher { link: link.clone(), ledger: ledger.clone(), decider, daily_budget }.run());
    for target in targets {
        background.spawn(target.run(ledger.clone()));
    }
    let stop_dsh = CancellationToken::new();
    let supervisor = supervisor.map(|supervisor| background.spawn(supervisor.run(stop_dsh.clone())));

    let tasks = TaskTracker::new();
    let gateway = Arc::new(Gateway::new(app.clone(), Proxy::new(link, status, settings.timeouts, tasks.clone())));
    let listener = Listener { gateway, timeouts: settings.timeouts, tasks: tasks.clone(), stop: stop.clone() };
    tasks.spawn(listener.accept(socket));

    // Nobody may be reading, as under a service manager.
    let _ = writeln!(std::io::stdout(), "dsh-gateway: {}", api::login_link(&app, &app.local_url).url);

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

//! Puts the gateway together, runs it, and drains it. It may use every module but `cli`.

mod assemble;
mod http2;
mod limiter;
mod listen;
mod notifying;
mod reach;
mod reload;
mod route;

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use anyhow::anyhow;
use tokio::{net::TcpListener, runtime::Handle, time::timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use self::{assemble::Parts, listen::Listener};
use crate::{
    api::{self, App},
    config::{DataDir, Settings},
    dsh::{Address, Upstream},
    gate::{Identity, Visitor},
    health::{Status, Tasks},
    model::{Hint, LoginLink},
    notify::Target,
    supervisor::Supervisor,
    tls::{Source, Tls},
};

/// Requests in flight get this long, and dsh the rest of five seconds.
const DRAIN_REQUESTS: Duration = Duration::from_millis(1500);
const LAST_LOOK: Duration = Duration::from_millis(500);
const DRAIN_DSH: Duration = Duration::from_secs(3);

/// Serves until `stop`. Requests run on the calling runtime, and all else on `background`, so that
/// reading a large history never delays a browser. `announce` is called once it listens.
pub async fn run(
    data: DataDir,
    settings: Settings,
    stop: CancellationToken,
    background: Handle,
    announce: impl FnOnce(LoginLink, Status),
) -> anyhow::Result<()> {
    let _lock = data.lock()?;
    let socket = bind(settings.listen().0).await?;
    let mut remote = None;
    if let Some(address) = settings.tls_listen {
        let socket = bind(address.0).await?;
        remote = Some((
            Tls::new(Source::of(&settings, &data), socket.local_addr()?)?,
            socket,
        ));
    }
    let parts = Parts {
        upstream: Arc::new(Upstream::new(data.join("dsh-cookie"), None)),
        address: socket.local_addr()?,
        tls: remote.as_ref().map(|(tls, _)| tls.clone()),
        targets: Target::all(&settings, &data)?,
        launches_dsh: settings.upstream.is_none(),
        stop: stop.clone(),
        data,
        settings,
    };
    let app = parts.assemble().await?;
    let stop_dsh = CancellationToken::new();
    let mut supervision = reach_dsh(&app, &stop_dsh, &background)?;
    let mut workers = assemble::start_workers(&app, &background);

    let listener = assemble::listener(&app);
    if let Some((tls, socket)) = remote {
        reach::adopt_certificate(&app, &tls);
        accept(
            &mut workers,
            "TLS listener",
            &listener,
            socket,
            Some(tls.acceptor()?),
        );
        let app = app.clone();
        workers.spawn("certificate watcher", &background, move || {
            reach::follow_certificate(app.clone(), tls.clone())
        });
    }
    accept(&mut workers, "listener", &listener, socket, None);
    reach::start_workers(&app, &mut workers, &background);
    let login = api::login_link(&app, &app.local_url).await;
    announce(login, app.status.clone());

    stop.cancelled().await;
    tracing::info!("stopping");
    app.connections.close();
    let (drained, _) = tokio::join!(
        timeout(DRAIN_REQUESTS, app.connections.wait()),
        timeout(DRAIN_REQUESTS, app.ops.prompter.take_back_full_access()),
    );
    if drained.is_err() {
        tracing::warn!(
            "cutting {} connections that are still busy",
            app.connections.len()
        );
    }
    stop_dsh.cancel();
    if timeout(DRAIN_DSH, supervision.join()).await.is_err() {
        tracing::warn!("dsh is slow to stop; its keeper will end it");
    }
    // What does not fit in this is done at the next start.
    let _ = timeout(LAST_LOOK, app.steps.finish()).await;
    drop(workers);
    if let Err(error) = app.ledger.close().await {
        tracing::warn!("the ledger still needs its -wal file: {error}");
    }
    Ok(())
}

/// Attaches to a running dsh, or starts the supervisor of our own.
fn reach_dsh(app: &Arc<App>, stop: &CancellationToken, runtime: &Handle) -> anyhow::Result<Tasks> {
    let mut tasks = Tasks::new(app.status.clone());
    if let Some(url) = &app.settings.upstream {
        app.upstream.point_at(Some(Address::from_url(&url.0.0)));
        return Ok(tasks);
    }
    let supervisor = Supervisor::new(
        &app.data,
        &app.settings,
        app.upstream.clone(),
        app.status.clone(),
    )?;
    let (supervisor, stop) = (Arc::new(tokio::sync::Mutex::new(supervisor)), stop.clone());
    tasks.spawn("supervisor", runtime, move || {
        let (supervisor, stop) = (supervisor.clone(), stop.clone());
        async move { supervisor.lock().await.run(stop).await }
    });
    Ok(tasks)
}

fn accept(
    tasks: &mut Tasks,
    name: &str,
    listener: &Listener,
    socket: TcpListener,
    tls: Option<TlsAcceptor>,
) {
    let (listener, socket) = (listener.clone(), Arc::new(socket));
    tasks.spawn(name, &Handle::current(), move || {
        listener.clone().accept(socket.clone(), tls.clone())
    });
}

/// A gateway with default settings and no dsh of its own, which runs until its tasks are dropped.
pub async fn start_for_rehearsal(data: DataDir, upstream: Arc<Upstream>) -> anyhow::Result<Tasks> {
    let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = socket.local_addr()?;
    // As if attached, it takes whichever dsh it is pointed at as it comes, untried.
    let unused_url = assemble::local_url(address)
        .parse()
        .map_err(anyhow::Error::msg)?;
    let settings = Settings {
        upstream: Some(unused_url),
        ..Settings::default()
    };
    let parts = Parts {
        data,
        settings,
        upstream,
        address,
        tls: None,
        targets: Vec::new(),
        launches_dsh: true,
        stop: CancellationToken::new(),
    };
    let app = parts.assemble().await?;
    let mut tasks = assemble::start_workers(&app, &Handle::current());
    accept(
        &mut tasks,
        "listener",
        &assemble::listener(&app),
        socket,
        None,
    );
    Ok(tasks)
}

/// The API of a gateway that is not running, for reading its ledger. It listens nowhere, and has
/// no dsh and no workers.
pub async fn api_at_rest(data: DataDir) -> anyhow::Result<axum::Router> {
    anyhow::ensure!(
        data.has_had_ledger(),
        t!("data-folder-never-used", path = data.path().display())
    );
    let stop = CancellationToken::new();
    let settings = Settings::load(&data, Settings::default())?;
    let parts = Parts {
        upstream: Arc::new(Upstream::new(data.join("dsh-cookie"), None)),
        address: settings.listen().0,
        tls: None,
        targets: Vec::new(),
        launches_dsh: false,
        stop: stop.clone(),
        data,
        settings,
    };
    let app = parts.assemble_with(crate::model::secret::random()).await?;
    let visitor = Visitor {
        identity: Identity::Adapter,
        disconnect: stop,
    };
    Ok(api::routes(app).layer(axum::Extension(visitor)))
}

async fn bind(address: SocketAddr) -> anyhow::Result<TcpListener> {
    let socket = TcpListener::bind(address).await;
    socket.map_err(|error| {
        anyhow!(Hint::PortUnusable.after(message!("listen-failed", address, error)))
    })
}

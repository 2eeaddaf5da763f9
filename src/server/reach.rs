//! How other machines reach the gateway, kept current as its certificate and addresses change.

use std::{sync::Arc, time::Duration};

use tokio::runtime::Handle;

use crate::{
    api::App,
    health::Tasks,
    supervisor::tunnel::Tunnel,
    tls::{Tls, acme::Acme},
};

const REFRESH_INTERVAL: Duration = Duration::from_secs(2);

/// Makes the certificate's names listed Hosts, and says what to compare on the device.
pub fn adopt_certificate(app: &App, tls: &Tls) {
    let certificate = tls.certificate();
    app.gate.origins.certify(certificate.names.clone());
    tracing::info!(
        "serving other machines at {}; the certificate's SHA-256 is {}",
        tls.url(),
        certificate.fingerprint
    );
}

pub async fn follow_certificate(app: Arc<App>, tls: Arc<Tls>) {
    let mut last_error = String::new();
    loop {
        tokio::time::sleep(REFRESH_INTERVAL).await;
        let refreshing = tls.clone();
        let changed = tokio::task::spawn_blocking(move || refreshing.refresh()).await;
        match changed.unwrap_or(Ok(false)) {
            Ok(true) => adopt_certificate(&app, &tls),
            Ok(false) => last_error.clear(),
            Err(error) if error.to_string() == last_error => {}
            Err(error) => {
                tracing::warn!("the old certificate stays in use: {error:#}");
                last_error = error.to_string();
            }
        }
    }
}

/// Starts the tunnel, and the renewal of a public certificate, where those are set.
pub fn start_workers(app: &Arc<App>, tasks: &mut Tasks, runtime: &Handle) {
    if let Some((acme, tls)) = Acme::of(&app.settings, &app.data).zip(app.tls.clone()) {
        let status = app.status.clone();
        tasks.spawn("certificate's renewer", runtime, move || {
            let renewing = acme.clone().keep_current(tls.clone(), status.clone());
            async { match renewing.await {} }
        });
    }
    if let Some(command) = app.settings.tunnel.clone() {
        let tunnel = Tunnel {
            command,
            local_url: app.local_url.clone(),
            port: app.port,
            needs_address: app.settings.public_url.is_empty(),
            lock: app.data.join("tunnel.lock"),
            status: app.status.clone(),
        };
        let app = app.clone();
        tasks.spawn("tunnel", runtime, move || {
            let app = app.clone();
            let running = tunnel
                .clone()
                .run(move |origin| app.gate.origins.set_tunnel(origin));
            async { match running.await {} }
        });
    }
}

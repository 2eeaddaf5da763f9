//! How other machines reach the gateway, kept current as its certificate and addresses change.

use std::{sync::Arc, time::Duration};

use crate::{api::App, tls::Tls};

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

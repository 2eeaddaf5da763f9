//! The workers that the settings call for: a courier for each notifier, and the balance's watch.

use std::sync::Arc;

use tokio::task::{AbortHandle, JoinError, JoinSet};

use crate::{
    api::App,
    notify::{Address, BalanceWatch, Courier, Target},
};

#[derive(Default)]
pub struct Notifying {
    workers: JoinSet<()>,
    couriers: Vec<(Arc<Target>, AbortHandle)>,
    balance_watch: Option<AbortHandle>,
}

impl Notifying {
    pub async fn next_panic(&mut self) -> JoinError {
        loop {
            match self.workers.join_next().await {
                Some(Err(failure)) if failure.is_panic() => return failure,
                Some(_) => {}
                None => std::future::pending().await,
            }
        }
    }

    pub fn follow_settings(&mut self, app: &Arc<App>) {
        self.restart_balance_watch(app);
        self.follow_notifiers(app);
    }

    fn restart_balance_watch(&mut self, app: &App) {
        if let Some(earlier) = self.balance_watch.take() {
            earlier.abort();
        }
        BalanceWatch::forget_failure(&app.status);
        if let Some(low_balance) = app.live.get().low_balance {
            let watch = BalanceWatch {
                low_balance,
                upstream: app.upstream.clone(),
                ledger: app.ledger.clone(),
                status: app.status.clone(),
            };
            self.balance_watch = Some(self.workers.spawn(watch.run()));
        }
    }

    /// The courier of an unchanged notifier runs on. A new one would repeat the push that is under
    /// way, and not know of a pause that the service asked for.
    fn follow_notifiers(&mut self, app: &Arc<App>) {
        let mut wanted = Target::all(&app.live.get(), &app.data).unwrap_or_default();
        let outdated = self
            .couriers
            .extract_if(.., |(target, _)| !wanted.contains(target));
        for (target, courier) in outdated {
            courier.abort();
            target.forget_failure(&app.status);
        }
        wanted.retain(|target| self.couriers.iter().all(|(served, _)| served != target));
        for target in wanted {
            let reached = app.clone();
            let courier = Courier {
                target: target.clone(),
                ledger: app.ledger.clone(),
                status: app.status.clone(),
                audience: app.audience.clone(),
                signer: app.signer.clone(),
                address: Arc::new(move || link_address(&reached)),
            };
            let running = self.workers.spawn(courier.run());
            self.couriers.push((target, running));
        }
    }
}

fn link_address(app: &App) -> Address {
    if let Some(public) = app.gate.origins.first_public() {
        return Address::Known(public);
    }
    let listener = app.tls.as_ref().map(|tls| tls.url());
    match app.settings.tunnel {
        Some(_) => Address::Awaited { standby: listener },
        None => Address::Known(listener.unwrap_or_else(|| app.local_url.clone())),
    }
}

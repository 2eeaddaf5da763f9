//! Books what the guard tells of paid requests. No step waits for that, unless it may tip a budget.

use std::{sync::Arc, time::Duration};

use tokio::{sync::watch, time::sleep};

use crate::{
    books,
    config::DataDir,
    dsh::charges::Taken,
    ledger::Ledger,
    lifecycle::verdict::Unbooked,
    model::charge::{Charge, Completion},
    platform::blocking,
};

const RETRY: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Meter {
    ledger: Ledger,
    data: DataDir,
    /// Oldest first.
    unbooked: Arc<watch::Sender<Vec<Charge>>>,
}

impl Meter {
    pub fn new(ledger: Ledger, data: DataDir) -> Self {
        Self {
            ledger,
            data,
            unbooked: Arc::default(),
        }
    }

    /// The guard tells again of a request that has waited long for the ledger.
    pub fn add(&self, charge: Charge) {
        self.unbooked.send_modify(|unbooked| {
            if unbooked.iter().all(|known| known.id != charge.id) {
                unbooked.push(charge);
            }
        });
    }

    pub fn unbooked(&self) -> Unbooked {
        let mut sum = Unbooked::default();
        for charge in self.unbooked.borrow().iter() {
            let (provider, model) = (&charge.model.provider, &charge.model.model);
            let tariffs = self.ledger.tariffs();
            let cost = |tokens| tariffs.cost(provider, model, charge.sent_at, tokens);
            match charge.tokens.and_then(cost) {
                Some(cost) => sum.cost = sum.cost + cost.total(),
                None => sum.has_unknown |= charge.completion != Completion::Free,
            }
        }
        sum
    }

    /// Waits for all that has been added so far.
    pub fn until_booked(&self) -> impl Future<Output = ()> + use<> {
        let mut unbooked = self.unbooked.subscribe();
        let latest = unbooked.borrow().last().map(|charge| charge.id.clone());
        async move {
            let has_it =
                |charges: &Vec<Charge>| charges.iter().any(|it| Some(&it.id) == latest.as_ref());
            // It fails only if the meter is gone, and with it whoever asked.
            let _ = unbooked.wait_for(|charges| !has_it(charges)).await;
        }
    }

    pub async fn keep_booking(self) {
        let mut changes = self.unbooked.subscribe();
        loop {
            let charges = changes.borrow_and_update().clone();
            let count = charges.len();
            if count == 0 {
                // We hold the sender, so the channel cannot close.
                let _ = changes.changed().await;
            } else if self.book(charges).await {
                self.unbooked
                    .send_modify(|unbooked| drop(unbooked.drain(..count)));
            } else {
                sleep(RETRY).await;
            }
        }
    }

    /// Books what a dsh that has ended may not have got to tell. What fails stays for the next time.
    pub async fn recover(&self) {
        let data = self.data.clone();
        let mut taken = match blocking(move || Taken::from(&data)).await {
            Ok(Ok(taken)) => taken,
            Ok(Err(error)) => return tracing::warn!("cannot read the guard's journal: {error}"),
            Err(_) => return,
        };
        let charges = std::mem::take(&mut taken.charges);
        if charges.is_empty() || self.book(charges).await {
            // One that stays is read again, which changes nothing.
            let _ = blocking(move || taken.remove()).await;
        }
    }

    /// A ledger that fails says so in health.
    async fn book(&self, charges: Vec<Charge>) -> bool {
        let booked = self.ledger.write(move |db| {
            let record = |charge| books::requests::record_charge(db, charge);
            charges.iter().try_for_each(record)
        });
        booked.await.is_ok()
    }
}

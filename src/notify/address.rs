//! The address that the links in notices lead to, and waiting for a tunnel to have one.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};

/// A tunnel's longest pause before a restart, and its time to print an address, fit in this.
const LONGEST_HOLD: Duration = Duration::from_secs(120);
const LOOK_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, PartialEq)]
pub enum Address {
    Known(String),
    /// The tunnel has none just now. `standby` is the TLS listener's address, if there is one.
    Awaited {
        standby: Option<String>,
    },
}

pub type AddressSource = Arc<dyn Fn() -> Address + Send + Sync>;

pub struct AddressWatch {
    source: AddressSource,
    awaited_since: Option<Instant>,
}

impl AddressWatch {
    pub fn new(source: AddressSource) -> Self {
        Self {
            source,
            awaited_since: None,
        }
    }

    /// Waits for an address, but not for ever: a push with no link is better than none.
    pub async fn settled(&mut self) -> Address {
        loop {
            let address = (self.source)();
            if let Address::Known(_) = address {
                self.awaited_since = None;
                return address;
            }
            let since = self.awaited_since.get_or_insert_with(Instant::now);
            if since.elapsed() >= LONGEST_HOLD {
                return address;
            }
            sleep(LOOK_EVERY).await;
        }
    }

    pub async fn moved_from(&self, former: &Address) {
        while (self.source)() == *former {
            sleep(LOOK_EVERY).await;
        }
    }
}

impl Address {
    /// What a link begins with, if one can be made.
    pub fn base(&self) -> Option<&str> {
        match self {
            Self::Known(base) => Some(base),
            Self::Awaited { standby } => standby.as_deref(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn each_outage_holds_notices_until_it_ends_or_for_two_minutes_in_all() {
        let (known, awaited) = (
            Address::Known("a".into()),
            Address::Awaited { standby: None },
        );
        let (start, up, down) = (Instant::now(), known.clone(), awaited.clone());
        let source = move || match start.elapsed().as_secs() {
            100..200 => up.clone(),
            _ => down.clone(),
        };
        let mut watch = AddressWatch::new(Arc::new(source));
        let seconds = || start.elapsed().as_secs();
        assert_eq!((&watch.settled().await, seconds()), (&known, 100));
        watch.moved_from(&known).await;
        for _notice in 0..2 {
            assert_eq!((&watch.settled().await, seconds()), (&awaited, 320));
        }
    }
}

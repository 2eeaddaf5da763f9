//! Browsers' sessions, and the one-time links that start them.

use std::{collections::HashMap, net::IpAddr, sync::Arc};

use parking_lot::{Mutex, MutexGuard};
use tokio_util::sync::CancellationToken;

use super::{
    COOKIE_LIFE_MS, Identity, Visitor,
    links::{self, Links},
};
use crate::{
    ledger::Ledger,
    model::{Device, ErrorCode, Problem, Time, secret},
};

const MINUTE_MS: i64 = 60_000;
const FAILURES_A_MINUTE: usize = 10;

pub struct Devices {
    ledger: Ledger,
    stop: CancellationToken,
    known: Mutex<Known>,
    /// Held from a change of the links to its write, so that the ledger gets them in order.
    saving: tokio::sync::Mutex<()>,
}

/// A browser's try at a link.
pub struct Login<'a> {
    pub code: &'a str,
    pub attempt: Option<&'a str>,
    pub name: String,
    pub from: IpAddr,
    pub local: bool,
    /// The device that this browser already is.
    pub device_id: Option<&'a str>,
}

/// Kept in memory, so that the gate costs no disk read and keeps working when the ledger does not.
struct Known {
    /// By the hash of the cookie.
    sessions: HashMap<String, (Arc<Device>, CancellationToken)>,
    links: Links,
    /// Of the last minute.
    failures: Vec<Time>,
}

impl Devices {
    pub async fn load(ledger: Ledger, stop: CancellationToken) -> Self {
        let (stored, links) = ledger
            .read(|db| Ok((db.devices().all()?, db.devices().links()?)))
            .await
            .unwrap_or_else(|error| {
                tracing::warn!("browsers must log in again: {error}");
                Default::default()
            });
        let sessions = stored
            .into_iter()
            .map(|(hash, device)| (hash, (Arc::new(device), stop.child_token())))
            .collect();
        Self {
            ledger,
            stop,
            known: Mutex::new(Known {
                sessions,
                links: Links(links),
                failures: Vec::new(),
            }),
            saving: Default::default(),
        }
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock()
    }

    pub(super) fn holder_of(&self, cookie: &str) -> Option<Visitor> {
        let (device, disconnect) = self.known().sessions.get(&secret::digest(cookie))?.clone();
        let revoked = disconnect.is_cancelled() && !self.stop.is_cancelled();
        (device.expires_at > Time::now() && !revoked).then_some(Visitor {
            identity: Identity::Browser(device),
            disconnect,
        })
    }

    /// The token that revoking this device cancels, or `None` if it has expired or been revoked.
    pub(super) fn disconnect_signal_of(&self, device_id: &str) -> Option<CancellationToken> {
        let known = self.known();
        let mut sessions = known.sessions.values();
        let (device, disconnect) = sessions.find(|(device, _)| device.device_id == device_id)?;
        (device.expires_at > Time::now() && !disconnect.is_cancelled()).then(|| disconnect.clone())
    }

    /// Oldest first.
    pub fn list(&self) -> Vec<Device> {
        let mut devices: Vec<_> = self
            .known()
            .sessions
            .values()
            .map(|(device, _)| Device::clone(device))
            .collect();
        devices.retain(|device| device.expires_at > Time::now());
        devices.sort_by_key(|device| device.created_at);
        devices
    }

    /// The device is cut off first, so that a ledger that fails cannot keep it in.
    pub async fn revoke(&self, device_id: &str, by: String) -> Result<(), Problem> {
        let hash = self
            .known()
            .sessions
            .iter()
            .find(|(_, (device, _))| device.device_id == device_id)
            .map(|(hash, _)| hash.clone());
        let session = hash
            .as_ref()
            .and_then(|hash| self.known().sessions.get(hash).cloned());
        let (device, disconnect) = session.ok_or_else(|| {
            Problem::new(ErrorCode::UnknownDevice, t!("device-unknown", device_id))
        })?;
        disconnect.cancel();
        let stored = self.ledger.write(move |db| {
            db.devices().remove(&device.device_id)?;
            db.audit()
                .add("revoke", &by, &Identity::Browser(device).name())
        });
        stored.await.map_err(|error| {
            Problem::new(
                ErrorCode::LedgerUnavailable,
                t!("revocation-not-stored", error),
            )
        })?;
        self.known()
            .sessions
            .retain(|known, _| Some(known) != hash.as_ref());
        Ok(())
    }

    /// A code that logs one browser in, and when it expires.
    pub async fn new_code(&self) -> (String, Time) {
        let _saving = self.saving.lock().await;
        let issued = self.known().links.issue(Time::now());
        let links = self.known().links.0.clone();
        let stored = self.ledger.write(move |db| db.devices().set_links(&links));
        if let Err(error) = stored.await {
            tracing::warn!("this link lasts only until the gateway restarts: {error}");
        }
        issued
    }

    /// Spends a code, and returns the new session's cookie value.
    pub async fn log_in(&self, login: Login<'_>) -> Result<String, Problem> {
        let saving = self.saving.lock().await;
        let cookie = secret::random();
        let hash = secret::digest(&cookie);
        // A good code is looked for first, so that no number of bad ones locks the owner out.
        let device = match self.admit(&login, &hash) {
            Ok(device) => device,
            Err(refusal) => {
                drop(saving);
                return Err(self.refuse(refusal, login.name, login.from).await);
            }
        };
        let links = self.known().links.0.clone();
        let whence = format!("from {}", login.from);
        let stored = self.ledger.write(move |db| {
            db.devices().set_links(&links)?;
            db.devices().add(&hash, &device)?;
            db.audit()
                .add("login", &Identity::Browser(device).name(), &whence)
        });
        if let Err(error) = stored.await {
            tracing::warn!("this login lasts only until the gateway restarts: {error}");
        }
        Ok(cookie)
    }

    /// A browser that is a device already stays that one, so revoking it cuts all of its tabs.
    fn admit(&self, login: &Login, cookie_hash: &str) -> Result<Arc<Device>, Problem> {
        let now = Time::now();
        let Known {
            links, sessions, ..
        } = &mut *self.known();
        let link = links.usable(login.code, login.attempt, now)?;
        let former_id = link.device_id.as_deref().or(login.device_id);
        let former = sessions
            .extract_if(|_, (device, disconnect)| {
                Some(&*device.device_id) == former_id && !disconnect.is_cancelled()
            })
            .next();
        let (device_id, disconnect) = match former {
            Some((_, (device, disconnect))) => (device.device_id.clone(), disconnect),
            // Trying again must not bring a revoked device back.
            None if link.device_id.is_some() => return Err(links::used()),
            None => (secret::new_id("dev"), self.stop.child_token()),
        };
        link.device_id = Some(device_id.clone());
        let device = Arc::new(Device {
            device_id,
            name: login.name.clone(),
            created_at: now,
            expires_at: Time(now.0 + COOKIE_LIFE_MS),
            current: false,
            local: login.local,
        });
        sessions.insert(cookie_hash.to_owned(), (device.clone(), disconnect));
        Ok(device)
    }

    /// At 256 bits the limit is not there against guessing, but to keep the audit table from being
    /// flooded.
    async fn refuse(&self, refusal: Problem, name: String, from: IpAddr) -> Problem {
        let now = Time::now();
        {
            let failures = &mut self.known().failures;
            failures.retain(|failed_at| now.0 - failed_at.0 < MINUTE_MS);
            if failures.len() >= FAILURES_A_MINUTE {
                let detail = t!("login-rate-limited");
                return Problem::new(ErrorCode::TooManyLogins, detail);
            }
            failures.push(now);
        }
        // A ledger that fails says so in health.
        let _ = self
            .ledger
            .write(move |db| {
                db.audit()
                    .add("login.failed", &name, &format!("from {from}"))
            })
            .await;
        refusal
    }
}

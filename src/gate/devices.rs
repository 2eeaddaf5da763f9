//! Browsers' sessions, and the one-time links that start them.

use std::{
    collections::HashMap,
    net::IpAddr,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use tokio_util::sync::CancellationToken;

use super::{COOKIE_LIFE_MS, Identity, Visitor};
use crate::{
    ledger::Ledger,
    model::{Device, ErrorCode, Time},
    problem::Problem,
    secret,
};

const MINUTE_MS: i64 = 60_000;
const LINK_LIFE_MS: i64 = 10 * MINUTE_MS;
const FAILURES_A_MINUTE: usize = 10;

pub struct Devices {
    ledger: Ledger,
    stop: CancellationToken,
    known: Mutex<Known>,
}

/// Kept in memory, so that the gate costs no disk read and keeps working when the ledger does not.
#[derive(Default)]
struct Known {
    /// By the hash of the cookie.
    sessions: HashMap<String, (Arc<Device>, CancellationToken)>,
    /// The hash of each unspent link's code, and when it expires.
    links: HashMap<String, Time>,
    /// Of the last minute.
    failures: Vec<Time>,
}

impl Devices {
    pub async fn load(ledger: Ledger, stop: CancellationToken) -> Self {
        let stored = ledger
            .read(|db| db.devices().all())
            .await
            .unwrap_or_else(|error| {
                tracing::warn!("browsers must log in again: {error}");
                Vec::new()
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
                ..Known::default()
            }),
        }
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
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
            Problem::new(
                ErrorCode::UnknownDevice,
                format!("there is no device `{device_id}`"),
            )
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
                format!("revoked only until a restart, so do it again: {error}"),
            )
        })?;
        self.known()
            .sessions
            .retain(|known, _| Some(known) != hash.as_ref());
        Ok(())
    }

    /// A code that logs one browser in, and when it expires.
    pub fn new_code(&self) -> (String, Time) {
        let code = secret::random();
        let now = Time::now();
        let expires_at = Time(now.0 + LINK_LIFE_MS);
        let mut known = self.known();
        known.links.retain(|_, expires_at| *expires_at > now);
        known.links.insert(secret::digest(&code), expires_at);
        (code, expires_at)
    }

    /// Spends a code, and returns the new session's cookie value.
    pub async fn log_in(
        &self,
        code: &str,
        name: String,
        from: IpAddr,
        local: bool,
    ) -> Result<String, Problem> {
        let now = Time::now();
        // A good code is looked for first, so that no number of bad ones locks the owner out. At
        // 256 bits the limit is not there against guessing, but to keep the audit table from being
        // flooded.
        let good = self
            .known()
            .links
            .remove(&secret::digest(code))
            .is_some_and(|expires_at| expires_at > now);
        if !good {
            return Err(self.refuse(name, from).await);
        }
        let cookie = secret::random();
        let hash = secret::digest(&cookie);
        let expires_at = Time(now.0 + COOKIE_LIFE_MS);
        let device = Arc::new(Device {
            device_id: secret::new_id("dev"),
            name,
            created_at: now,
            expires_at,
            current: false,
            local,
        });
        self.known()
            .sessions
            .insert(hash.clone(), (device.clone(), self.stop.child_token()));
        let stored = self.ledger.write(move |db| {
            db.devices().add(&hash, &device)?;
            db.audit().add(
                "login",
                &Identity::Browser(device).name(),
                &format!("from {from}"),
            )
        });
        if let Err(error) = stored.await {
            tracing::warn!("this login lasts only until the gateway restarts: {error}");
        }
        Ok(cookie)
    }

    async fn refuse(&self, name: String, from: IpAddr) -> Problem {
        let now = Time::now();
        {
            let failures = &mut self.known().failures;
            failures.retain(|failed_at| now.0 - failed_at.0 < MINUTE_MS);
            if failures.len() >= FAILURES_A_MINUTE {
                let detail = "too many failed logins in the last minute; a fresh link still works";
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
        let detail = "this link has been used or is over ten minutes old; get another with \
                      `dsh-gateway open` or `dsh-gateway pair`";
        Problem::new(ErrorCode::BadLoginCode, detail)
    }
}

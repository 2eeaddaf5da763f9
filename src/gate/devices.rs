//! Logs devices in and out, and keeps the ledger in step.

use std::{io, net::IpAddr, path::PathBuf};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::{
    Identity, Visitor,
    links::Links,
    sessions::{Admission, Login, Session, Sessions},
};
use crate::{
    ledger::{Db, Ledger},
    model::{Device, ErrorCode, Problem, Time, secret},
    platform,
};

const MINUTE_MS: i64 = 60_000;
const FAILURES_A_MINUTE: usize = 10;

pub struct Devices {
    ledger: Ledger,
    /// Has an empty file for each revoked device, so that restoring a backup lets none in again.
    revoked_folder: PathBuf,
    sessions: Mutex<Sessions>,
    /// Held from a change to its write, so that the ledger gets the changes in order.
    links: tokio::sync::Mutex<Links>,
    /// Of the last minute.
    failures: Mutex<Vec<Time>>,
}

impl Devices {
    pub async fn load(ledger: Ledger, revoked_folder: PathBuf, stop: CancellationToken) -> Self {
        let (mut stored, links) = ledger
            .read(|db| Ok((db.devices().all()?, db.devices().links()?)))
            .await
            .unwrap_or_else(|error| {
                tracing::warn!("browsers must log in again: {error}");
                Default::default()
            });
        stored.retain(|(_, device)| !revoked_folder.join(&device.device_id).exists());
        Self {
            ledger,
            revoked_folder,
            sessions: Sessions::new(stored, stop).into(),
            links: Links(links).into(),
            failures: Mutex::default(),
        }
    }

    /// This counts as a use of the cookie.
    pub(super) fn holder_of(&self, cookie: &str) -> Option<Visitor> {
        let (hash, now) = (secret::digest(cookie), Time::now());
        let mut sessions = self.sessions.lock();
        let Session { device, disconnect } = sessions.get(&hash, now)?.clone();
        if sessions.note_use(&hash, now) {
            self.store_use(hash, now, device.last_used_at.is_none());
        }
        Some(Visitor {
            identity: Identity::Browser(device),
            disconnect,
        })
    }

    /// No request waits for this. Only a first use makes the pages load again.
    fn store_use(&self, cookie_hash: String, at: Time, is_first: bool) {
        let ledger = self.ledger.clone();
        let store = move |db: Db| db.devices().set_last_use(&cookie_hash, at);
        // A ledger that fails says so in health.
        tokio::spawn(async move {
            match is_first {
                true => ledger.write(store).await,
                false => ledger.write_routine(store).await,
            }
        });
    }

    /// The token that revoking this device cancels, or `None` if it has expired or been revoked.
    pub(super) fn disconnect_signal_of(&self, device_id: &str) -> Option<CancellationToken> {
        let Session { device, disconnect } = self.sessions.lock().of_device(device_id)?.clone();
        (device.expires_at > Time::now() && !disconnect.is_cancelled()).then_some(disconnect)
    }

    /// Oldest first.
    pub fn list(&self) -> Vec<Device> {
        self.sessions.lock().devices(Time::now())
    }

    fn session_of(&self, device_id: &str) -> Result<Session, Problem> {
        let session = self.sessions.lock().of_device(device_id).cloned();
        session
            .ok_or_else(|| Problem::new(ErrorCode::UnknownDevice, t!("device-unknown", device_id)))
    }

    pub async fn rename(&self, device_id: &str, name: &str, by: String) -> Result<Device, Problem> {
        let _in_order = self.links.lock().await;
        let renamed = Device {
            name: name.to_owned(),
            ..Device::clone(&self.session_of(device_id)?.device)
        };
        let stored = renamed.clone();
        let storing = self.ledger.write(move |db| {
            db.devices().set_name(&stored.device_id, &stored.name)?;
            db.audit().add("rename", &by, &stored.audit_name())
        });
        storing.await?;
        self.sessions.lock().rename(device_id, name);
        Ok(renamed)
    }

    /// The device is cut off first, so that a ledger that fails cannot keep it in.
    pub async fn revoke(&self, device_id: &str, by: String) -> Result<(), Problem> {
        let Session { device, disconnect } = self.session_of(device_id)?;
        disconnect.cancel();
        if let Err(error) = self.mark_revoked(&device) {
            tracing::warn!("a backup that is restored would let this device in again: {error}");
        }
        let _in_order = self.links.lock().await;
        let stored = self.ledger.write(move |db| {
            db.devices().remove(&device.device_id)?;
            db.audit().add("revoke", &by, &device.audit_name())
        });
        stored.await.map_err(|error| {
            Problem::new(
                ErrorCode::LedgerUnavailable,
                t!("revocation-not-stored", error),
            )
        })?;
        self.sessions.lock().remove(device_id);
        Ok(())
    }

    fn mark_revoked(&self, device: &Device) -> io::Result<()> {
        platform::create_private_dir(&self.revoked_folder)?;
        platform::write_private(&self.revoked_folder.join(&device.device_id), "")
    }

    /// A code that logs one browser in, and when it expires.
    pub async fn new_code(&self) -> (String, Time) {
        let mut links = self.links.lock().await;
        let issued = links.issue(Time::now());
        let all = links.0.clone();
        let stored = self.ledger.write(move |db| db.devices().set_links(&all));
        if let Err(error) = stored.await {
            tracing::warn!("this link lasts only until the gateway restarts: {error}");
        }
        issued
    }

    /// Spends a link, and returns the new session's cookie value.
    pub async fn log_in(&self, login: Login<'_>) -> Result<String, Problem> {
        let mut links = self.links.lock().await;
        let cookie = secret::random();
        let hash = secret::digest(&cookie);
        // A good code is looked for first, so that no number of bad ones locks the owner out.
        let admitted = self
            .sessions
            .lock()
            .admit(&mut links, &login, &hash, Time::now());
        let Admission { device, unclaimed } = match admitted {
            Ok(admission) => admission,
            Err(refusal) => {
                drop(links);
                return Err(self.refuse(refusal, login.name, login.from).await);
            }
        };
        let all = links.0.clone();
        let whence = format!("from {}", login.from);
        let stored = self.ledger.write(move |db| {
            let actor = device.audit_name();
            if let Some(unclaimed) = unclaimed {
                db.devices().remove(&unclaimed.device_id)?;
                db.audit()
                    .add("revoke.unclaimed", &actor, &unclaimed.audit_name())?;
            }
            db.devices().set_links(&all)?;
            db.devices().add(&hash, &device)?;
            db.audit().add("login", &actor, &whence)
        });
        if let Err(error) = stored.await {
            tracing::warn!("this login lasts only until the gateway restarts: {error}");
        }
        Ok(cookie)
    }

    /// At 256 bits the limit is not there against guessing, but to keep the audit table from being
    /// flooded.
    async fn refuse(&self, refusal: Problem, name: String, from: IpAddr) -> Problem {
        let now = Time::now();
        {
            let mut failures = self.failures.lock();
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

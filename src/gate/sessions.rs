//! The devices that are logged in, as rules over a table in memory. The gate therefore costs no
//! disk read, and keeps working when the ledger does not.

use std::{collections::HashMap, net::IpAddr, sync::Arc, time::Duration};

use tokio_util::sync::CancellationToken;

use super::{COOKIE_LIFE_MS, links::Links};
use crate::model::{Device, Problem, Time, secret};

/// A device's last use is kept to this precision, so that few requests cause a write.
const USE_PRECISION: Duration = Duration::from_secs(60);

/// A browser's try at a link.
pub struct Login<'a> {
    /// What follows the link's `#`.
    pub fragment: &'a str,
    pub name: String,
    pub from: IpAddr,
    pub local: bool,
    /// The device that this browser already is.
    pub device_id: Option<&'a str>,
}

#[derive(Clone)]
pub struct Session {
    pub device: Arc<Device>,
    /// Cancelled when the device is revoked, or the gateway stops.
    pub disconnect: CancellationToken,
}

pub struct Admission {
    pub device: Arc<Device>,
    /// What an earlier spending of the same link made, and this one has revoked.
    pub unclaimed: Option<Arc<Device>>,
}

pub struct Sessions {
    by_cookie_hash: HashMap<String, Session>,
    stop: CancellationToken,
}

impl Sessions {
    pub fn new(stored: Vec<(String, Device)>, stop: CancellationToken) -> Self {
        let session = |device| Session {
            device: Arc::new(device),
            disconnect: stop.child_token(),
        };
        let stored = stored.into_iter();
        Self {
            by_cookie_hash: stored.map(|(hash, it)| (hash, session(it))).collect(),
            stop,
        }
    }

    pub fn get(&self, cookie_hash: &str, now: Time) -> Option<&Session> {
        let session = self.by_cookie_hash.get(cookie_hash)?;
        let is_revoked = session.disconnect.is_cancelled() && !self.stop.is_cancelled();
        (session.device.expires_at > now && !is_revoked).then_some(session)
    }

    /// Also one that has expired, or whose revocation could not be stored.
    pub fn of_device(&self, device_id: &str) -> Option<&Session> {
        let mut sessions = self.by_cookie_hash.values();
        sessions.find(|session| session.device.device_id == device_id)
    }

    /// Oldest first.
    pub fn devices(&self, now: Time) -> Vec<Device> {
        let sessions = self.by_cookie_hash.values();
        let mut devices = Vec::from_iter(sessions.map(|it| Device::clone(&it.device)));
        devices.retain(|device| device.expires_at > now);
        devices.sort_by_key(|device| device.created_at);
        devices
    }

    /// Returns whether the device's last use has changed.
    pub fn note_use(&mut self, cookie_hash: &str, now: Time) -> bool {
        let Some(Session { device, .. }) = self.by_cookie_hash.get_mut(cookie_hash) else {
            return false;
        };
        let is_recent = |last: Time| (last..last + USE_PRECISION).contains(&now);
        if device.last_used_at.is_some_and(is_recent) {
            return false;
        }
        Arc::make_mut(device).last_used_at = Some(now);
        true
    }

    pub fn rename(&mut self, device_id: &str, name: &str) {
        for Session { device, .. } in self.by_cookie_hash.values_mut() {
            if device.device_id == device_id {
                Arc::make_mut(device).name = name.to_owned();
            }
        }
    }

    pub fn remove(&mut self, device_id: &str) {
        self.by_cookie_hash
            .retain(|_, session| session.device.device_id != device_id);
    }

    /// Spends a link on a new cookie.
    pub fn admit(
        &mut self,
        links: &mut Links,
        login: &Login,
        cookie_hash: &str,
        now: Time,
    ) -> Result<Admission, Problem> {
        let link = links.usable(login.fragment, now, |hash| {
            let session = self.get(hash, now);
            session.is_some_and(|session| session.device.last_used_at.is_none())
        })?;
        let lost_cookie = link.cookie_hash.replace(cookie_hash.to_owned());
        let unclaimed = lost_cookie.and_then(|hash| self.by_cookie_hash.remove(&hash));
        if let Some(unclaimed) = &unclaimed {
            unclaimed.disconnect.cancel();
        }
        let session = self.session_for(login, now);
        let device = session.device.clone();
        self.remove(&device.device_id);
        self.by_cookie_hash.insert(cookie_hash.to_owned(), session);
        Ok(Admission {
            device,
            unclaimed: unclaimed.map(|session| session.device),
        })
    }

    /// A browser that is a device already stays that one, so revoking it cuts all of its tabs.
    fn session_for(&self, login: &Login, now: Time) -> Session {
        let former = login.device_id.and_then(|id| self.of_device(id));
        let (device_id, name, disconnect) = match former {
            Some(Session { device, disconnect }) if !disconnect.is_cancelled() => (
                device.device_id.clone(),
                device.name.clone(),
                disconnect.clone(),
            ),
            _ => (
                secret::new_id("dev"),
                login.name.clone(),
                self.stop.child_token(),
            ),
        };
        let device = Arc::new(Device {
            device_id,
            name,
            created_at: now,
            expires_at: Time(now.0 + COOKIE_LIFE_MS),
            last_used_at: None,
            current: false,
            local: login.local,
        });
        Session { device, disconnect }
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    const NOW: Time = Time(1);

    fn login<'a>(fragment: &'a str, device_id: Option<&'a str>) -> Login<'a> {
        Login {
            fragment,
            name: "Phone".into(),
            from: Ipv4Addr::LOCALHOST.into(),
            local: false,
            device_id,
        }
    }

    /// Links are spent, by new browsers and paired ones, and cookies are used and revoked.
    #[test]
    fn in_any_order_a_link_has_one_live_cookie_and_works_until_that_is_used_or_revoked() {
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut sessions = Sessions::new(Vec::new(), CancellationToken::new());
            let mut links = Links::default();
            let codes = [(); 3].map(|()| links.issue(NOW).0);
            let mut cookies = [const { Vec::<String>::new() }; 3];
            let mut is_closed = [false; 3];
            for step in 0..20 {
                let (held, spent) = (random.usize(..3), random.usize(..3));
                let mut holder = None;
                if let Some(cookie) = cookies[held].last().filter(|_| random.bool()) {
                    holder = sessions.get(cookie, NOW).map(|it| it.device.clone());
                    is_closed[held] = true;
                    match &holder {
                        Some(device) if random.bool() => sessions.remove(&device.device_id),
                        _ => drop(sessions.note_use(cookie, NOW)),
                    }
                }
                let device_id = holder.as_ref().map(|device| &*device.device_id);
                let cookie = step.to_string();
                let login = login(&codes[spent], device_id);
                let admitted = sessions.admit(&mut links, &login, &cookie, NOW);
                assert_eq!(admitted.is_err(), is_closed[spent], "seed {seed}");
                cookies[spent].extend(admitted.ok().map(|_| cookie));
                for given in &cookies {
                    let mut earlier = given.iter().rev().skip(1);
                    assert!(earlier.all(|cookie| sessions.get(cookie, NOW).is_none()));
                }
            }
        }
    }

    #[test]
    fn a_device_keeps_its_name_when_it_pairs_again_and_its_use_is_noted_once_a_minute() {
        let mut sessions = Sessions::new(Vec::new(), CancellationToken::new());
        let mut links = Links::default();
        let [first, second] = [(); 2].map(|()| links.issue(NOW).0);
        let admitted = sessions.admit(&mut links, &login(&first, None), "a", NOW);
        let device_id = admitted.unwrap().device.device_id.clone();
        sessions.rename(&device_id, "工作手机");
        // The last is after the clock was set back.
        let noted = [1000, 60_999, 61_000, 5].map(|ms| sessions.note_use("a", Time(ms)));
        assert_eq!(noted, [true, false, true, true]);

        let again = login(&second, Some(&device_id));
        sessions.admit(&mut links, &again, "b", NOW).unwrap();
        let names = sessions.devices(NOW).into_iter().map(|device| device.name);
        assert_eq!(Vec::from_iter(names), ["工作手机"]);
    }
}

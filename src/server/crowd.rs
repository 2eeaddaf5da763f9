//! Limits the connections of each remote address, so that a flood from one shuts nobody else out.

use std::{
    collections::HashMap,
    net::{IpAddr, Ipv6Addr},
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
};

/// A tab of dsh's page holds up to nine, and a household shares one address.
const MAX_CONNECTIONS: usize = 256;
/// On which no request has yet had a valid credential.
const MAX_BEFORE_LOGIN: usize = 32;
/// One subscriber has a whole /64.
const IPV6_NETWORK: u128 = !(u64::MAX as u128);

#[derive(Clone, Default)]
pub struct Crowd(Arc<Mutex<HashMap<IpAddr, Count>>>);

#[derive(Default)]
struct Count {
    all: usize,
    before_login: usize,
}

/// One connection's place, which is given back when it is dropped.
pub struct Seat {
    crowd: Crowd,
    address: IpAddr,
    has_logged_in: AtomicBool,
}

impl Crowd {
    fn counts(&self) -> MutexGuard<'_, HashMap<IpAddr, Count>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` if the address has too many connections. Loopback has no limit, since the users of a
    /// front proxy or a tunnel all come from there.
    pub fn seat(&self, address: IpAddr) -> Option<Seat> {
        let has_limit = !address.is_loopback();
        let address = match address {
            IpAddr::V4(_) => address,
            IpAddr::V6(whole) => Ipv6Addr::from(whole.to_bits() & IPV6_NETWORK).into(),
        };
        let mut counts = self.counts();
        let count = counts.entry(address).or_default();
        if has_limit && (count.all >= MAX_CONNECTIONS || count.before_login >= MAX_BEFORE_LOGIN) {
            return None;
        }
        count.all += 1;
        count.before_login += 1;
        Some(Seat {
            crowd: self.clone(),
            address,
            has_logged_in: AtomicBool::new(false),
        })
    }
}

impl Seat {
    pub fn log_in(&self) {
        if !self.has_logged_in.swap(true, Ordering::Relaxed)
            && let Some(count) = self.crowd.counts().get_mut(&self.address)
        {
            count.before_login -= 1;
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.log_in();
        let mut counts = self.crowd.counts();
        let Some(count) = counts.get_mut(&self.address) else {
            return;
        };
        count.all -= 1;
        if count.all == 0 {
            counts.remove(&self.address);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flood(crowd: &Crowd, address: &str, logs_in: bool) -> Vec<Seat> {
        let seats = (0..1000).map_while(|_| crowd.seat(address.parse().unwrap()));
        seats
            .inspect(|seat| {
                if logs_in {
                    seat.log_in()
                }
            })
            .collect()
    }

    #[test]
    fn an_address_gets_few_connections_before_login_and_takes_none_from_others() {
        let crowd = Crowd::default();
        let held = [
            flood(&crowd, "192.0.2.1", false),
            flood(&crowd, "2001:db8::1", true),
        ];
        assert_eq!(
            held.each_ref().map(Vec::len),
            [MAX_BEFORE_LOGIN, MAX_CONNECTIONS]
        );
        assert!(flood(&crowd, "2001:db8::2", true).is_empty());
        assert_eq!(flood(&crowd, "192.0.2.2", false).len(), MAX_BEFORE_LOGIN);
        assert_eq!(flood(&crowd, "127.0.0.1", false).len(), 1000);
        drop(held);
        assert!(crowd.counts().is_empty());
    }
}

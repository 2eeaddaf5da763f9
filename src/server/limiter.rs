//! Limits the connections of each remote address, so that a flood from one shuts nobody else out.

use std::{
    collections::HashMap,
    net::{IpAddr, Ipv6Addr},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use parking_lot::{Mutex, MutexGuard};

/// A tab of dsh's page holds up to nine, and a household shares one address.
const MAX_CONNECTIONS: usize = 256;
/// The limit for connections on which no request has had a valid credential yet.
const MAX_BEFORE_LOGIN: usize = 32;
/// One subscriber has a whole /64.
const IPV6_NETWORK: u128 = !(u64::MAX as u128);

#[derive(Clone, Default)]
pub struct ConnectionLimiter(Arc<Mutex<HashMap<IpAddr, Count>>>);

#[derive(Default)]
struct Count {
    all: usize,
    before_login: usize,
}

/// Counts one connection against its address's limits, until it is dropped.
pub struct Permit {
    limiter: ConnectionLimiter,
    address: IpAddr,
    is_authenticated: AtomicBool,
}

impl ConnectionLimiter {
    fn counts(&self) -> MutexGuard<'_, HashMap<IpAddr, Count>> {
        self.0.lock()
    }

    /// `None` if the address has too many connections. Loopback has no limit, since the users of a
    /// front proxy or a tunnel all come from there.
    pub fn try_acquire(&self, address: IpAddr) -> Option<Permit> {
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
        Some(Permit {
            limiter: self.clone(),
            address,
            is_authenticated: AtomicBool::new(false),
        })
    }
}

impl Permit {
    pub fn mark_authenticated(&self) {
        if !self.is_authenticated.swap(true, Ordering::Relaxed)
            && let Some(count) = self.limiter.counts().get_mut(&self.address)
        {
            count.before_login -= 1;
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.mark_authenticated();
        let mut counts = self.limiter.counts();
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

    fn flood(limiter: &ConnectionLimiter, address: &str, logs_in: bool) -> Vec<Permit> {
        let permits = (0..1000).map_while(|_| limiter.try_acquire(address.parse().unwrap()));
        permits
            .inspect(|permit| {
                if logs_in {
                    permit.mark_authenticated()
                }
            })
            .collect()
    }

    #[test]
    fn an_address_gets_few_connections_before_login_and_takes_none_from_others() {
        let limiter = ConnectionLimiter::default();
        let held = [
            flood(&limiter, "192.0.2.1", false),
            flood(&limiter, "2001:db8::1", true),
        ];
        assert_eq!(
            held.each_ref().map(Vec::len),
            [MAX_BEFORE_LOGIN, MAX_CONNECTIONS]
        );
        assert!(flood(&limiter, "2001:db8::2", true).is_empty());
        assert_eq!(flood(&limiter, "192.0.2.2", false).len(), MAX_BEFORE_LOGIN);
        assert_eq!(flood(&limiter, "127.0.0.1", false).len(), 1000);
        drop(held);
        assert!(limiter.counts().is_empty());
    }
}

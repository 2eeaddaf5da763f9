//! The one-time links that log a browser in, as rules over a list. A link is remembered for a day
//! after it stops working, so that a refusal can say why.

use crate::model::{ErrorCode, IssuedLink, Problem, Time, secret};

const LIFE_MS: i64 = 10 * 60_000;
const REMEMBERED_MS: i64 = 24 * 3_600_000;
const MOST_REMEMBERED: usize = 1000;

#[derive(Default)]
pub struct Links(pub Vec<IssuedLink>);

impl Links {
    /// Returns the new link's code, and when it expires.
    pub fn issue(&mut self, now: Time) -> (String, Time) {
        self.0
            .retain(|link| now.0 - link.expires_at.0 < REMEMBERED_MS);
        if self.0.len() >= MOST_REMEMBERED {
            self.0.remove(0);
        }
        let code = secret::random();
        let expires_at = Time(now.0 + LIFE_MS);
        self.0.push(IssuedLink {
            code_hash: secret::digest(&code),
            expires_at,
            attempt_hash: None,
            device_id: None,
        });
        (code, expires_at)
    }

    /// The link, if it may be spent. A page whose reply was lost tries again with the same
    /// `attempt`, a secret of its own, and only that is let in twice.
    pub fn usable(
        &mut self,
        code: &str,
        attempt: Option<&str>,
        now: Time,
    ) -> Result<&mut IssuedLink, Problem> {
        let code_hash = secret::digest(code);
        let Some(link) = self.0.iter_mut().find(|link| link.code_hash == code_hash) else {
            return Err(refusal(ErrorCode::BadLoginCode, &t!("login-link-invalid")));
        };
        let attempt_hash = attempt.map(secret::digest);
        let is_retry = attempt_hash.is_some() && attempt_hash == link.attempt_hash;
        if link.device_id.is_some() && !is_retry {
            return Err(used());
        }
        if link.expires_at <= now {
            return Err(refusal(ErrorCode::LinkExpired, &t!("login-link-expired")));
        }
        link.attempt_hash = attempt_hash;
        Ok(link)
    }
}

pub fn used() -> Problem {
    refusal(ErrorCode::LinkUsed, &t!("login-link-used"))
}

fn refusal(code: ErrorCode, cause: &str) -> Problem {
    Problem::new(code, t!("login-link-refusal-with-remedy", cause))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_tells_the_cause_and_only_the_same_page_may_try_again() {
        let mut links = Links::default();
        let (spent, _) = links.issue(Time(0));
        let (fresh, expires_at) = links.issue(Time(0));
        links
            .usable(&spent, Some("mine"), Time(1))
            .unwrap()
            .device_id = Some("dev".into());

        for (code, attempt, now, refusal) in [
            (&*spent, Some("mine"), Time(2), None),
            (&spent, Some("another"), Time(2), Some(ErrorCode::LinkUsed)),
            (&spent, None, Time(2), Some(ErrorCode::LinkUsed)),
            (
                &spent,
                Some("mine"),
                expires_at,
                Some(ErrorCode::LinkExpired),
            ),
            (&fresh, None, expires_at, Some(ErrorCode::LinkExpired)),
            (&fresh[1..], None, Time(2), Some(ErrorCode::BadLoginCode)),
        ] {
            let refused = links.usable(code, attempt, now).err();
            assert_eq!(refused.map(|problem| problem.code), refusal);
        }
    }
}

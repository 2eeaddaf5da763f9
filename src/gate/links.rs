//! The links that log one browser in, as rules over a list. A link is remembered for a day after it
//! stops working, so that a refusal can say why.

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
            cookie_hash: None,
        });
        (code, expires_at)
    }

    /// The link, if it may be spent. A reply may be lost, so a link can be spent again for as long
    /// as the cookie that it gave `is_unclaimed`.
    pub fn usable(
        &mut self,
        fragment: &str,
        now: Time,
        is_unclaimed: impl Fn(&str) -> bool,
    ) -> Result<&mut IssuedLink, Problem> {
        let code_hash = secret::digest(secret::at_start_of(fragment));
        let Some(link) = self.0.iter_mut().find(|link| link.code_hash == code_hash) else {
            return Err(refusal(ErrorCode::BadLoginCode, &t!("login-link-invalid")));
        };
        if !link.cookie_hash.as_deref().is_none_or(is_unclaimed) {
            return Err(refusal(ErrorCode::LinkUsed, &t!("login-link-used")));
        }
        if link.expires_at <= now {
            return Err(refusal(ErrorCode::LinkExpired, &t!("login-link-expired")));
        }
        Ok(link)
    }
}

fn refusal(code: ErrorCode, cause: &str) -> Problem {
    Problem::new(code, t!("login-link-refusal-with-remedy", cause))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_tells_the_cause_and_only_an_unclaimed_link_may_be_spent_again() {
        let mut links = Links::default();
        let [fresh, lost, claimed] = [None, Some("lost"), Some("claimed")].map(|cookie_hash| {
            let (code, _) = links.issue(Time(0));
            links.0.last_mut().unwrap().cookie_hash = cookie_hash.map(Into::into);
            code
        });
        for (code, now, refusal) in [
            (&*lost, Time(2), None),
            (&claimed, Time(2), Some(ErrorCode::LinkUsed)),
            (&lost, Time(LIFE_MS), Some(ErrorCode::LinkExpired)),
            (&fresh, Time(LIFE_MS), Some(ErrorCode::LinkExpired)),
            (&fresh[1..], Time(2), Some(ErrorCode::BadLoginCode)),
        ] {
            let refused = links.usable(code, now, |hash| hash == "lost").err();
            assert_eq!(refused.map(|problem| problem.code), refusal);
        }
    }

    #[test]
    fn whatever_follows_a_code_is_ignored() {
        let mut links = Links::default();
        let (code, _) = links.issue(Time(0));
        let marks = (' '..='~').chain("。，）」】！？；、…\n".chars());
        for after in marks.map(String::from).chain(["%E3%80%82".to_owned()]) {
            let usable = links.usable(&format!("{code}{after}"), Time(1), |_| false);
            assert!(usable.is_ok(), "{after}");
        }
    }
}

//! The session of a page in Hana's frame, and the tickets that begin one. Hana rebuilds the frame
//! at every visit to the tab, so the session is signed into its cookie instead of being stored.

use std::collections::HashMap;

use http::Uri;
use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};

use crate::{
    config::values::{Origin, is_loopback_name},
    model::{ErrorCode, Problem, Time, secret},
};

pub const TICKET_QUERY: &str = "frameTicket";
const PURPOSE: &str = "frame";
const TICKET_LIFE_MS: i64 = 60_000;
const MAX_ANCESTORS: usize = 8;

#[derive(Clone, Serialize, Deserialize)]
pub struct Frame {
    pub hana_origin: Option<String>,
    /// The pages around Hana's own, as sources of `frame-ancestors`.
    #[serde(default)]
    ancestors: Vec<String>,
}

impl Frame {
    pub fn new(hana_origin: Option<&str>, ancestors: &[String]) -> Result<Self, Problem> {
        let refusal = || Problem::new(ErrorCode::BadHanaOrigin, t!("hana-origin-invalid"));
        let hana_origin = hana_origin
            .map(|text| loopback_origin(text).ok_or_else(refusal))
            .transpose()?;
        let sources = ancestors
            .iter()
            .filter_map(|origin| loopback_origin(origin).or_else(|| scheme_of_an_app(origin)));
        Ok(Self {
            hana_origin,
            ancestors: sources.take(MAX_ANCESTORS).collect(),
        })
    }

    /// Who may frame its pages.
    pub fn framers(&self) -> Option<String> {
        let mut sources = vec![self.hana_origin.as_deref()?];
        sources.extend(self.ancestors.iter().map(String::as_str));
        Some(sources.join(" "))
    }

    pub fn seal(&self, key: &str, expires_at: Time) -> String {
        secret::seal(key, PURPOSE, self, expires_at)
    }

    pub fn open(key: &str, sealed: &str) -> Option<Self> {
        secret::unseal(key, PURPOSE, sealed)
    }
}

fn loopback_origin(text: &str) -> Option<String> {
    let origin: Origin = text.parse().ok()?;
    is_loopback_name(origin.host()).then(|| origin.to_string())
}

/// A desktop app may load its window by a scheme of its own, which no website has.
fn scheme_of_an_app(origin: &str) -> Option<String> {
    let url = url::Url::parse(origin).ok()?;
    let is_open_to_sites = url.is_special() || url.cannot_be_a_base();
    (!is_open_to_sites).then(|| format!("{}:", url.scheme()))
}

/// By the hash of each one's code.
#[derive(Default)]
pub struct Tickets(Mutex<HashMap<String, (Frame, Time)>>);

impl Tickets {
    fn unspent(&self) -> MutexGuard<'_, HashMap<String, (Frame, Time)>> {
        let mut tickets = self.0.lock();
        tickets.retain(|_, (_, expires_at)| *expires_at > Time::now());
        tickets
    }

    pub fn issue(&self, frame: Frame) -> (String, Time) {
        let (code, expires_at) = (secret::random(), Time(Time::now().0 + TICKET_LIFE_MS));
        self.unspent()
            .insert(secret::digest(&code), (frame, expires_at));
        (code, expires_at)
    }

    pub(super) fn spend(&self, address: &Uri) -> Option<Frame> {
        let query = address.query().filter(|_| address.path() == "/webui")?;
        let (_, code) =
            url::form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == TICKET_QUERY)?;
        self.unspent()
            .remove(&secret::digest(&*code))
            .map(|(frame, _)| frame)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_works_once_and_lets_no_website_frame_the_page() {
        let ancestors = [
            "app://hana",
            "https://evil.test",
            "null",
            "file://",
            "data:x",
            "http://localhost:2",
            "x; y",
        ];
        let frame = Frame::new(Some("http://127.0.0.1:1"), &ancestors.map(String::from)).unwrap();
        let tickets = Tickets::default();
        let (code, _) = tickets.issue(frame);
        let spend = |path| tickets.spend(&format!("{path}?frameTicket={code}").parse().unwrap());
        assert!(spend("/api/x").is_none());
        assert_eq!(
            spend("/webui").unwrap().framers().unwrap(),
            "http://127.0.0.1:1 app: http://localhost:2"
        );
        assert!(spend("/webui").is_none());
    }
}

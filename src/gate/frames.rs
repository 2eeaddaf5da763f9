//! The session of a page in Hana's frame. Hana rebuilds the frame at every visit to the tab, so the session is
//! signed into its cookie instead of being stored.

use serde::{Deserialize, Serialize};

use crate::{
    config::values::{Origin, is_loopback_name},
    problem::Problem,
    records::Time,
    secret,
};

#[derive(Clone, Serialize, Deserialize)]
pub struct Frame {
    pub hana_origin: Option<String>,
    expires_at: i64,
}

impl Frame {
    pub fn new(hana_origin: Option<&str>, expires_at: Time) -> Result<Self, Problem> {
        let checked = hana_origin.map(|text| {
            let origin = text.parse::<Origin>().ok().filter(|origin| is_loopback_name(origin.host()));
            let detail = "`hanaOrigin` must be a loopback origin such as http://127.0.0.1:14500";
            origin.map(|origin| origin.to_string()).ok_or_else(|| Problem::bad_request("bad_hana_origin", detail))
        });
        Ok(Self { hana_origin: checked.transpose()?, expires_at: expires_at.0 })
    }

    pub fn seal(&self, key: &str) -> String {
        let body = secret::encode(serde_json::json!(self).to_string());
        format!("{body}.{}", signature(key, &body))
    }

    pub fn open(key: &str, sealed: &str) -> Option<Self> {
        let (body, _) = sealed.split_once('.').filter(|(body, given)| secret::same(given, &signature(key, body)))?;
        serde_json::from_slice::<Self>(&secret::decode(body)?).ok().filter(|frame| frame.expires_at > Time::now().0)
    }
}

fn signature(key: &str, body: &str) -> String {
    secret::sign(key, &format!("frame {body}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cookie_opens_only_with_its_key_and_in_its_life() {
        let sealed = |life| Frame::new(Some("http://localhost:7"), Time(Time::now().0 + life)).unwrap().seal("key");
        assert_eq!(Frame::open("key", &sealed(60_000)).unwrap().hana_origin.unwrap(), "http://localhost:7");
        assert!(Frame::open("other", &sealed(60_000)).is_none());
        assert!(Frame::open("key", &sealed(-1)).is_none());
    }

    #[test]
    fn only_a_loopback_origin_may_frame() {
        for origin in ["https://evil.test", "*", "http://127.0.0.1:1 *", "http://localhost;x", "file://"] {
            assert!(Frame::new(Some(origin), Time(0)).is_err(), "{origin}");
        }
    }
}

//! The session of a page in Hana's frame. Hana rebuilds the frame at every visit to the tab, so the
//! session is signed into its cookie instead of being stored.

use serde::{Deserialize, Serialize};

use crate::{
    config::values::{Origin, is_loopback_name},
    model::{ErrorCode, Time},
    problem::Problem,
    secret,
};

const PURPOSE: &str = "frame";

#[derive(Clone, Serialize, Deserialize)]
pub struct Frame {
    pub hana_origin: Option<String>,
}

impl Frame {
    pub fn new(hana_origin: Option<&str>) -> Result<Self, Problem> {
        let Some(text) = hana_origin else {
            return Ok(Self { hana_origin: None });
        };
        match text.parse::<Origin>() {
            Ok(origin) if is_loopback_name(origin.host()) => Ok(Self {
                hana_origin: Some(origin.to_string()),
            }),
            _ => Err(Problem::new(
                ErrorCode::BadHanaOrigin,
                "`hanaOrigin` must be a loopback origin such as http://127.0.0.1:14500",
            )),
        }
    }

    pub fn seal(&self, key: &str, expires_at: Time) -> String {
        secret::seal(key, PURPOSE, self, expires_at)
    }

    pub fn open(key: &str, sealed: &str) -> Option<Self> {
        secret::unseal(key, PURPOSE, sealed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_loopback_origin_may_frame() {
        for origin in [
            "http://127.0.0.1:14500",
            "http://localhost:1",
            "http://[::1]:1",
        ] {
            let admitted = Frame::new(Some(origin))
                .ok()
                .and_then(|frame| frame.hana_origin);
            assert_eq!(admitted.as_deref(), Some(origin));
        }
        for origin in [
            "https://evil.test",
            "*",
            "http://127.0.0.1:1 *",
            "http://localhost;x",
            "file://",
        ] {
            assert!(Frame::new(Some(origin)).is_err(), "{origin}");
        }
    }
}

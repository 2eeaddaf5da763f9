//! The session of a page in Hana's frame. Hana rebuilds the frame at every visit to the tab, so the session is
//! signed into its cookie instead of being stored.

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
        let checked = hana_origin.map(|text| {
            let origin = text
                .parse::<Origin>()
                .ok()
                .filter(|origin| is_loopback_name(origin.host()));
            let detail = "`hanaOrigin` must be a loopback origin such as http://127.0.0.1:14500";
            origin
                .map(|origin| origin.to_string())
                .ok_or_else(|| Problem::new(ErrorCode::BadHanaOrigin, detail))
        });
        Ok(Self {
            hana_origin: checked.transpose()?,
        })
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

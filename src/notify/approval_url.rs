//! The signed link in a notice. It opens one approval and nothing else.

use serde::{Deserialize, Serialize};

use crate::model::{Service, Time, secret};

pub const PATH: &str = "/gateway/approval/";
const PURPOSE: &str = "approval link";
const LIFE_MS: i64 = 24 * 3_600_000;

/// What a link lets its holder do. The names are short because a push has little room.
#[derive(Serialize, Deserialize)]
pub struct Grant {
    #[serde(rename = "i")]
    pub approval_id: crate::model::ApprovalId,
    #[serde(rename = "v")]
    pub via: Service,
    #[serde(rename = "d")]
    pub sees_details: bool,
    #[serde(rename = "a")]
    pub may_allow: bool,
}

#[derive(Clone)]
pub struct ApprovalUrlSigner {
    pub key: String,
}

impl ApprovalUrlSigner {
    /// The link's life runs from `issued_at`, so every delivery of a notice has the same one.
    pub fn link(&self, base: &str, grant: &Grant, issued_at: Time) -> String {
        let expires_at = Time(issued_at.0 + LIFE_MS);
        let token = secret::seal(&self.key, PURPOSE, grant, expires_at);
        format!("{base}{PATH}{token}")
    }

    pub fn open(&self, token: &str) -> Option<Grant> {
        secret::unseal(&self.key, PURPOSE, token)
    }
}

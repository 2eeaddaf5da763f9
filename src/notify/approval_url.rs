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
        secret::unseal(&self.key, PURPOSE, token.trim_end_matches(is_from_sentence))
    }
}

/// What a chat app may take into a link from the text after it. The page's own addresses are built
/// on the token, so nothing here may have a meaning in a path.
fn is_from_sentence(character: char) -> bool {
    !character.is_ascii() || ".,;:!)]>".contains(character)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn punctuation_may_follow_a_link_but_nothing_that_leads_elsewhere() {
        let signer = ApprovalUrlSigner { key: "key".into() };
        let grant = Grant {
            approval_id: "ap_1".into(),
            via: Service::Ntfy,
            sees_details: true,
            may_allow: false,
        };
        let link = signer.link("", &grant, Time::now());
        let token = link.strip_prefix(PATH).unwrap();
        let opens = |after| signer.open(&format!("{token}{after}")).is_some();
        assert!(["", "。", ").", "，谢谢"].into_iter().all(opens));
        assert!(!["/..", "\\..", "?", "#", "%2e", "a"].into_iter().any(opens));
    }
}

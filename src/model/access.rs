//! Devices, login links, the audit table and dsh's key.

use super::Time;

/// Holds an [`Actor`](super::Actor).
pub const ACTOR_HEADER: &str = "Dsh-Gateway-Actor";

/// A login link, as the gateway remembers it.
#[derive(Clone)]
pub struct IssuedLink {
    pub code_hash: String,
    pub expires_at: Time,
    /// Of the page that spent it.
    pub attempt_hash: Option<String>,
    /// Who spent it.
    pub device_id: Option<String>,
}

records! {
    /// A browser that has logged in.
    pub struct Device {
        pub device_id: String,
        pub name: String,
        pub created_at: Time,
        pub expires_at: Time,
        /// Whether it is the one asking.
        pub current: bool,
        /// Whether it logged in at a loopback address, so that no other user's process may use it.
        pub local: bool,
    }

    pub struct AuditEntry {
        pub time: Time,
        pub action: String,
        /// Who did it, such as `hana/person`, `mcp/model` or a device.
        pub actor: String,
        pub detail: String,
    }

    pub struct KeyStatus {
        /// Where dsh gets its DeepSeek API key, such as `env`; null if it has none.
        pub source: Option<String>,
        /// SHA-256 of the key in base64url, to compare yours with; null if dsh does not tell it.
        pub digest: Option<String>,
        /// Present if dsh's settings name where the key is sent.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub base_url: Option<String>,
    }

    pub struct KeyRequest {
        pub key: String,
    }

    pub struct DeviceList {
        pub devices: Vec<Device>,
    }

    pub struct AuditList {
        /// The latest 200, newest first.
        pub entries: Vec<AuditEntry>,
    }

    pub struct LinkRequest {
        /// For another device, at the public address.
        #[serde(default)]
        pub remote: bool,
    }

    pub struct FrameRequest {
        /// The loopback origin of the page that holds the frame.
        pub hana_origin: String,
        /// That page's `location.ancestorOrigins`. Those of websites are ignored.
        #[serde(default)]
        pub ancestors: Vec<String>,
    }

    pub struct LoginLink {
        pub url: String,
        /// The SHA-256 of the certificate that the device will be shown, if the gateway serves it itself.
        pub fingerprint: Option<String>,
        /// The SHA-256 of the gateway's own authority, which the device is asked to trust.
        pub authority_fingerprint: Option<String>,
        pub expires_at: Time,
    }
}

impl KeyRequest {
    /// The key without the white space or quotes that were pasted around it.
    pub fn checked(&self) -> Result<&str, String> {
        let key = self.key.trim().trim_matches(['"', '\'']);
        if key.is_empty() {
            return Err(t!("key-empty"));
        }
        // It goes into an HTTP header.
        let is_plain = key.bytes().all(|byte| byte.is_ascii_graphic());
        is_plain.then_some(key).ok_or_else(|| t!("key-malformed"))
    }
}

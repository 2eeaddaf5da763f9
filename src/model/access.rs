//! Devices, login links, the audit table and dsh's key.

use super::Time;
use crate::text;

/// Holds an [`Actor`](super::Actor).
pub const ACTOR_HEADER: &str = "Dsh-Gateway-Actor";

/// A login link, as the gateway remembers it.
#[derive(Clone)]
pub struct IssuedLink {
    pub code_hash: String,
    pub expires_at: Time,
    /// Of the cookie that it was last spent on.
    pub cookie_hash: Option<String>,
}

records! {
    /// A browser that has logged in.
    pub struct Device {
        pub device_id: String,
        pub name: String,
        pub created_at: Time,
        pub expires_at: Time,
        /// To the minute; null until its cookie is first used.
        pub last_used_at: Option<Time>,
        /// Whether it is the one asking.
        pub current: bool,
        /// Whether it logged in at a loopback address, so that no other user's process may use it.
        pub local: bool,
    }

    pub struct RenameRequest {
        /// Up to 60 characters, on one line.
        pub name: String,
    }

    pub struct AuditEntry {
        pub time: Time,
        pub action: String,
        /// Who did it, such as `hana/person`, `mcp/model` or a device.
        pub actor: String,
        pub detail: String,
    }

    pub struct KeyStatus {
        /// Where dsh gets its DeepSeek API key, such as `env`, or who supplied it: `setting`, `hana`
        /// or `dshana`. Null if it has none.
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
        /// The SHA-256 of the certificate that the device will be shown, unless a front proxy has its own.
        pub fingerprint: Option<String>,
        /// The SHA-256 of the gateway's own authority, which the device is asked to trust.
        pub authority_fingerprint: Option<String>,
        pub expires_at: Time,
    }
}

impl Device {
    pub const MAX_NAME_CHARS: usize = 60;

    /// Its id stays when its name changes, so the audit table has both.
    pub fn audit_name(&self) -> String {
        format!("{} ({})", self.name, self.device_id)
    }
}

impl RenameRequest {
    pub fn checked(&self) -> Result<&str, String> {
        let (name, max) = (self.name.trim(), Device::MAX_NAME_CHARS);
        let fits = (1..=max).contains(&name.chars().count());
        let is_plain = !name.contains(char::is_control) && text::visible(name) == name;
        (fits && is_plain)
            .then_some(name)
            .ok_or_else(|| t!("device-name-invalid", max))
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

//! The DeepSeek account that dsh uses.

use serde::Deserialize;

/// A key, and where dsh sends it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Account {
    pub key: String,
    pub base_url: String,
}

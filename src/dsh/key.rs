//! dsh's DeepSeek API key. It can be set and removed, and is never read back.

use serde::Deserialize;
use serde_json::json;

use super::{call::Call, client::Client, error::Error};

const KEY_NAME: &str = "DEEPSEEK_API_KEY";

/// events.mux wraps this in `credentials`.
#[derive(Deserialize)]
struct Described {
    credentials: Option<Box<Described>>,
    #[serde(rename = "DEEPSEEK_API_KEY")]
    key: Option<Credential>,
}

#[derive(Deserialize)]
struct Credential {
    configured: bool,
    source: Option<String>,
}

impl Client {
    /// Where dsh gets its key, in its own word, if it has one.
    pub async fn key_source(&self) -> Result<Option<String>, Error> {
        let arguments = self.dialect.arguments(json!({"refs": [KEY_NAME]}));
        let described: Described = self.dialect.call(Call::Credentials, arguments).await?;
        let key = described
            .key
            .or(described.credentials.and_then(|inner| inner.key));
        Ok(key.filter(|key| key.configured).and_then(|key| key.source))
    }

    pub async fn set_key(&self, key: &str) -> Result<(), Error> {
        let arguments = self
            .dialect
            .arguments(json!({"ref": KEY_NAME, "value": key}));
        self.dialect.tell(Call::SetCredential, arguments).await
    }

    pub async fn unset_key(&self) -> Result<(), Error> {
        let arguments = self.dialect.arguments(json!({"ref": KEY_NAME}));
        self.dialect.tell(Call::UnsetCredential, arguments).await
    }
}

//! dsh's DeepSeek API key. It can be set and removed, and no client ever gets it back.

use serde::Deserialize;
use serde_json::json;

use super::{Account, call::Call, client::Client, error::Error};

const PROVIDER_SETTING: &str = "llm-deepseek";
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
    /// An attached dsh does not tell its key. The gateway's own variable stands for it only if both
    /// take it from their environment, and an address is named for it.
    pub async fn account(&self, guard: Option<super::Guard>) -> Result<Option<Account>, Error> {
        let provider = self.setting(PROVIDER_SETTING).await?;
        let configured = |field: &str| provider[field].as_str().map(str::to_owned);
        let (base_url, key_name) = (
            configured("baseURL"),
            configured("apiKeyEnv").unwrap_or(KEY_NAME.into()),
        );
        if let Some(guard) = guard {
            return guard.account(&key_name, base_url).await;
        }
        let is_from_environment =
            key_name == KEY_NAME && self.key_source().await?.as_deref() == Some("env");
        let key = std::env::var(KEY_NAME).ok().filter(|_| is_from_environment);
        let base_url = base_url.or(std::env::var("DEEPSEEK_BASE_URL").ok());
        Ok(key
            .zip(base_url)
            .map(|(key, base_url)| Account { key, base_url }))
    }

    pub async fn configured_base_url(&self) -> Result<Option<String>, Error> {
        let provider = self.setting(PROVIDER_SETTING).await?;
        Ok(provider["baseURL"].as_str().map(str::to_owned))
    }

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

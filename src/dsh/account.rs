//! The DeepSeek account that dsh uses.

use std::time::Duration;

use anyhow::Context;
use serde::Deserialize;

use crate::{config::outbound, model::Balance};

const TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Deserialize)]
struct Reply {
    #[serde(default)]
    balance_infos: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    currency: String,
    total_balance: String,
}

/// A key, and where dsh sends it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Account {
    pub key: String,
    pub base_url: String,
}

impl Account {
    pub async fn balances(self) -> anyhow::Result<Vec<Balance>> {
        let Self { key, base_url } = self;
        // The route is beside the dialects, not under one.
        let root = base_url
            .trim_end_matches('/')
            .trim_end_matches("/v1")
            .trim_end_matches("/anthropic");
        let url: url::Url = format!("{root}/user/balance").parse()?;
        // A redirect could take the key to another host.
        let http = outbound::client_for(&url)?
            .timeout(TIMEOUT)
            .redirect(reqwest::redirect::Policy::none());
        let response = http
            .build()?
            .get(url)
            .bearer_auth(key)
            .send()
            .await
            .map_err(reqwest::Error::without_url)?;
        anyhow::ensure!(
            response.status().is_success(),
            t!("balance-bad-status", status = response.status())
        );
        let Reply { balance_infos } = response
            .json()
            .await
            .with_context(|| t!("balance-unreadable"))?;
        let balance = |entry: Entry| {
            Ok(Balance {
                total: entry.total_balance.parse()?,
                currency: entry.currency,
            })
        };
        balance_infos.into_iter().map(balance).collect()
    }
}

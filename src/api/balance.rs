//! What is left on the account that pays for dsh.

use std::time::Duration;

use anyhow::Context;
use axum::{Json, extract::State};
use serde::Deserialize;

use super::Shared;
use crate::{
    config::values::is_loopback_name,
    dsh::Account,
    model::{Balance, Balances, ErrorCode, Problem, Time},
};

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

pub async fn show(State(app): Shared) -> Result<Json<Balances>, Problem> {
    let client = app
        .upstream
        .client()
        .ok_or_else(|| app.status.not_ready())?;
    let no_key = t!("balance-needs-key");
    let account = client
        .account(app.upstream.guard())
        .await?
        .ok_or_else(|| Problem::new(ErrorCode::NoKey, no_key))?;
    let failed = |error| {
        Problem::new(
            ErrorCode::BalanceFailed,
            t!("balance-request-failed", error),
        )
    };
    Ok(Json(Balances {
        balances: fetch(account).await.map_err(failed)?,
        checked_at: Time::now(),
    }))
}

async fn fetch(Account { key, base_url }: Account) -> anyhow::Result<Vec<Balance>> {
    // The route is beside the dialects, not under one.
    let root = base_url
        .trim_end_matches('/')
        .trim_end_matches("/v1")
        .trim_end_matches("/anthropic");
    let url: url::Url = format!("{root}/user/balance").parse()?;
    // A redirect could take the key to another host.
    let mut http = reqwest::Client::builder()
        .timeout(TIMEOUT)
        .redirect(reqwest::redirect::Policy::none());
    if url.host_str().is_some_and(is_loopback_name) {
        http = http.no_proxy();
    }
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

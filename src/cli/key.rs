//! `key`: gives dsh its API key, or takes the saved one away.

use std::io::{self, IsTerminal, Read};

use reqwest::Method;

use super::{BadUsage, background, print};
use crate::{
    config::DataDir,
    model::{KeyRequest, KeyStatus},
    text,
};

#[derive(clap::Args)]
pub struct Key {
    /// Remove the key that dsh has saved
    #[arg(long)]
    unset: bool,
    /// Caught here, so that the refusal does not print it.
    #[arg(hide = true)]
    misplaced: Vec<String>,
}

impl Key {
    pub async fn run(self, data: &DataDir) -> anyhow::Result<()> {
        if !self.misplaced.is_empty() {
            let why = t!("key-given-as-argument");
            return Err(BadUsage(why.to_owned()).into());
        }
        let key = if self.unset { None } else { Some(read_key()?) };
        let client = background::client(data).await?;
        background::show_until_ready(&client).await?;
        let request = match key {
            Some(key) => client.request(Method::PUT, "key").json(&KeyRequest { key }),
            None => client.request(Method::DELETE, "key"),
        };
        let KeyStatus { source, .. } = client.json(request).await?;
        print::line(&match (self.unset, source.as_deref()) {
            (false, Some("setting")) => t!("key-saved-but-overridden"),
            (false, _) => t!("key-saved"),
            (true, None) => t!("key-removed"),
            (true, Some("setting" | "hana" | "dshana")) => t!("key-removed-supplied-remains"),
            (true, Some(_)) => t!("key-removed-environment-remains"),
        })
    }
}

fn read_key() -> anyhow::Result<String> {
    let typed = if io::stdin().is_terminal() {
        rpassword::prompt_password(t!("key-prompt"))?
    } else {
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes)?;
        text::decode(&bytes)?
    };
    let request = KeyRequest { key: typed };
    let key = request.checked().map_err(|why| BadUsage(why.to_owned()))?;
    Ok(key.to_owned())
}

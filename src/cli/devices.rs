//! `pair` and `devices`: log another device in, and list, rename, revoke or audit those that are.

use std::io::{self, IsTerminal};

use qrcode::{EcLevel, QrCode, render::unicode::Dense1x2};
use reqwest::Method;

use super::{
    client::{Client, segment},
    print,
};
use crate::model::{AuditList, Device, DeviceList, LinkRequest, LoginLink, RenameRequest, Time};

const WHITE_ON_BLACK: &str = "\x1b[97;40m";
const RESET_COLOURS: &str = "\x1b[0m";

#[derive(clap::Args)]
pub struct Pair {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Pair {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        let link: LoginLink = client
            .json(client.post("links").json(&LinkRequest { remote: true }))
            .await?;
        if self.json {
            return print::json(&link);
        }
        print::bytes(qr_code(&link.url)?.as_bytes())?;
        print::line(&t!("pairing-link-issued", url = link.url))?;
        if let Some(fingerprint) = link.fingerprint {
            print::line(&t!("pairing-certificate-fingerprint", fingerprint))?;
        }
        if let Some(fingerprint) = link.authority_fingerprint {
            print::line(&t!("pairing-authority-fingerprint", fingerprint))?;
        }
        Ok(())
    }
}

/// Light blocks on a dark ground, whatever the terminal's colours: a scanner wants the code darker
/// than its margin.
fn qr_code(url: &str) -> anyhow::Result<String> {
    let code = QrCode::with_error_correction_level(url, EcLevel::L)?;
    let picture = code
        .render::<Dense1x2>()
        .dark_color(Dense1x2::Light)
        .light_color(Dense1x2::Dark)
        .build();
    let (on, off) = if io::stdout().is_terminal() {
        (WHITE_ON_BLACK, RESET_COLOURS)
    } else {
        ("", "")
    };
    let lines = picture.lines().map(|line| format!("{on}{line}{off}\n"));
    Ok(lines.collect())
}

#[derive(clap::Args)]
pub struct Devices {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List logged-in devices (the default)
    List,
    /// Give a device a name
    Rename { device_id: String, name: String },
    /// Log a device out, and cut its open connections
    Revoke { device_id: String },
    /// Show the latest logins, revocations and decisions
    Audit,
}

impl Devices {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        match self.action.unwrap_or(Action::List) {
            Action::Rename { device_id, name } => {
                let route = format!("devices/{}/rename", segment(&device_id));
                let request = client.post(&route).json(&RenameRequest { name });
                let device: Device = client.json(request).await?;
                if self.json {
                    print::json(&device)
                } else {
                    print::line(&t!("device-renamed", device_id, name = device.name))
                }
            }
            Action::Revoke { device_id } => {
                let route = format!("devices/{}", segment(&device_id));
                client.send(client.request(Method::DELETE, &route)).await?;
                if self.json {
                    print::json(&serde_json::json!({"revoked": device_id}))
                } else {
                    print::line(&t!("device-revoked", device_id))
                }
            }
            Action::List => {
                let list: DeviceList = client.json(client.get("devices")).await?;
                let rows = list.devices.iter().map(|device| {
                    vec![
                        device.device_id.clone(),
                        device.name.clone(),
                        device.last_used_at.map_or("-".to_owned(), Time::local),
                        device.created_at.local(),
                        device.expires_at.local(),
                    ]
                });
                if self.json {
                    print::json(&list)
                } else {
                    print::table(&t!("devices-table-heading"), rows, 0..0)
                }
            }
            Action::Audit => {
                let list: AuditList = client.json(client.get("audit")).await?;
                let rows = list.entries.iter().map(|entry| {
                    vec![
                        entry.time.local(),
                        entry.action.clone(),
                        entry.actor.clone(),
                        entry.detail.clone(),
                    ]
                });
                if self.json {
                    print::json(&list)
                } else {
                    print::table(&t!("audit-table-heading"), rows, 0..0)
                }
            }
        }
    }
}

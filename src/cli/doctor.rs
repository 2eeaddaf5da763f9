//! `doctor`. A running gateway examines itself, since only it knows the flags that it was given.

use super::{Exit, client::Client, print};
use crate::{
    config::{DataDir, Settings},
    doctor,
    model::{Check, CheckList, CheckRequest, Grade},
};

#[derive(clap::Args)]
pub struct Doctor {
    /// Also send a test notice to every notifier
    #[arg(long)]
    notify: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Doctor {
    pub async fn run(self, data: &DataDir) -> anyhow::Result<Exit> {
        let settings = Settings::load(data, Settings::default());
        let mut checks = match (Client::connect(data), &settings) {
            (Ok(client), _) => {
                client
                    .json::<CheckList>(client.post("doctor").json(&CheckRequest {
                        notify: self.notify,
                    }))
                    .await?
                    .checks
            }
            (_, Ok(settings)) => {
                doctor::Doctor {
                    data,
                    settings,
                    running: None,
                }
                .examine(self.notify)
                .await
            }
            _ => Vec::new(),
        };
        if let Err(error) = settings {
            let remedy = Some(format!("Correct {}.", data.config().display()));
            checks.insert(
                0,
                Check {
                    name: "config".to_owned(),
                    grade: Grade::Failed,
                    detail: format!("{error:#}"),
                    remedy,
                },
            );
        }
        let failed = checks.iter().any(|check| check.grade == Grade::Failed);
        if self.json {
            print::json(&CheckList { checks })?;
        } else {
            for Check {
                name,
                grade,
                detail,
                remedy,
            } in checks
            {
                let text = remedy.map_or(detail.clone(), |remedy| format!("{detail}\n→ {remedy}"));
                print::line(&format!(
                    "{grade:8}{name:15}{}",
                    text.replace('\n', &format!("\n{:23}", ""))
                ))?;
            }
        }
        Ok(if failed { Exit::Failed } else { Exit::Done })
    }
}

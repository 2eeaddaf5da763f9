//! `doctor`: checks the setup and says what to mend. A running gateway examines itself, since only
//! it knows the flags that it was given.

use super::{Exit, client::Client, print};
use crate::{
    config::{DataDir, Settings},
    health::doctor,
    model::{Check, CheckList, CheckRequest, Grade},
};

const GRADE_WIDTH: usize = 8;
const NAME_WIDTH: usize = 15;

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
                let request = client.post("doctor").json(&CheckRequest {
                    notify: self.notify,
                });
                client.json::<CheckList>(request).await?.checks
            }
            (_, Ok(settings)) => {
                let doctor = doctor::Doctor {
                    data,
                    settings,
                    running: None,
                };
                doctor.examine(self.notify).await
            }
            _ => Vec::new(),
        };
        if let Err(error) = settings {
            let remedy = Some(message!(
                "remedy-fix-config",
                config = data.config().display()
            ));
            checks.insert(
                0,
                Check {
                    name: "config".to_owned(),
                    grade: Grade::Failed,
                    detail: (&error).into(),
                    remedy,
                },
            );
        }
        let failed = checks.iter().any(|check| check.grade == Grade::Failed);
        if self.json {
            print::json(&CheckList { checks })?;
        } else {
            for check in &checks {
                print::line(&describe(check))?;
            }
        }
        Ok(if failed { Exit::Failed } else { Exit::Done })
    }
}

fn describe(check: &Check) -> String {
    let text = match &check.remedy {
        Some(remedy) => format!("{}\n→ {remedy}", check.detail),
        None => check.detail.to_string(),
    };
    let indent = " ".repeat(GRADE_WIDTH + NAME_WIDTH);
    let text = text.replace('\n', &format!("\n{indent}"));
    format!(
        "{}{:NAME_WIDTH$}{text}",
        print::grade(check.grade, GRADE_WIDTH),
        check.name
    )
}

//! `rehearse`: tries a dsh with the gateway, and reports how each step went.

use std::path::PathBuf;

use super::{BadUsage, Exit, print, progress::Progress};
use crate::{
    config::{DataDir, Settings, values::WantedRelease},
    health::compatibility,
    model::{Grade, Message, Rehearsal, StepResult},
    rehearsal, server,
    supervisor::{self, Program},
};

const GRADE_WIDTH: usize = 8;
const NAME_WIDTH: usize = 10;

#[derive(clap::Args)]
pub struct Rehearse {
    /// The dsh to try [default: the one that this data folder uses]
    #[arg(long, value_name = "PATH")]
    dsh: Option<PathBuf>,
    /// Install this npm release, or `latest`, in the data folder and try it
    #[arg(long, value_name = "VERSION", conflicts_with = "dsh")]
    dsh_version: Option<WantedRelease>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Rehearse {
    pub async fn run(self, data: &DataDir) -> anyhow::Result<Exit> {
        let flags = Settings {
            dsh: self.dsh,
            dsh_version: self.dsh_version,
            ..Settings::default()
        };
        let settings =
            Settings::load(data, flags).map_err(|error| BadUsage(format!("{error:#}")))?;
        data.create()?;
        let line = Progress::new();
        let progress = |step: Message| line.step(&step.to_string());
        let prepare = async {
            let source = supervisor::source(data, &settings, progress).await?;
            Program::prepare(data, &source, progress).await
        };
        let program = prepare.await;
        line.finish();
        let mut report = match &program {
            Ok(program) => rehearsal::rehearse(data, program, server::start_for_rehearsal).await?,
            Err(error) => rehearsal::failed_to_start(None, error),
        };
        rehearsal::hide_paths(&mut report, data);
        if let Ok(program) = &program {
            compatibility::record(data, &program.release, &report)?;
        }
        if self.json {
            print::json(&report)?;
        } else {
            print::line(&describe(&report))?;
        }
        Ok(if report.ok { Exit::Done } else { Exit::Failed })
    }
}

fn describe(report: &Rehearsal) -> String {
    use std::env::consts::{ARCH, OS};
    let gateway = env!("CARGO_PKG_VERSION");
    let dsh = report.dsh_version.as_deref().unwrap_or("?");
    let indent = " ".repeat(GRADE_WIDTH + NAME_WIDTH);
    let mut lines = vec![format!("dsh-gateway {gateway}, dsh {dsh}, {OS} {ARCH}")];
    for StepResult { name, ok, detail } in &report.steps {
        let grade = print::grade(if *ok { Grade::Ok } else { Grade::Failed }, GRADE_WIDTH);
        let detail = detail.trim_end().replace('\n', &format!("\n{indent}"));
        lines.push(format!("{grade}{name:NAME_WIDTH$}{detail}"));
    }
    lines.push(report.summary());
    lines.join("\n")
}

//! `resume`: goes on with an op that has not ended well.

use super::{BadUsage, Exit, attendance::Attendance, background, environment};
use crate::{
    config::DataDir,
    model::{Money, ResumeRequest},
};

#[derive(clap::Args)]
pub struct Resume {
    op_id: String,
    /// For its further work [default: as much as it had]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<f64>,
    /// A new limit, which counts what it has spent so far
    #[arg(long, value_name = "CNY")]
    max_cost: Option<Money>,
    /// Give it this variable of yours again, after a restart has lost its value (repeatable)
    #[arg(long, value_name = "NAME")]
    env: Vec<String>,
    #[command(flatten)]
    attendance: Attendance,
}

impl Resume {
    pub async fn run(self, data: &DataDir) -> anyhow::Result<Exit> {
        // JSON would turn infinity and NaN into null, which means the default.
        if self.timeout.is_some_and(|seconds| !seconds.is_finite()) {
            return Err(BadUsage(t!("timeout-not-a-number")).into());
        }
        let client = background::client(data).await?;
        let request = ResumeRequest {
            env: environment::for_op(&self.env, client.is_remote())?,
            timeout: self.timeout,
            max_cost: self.max_cost,
        };
        background::show_until_ready(&client).await?;
        self.attendance
            .attend(&client, client.resume(&self.op_id, &request))
            .await
    }
}

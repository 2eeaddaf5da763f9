//! Writes a ledger with the past month's ops, for `features.js`.
//!
//! Its arguments are the file, the number of ops, and the projects' folders.

mod month;

use anyhow::Context;
use dsh_gateway::{
    ledger::{self, Ledger},
    model::Time,
    tariff::Tariffs,
};

use self::month::{MONTH_MS, Month, OPS_A_SESSION};

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    // Cargo adds `--bench`.
    let mut arguments = std::env::args().skip(1).filter(|word| word != "--bench");
    let Some(file) = arguments.next().map(std::path::PathBuf::from) else {
        return Ok(());
    };
    let ops: i64 = arguments.next().context("the number of ops")?.parse()?;
    let month = Month {
        start: Time(Time::now().0 - MONTH_MS),
        sessions: ops / OPS_A_SESSION,
        projects: arguments.collect(),
    };
    ledger::file::create(&file)?;
    let ledger = Ledger::open(&file, Tariffs::default(), Vec::new()).await?;
    month.write_to(&ledger).await?;
    Ok(ledger.close().await?)
}

//! Follows `config.toml` while the gateway runs, and runs the workers that its settings call for.

use std::{sync::Arc, time::Duration};

use tokio::time::sleep;

use super::notifying::Notifying;
use crate::{api::App, config::Settings, model::Message, notify::Target, tariff::Tariffs};

const LOOK_EVERY: Duration = Duration::from_millis(500);
const WARNING: &str = "config";

pub async fn run(app: Arc<App>) {
    let (mut taken, mut notifying) = (None, Notifying::default());
    loop {
        let contents = tokio::select! {
            contents = next_contents(&app, &taken) => contents,
            failure = notifying.next_panic() => std::panic::resume_unwind(failure.into_panic()),
        };
        let is_first = taken.replace(contents).is_none();
        match take(&app).await {
            Ok(()) if is_first => {}
            Ok(()) => tracing::info!("took the changes of config.toml"),
            Err(error) => {
                let detail = message!("config-not-taken", error = Message::from(&error));
                app.status
                    .warn(WARNING, "config", detail, message!("remedy-mend-config"));
            }
        }
        notifying.follow_settings(&app);
    }
}

/// Once two looks agree, since an editor may empty the file before it writes it.
async fn next_contents(app: &App, taken: &Option<Vec<u8>>) -> Vec<u8> {
    let mut last = None;
    loop {
        let contents = tokio::fs::read(app.data.config()).await.unwrap_or_default();
        let is_new = taken.as_ref() != Some(&contents);
        if is_new && (taken.is_none() || last.as_ref() == Some(&contents)) {
            return contents;
        }
        last = Some(contents);
        sleep(LOOK_EVERY).await;
    }
}

/// Nothing is taken from a file with a mistake in it.
async fn take(app: &App) -> anyhow::Result<()> {
    let Some(flags) = &app.settings.flags else {
        return Ok(());
    };
    let newer = Settings::load(&app.data, (**flags).clone())?;
    let settings = app.settings.following(&newer);
    let targets = Target::all(&settings, &app.data)?;
    let tariffs = Tariffs::new(&settings.price, &settings.holidays, &settings.workdays);
    let subscriptions = targets.iter().map(|target| target.subscription()).collect();
    app.live.set(settings);
    app.ledger.follow(tariffs, subscriptions).await;
    match app.settings.needs_restart_for(&newer) {
        true => app.status.warn(
            WARNING,
            "config",
            message!("config-needs-restart"),
            message!("remedy-restart-for-config"),
        ),
        false => app.status.withdraw_warning(WARNING),
    }
    Ok(())
}

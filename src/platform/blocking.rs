//! Keeps slow work off the threads that serve requests and steps.

use crate::model::{ErrorCode, Problem};

pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Problem> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|crash| Problem::new(ErrorCode::Internal, crash.to_string()))
}

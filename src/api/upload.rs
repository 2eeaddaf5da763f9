//! Reads a request's whole body, with a bound on the memory and on the HTTP thread's time.

use std::{mem::take, time::Duration};

use axum::extract::Request;
use futures_util::StreamExt;
use http::{StatusCode, header};
use tokio::{
    runtime::Handle,
    sync::{Semaphore, SemaphorePermit},
    time::timeout,
};

use crate::{
    model::{ErrorCode, Problem},
    text::{self, messages::in_this_language},
};

const BODY_IDLE: Duration = Duration::from_secs(30);
/// A longer body is parsed on a blocking thread.
const MAX_INLINE: usize = 64 << 10;
/// A longer body needs a permit. No route that is open without a credential takes one so long.
const MAX_WITHOUT_PERMIT: usize = 1 << 20;

/// Each large body is held in several forms while it is worked on, so others wait unread.
static LARGE_BODIES: Semaphore = Semaphore::const_new(2);

/// A body that has arrived. Keep it for as long as what was parsed from it is worked on.
pub struct Upload {
    bytes: Vec<u8>,
    _permit: Option<SemaphorePermit<'static>>,
}

impl Upload {
    pub async fn read(request: Request, max: usize) -> Result<Self, Problem> {
        let too_large = || Problem::new(ErrorCode::TooLarge, t!("body-too-large", kib = max >> 10));
        let declared = request
            .headers()
            .get(header::CONTENT_LENGTH)
            .and_then(|length| length.to_str().ok()?.parse::<usize>().ok());
        if declared > Some(max) {
            return Err(too_large());
        }
        let stalled = |_| Problem {
            status: StatusCode::REQUEST_TIMEOUT,
            ..Problem::new(ErrorCode::BadBody, t!("body-stalled"))
        };
        let mut chunks = request.into_body().into_data_stream();
        let (mut bytes, mut permit) = (Vec::new(), None);
        while let Some(chunk) = timeout(BODY_IDLE, chunks.next()).await.map_err(stalled)? {
            bytes.extend_from_slice(&chunk.map_err(bad_body)?);
            if bytes.len() > max {
                return Err(too_large());
            }
            if bytes.len() > MAX_WITHOUT_PERMIT && permit.is_none() {
                permit = LARGE_BODIES.acquire().await.ok();
            }
        }
        Ok(Self {
            bytes,
            _permit: permit,
        })
    }

    /// Gives the body as text to `parse`, and frees it.
    pub async fn parse<T: Send + 'static>(
        &mut self,
        parse: impl FnOnce(&str) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let bytes = take(&mut self.bytes);
        let is_short = bytes.len() <= MAX_INLINE;
        let parsing = async move {
            let text = text::decode(&bytes).map_err(bad_body)?;
            drop(bytes);
            parse(&text)
        };
        if is_short {
            return parsing.await;
        }
        // It is a future only because a task is what carries the reader's language.
        let parsing = in_this_language(parsing);
        tokio::task::spawn_blocking(|| Handle::current().block_on(parsing))
            .await
            .map_err(|crash| Problem::new(ErrorCode::Internal, crash.to_string()))?
    }
}

fn bad_body(error: impl ToString) -> Problem {
    Problem::new(ErrorCode::BadBody, error.to_string())
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    async fn upload(length: usize) -> Upload {
        let request = Request::new(vec![b' '; length].into());
        Upload::read(request, usize::MAX).await.unwrap()
    }

    #[tokio::test]
    async fn only_a_short_body_is_parsed_on_the_thread_that_serves_requests() {
        for (length, is_here) in [(MAX_INLINE, true), (MAX_INLINE + 1, false)] {
            let mut upload = upload(length).await;
            let parser = upload.parse(|_| Ok(thread::current().id())).await.unwrap();
            assert_eq!(parser == thread::current().id(), is_here);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_third_large_body_waits_for_a_permit_and_small_ones_do_not() {
        let large = || upload(MAX_WITHOUT_PERMIT + 1);
        let (first, _second) = (large().await, large().await);
        assert!(timeout(BODY_IDLE * 2, large()).await.is_err());
        assert!(timeout(BODY_IDLE, upload(MAX_WITHOUT_PERMIT)).await.is_ok());
        drop(first);
        assert!(timeout(BODY_IDLE, large()).await.is_ok());
    }
}

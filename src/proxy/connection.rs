//! One connection to dsh, driven by whichever task has a request on it.
//!
//! A task for each connection would cost two more switches between tasks for every request.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, Waker},
    time::Duration,
};

use axum::BoxError;
use http::{Request, Response};
use hyper::{
    body::Incoming,
    client::conn::{TrySendError, http1},
};
use hyper_util::rt::TokioIo;
use tokio::{
    net::TcpStream,
    runtime::Handle,
    time::{Instant, Sleep, timeout},
};

use super::body::{Polled, Upload};
use crate::{
    dsh::Endpoint,
    model::{ErrorCode, Problem},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A client that stops reading holds a few of these. It is also the most that the head of dsh's
/// reply may take.
const BUFFER: usize = 64 * 1024;

type Driver = Pin<Box<dyn Future<Output = hyper::Result<()>> + Send>>;
pub type Reply = Result<Response<Incoming>, TrySendError<Request<Upload>>>;

pub struct Connection {
    sender: http1::SendRequest<Upload>,
    /// Does all reading and writing. `None` once the connection has ended.
    driver: Option<Driver>,
    /// Kept between requests, since moving a timer on costs less than setting a new one.
    reply_timer: Pin<Box<Sleep>>,
    pub endpoint: Arc<Endpoint>,
}

/// For polling what only the driver can complete. Whoever polls that has just polled the driver,
/// so a wake-up would be wasted.
fn without_wake_up() -> Context<'static> {
    Context::from_waker(Waker::noop())
}

impl Connection {
    pub async fn open(endpoint: &Arc<Endpoint>) -> Result<Self, Problem> {
        let authority = &endpoint.address.authority;
        let open = async {
            let tcp = timeout(CONNECT_TIMEOUT, TcpStream::connect(authority)).await??;
            tcp.set_nodelay(true)?;
            let handshake = http1::Builder::new()
                .writev(false)
                .max_buf_size(BUFFER)
                .handshake(TokioIo::new(tcp));
            Ok::<_, BoxError>(handshake.await?)
        };
        let (sender, driver) = open.await.map_err(|error| {
            let detail = t!("upstream-unreachable", authority, error);
            Problem::new(ErrorCode::DshUnreachable, detail)
        })?;
        Ok(Self {
            sender,
            driver: Some(Box::pin(driver.with_upgrades())),
            reply_timer: Box::pin(tokio::time::sleep(Duration::ZERO)),
            endpoint: endpoint.clone(),
        })
    }

    /// Its errors reach the request or the body that they concern.
    fn drive(&mut self, cx: &mut Context) {
        if let Some(driver) = &mut self.driver
            && driver.as_mut().poll(cx).is_ready()
        {
            self.driver = None;
        }
    }

    /// The head of the reply, or `None` if `patience` passes with no reply and no upload.
    pub async fn send(&mut self, request: Request<Upload>, patience: Duration) -> Option<Reply> {
        let progress = request.body().progress();
        let mut reply = std::pin::pin!(self.sender.try_send_request(request));
        self.reply_timer.as_mut().reset(Instant::now() + patience);
        std::future::poll_fn(|cx| {
            self.drive(cx);
            // When a task has used up its turn, tokio holds back even a reply that is there.
            let reply = std::pin::pin!(tokio::task::coop::unconstrained(&mut reply));
            if let Poll::Ready(reply) = reply.poll(&mut without_wake_up()) {
                return Poll::Ready(Some(reply));
            }
            while self.reply_timer.as_mut().poll(cx).is_ready() {
                if !progress.has_moved() {
                    return Poll::Ready(None);
                }
                self.reply_timer.as_mut().reset(Instant::now() + patience);
            }
            Poll::Pending
        })
        .await
    }

    pub fn poll_body(&mut self, cx: &mut Context, body: &mut Incoming) -> Polled {
        let mut next_frame = || http_body::Body::poll_frame(Pin::new(body), &mut without_wake_up());
        let mut frame = next_frame();
        if frame.is_pending() {
            self.drive(cx);
            frame = next_frame();
        }
        frame.map_err(Into::into)
    }

    /// Whether it can take a request. This is also when it notices that dsh has closed it.
    pub fn is_idle(&mut self) -> bool {
        self.drive(&mut without_wake_up());
        self.driver.is_some() && self.sender.is_ready()
    }

    /// Lets an upload that dsh has answered early, or an upgrade, come to its end.
    pub fn finish_apart(self) {
        if let (Some(driver), Ok(runtime)) = (self.driver, Handle::try_current()) {
            runtime.spawn(driver);
        }
    }
}

//! Forwards requests to dsh, streaming both ways.
//!
//! It may use `gate` for who is asking, `dsh` and `status` for where dsh is, and `config` and
//! `model`. It never touches the ledger.

mod body;
mod compress;
mod deflate;
pub mod embedding;
mod event_stream;
mod file_cache;
mod files;
mod frames;
mod headers;
mod index;
pub mod pictures;
mod pool;
mod redirects;
mod socket;

use std::{sync::Arc, time::Duration};

use axum::{body::Body, response::Response};
use http::{Method, Request, StatusCode, header};
use http_body::Body as _;
use tokio_util::task::TaskTracker;

use self::{
    body::Upload,
    deflate::Terms,
    files::{Files, Wanted},
    pictures::Pictures,
    pool::Pool,
};
pub use self::{
    body::{Admitted, IdleTimer},
    compress::{Coding, compressed},
    headers::is_type,
};
use crate::{
    config::{Settings, Timeouts},
    dsh::{Endpoint, Upstream, web},
    gate::{Identity, Place, Visitor},
    health::Status,
    model::{ErrorCode, Problem, State},
};

/// Long enough to hide the instant between dsh printing its address and our learning it.
const ENDPOINT_TIMEOUT: Duration = Duration::from_millis(200);

pub struct Proxy {
    upstream: Arc<Upstream>,
    status: Status,
    pool: Arc<Pool>,
    files: Files,
    timeouts: Timeouts,
    /// Upgraded sockets outlive their connections' tasks, and join the drain through this.
    tasks: TaskTracker,
}

impl Proxy {
    pub fn new(
        upstream: Arc<Upstream>,
        status: Status,
        settings: &Settings,
        tasks: TaskTracker,
        pictures: Pictures,
    ) -> Self {
        let timeouts = settings.timeouts;
        Self {
            upstream,
            status,
            pool: Arc::new(Pool::new(timeouts.upstream.0)),
            files: Files::new(pictures, settings.has_remote_users()),
            timeouts,
            tasks,
        }
    }

    pub async fn picture(&self, name: &str) -> Result<Response, Problem> {
        let picture = self.files.pictures.serve(name).await;
        picture.ok_or_else(|| Problem::new(ErrorCode::NotFound, t!("picture-unknown")))
    }

    /// A socket is compressed if its request has a [`Place`] that is not local among its extensions.
    pub async fn forward(
        &self,
        mut request: Request<Admitted>,
        visitor: &Visitor,
    ) -> Result<Response, Problem> {
        let endpoint = self.endpoint().await?;
        let upgrade =
            headers::wants_socket(request.headers())?.then(|| hyper::upgrade::on(&mut request));
        let (mut head, body) = request.into_parts();
        let may_be_index = matches!(head.method, Method::GET | Method::HEAD)
            && !head.uri.path().starts_with("/api/");
        let at_index_path = web::is_index_path(head.uri.path());
        let is_guest = matches!(visitor.identity, Identity::Guest(_));
        let wanted_file = Wanted::by(&head, is_guest);
        let is_remote_socket = upgrade.is_some()
            && head
                .extensions
                .get::<Place>()
                .is_some_and(|place| !place.local);
        let deflate = is_remote_socket
            .then(|| Terms::offered_in(&head.headers))
            .flatten();
        headers::for_upstream(&mut head, &endpoint, upgrade.is_some(), may_be_index)?;
        if is_guest {
            headers::as_stranger(&mut head.headers);
        }

        // dsh refuses a stale cookie before it acts, so a request with no body to lose can be sent
        // again.
        let spare = (body.is_end_stream() && endpoint.can_log_in()).then(|| head.clone());
        let upload = Upload::new(body, self.timeouts.idle.0);
        let mut response = self
            .pool
            .send(&endpoint, Request::from_parts(head, upload))
            .await
            .map_err(|problem| self.explain(problem))?;
        if response.status() == StatusCode::UNAUTHORIZED && !is_guest {
            let renewed = Box::pin(self.upstream.log_in(&endpoint))
                .await
                .unwrap_or(false);
            if renewed && let Some(mut head) = spare {
                if let Some(cookie) = endpoint.cookie() {
                    head.headers.insert(header::COOKIE, cookie);
                }
                response = self
                    .pool
                    .send(&endpoint, Request::from_parts(head, Upload::empty()))
                    .await?;
            } else if !renewed && self.status.get().state != State::Ready {
                return Err(self.status.not_ready());
            }
        }

        let switched = response.status() == StatusCode::SWITCHING_PROTOCOLS;
        headers::for_downstream(response.headers_mut(), switched);
        if switched {
            let client = upgrade.ok_or_else(|| {
                Problem::new(ErrorCode::DshFailed, t!("upstream-upgrade-unasked"))
            })?;
            // A dsh or a plugin that has agreed on an extension is left to it.
            let extensions = header::SEC_WEBSOCKET_EXTENSIONS;
            let deflate = deflate.filter(|_| !response.headers().contains_key(&extensions));
            if let Some(reply) = deflate.as_ref().and_then(Terms::reply) {
                response.headers_mut().insert(extensions, reply);
            }
            let relay = socket::relay(
                client,
                hyper::upgrade::on(&mut response),
                deflate,
                self.timeouts,
                visitor.disconnect.clone(),
            );
            self.tasks.spawn(relay);
            return Ok(response.map(|_| Body::empty()));
        }
        redirects::keep_at_gateway(response.headers_mut(), &endpoint.origin);
        let hana_origin = visitor.identity.hana_origin();
        if let Some(framers) = visitor.identity.framers() {
            embedding::admit_hana(response.headers_mut(), &framers);
        }
        // The gateway alone decides who frames dsh's page.
        if !is_guest && !at_index_path {
            embedding::restate_frame_options(response.headers_mut());
        }
        if response.status().is_client_error() || response.status().is_server_error() {
            response
                .headers_mut()
                .insert(header::CACHE_CONTROL, headers::NO_STORE);
        }

        if headers::is_type(response.headers(), "text/event-stream") {
            let interval = self.timeouts.ping.0;
            let disconnect = visitor.disconnect.clone();
            return Ok(response
                .map(|body| event_stream::keep_alive(body.into_endless(), interval, disconnect)));
        }
        let response = response.map(Body::new);
        if may_be_index && !is_guest && index::is_page(&response) {
            // Of a dsh that we do not know, we cannot tell the index from other pages.
            if at_index_path || self.upstream.client().is_none() {
                return Ok(index::rewrite(response, hana_origin));
            }
            return Ok(Box::pin(index::rewrite_if_index(response, hana_origin)).await);
        }
        if let Some(wanted) = wanted_file
            && files::is_file(&response)
        {
            return Box::pin(self.files.serve(wanted, response)).await;
        }
        Ok(response)
    }

    async fn endpoint(&self) -> Result<Arc<Endpoint>, Problem> {
        if let Some(endpoint) = self.upstream.endpoint() {
            return Ok(endpoint);
        }
        let mut endpoints = self.upstream.endpoints();
        let found =
            tokio::time::timeout(ENDPOINT_TIMEOUT, endpoints.wait_for(Option::is_some)).await;
        if let Ok(Ok(found)) = found
            && let Some(endpoint) = found.clone()
        {
            return Ok(endpoint);
        }
        Err(self.status.not_ready())
    }

    /// The supervisor or the observer may know better than a refused connection why dsh is away.
    fn explain(&self, problem: Problem) -> Problem {
        let away = matches!(
            self.status.get().state,
            State::Failed | State::Starting | State::Installing
        );
        if problem.code == ErrorCode::DshUnreachable && away {
            self.status.not_ready()
        } else {
            problem
        }
    }
}

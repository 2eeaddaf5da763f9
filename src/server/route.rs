//! The path of every request: admit, authenticate, route, and finish the response.

use std::{sync::Arc, time::Instant};

use axum::{
    Router,
    body::Body,
    response::{IntoResponse, Redirect, Response},
};
use http::{HeaderValue, Method, Request, StatusCode, Uri, Version, header, request::Parts};
use hyper::body::Incoming;
use tower::ServiceExt;

use super::limiter::Permit;
use crate::{
    api::{self, App, pages},
    dsh::{SearchCall, web},
    gate::{Guest, GuestAction, Identity, Peer, Received, Visitor},
    model::{ErrorCode, Problem},
    proxy::{self, Admitted, Coding, Proxy, embedding, pictures},
};

pub struct Gateway {
    app: Arc<App>,
    proxy: Proxy,
    api: Router,
    open_api: Router,
}

impl Gateway {
    pub fn new(app: Arc<App>, proxy: Proxy) -> Self {
        Self {
            api: api::routes(app.clone()),
            open_api: api::open_routes(app.clone()),
            app,
            proxy,
        }
    }

    pub async fn respond(
        &self,
        request: Request<Incoming>,
        peer: Peer,
        permit: &Permit,
    ) -> Response {
        let wants_page = pages::is_navigation(request.headers());
        let coding = if request.method() == Method::HEAD {
            None
        } else {
            Coding::accepted_by(request.headers())
        };
        let began = Instant::now();
        let mut visitor = None;
        let mut response = self
            .route(request, peer, &mut visitor)
            .await
            .unwrap_or_else(Problem::into_response);
        if visitor.is_some() {
            permit.mark_authenticated();
        }
        if let Some(problem) = response.extensions().get::<Problem>() {
            tracing::debug!(code = %problem.code, "refused");
            if wants_page {
                response = pages::problem(problem);
            }
        }
        // An event stream watches `disconnect` itself, and a refusal should arrive whole.
        let is_device = visitor
            .as_ref()
            .is_some_and(|visitor| visitor.identity.is_revocable());
        if is_device
            && response.status().is_success()
            && !proxy::is_type(response.headers(), "text/event-stream")
        {
            response =
                response.map(|body| Body::new(self.app.gate.revocable(body, visitor.as_ref())));
        }
        let policy = match visitor.as_ref().map(|visitor| &visitor.identity) {
            Some(Identity::Guest(Guest::Preview)) => embedding::preview_policy(),
            identity => embedding::policy(identity.and_then(Identity::framers).as_deref()),
        };
        response
            .headers_mut()
            .append(header::CONTENT_SECURITY_POLICY, policy);
        self.app
            .metrics
            .count_response(response.status().as_u16(), began.elapsed());
        tracing::debug!(status = response.status().as_u16(), "answered");
        match coding {
            Some(coding) => proxy::compressed(response, coding),
            None => response,
        }
    }

    async fn route(
        &self,
        request: Request<Incoming>,
        peer: Peer,
        admitted: &mut Option<Visitor>,
    ) -> Result<Response, Problem> {
        let (mut head, body) = request.into_parts();
        let body = Received::new(body, head.version);
        peer.refuse_dsh()?;
        check_framing(&head)?;
        let place = match self.app.gate.origins.admit(&head, peer) {
            Ok(place) => place,
            Err(refusal) if refusal.code == ErrorCode::ForeignOrigin && api::is_decision(&head) => {
                return Ok(self.decide_from_another_site(head, body).await);
            }
            Err(refusal) => {
                let action = self.app.gate.admit_guest(&head, peer).ok_or(refusal)?;
                return Box::pin(self.serve_guest(action, head, body, admitted)).await;
            }
        };
        if api::is_open(head.uri.path()) {
            head.extensions.insert((peer, place));
            let visitor = self.app.gate.authenticate(&head, peer, place).await.ok();
            let body = self.app.gate.revocable(body, visitor.as_ref());
            if let Some(visitor) = visitor {
                head.extensions.insert(visitor);
            }
            return Ok(call(&self.open_api, head, body).await);
        }
        let visitor = match self.app.gate.authenticate(&head, peer, place).await {
            Ok(visitor) => admitted.insert(visitor),
            Err(refusal) => {
                let action = self.app.gate.admit_guest(&head, peer).ok_or(refusal)?;
                return Box::pin(self.serve_guest(action, head, body, admitted)).await;
            }
        };
        let body = self.app.gate.revocable(body, Some(visitor));

        let path = head.uri.path();
        if matches!(path, "/webui" | "/webui/") {
            return Box::pin(self.webui(head, body, visitor)).await;
        }
        if let Some(name) = path.strip_prefix(pictures::PATH) {
            return Box::pin(self.proxy.picture(name)).await;
        }
        let searches = SearchCall::is_at(path) && self.app.upstream.client().is_some();
        let is_ours = path.starts_with("/gateway/") || matches!(path, "/gateway" | "/webui/health");
        if searches || is_ours {
            head.extensions.insert(visitor.clone());
            return Ok(call(&self.api, head, body).await);
        }
        let begins_sign_in = path == web::SIGN_IN_START && head.method == Method::POST;
        if head.headers.contains_key(header::UPGRADE) {
            head.extensions.insert(place);
        }
        let response = self
            .proxy
            .forward(Request::from_parts(head, body), visitor)
            .await?;
        if begins_sign_in && response.status().is_success() {
            self.app.gate.sign_in.begin(visitor.disconnect.clone());
        }
        Ok(response)
    }

    /// No cookie is looked at, so the caller has the link's own rights and no more.
    async fn decide_from_another_site(&self, head: Parts, body: Received) -> Response {
        let body = self.app.gate.revocable(body, None);
        let mut response = call(&self.open_api, head, body).await;
        let anyone = HeaderValue::from_static("*");
        response
            .headers_mut()
            .insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, anyone);
        response
    }

    async fn serve_guest(
        &self,
        action: GuestAction,
        mut head: Parts,
        body: Received,
        admitted: &mut Option<Visitor>,
    ) -> Result<Response, Problem> {
        let no_store = [(header::CACHE_CONTROL, "no-store")];
        match action {
            GuestAction::SetCookie(cookie) => {
                let cookie = [(header::SET_COOKIE, cookie)];
                Ok((StatusCode::NO_CONTENT, no_store, cookie).into_response())
            }
            GuestAction::Redirect(address) => {
                let redirect = Redirect::temporary(&address);
                Ok((no_store, redirect).into_response())
            }
            GuestAction::Forward(guest, target) => {
                let guest = admitted.insert(guest);
                head.uri = target;
                let body = self.app.gate.revocable(body, Some(guest));
                let response = self
                    .proxy
                    .forward(Request::from_parts(head, body), guest)
                    .await?;
                if matches!(guest.identity, Identity::Guest(Guest::SignIn)) {
                    self.app.gate.sign_in.callback_answered(response.status());
                }
                Ok(response)
            }
        }
    }

    async fn webui(
        &self,
        mut head: Parts,
        body: Admitted,
        visitor: &Visitor,
    ) -> Result<Response, Problem> {
        let mut cookie = None;
        let mut elsewhere = None;
        if matches!(visitor.identity, Identity::Surface) {
            let (frame_cookie, clean_address) = api::enter_frame(&self.app, &head.uri)?;
            cookie = Some(frame_cookie);
            elsewhere = clean_address;
        }
        // A spent ticket is no secret, so the page comes at once, with no redirect to hide it.
        if let Identity::Ticket(frame) = &visitor.identity {
            cookie = Some(self.app.gate.frame_cookie(frame)?);
        }
        // dsh's page finds its files relative to its own address, which a trailing slash would
        // move.
        if elsewhere.is_none()
            && let Some(target) = head.uri.path_and_query()
            && target.path().ends_with('/')
        {
            elsewhere = Some(target.as_str().replacen("/webui/", "/webui", 1));
        }
        let mut response = match elsewhere {
            Some(address) => {
                let no_store = [(header::CACHE_CONTROL, "no-store")];
                (no_store, Redirect::to(&address)).into_response()
            }
            None => {
                head.uri = Uri::from_static("/");
                self.proxy
                    .forward(Request::from_parts(head, body), visitor)
                    .await?
            }
        };
        if let Some(cookie) = cookie {
            response.headers_mut().insert(header::SET_COOKIE, cookie);
        }
        Ok(response)
    }
}

async fn call(router: &Router, head: Parts, body: Admitted) -> Response {
    let request = Request::from_parts(head, Body::new(body));
    let Ok(mut response) = Box::pin(router.clone().oneshot(request)).await;
    let headers = response.headers_mut();
    headers
        .entry(header::CACHE_CONTROL)
        .or_insert(HeaderValue::from_static("no-store"));
    // An op's output is the model's text, and must never be taken for a page.
    headers.insert(
        header::X_CONTENT_TYPE_OPTIONS,
        HeaderValue::from_static("nosniff"),
    );
    response
}

/// hyper refuses most ambiguous framing, and frames every body afresh towards dsh. What it lets by
/// is refused here: a list of transfer codings (RFC 9112 §6.1), and tunnels.
fn check_framing(request: &Parts) -> Result<(), Problem> {
    let mut codings = request.headers.get_all(header::TRANSFER_ENCODING).iter();
    let plain = codings.next().is_none_or(|only| {
        let sole_length =
            codings.next().is_none() && !request.headers.contains_key(header::CONTENT_LENGTH);
        sole_length
            && only.as_bytes().eq_ignore_ascii_case(b"chunked")
            && request.version == Version::HTTP_11
    });
    if !plain {
        return Err(Problem::new(
            ErrorCode::BadFraming,
            t!("body-framing-invalid"),
        ));
    }
    if request.method == Method::CONNECT {
        return Err(Problem::new(
            ErrorCode::BadMethod,
            t!("connect-method-refused"),
        ));
    }
    Ok(())
}

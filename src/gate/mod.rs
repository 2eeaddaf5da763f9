//! The one gate: the Host and Origin check, then a credential check. Everything is denied by
//! default.
//!
//! It may use `config`, `model`, `secret`, the ledger's devices and `dsh::web`'s paths. It never
//! calls dsh.

mod devices;
mod frames;
mod guests;
mod links;
mod origins;
mod peers;
mod previews;
mod received;
mod revocable;
mod sessions;
mod sign_in;
mod surface;

use std::{net::IpAddr, sync::Arc};

use cookie::{Cookie, SameSite};
use http::{HeaderMap, HeaderValue, Method, header, request::Parts};
use tokio_util::sync::CancellationToken;

pub use self::{
    devices::Devices,
    frames::{Frame, TICKET_QUERY},
    guests::{Guest, GuestAction},
    origins::{Origins, Place},
    peers::{Peers, Process},
    received::Received,
    revocable::Revocable,
    sessions::Login,
    surface::{SURFACE_HEADER, SURFACE_QUERY},
};
use self::{sign_in::SignIn, surface::SurfaceVerifier};
use crate::{
    config::{DataDir, Settings},
    model::{Device, ErrorCode, Problem, Time, secret},
};

const COOKIE_LIFE_MS: i64 = 30 * 24 * 3_600_000;
/// How much of the data folder's hash goes into a cookie's name.
const FOLDER_TAG_LENGTH: usize = 10;

/// The connection that a request came on.
#[derive(Clone, Copy)]
pub struct Peer {
    pub address: IpAddr,
    pub tls: bool,
    pub process: Process,
}

impl Peer {
    /// dsh's agent is outside the gate, whatever credential it holds.
    pub fn refuse_dsh(self) -> Result<(), Problem> {
        let detail = match self.process {
            Process::Ordinary | Process::OfAnotherUser => return Ok(()),
            Process::OfDsh => t!("peer-is-dsh"),
            Process::Unknown => t!("peer-may-be-dsh"),
        };
        Err(Problem::new(
            ErrorCode::DshProcess,
            t!("peer-refused", detail),
        ))
    }
}

/// Whoever passed the gate.
#[derive(Clone)]
pub struct Visitor {
    pub identity: Identity,
    /// Cancelled when its credential is revoked or the gateway stops. Whatever stays open must
    /// watch it.
    pub disconnect: CancellationToken,
}

#[derive(Clone)]
pub enum Identity {
    Adapter,
    /// Hana, with a surface session.
    Surface,
    /// A page in Hana's frame, with the cookie that a surface session was traded for.
    Frame(Frame),
    /// The same page at its first request, which spent a ticket.
    Ticket(Frame),
    Browser(Arc<Device>),
    /// Never reaches the gateway's own routes.
    Guest(Guest),
}

impl Identity {
    /// The credential's name. The audit table adds on whose behalf a client says that it acts.
    pub fn name(&self) -> String {
        match self {
            Self::Adapter => "adapter".to_owned(),
            Self::Surface | Self::Frame(_) | Self::Ticket(_) => "hana".to_owned(),
            Self::Browser(device) => device.audit_name(),
            Self::Guest(_) => "guest".to_owned(),
        }
    }

    /// Whether it is a device, or may be here on a device's behalf.
    pub fn is_revocable(&self) -> bool {
        matches!(self, Self::Browser(_) | Self::Guest(_))
    }

    /// The other origins that may frame this visitor's pages, with spaces between.
    pub fn framers(&self) -> Option<String> {
        match self {
            Self::Frame(frame) | Self::Ticket(frame) => frame.framers(),
            _ => None,
        }
    }

    /// The one other origin that this visitor's pages talk to.
    pub fn hana_origin(&self) -> Option<&str> {
        if let Self::Frame(frame) | Self::Ticket(frame) = self {
            frame.hana_origin.as_deref()
        } else {
            None
        }
    }
}

pub struct Gate {
    pub origins: Origins,
    pub devices: Devices,
    pub sign_in: SignIn,
    pub frame_tickets: frames::Tickets,
    surface: SurfaceVerifier,
    token: String,
    /// Cookies ignore ports, so two gateways on one machine need different names.
    browser_cookie: String,
    frame_cookie: String,
    preview_cookie: String,
    stop: CancellationToken,
}

impl Gate {
    pub fn new(
        data: &DataDir,
        settings: &Settings,
        token: String,
        devices: Devices,
        stop: CancellationToken,
    ) -> Self {
        let folder_hash = secret::digest(data.path().as_os_str().as_encoded_bytes());
        let folder = &folder_hash[..FOLDER_TAG_LENGTH];
        Self {
            origins: Origins::new(&settings.public_url),
            devices,
            sign_in: SignIn::default(),
            frame_tickets: Default::default(),
            surface: SurfaceVerifier {
                key_file: settings.hana_key_file(),
                plugin_id: settings.hana_plugin_id().to_owned(),
            },
            token,
            browser_cookie: format!("dsh-gateway-{folder}"),
            frame_cookie: format!("dsh-gateway-frame-{folder}"),
            preview_cookie: format!("dsh-gateway-preview-{folder}"),
            stop,
        }
    }

    /// Any one valid credential is enough, since a front proxy may add a bearer token of its own.
    /// With none, the first that was presented names the refusal.
    pub async fn authenticate(
        &self,
        request: &Parts,
        peer: Peer,
        place: Place,
    ) -> Result<Visitor, Problem> {
        let visitor = |identity| Visitor {
            identity,
            disconnect: self.stop.clone(),
        };
        let mut refusal = None;
        if let Some(token) = bearer(&request.headers) {
            match self.check_bearer(token, peer, place) {
                Ok(()) => return Ok(visitor(Identity::Adapter)),
                Err(problem) => refusal = Some(problem),
            }
        }
        if place.local
            && let Some(frame) = self.frame_tickets.spend(&request.uri)
        {
            return Ok(visitor(Identity::Ticket(frame)));
        }
        if let Some(token) = surface::token_in(request) {
            match self.check_surface_session(&token, place).await {
                Ok(()) => return Ok(visitor(Identity::Surface)),
                Err(problem) => refusal = refusal.or(Some(problem)),
            }
        }
        let by_cookie = self.check_cookie(request, peer, place);
        by_cookie.map_err(|problem| refusal.unwrap_or(problem))
    }

    fn check_bearer(&self, token: &str, peer: Peer, place: Place) -> Result<(), Problem> {
        if !place.local || peer.tls {
            return Err(unauthorized(&t!("token-needs-loopback")));
        }
        secret::same(token, &self.token)
            .then_some(())
            .ok_or_else(|| unauthorized(&t!("token-wrong")))
    }

    async fn check_surface_session(&self, token: &str, place: Place) -> Result<(), Problem> {
        if !place.local {
            let detail = t!("hana-session-needs-loopback");
            return Err(Problem::new(ErrorCode::PluginSurfaceSessionInvalid, detail));
        }
        self.surface.verify(token).await
    }

    fn check_cookie(&self, request: &Parts, peer: Peer, place: Place) -> Result<Visitor, Problem> {
        let Some(visitor) = self.cookie_holder(&request.headers, place) else {
            return Err(unauthorized(&t!("login-required")));
        };
        // A browser sends a loopback cookie to every port, and so to other users' servers.
        let is_loopback_cookie =
            !matches!(&visitor.identity, Identity::Browser(device) if !device.local);
        if is_loopback_cookie && peer.process == Process::OfAnotherUser {
            let detail = t!("peer-is-other-user");
            return Err(Problem::new(ErrorCode::OtherUser, detail));
        }
        // Every port of a host shares its cookies, and a frame cookie goes with any site's
        // requests.
        let site = request.headers.get("sec-fetch-site");
        let is_cross_site = site.is_some_and(|site| site != "same-origin" && site != "none");
        if is_cross_site && !opens_a_page(request) {
            return Err(Problem::new(
                ErrorCode::CrossSite,
                t!("cookie-used-cross-site"),
            ));
        }
        Ok(visitor)
    }

    fn cookie_holder(&self, headers: &HeaderMap, place: Place) -> Option<Visitor> {
        let mut browser = None;
        for cookie in cookies_in(headers) {
            if cookie.name() == self.frame_cookie && place.local {
                if let Some(frame) = Frame::open(&self.token, cookie.value()) {
                    return Some(Visitor {
                        identity: Identity::Frame(frame),
                        disconnect: self.stop.clone(),
                    });
                }
            } else if cookie.name() == self.browser_cookie {
                browser = browser.or_else(|| self.devices.holder_of(cookie.value()));
            }
        }
        browser
    }

    /// Under Hana's `file://` page the frame is a third party, where only this kind of cookie
    /// survives.
    pub fn frame_cookie(&self, frame: &Frame) -> Result<HeaderValue, Problem> {
        let expires_at = Time(Time::now().0 + COOKIE_LIFE_MS);
        let sealed = frame.seal(&self.token, expires_at);
        set_cookie(
            Cookie::build((&self.frame_cookie, sealed))
                .same_site(SameSite::None)
                .secure(true)
                .partitioned(true),
        )
    }

    /// `Secure` only over HTTPS: Safari drops such a cookie on plain loopback.
    pub fn browser_cookie(&self, secret: &str, place: Place) -> Result<HeaderValue, Problem> {
        set_cookie(
            Cookie::build((&self.browser_cookie, secret))
                .same_site(SameSite::Lax)
                .secure(place.https),
        )
    }
}

fn cookies_in(headers: &HeaderMap) -> impl Iterator<Item = Cookie<'_>> {
    let lines = headers.get_all(header::COOKIE).iter();
    let lines = lines.filter_map(|line| std::str::from_utf8(line.as_bytes()).ok());
    lines.flat_map(Cookie::split_parse).flatten()
}

fn set_cookie(cookie: cookie::CookieBuilder) -> Result<HeaderValue, Problem> {
    let cookie = cookie
        .http_only(true)
        .path("/")
        .max_age(cookie::time::Duration::milliseconds(COOKIE_LIFE_MS));
    HeaderValue::try_from(cookie.to_string())
        .map_err(|error| Problem::new(ErrorCode::BadCookie, error.to_string()))
}

/// Another scheme, such as a front proxy's Basic, is not meant for us.
fn bearer(headers: &HeaderMap) -> Option<&str> {
    let value = headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    let (scheme, token) = value.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

fn unauthorized(detail: &str) -> Problem {
    Problem::new(ErrorCode::Unauthorized, detail)
}

/// Following a link to a page changes nothing, and the site that links cannot read the result.
fn opens_a_page(request: &Parts) -> bool {
    let path = request.uri.path();
    let is_page = matches!(
        path,
        "/" | "/index.html" | "/webui" | "/webui/" | "/gateway" | "/gateway/"
    );
    let mode = request.headers.get("sec-fetch-mode");
    let navigates = mode.is_some_and(|mode| mode == "navigate");
    is_page && request.method == Method::GET && navigates
}

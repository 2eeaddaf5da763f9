//! Getting in: login links for browsers, and the frame cookie for Hana.

use axum::{
    Extension, Json,
    extract::{FromRequest, Request, State},
    response::{Html, IntoResponse, Response},
};
use http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use serde::Deserialize;
use serde_json::json;
use url::form_urlencoded;

use super::{
    App, Shared,
    extract::{Body, Id},
};
use crate::{
    api::pages,
    gate::{Frame, Identity, Login, Peer, Place, SURFACE_QUERY, TICKET_QUERY, Visitor},
    model::{ErrorCode, FrameRequest, LinkRequest, LoginLink, Problem},
    text,
    tls::{self, Tls},
};

const MACHINE_CHARS: usize = 40;

/// A cookie must not be able to mint a way back in that would outlive its own revocation.
pub fn require_adapter(visitor: &Visitor) -> Result<(), Problem> {
    match visitor.identity {
        Identity::Adapter => Ok(()),
        _ => Err(Problem::new(
            ErrorCode::TokenRequired,
            t!("route-needs-bearer-token"),
        )),
    }
}

pub async fn login_link(app: &App, base: &str) -> LoginLink {
    let (code, expires_at) = app.gate.devices.new_code().await;
    LoginLink {
        url: format!("{base}/gateway/login#{code}"),
        expires_at,
        fingerprint: None,
        authority_fingerprint: None,
    }
}

pub async fn new_link(
    State(app): Shared,
    Extension(visitor): Extension<Visitor>,
    request: Request,
) -> Result<Json<LoginLink>, Problem> {
    require_adapter(&visitor)?;
    if !Body::<LinkRequest>::from_request(request, &())
        .await?
        .0
        .remote
    {
        return Ok(Json(login_link(&app, &app.local_url).await));
    }
    let detail = if app.settings.tunnel.is_some() {
        t!("tunnel-address-not-known-yet")
    } else {
        t!("no-public-address")
    };
    let base = app
        .remote_url()
        .ok_or_else(|| Problem::new(ErrorCode::NoPublicAddress, detail))?;
    let mut link = login_link(&app, &base).await;
    // A tunnel's provider shows a certificate of its own.
    let is_tunnelled = app.gate.origins.is_tunnel(&base);
    if let Some(tls) = app.tls.as_ref().filter(|_| !is_tunnelled) {
        let certificate = tls.certificate();
        link.fingerprint = Some(certificate.fingerprint.clone());
        link.authority_fingerprint = certificate.own_authority.as_deref().map(tls::fingerprint);
        let pin = certificate
            .pin
            .iter()
            .filter(|_| leads_to(&app, tls, &base));
        link.url.extend(pin.map(|pin| format!(".{pin}")));
    }
    Ok(Json(link))
}

/// Another name at another port is most likely a front proxy's, which a pin would make `connect`
/// refuse.
fn leads_to(app: &App, listener: &Tls, base: &str) -> bool {
    url::Url::parse(base).is_ok_and(|base| {
        let host = base.host_str().unwrap_or_default();
        base.port_or_known_default() == Some(listener.port()) || app.gate.origins.is_certified(host)
    })
}

pub async fn new_frame_link(
    State(app): Shared,
    Extension(visitor): Extension<Visitor>,
    request: Request,
) -> Result<Json<LoginLink>, Problem> {
    require_adapter(&visitor)?;
    let Body(wanted) = Body::<FrameRequest, 4096>::from_request(request, &()).await?;
    let frame = Frame::new(Some(&wanted.hana_origin), &wanted.ancestors)?;
    let (code, expires_at) = app.gate.frame_tickets.issue(frame);
    Ok(Json(LoginLink {
        url: format!("{}/webui?{TICKET_QUERY}={code}", app.local_url),
        fingerprint: None,
        authority_fingerprint: None,
        expires_at,
    }))
}

/// The authority of the certificate that a peer was shown, if that is the gateway's own.
fn own_authority(app: &App, peer: Peer) -> Option<Vec<u8>> {
    let tls = app.tls.as_ref().filter(|_| peer.tls)?;
    tls.certificate().own_authority.clone()
}

pub async fn login_page() -> Response {
    pages::login()
}

pub async fn login_file(
    State(app): Shared,
    Extension((peer, _)): Extension<(Peer, Place)>,
    Id(name): Id,
) -> Result<Response, Problem> {
    let media_type = [(header::CONTENT_TYPE, "application/x-x509-ca-cert")];
    let file = match &*name {
        "dsh-gateway.crt" => own_authority(&app, peer).map(|der| (media_type, der).into_response()),
        "authority.json" => {
            let fingerprint = own_authority(&app, peer).as_deref().map(tls::fingerprint);
            Some(Json(json!({"fingerprint": fingerprint})).into_response())
        }
        name => pages::login_file(name),
    };
    file.ok_or_else(|| Problem::new(ErrorCode::NotFound, t!("login-file-unknown")))
}

/// The page of the hidden sandboxed frame in dsh's page. Its image brings the preview cookie.
pub async fn preview_frame(State(app): Shared, visitor: Extension<Visitor>) -> Html<String> {
    Html(format!(
        r#"<!doctype html><img src="{}">"#,
        app.gate.preview_ticket(&visitor)
    ))
}

#[derive(Deserialize)]
pub struct LoginRequest {
    code: String,
}

pub async fn log_in(
    State(app): Shared,
    Extension((peer, place)): Extension<(Peer, Place)>,
    headers: HeaderMap,
    visitor: Option<Extension<Visitor>>,
    Body(request): Body<LoginRequest, 1024>,
) -> Result<Response, Problem> {
    let agent = headers
        .get(header::USER_AGENT)
        .and_then(|agent| agent.to_str().ok())
        .unwrap_or_default();
    let device_id = visitor
        .as_ref()
        .and_then(|visitor| match &visitor.identity {
            Identity::Browser(device) => Some(&*device.device_id),
            _ => None,
        });
    let login = Login {
        fragment: &request.code,
        name: device_name(agent),
        from: peer.address,
        local: place.local,
        device_id,
    };
    let secret = app.gate.devices.log_in(login).await?;
    Ok((
        StatusCode::NO_CONTENT,
        [(header::SET_COOKIE, app.gate.browser_cookie(&secret, place)?)],
    )
        .into_response())
}

/// A device's name until it is given one, in its own language. Each list is in the order in which
/// browsers imitate one another.
fn device_name(user_agent: &str) -> String {
    if let Some(machine) = user_agent.strip_prefix("dsh-gateway on ") {
        let machine = text::one_line(machine, MACHINE_CHARS);
        return t!("device-default-name-cli", machine);
    }
    let first = |names: &[(&str, &str)]| {
        names
            .iter()
            .find(|(sign, _)| user_agent.contains(sign))
            .map(|(_, name)| (*name).to_owned())
    };
    let browser = first(&[
        ("MicroMessenger", &t!("device-default-name-wechat")),
        ("Edg", "Edge"),
        ("Firefox", "Firefox"),
        ("FxiOS", "Firefox"),
        ("Chrome", "Chrome"),
        ("CriOS", "Chrome"),
        ("Safari", "Safari"),
    ]);
    let system = first(&[
        ("iPhone", "iPhone"),
        ("iPad", "iPad"),
        ("Harmony", "HarmonyOS"),
        ("Android", "Android"),
        ("Windows", "Windows"),
        ("Mac OS", "macOS"),
        ("Linux", "Linux"),
    ]);
    let browser = browser.unwrap_or_else(|| t!("device-default-name-browser"));
    [Some(browser), system]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" · ")
}

/// Trades a surface session for a frame cookie. If the token was in the address, also returns an address without it.
pub fn enter_frame(app: &App, uri: &Uri) -> Result<(HeaderValue, Option<String>), Problem> {
    let parameter = |name: &str| {
        form_urlencoded::parse(uri.query()?.as_bytes())
            .find(|(key, _)| key == name)
            .map(|(_, value)| value)
    };
    let cookie = app
        .gate
        .frame_cookie(&Frame::new(parameter("hanaOrigin").as_deref(), &[])?)?;
    // Only `session` is carried over: Hana's addresses also hold its owner token.
    let session = parameter("session").map(|id| {
        format!(
            "?session={}",
            form_urlencoded::byte_serialize(id.as_bytes()).collect::<String>()
        )
    });
    Ok((
        cookie,
        parameter(SURFACE_QUERY).map(|_| format!("{}{}", uri.path(), session.unwrap_or_default())),
    ))
}

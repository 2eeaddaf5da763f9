//! The requests that come from another site and are still let in, each for one narrow purpose.
//!
//! These rules are asked only after the gate has refused, so an ordinary request pays nothing.

use std::time::Instant;

use cookie::{Cookie, SameSite};
use http::{HeaderValue, Uri, header, request::Parts};
use tokio_util::sync::CancellationToken;

use super::{
    Gate, Identity, Peer, Place, Visitor, cookies_in,
    previews::{self, Owner, Proof, TICKET_PATH},
    set_cookie,
};
use crate::model::Problem;

/// A visitor that gets only what dsh gives to another site with no login.
#[derive(Clone, Copy)]
pub enum Guest {
    /// A browser that comes back from the account's provider.
    SignIn,
    /// A page in a sandboxed frame.
    Preview,
}

/// What to do for a guest.
pub enum GuestAction {
    Forward(Visitor, Uri),
    Redirect(String),
    SetCookie(HeaderValue),
}

impl Gate {
    pub fn admit_guest(&self, request: &Parts, peer: Peer) -> Option<GuestAction> {
        if request.headers.contains_key(header::UPGRADE) {
            return None;
        }
        let place = self.origins.admit_opaque(request, peer).ok()?;
        if let Some(disconnect) = self.sign_in.awaits(request, Instant::now()) {
            return Some(forward(Guest::SignIn, disconnect, request.uri.clone()));
        }
        match request.uri.path().strip_prefix(TICKET_PATH) {
            Some(ticket) => self.trade_ticket(ticket, place),
            None => self.admit_preview(request, place),
        }
    }

    /// The address from which a sandboxed frame of this visitor's gets the preview cookie.
    pub fn preview_ticket(&self, visitor: &Visitor) -> String {
        let owner = match &visitor.identity {
            Identity::Browser(device) => Owner::Device(device.device_id.clone()),
            _ => Owner::Local,
        };
        format!("{TICKET_PATH}{}", Proof::Ticket.seal(&self.token, &owner))
    }

    fn trade_ticket(&self, ticket: &str, place: Place) -> Option<GuestAction> {
        let (owner, _) = self.check(Proof::Ticket, ticket, place)?;
        self.preview_cookie(&owner).ok().map(GuestAction::SetCookie)
    }

    fn preview_cookie(&self, owner: &Owner) -> Result<HeaderValue, Problem> {
        let sealed = Proof::Cookie.seal(&self.token, owner);
        let cookie = Cookie::build((&self.preview_cookie, sealed));
        set_cookie(
            cookie
                .same_site(SameSite::None)
                .secure(true)
                .partitioned(true),
        )
    }

    fn admit_preview(&self, request: &Parts, place: Place) -> Option<GuestAction> {
        if !previews::may_load(request) {
            return None;
        }
        let by_cookie = cookies_in(&request.headers)
            .filter(|cookie| cookie.name() == self.preview_cookie)
            .find_map(|cookie| self.check(Proof::Cookie, cookie.value(), place));
        let Some((owner, disconnect)) = by_cookie else {
            let font_key = previews::font_key_in(request)?;
            let (_, disconnect) = self.check(Proof::FontKey, font_key, place)?;
            return Some(forward(Guest::Preview, disconnect, request.uri.clone()));
        };
        if let Some(target) = previews::without_font_key(&request.uri) {
            return Some(forward(Guest::Preview, disconnect, target));
        }
        if previews::is_stylesheet(request) {
            let key = Proof::FontKey.seal(&self.token, &owner);
            let address = previews::with_font_key(&request.uri, &key);
            return Some(GuestAction::Redirect(address));
        }
        Some(forward(Guest::Preview, disconnect, request.uri.clone()))
    }

    /// A proof is good only while its owner is.
    fn check(&self, kind: Proof, sealed: &str, place: Place) -> Option<(Owner, CancellationToken)> {
        let owner = kind.open(&self.token, sealed)?;
        let disconnect = match &owner {
            Owner::Device(device_id) => self.devices.disconnect_signal_of(device_id)?,
            Owner::Local if place.local => self.stop.clone(),
            Owner::Local => return None,
        };
        Some((owner, disconnect))
    }
}

fn forward(guest: Guest, disconnect: CancellationToken, target: Uri) -> GuestAction {
    let visitor = Visitor {
        identity: Identity::Guest(guest),
        disconnect,
    };
    GuestAction::Forward(visitor, target)
}

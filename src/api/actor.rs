//! Who made a request, as the audit log and `decidedBy` name them.

use axum::extract::FromRequestParts;
use clap::ValueEnum;
use http::request::Parts;

use crate::{
    gate::{Identity, Visitor},
    model::{ACTOR_HEADER, Actor, ErrorCode, Problem},
};

/// A credential names only a program, which may act for a person or for a model. The program says
/// which in a header.
pub struct ActorName(pub String);

impl<S: Sync> FromRequestParts<S> for ActorName {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let visitor: &Visitor = parts
            .extensions
            .get()
            .ok_or_else(|| Problem::new(ErrorCode::Unauthorized, t!("login-required")))?;
        let name = match (&visitor.identity, stated_actor(parts)?) {
            (identity, None) => identity.name(),
            (Identity::Adapter, Some(actor)) => actor.to_string(),
            // What a device says never hides which device it was.
            (identity, Some(actor)) => format!("{}, {actor}", identity.name()),
        };
        Ok(Self(name))
    }
}

fn stated_actor(parts: &Parts) -> Result<Option<Actor>, Problem> {
    let Some(stated) = parts.headers.get(ACTOR_HEADER) else {
        return Ok(None);
    };
    let known = Actor::value_variants();
    if let Some(actor) = known.iter().find(|actor| stated == actor.as_str()) {
        return Ok(Some(*actor));
    }
    let known: Vec<_> = known.iter().map(|actor| actor.as_str()).collect();
    let detail = t!(
        "actor-is-unknown",
        header = ACTOR_HEADER,
        known = known.join(", ")
    );
    Err(Problem::new(ErrorCode::BadRequest, detail))
}

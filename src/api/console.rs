//! The console's page and files.

use axum::{Extension, response::Response};

use super::extract::Id;
use crate::{api::pages, gate::Visitor, model::Problem};

pub async fn page(Extension(visitor): Extension<Visitor>) -> Response {
    pages::console(visitor.identity.hana_origin())
}

pub async fn asset(Id(name): Id) -> Result<Response, Problem> {
    pages::asset(&name)
}

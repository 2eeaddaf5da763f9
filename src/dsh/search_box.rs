//! The call that the search box of dsh's own page makes, which the gateway answers in dsh's place.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::{Problem, SearchResults};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SearchCall {
    rpc_id: Value,
    payload: Payload,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Payload {
    EventsMux(Request),
    RemoteMux { args: Arguments },
}

#[derive(Deserialize)]
struct Arguments {
    request: Request,
}

#[derive(Deserialize)]
struct Request {
    query: String,
}

impl SearchCall {
    pub fn is_at(path: &str) -> bool {
        matches!(path, "/api/session.search" | "/api/session/search")
    }

    pub fn query(&self) -> &str {
        match &self.payload {
            Payload::EventsMux(request) => &request.query,
            Payload::RemoteMux { args } => &args.request.query,
        }
    }

    pub fn reply(self, results: Result<SearchResults, Problem>) -> Value {
        let result = match results {
            Ok(SearchResults { items, has_more }) => {
                let hits = items.iter();
                let items =
                    hits.map(|hit| json!({"sessionId": hit.session_id, "snippet": hit.snippet}));
                let value = json!({"items": items.collect::<Value>(), "hasMore": has_more});
                json!({"ok": true, "value": value})
            }
            Err(problem) => {
                let error = json!({"code": "internal", "message": problem.detail, "details": {}});
                json!({"ok": false, "error": error})
            }
        };
        json!({"type": "server-response", "rpcId": self.rpc_id, "result": result})
    }
}

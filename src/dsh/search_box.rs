//! The call that the search box of dsh's own page makes, which the gateway answers in dsh's place.

use serde_json::{Value, json};

use crate::{problem::Problem, records::SearchResults};

pub struct SearchCall {
    rpc_id: Value,
    pub query: String,
}

impl SearchCall {
    pub fn is_at(path: &str) -> bool {
        matches!(path, "/api/session.search" | "/api/session/search")
    }

    pub fn read(request: &Value) -> Self {
        let payload = &request["payload"];
        let query = payload["query"].as_str().or(payload["args"]["request"]["query"].as_str());
        Self { rpc_id: request["rpcId"].clone(), query: query.unwrap_or_default().to_owned() }
    }

    pub fn reply(self, results: Result<SearchResults, Problem>) -> Value {
        let result = match results {
            Ok(SearchResults { items, has_more }) => {
                let items = items.iter().map(|hit| json!({"sessionId": hit.session_id, "snippet": hit.snippet}));
                json!({"ok": true, "value": {"items": items.collect::<Value>(), "hasMore": has_more}})
            }
            Err(problem) => {
                json!({"ok": false, "error": {"code": "internal", "message": problem.detail, "details": {}}})
            }
        };
        json!({"type": "server-response", "rpcId": self.rpc_id, "result": result})
    }
}

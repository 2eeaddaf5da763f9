//! What an agent that delegates to dsh is offered and told: its tools, and the report on an op.
//!
//! The MCP server calls this, the API serves it, and Hana's packages carry the tools as data.

pub mod params;
pub mod receipt;
pub mod report;
pub mod schema;
pub mod tools;

/// The program through which an agent reaches the gateway.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Client {
    /// Its agent waits with `dsh_wait`, and reads long results in pages.
    #[default]
    Mcp,
    /// Its agent is woken, and answers questions with `dsh_approve`.
    Hana,
}

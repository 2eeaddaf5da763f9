//! Notices, and what searching, importing and forgetting give.

use serde_json::Value;

use super::{NoticeType, SessionId, Time};

records! {
    pub struct Notice {
        /// The same on every delivery.
        pub id: String,
        #[serde(rename = "type")]
        pub kind: NoticeType,
        pub timestamp: Time,
        /// An `Approval`, an `Op`, a `BudgetWarning` or a `BalanceWarning`.
        pub data: Value,
        /// In a delivery to a notifier: the approval's own page, or the op in the console.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub link: Option<String>,
    }

    pub struct SearchResults {
        pub items: Vec<SearchHit>,
        pub has_more: bool,
    }

    pub struct SearchHit {
        pub session_id: SessionId,
        pub title: Option<String>,
        pub snippet: String,
        /// The words that were found, as the message spells them. Null if only the title has them.
        pub matched: Option<String>,
        pub project: Option<String>,
        /// When something was last said in the session.
        pub active_at: Option<Time>,
    }

    #[derive(Default)]
    pub struct ImportReport {
        pub imported: usize,
        pub already_present: usize,
        pub broken: Vec<BrokenRecord>,
    }

    pub struct BrokenRecord {
        /// `line 3` of a JSON Lines file, or `entry 3` of an array.
        pub place: String,
        pub why: String,
    }

    /// How much `forget` has removed the text of.
    pub struct Forgotten {
        /// The session and its subagents.
        pub sessions: usize,
        pub ops: usize,
    }
}

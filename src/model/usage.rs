//! Tokens and what they cost.

use std::ops::AddAssign;

use super::Money;

/// Tokens of one request, as dsh reports them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tokens {
    /// Cache hits are left out.
    pub input: i64,
    pub cache_read: i64,
    pub cache_write: i64,
    /// Reasoning is included.
    pub output: i64,
    pub reasoning: i64,
}

impl Tokens {
    /// A thousand times the largest context window. It keeps sums of costs far from overflow.
    pub const MAX: i64 = 1_000_000_000;

    /// A relay that does not count gives zeros, which no real request has.
    pub fn is_plausible(&self) -> bool {
        let counts = [
            self.input,
            self.cache_read,
            self.cache_write,
            self.output,
            self.reasoning,
        ];
        let is_empty = Self {
            reasoning: 0,
            ..*self
        } == Self::default();
        !is_empty && counts.iter().all(|count| (0..=Self::MAX).contains(count))
    }
}

records! {
    #[derive(Default, PartialEq)]
    pub struct Usage {
        /// Requests that reported usage.
        pub requests: i64,
        /// Cache hits are left out.
        pub input_tokens: i64,
        pub cache_read_tokens: i64,
        pub cache_write_tokens: i64,
        /// Reasoning is included.
        pub output_tokens: i64,
        pub reasoning_tokens: i64,
        /// CNY over the priced requests; null if there are requests and none is priced.
        pub cost: Option<Money>,
        pub unpriced_requests: i64,
        /// Requests whose usage is unknown, such as a cut stream. They may have been billed.
        pub unmetered_requests: i64,
        /// Cache hits as a share of all input; null with no input.
        pub cache_hit_rate: Option<f64>,
    }

    /// An op's cost in CNY by kind of token.
    #[derive(Default)]
    pub struct CostDetail {
        pub hit: Money,
        pub miss: Money,
        pub output: Money,
        /// For the Search and Fetch APIs, which are priced by the request.
        #[serde(default)]
        pub fees: Money,
        pub peak_requests: i64,
        pub prices_checked: String,
    }

    pub struct UsageReport {
        pub total: Usage,
        pub groups: Vec<UsageGroup>,
        /// The day on which the shipped prices were last checked.
        pub prices_checked: String,
        /// The ledger is behind dsh or cannot be written, so the real figures may be higher.
        pub stale: bool,
    }

    pub struct Balances {
        pub balances: Vec<Balance>,
        pub checked_at: super::Time,
    }

    pub struct Balance {
        pub currency: String,
        pub total: f64,
    }

    pub struct UsageGroup {
        /// The day, model, project, caller, session id or purpose.
        pub key: String,
        /// A session's title.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub title: Option<String>,
        #[serde(flatten)]
        pub usage: Usage,
    }
}

impl Usage {
    /// Fills in the fields that follow from the counts.
    pub fn derived(mut self) -> Self {
        let input = self.input_tokens + self.cache_read_tokens + self.cache_write_tokens;
        self.cache_hit_rate = (input > 0).then(|| self.cache_read_tokens as f64 / input as f64);
        let none_priced = self.requests > 0 && self.requests == self.unpriced_requests;
        self.cost = (!none_priced).then(|| self.cost.unwrap_or_default());
        self
    }
}

impl AddAssign<&Usage> for Usage {
    fn add_assign(&mut self, other: &Usage) {
        self.requests += other.requests;
        self.input_tokens += other.input_tokens;
        self.cache_read_tokens += other.cache_read_tokens;
        self.cache_write_tokens += other.cache_write_tokens;
        self.output_tokens += other.output_tokens;
        self.reasoning_tokens += other.reasoning_tokens;
        self.cost = Some(self.cost.unwrap_or_default() + other.cost.unwrap_or_default());
        self.unpriced_requests += other.unpriced_requests;
        self.unmetered_requests += other.unmetered_requests;
    }
}

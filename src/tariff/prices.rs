//! A `[[price]]` entry, the same in the shipped tariffs and in the user's config.

use serde::{Deserialize, Deserializer, de};

use super::BeijingTime;
use crate::{model::Money, text::typed::one_or_many};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub provider: Option<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub model: Vec<String>,
    pub from: Option<BeijingTime>,
    hit: Rate,
    miss: Rate,
    write: Option<Rate>,
    output: Rate,
    pub peak: Option<Rates>,
    /// For each request, besides its tokens.
    #[serde(default, deserialize_with = "fee")]
    pub request: Money,
}

/// The limit keeps sums of costs far from overflow.
fn fee<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Money, D::Error> {
    const MAX_FEE: f64 = 100.0;
    let fee = Money::deserialize(deserializer)?;
    match f64::from(fee) <= MAX_FEE {
        true => Ok(fee),
        false => Err(de::Error::custom(t!("fee-too-high", limit = MAX_FEE))),
    }
}

impl Price {
    pub fn off_peak(&self) -> Rates {
        Rates {
            hit: self.hit,
            miss: self.miss,
            write: self.write,
            output: self.output,
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rates {
    pub hit: Rate,
    pub miss: Rate,
    /// For cache writes, which cost as misses unless this is set.
    pub write: Option<Rate>,
    pub output: Rate,
}

/// The price of one token, written as CNY per million.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub struct Rate(Money);

impl Rate {
    pub fn times(self, tokens: i64) -> Money {
        Money(self.0.0.saturating_mul(tokens))
    }
}

impl TryFrom<f64> for Rate {
    type Error = String;

    fn try_from(per_million: f64) -> Result<Self, Self::Error> {
        const MILLION: i64 = 1_000_000;
        const MAX_PER_MILLION: f64 = 10_000.0;
        match Money::try_from(per_million) {
            Ok(Money(units)) if units % MILLION == 0 && per_million <= MAX_PER_MILLION => {
                Ok(Self(Money(units / MILLION)))
            }
            _ => Err(t!("price-invalid")),
        }
    }
}

//! Exact amounts of CNY.

use std::{fmt, ops::Add, str::FromStr};

use rust_decimal::{Decimal, prelude::ToPrimitive};
use serde::{Deserialize, Serialize};

/// Fine enough that a price per million tokens with four decimals is a whole number per token.
const DECIMALS: u32 = 10;
const UNITS_PER_YUAN: i64 = 10_i64.pow(DECIMALS);

/// An amount in 10⁻¹⁰ CNY. It becomes a float only in JSON.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
)]
#[serde(into = "f64", try_from = "f64")]
#[schemars(description = "An amount in CNY.")]
pub struct Money(pub i64);

impl FromStr for Money {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let yuan = Decimal::from_str(text)
            .ok()
            .filter(|yuan| !yuan.is_sign_negative());
        let units = yuan.and_then(|yuan| yuan.checked_mul(UNITS_PER_YUAN.into())?.round().to_i64());
        units.map(Money).ok_or_else(|| t!("amount-invalid", text))
    }
}

impl TryFrom<f64> for Money {
    type Error = String;

    /// A float prints as the shortest decimal that reads back the same, which is what was typed.
    fn try_from(yuan: f64) -> Result<Self, String> {
        yuan.to_string().parse()
    }
}

impl From<Money> for f64 {
    fn from(amount: Money) -> f64 {
        amount.0 as f64 / UNITS_PER_YUAN as f64
    }
}

impl Add for Money {
    type Output = Money;

    fn add(self, other: Money) -> Money {
        Money(self.0.saturating_add(other.0))
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Decimal::new(self.0, DECIMALS).normalize().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_add_and_print_exactly() {
        let sum = Money::try_from(0.1).unwrap() + Money::try_from(0.2).unwrap();
        assert_eq!(sum.to_string(), "0.3");
        assert_eq!(serde_json::to_string(&sum).unwrap(), "0.3");
    }

    #[test]
    fn impossible_amounts_are_refused() {
        for bad in [-1.0, f64::NAN, f64::INFINITY, 1e300] {
            assert!(Money::try_from(bad).is_err(), "{bad}");
        }
    }
}

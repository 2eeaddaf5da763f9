//! What a request costs: dated prices, peak hours and holidays, all in Beijing time.

mod calendar;
mod prices;

use std::collections::HashMap;

use jiff::{
    civil::{Date, DateTime, Weekday},
    tz,
};
use serde::Deserialize;

pub use self::{
    calendar::{BeijingTime, DayRange},
    prices::{Price, Rates},
};
use crate::model::{Money, Time, Tokens, secret};

const SHIPPED: &str = include_str!("../../data/tariffs.toml");

/// A price that names no provider is for these: an API key, and an account login, which is billed
/// at API rates.
const DEEPSEEK_PROVIDERS: [&str; 2] = ["deepseek-official", "deepseek-account"];

/// China has had one offset since 1991, so no zone database is needed.
pub fn in_beijing(time: Time) -> DateTime {
    tz::offset(8).to_datetime(time.timestamp())
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cost {
    pub hit: Money,
    pub miss: Money,
    pub output: Money,
    pub fee: Money,
    pub peak: bool,
}

impl Cost {
    pub fn total(&self) -> Money {
        self.hit + self.miss + self.output + self.fee
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Shipped {
    checked: String,
    holidays: Vec<DayRange>,
    peak: Vec<PeakRule>,
    price: Vec<Price>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct PeakRule {
    from: BeijingTime,
    hours: Vec<(i8, i8)>,
    weekends: bool,
}

pub struct Tariffs {
    pub checked: String,
    /// Changes whenever any request's cost could.
    pub fingerprint: String,
    /// By provider and model, in lower case. Of the prices in force, the last wins.
    prices: HashMap<(String, String), Vec<Price>>,
    peak: Vec<PeakRule>,
    holidays: Vec<DayRange>,
    workdays: Vec<DayRange>,
}

impl Tariffs {
    /// The shipped tariffs, with the user's prices and holidays over them. `workdays` takes
    /// holidays away.
    pub fn new(user_prices: &[Price], holidays: &[DayRange], workdays: &[DayRange]) -> Self {
        let shipped: Shipped = toml::from_str(SHIPPED).expect("the shipped tariffs are valid");
        let mut user_prices = user_prices.to_vec();
        user_prices.sort_by_key(|price| price.from);
        let fingerprint =
            secret::digest(format!("{SHIPPED}{user_prices:?}{holidays:?}{workdays:?}"));
        let mut prices = HashMap::<_, Vec<_>>::new();
        for price in shipped.price.iter().chain(&user_prices) {
            let providers = match price.provider.as_deref() {
                Some(named) => vec![named],
                None => DEEPSEEK_PROVIDERS.to_vec(),
            };
            for provider in providers {
                for model in &price.model {
                    prices
                        .entry((provider.to_lowercase(), model.to_lowercase()))
                        .or_default()
                        .push(price.clone());
                }
            }
        }
        Self {
            checked: shipped.checked,
            fingerprint,
            prices,
            peak: shipped.peak,
            holidays: [&shipped.holidays, holidays].concat(),
            workdays: workdays.to_vec(),
        }
    }

    fn cost_at(
        &self,
        (provider, model): (&str, &str),
        time: Time,
        is_peak: bool,
        tokens: Tokens,
    ) -> Option<Cost> {
        let at = in_beijing(time);
        let prices = self
            .prices
            .get(&(provider.to_lowercase(), model.to_lowercase()))?;
        let price = prices
            .iter()
            .rfind(|price| price.from.is_none_or(|from| from.0 <= at))?;
        let peak = price.peak.filter(|_| is_peak);
        let Rates {
            hit,
            miss,
            write,
            output,
        } = peak.unwrap_or(price.off_peak());
        Some(Cost {
            hit: hit.times(tokens.cache_read),
            miss: miss.times(tokens.input) + write.unwrap_or(miss).times(tokens.cache_write),
            output: output.times(tokens.output),
            fee: price.request,
            peak: peak.is_some(),
        })
    }

    pub fn has_price(&self, provider: &str, model: &str, time: Time) -> bool {
        self.cost(provider, model, time, Tokens::default())
            .is_some()
    }

    /// When the peak hours that are on end. `None` outside them.
    pub fn peak_until(&self, time: Time) -> Option<Time> {
        const HOUR_MS: i64 = 3_600_000;
        const HOURS_IN_A_WEEK: i64 = 168;
        let is_peak = |time: &Time| self.is_peak(in_beijing(*time));
        let hours = (1..=HOURS_IN_A_WEEK).map(|count| Time((time.0 / HOUR_MS + count) * HOUR_MS));
        let end = hours.into_iter().find(|hour| !is_peak(hour));
        end.filter(|_| is_peak(&time))
    }

    /// `None` if there is no price for this provider and model at that time.
    pub fn cost(&self, provider: &str, model: &str, time: Time, tokens: Tokens) -> Option<Cost> {
        self.cost_at(
            (provider, model),
            time,
            self.is_peak(in_beijing(time)),
            tokens,
        )
    }

    /// What the same request would have cost in the peak hours.
    pub fn peak_cost(
        &self,
        provider: &str,
        model: &str,
        time: Time,
        tokens: Tokens,
    ) -> Option<Cost> {
        self.cost_at((provider, model), time, true, tokens)
    }

    fn is_peak(&self, at: DateTime) -> bool {
        let weekend = matches!(at.weekday(), Weekday::Saturday | Weekday::Sunday);
        let Some(rule) = self.peak.iter().rfind(|rule| rule.from.0 <= at) else {
            return false;
        };
        let in_hours = rule
            .hours
            .iter()
            .any(|&(from, to)| (from..to).contains(&at.hour()));
        in_hours && (rule.weekends || !weekend) && !self.is_holiday(at.date())
    }

    fn is_holiday(&self, day: Date) -> bool {
        let within = |ranges: &[DayRange]| ranges.iter().any(|range| range.0.contains(&day));
        within(&self.holidays) && !within(&self.workdays)
    }
}

impl Default for Tariffs {
    fn default() -> Self {
        Self::new(&[], &[], &[])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Settings;

    const SAMPLE: Tokens = Tokens {
        cache_read: 1_000_000,
        input: 100_000,
        output: 10_000,
        cache_write: 0,
        reasoning: 9,
    };

    fn yuan(
        tariffs: &Tariffs,
        provider: &str,
        model: &str,
        beijing: &str,
        tokens: Tokens,
    ) -> Option<String> {
        let time = Time::try_from(format!("{beijing}+08:00")).unwrap();
        tariffs
            .cost(provider, model, time, tokens)
            .map(|cost| cost.total().to_string())
    }

    #[test]
    fn each_request_is_priced_at_its_own_time() {
        let tariffs = Tariffs::default();
        for (at, model, expected) in [
            ("2026-08-14T10:00", "deepseek-v4-flash", "0.14"),
            ("2026-08-22T10:00", "deepseek-v4-flash", "0.49"),
            ("2026-08-23T10:00", "deepseek-v4-flash", "0.245"),
            ("2026-09-10T11:59", "deepseek-v4-flash", "0.49"),
            ("2026-09-11T10:00", "deepseek-v4-flash", "0.32"),
            ("2026-09-15T10:00", "deepseek-v4-pro", "1.47"),
            ("2026-10-01T10:00", "deepseek-flash", "0.16"),
            ("2026-10-10T10:00", "deepseek-flash", "0.16"),
            ("2026-12-31T11:59:59", "deepseek-flash", "0.32"),
            ("2026-12-31T12:00:00", "deepseek-flash", "0.16"),
            ("2027-01-01T10:00", "deepseek-v4-pro", "0.735"),
        ] {
            for provider in DEEPSEEK_PROVIDERS {
                assert_eq!(
                    yuan(&tariffs, provider, model, at, SAMPLE).unwrap(),
                    expected,
                    "{model} at {at}"
                );
            }
        }
        let small = Tokens {
            cache_read: 9344,
            input: 227,
            output: 5,
            ..Tokens::default()
        };
        assert_eq!(
            yuan(
                &tariffs,
                "deepseek-official",
                "deepseek-flash",
                "2026-12-31T20:00",
                small
            )
            .unwrap(),
            "0.00043388"
        );
    }

    #[test]
    fn the_search_and_fetch_apis_are_priced_by_the_request_at_any_hour() {
        let (tariffs, none) = (Tariffs::default(), Tokens::default());
        for api in ["deepseek-search-api", "deepseek-fetch-api"] {
            for at in ["2026-12-31T10:00", "2026-12-31T20:00"] {
                let cost = yuan(&tariffs, "deepseek-official", api, at, none);
                assert_eq!(cost.unwrap(), "0.005");
            }
        }
    }

    #[test]
    fn an_unknown_provider_or_model_is_unpriced() {
        let tariffs = Tariffs::default();
        assert_eq!(
            yuan(
                &tariffs,
                "reseller",
                "deepseek-flash",
                "2026-12-31T10:00",
                SAMPLE
            ),
            None
        );
        assert_eq!(
            yuan(
                &tariffs,
                "deepseek-official",
                "deepseek-flash-2",
                "2026-12-31T10:00",
                SAMPLE
            ),
            None
        );
    }

    #[test]
    fn the_users_prices_and_days_win() {
        let settings = Settings::parse(
            r#"holidays = ["2026-12-30"]
            workdays = [2027-01-01]
            price = [
              { provider = "Reseller", model = "GLM", hit = 1, miss = 2, output = 3 },
              { model = "deepseek-v4-pro", from = "2026-09-01", hit = 0, miss = 0, output = 100 },
            ]"#,
        )
        .unwrap();
        let tariffs = Tariffs::new(&settings.price, &settings.holidays, &settings.workdays);
        let official = |model, at| yuan(&tariffs, "deepseek-official", model, at, SAMPLE).unwrap();
        assert_eq!(
            yuan(&tariffs, "reseller", "glm", "2026-12-31T10:00", SAMPLE).unwrap(),
            "1.23"
        );
        assert_eq!(official("deepseek-v4-pro", "2026-08-31T10:00"), "1.47");
        assert_eq!(official("deepseek-v4-pro", "2026-09-01T10:00"), "1");
        assert_eq!(official("deepseek-flash", "2026-12-30T10:00"), "0.16");
        assert_eq!(official("deepseek-flash", "2027-01-01T10:00"), "0.32");
        assert_ne!(tariffs.fingerprint, Tariffs::default().fingerprint);
    }
}

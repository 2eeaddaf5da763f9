//! Moments in time.

use std::{
    ops::{Add, Sub},
    time::Duration,
};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A moment, in Unix milliseconds inside and RFC 3339 (UTC) outside.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(into = "String", try_from = "String")]
pub struct Time(pub i64);

impl Time {
    pub const MAX: Self = Self(i64::MAX);

    pub fn now() -> Self {
        let now = Self(Timestamp::now().as_millisecond());
        #[cfg(test)]
        let now = now + crate::testing::skipped_time();
        now
    }

    pub fn before(self, span: Duration) -> Self {
        let millis = i64::try_from(span.as_millis()).unwrap_or(i64::MAX);
        Self(self.0.saturating_sub(millis))
    }

    /// To the minute, in this machine's time zone.
    pub fn local(self) -> String {
        let civil = jiff::tz::TimeZone::system().to_datetime(self.timestamp());
        civil.strftime("%Y-%m-%d %H:%M").to_string()
    }

    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.0).unwrap_or_default()
    }
}

impl From<Time> for String {
    fn from(time: Time) -> String {
        format!("{:.3}", time.timestamp())
    }
}

impl TryFrom<String> for Time {
    type Error = jiff::Error;

    fn try_from(text: String) -> Result<Self, jiff::Error> {
        Ok(Self(text.parse::<Timestamp>()?.as_millisecond()))
    }
}

impl Add<Duration> for Time {
    type Output = Time;

    fn add(self, span: Duration) -> Time {
        let millis = i64::try_from(span.as_millis()).unwrap_or(i64::MAX);
        Time(self.0.saturating_add(millis))
    }
}

/// Zero if `earlier` is the later one.
impl Sub for Time {
    type Output = Duration;

    fn sub(self, earlier: Time) -> Duration {
        let millis = self.0.saturating_sub(earlier.0);
        Duration::from_millis(millis.try_into().unwrap_or(0))
    }
}

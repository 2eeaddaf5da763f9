//! The moments and days at which prices change.

use std::{ops::RangeInclusive, str::FromStr};

use jiff::civil::{Date, DateTime};

use crate::text::{dates, typed::deserialize_from_text};

deserialize_from_text!(BeijingTime, DayRange);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BeijingTime(pub DateTime);

impl FromStr for BeijingTime {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Ok(moment) = text.parse::<jiff::Timestamp>() {
            return Ok(Self(jiff::tz::offset(8).to_datetime(moment)));
        }
        dates::moment(text).map(Self)
    }
}

#[derive(Clone, Debug)]
pub struct DayRange(pub RangeInclusive<Date>);

impl FromStr for DayRange {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (first, last) = text
            .split_once("..")
            .or(text.split_once(['~', '～', '至']))
            .unwrap_or((text, text));
        match (dates::day(first), dates::day(last)) {
            (Ok(first), Ok(last)) if first <= last => Ok(Self(first..=last)),
            _ => Err(t!("holiday-invalid", text)),
        }
    }
}

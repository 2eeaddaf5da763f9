//! Days and times as people type them, with any of the usual separators and full-width digits.

use jiff::civil::{Date, DateTime};

use crate::text;

pub fn day(typed: &str) -> Result<Date, String> {
    let parsed = numbers_in(typed)
        .filter(|numbers| numbers.len() == 3)
        .and_then(moment_of);
    parsed
        .map(DateTime::date)
        .ok_or_else(|| t!("day-invalid", typed))
}

/// Its first day.
pub fn month(typed: &str) -> Result<Date, String> {
    let numbers = numbers_in(typed).filter(|numbers| numbers.len() == 2);
    let first = numbers.and_then(|numbers| moment_of([numbers, vec![1]].concat()));
    first
        .map(DateTime::date)
        .ok_or_else(|| t!("month-invalid", typed))
}

/// A day alone means its midnight.
pub fn moment(typed: &str) -> Result<DateTime, String> {
    let parsed = numbers_in(typed).and_then(moment_of);
    parsed.ok_or_else(|| t!("time-invalid", typed))
}

/// The year must come first, since 01/02/2027 means two days.
fn numbers_in(typed: &str) -> Option<Vec<i16>> {
    let mut plain = text::narrow(typed.trim());
    if plain.len() == 8 && plain.bytes().all(|byte| byte.is_ascii_digit()) {
        plain = format!("{} {} {}", &plain[..4], &plain[4..6], &plain[6..]);
    }
    let parts = plain.split(|letter| "-/.: Tt年月日号时点分秒".contains(letter));
    let numbers = parts
        .filter(|part| !part.is_empty())
        .map(|part| part.parse().ok());
    numbers
        .collect::<Option<Vec<_>>>()
        .filter(|numbers| numbers.first() >= Some(&1000))
}

fn moment_of(mut numbers: Vec<i16>) -> Option<DateTime> {
    if !(3..=6).contains(&numbers.len()) {
        return None;
    }
    numbers.resize(6, 0);
    let small = |place: usize| i8::try_from(numbers[place]).ok();
    DateTime::new(
        numbers[0],
        small(1)?,
        small(2)?,
        small(3)?,
        small(4)?,
        small(5)?,
        0,
    )
    .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_reads_the_same_however_it_is_typed() {
        let noon = jiff::civil::date(2027, 1, 2).at(12, 0, 0, 0);
        for typed in [
            "2027-01-02",
            "2027/1/2",
            "2027.01.02",
            "20270102",
            "2027年1月2日",
            "２０２７／１／２",
        ] {
            assert_eq!(day(typed), Ok(noon.date()), "{typed}");
        }
        for typed in [
            "2027/01/02 12:00",
            "2027-01-02T12:00:00",
            "2027年1月2日 12：00",
            "2027-1-2 12点",
        ] {
            assert_eq!(moment(typed), Ok(noon), "{typed}");
        }
        for typed in [
            "",
            "01/02/2027",
            "27-1-2",
            "2027-02-30",
            "2027-1",
            "2027-1-2 3pm",
            "2027-1-300",
        ] {
            assert!(moment(typed).is_err(), "{typed}");
        }
    }
}

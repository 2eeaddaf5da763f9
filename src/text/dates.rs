//! Days and times as people type them, with any of the usual separators and full-width digits.

use jiff::{
    Timestamp, ZonedDateTime,
    civil::{Date, DateTime, Time},
};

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

/// In the time zone of `now`. A time of day alone means the next such moment.
pub fn coming_moment(typed: &str, now: &ZonedDateTime) -> Result<Timestamp, String> {
    let plain = text::narrow(typed.trim()).to_lowercase();
    if let Ok(exact) = plain.parse() {
        return Ok(exact);
    }
    let plain = [
        ("今晚", "今天晚上"),
        ("明晚", "明天晚上"),
        ("明早", "明天早上"),
        ("midnight", "0:00"),
        ("noon", "12:00"),
    ]
    .iter()
    .fold(plain, |plain, (short, long)| plain.replace(short, long));
    let after = |words: [&str; 2]| words.iter().find_map(|word| plain.strip_prefix(word));
    let (tomorrows, todays) = (after(["tomorrow", "明天"]), after(["today", "今天"]));
    let civil = match time_of_day(tomorrows.or(todays).unwrap_or(&plain)) {
        Some(time) if tomorrows.is_some() || todays.is_none() && time <= now.time() => {
            now.date().tomorrow().ok().map(|day| day.to_datetime(time))
        }
        Some(time) => Some(now.date().to_datetime(time)),
        None => moment(&plain).ok(),
    };
    let zoned = civil.and_then(|civil| civil.to_zoned_datetime(now.time_zone().clone()).ok());
    zoned
        .map(|it| it.timestamp())
        .ok_or_else(|| t!("start-time-invalid", typed))
}

/// A bare number is none, since it could be a count of minutes.
fn time_of_day(plain: &str) -> Option<Time> {
    let plain = plain.trim();
    if let Some((part, clock)) = ["凌晨", "早上", "上午", "下午", "晚上"]
        .iter()
        .find_map(|part| Some((*part, plain.strip_prefix(part)?)))
    {
        let time = time_of_day(clock)?;
        // At night, 12 and the small hours could be on either day.
        return match (part, time.hour()) {
            ("下午", 1..12) | ("晚上", 6..12) => {
                time.with().hour(time.hour() + 12).build().ok()
            }
            ("下午", 12..) | ("晚上", 18..) | ("凌晨" | "早上" | "上午", ..12) => {
                Some(time)
            }
            _ => None,
        };
    }
    let compact = plain
        .replace(' ', "")
        .replace('半', "30")
        .replace(['点', '时'], ":")
        .replace('分', "");
    let clock = compact
        .strip_suffix(':')
        .map_or(compact.clone(), |hour| format!("{hour}:00"));
    let clock = if clock.contains(':') {
        clock
    } else {
        clock.replace("am", ":00am").replace("pm", ":00pm")
    };
    let mut formats = ["%H:%M", "%H:%M:%S", "%I:%M%p"].into_iter();
    formats.find_map(|format| Time::strptime(format, &clock).ok())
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
    fn a_start_is_the_next_moment_that_fits_what_was_typed() {
        let now: ZonedDateTime = "2027-01-02T15:00+08:00[+08:00]".parse().unwrap();
        for (typed, expected) in [
            ("23:00", "02 23:00"),
            (" ２３：３０ ", "02 23:30"),
            ("9:05", "03 09:05"),
            ("15:00", "03 15:00"),
            ("11 PM", "02 23:00"),
            ("12:30am", "03 00:30"),
            ("23点", "02 23:00"),
            ("今晚11点", "02 23:00"),
            ("凌晨2点半", "03 02:30"),
            ("明早 9:00", "03 09:00"),
            ("midnight", "03 00:00"),
            ("明天 16点30分", "03 16:30"),
            ("today 9:00", "02 09:00"),
            ("2027/1/5 9:00", "05 09:00"),
            ("2027年1月5日", "05 00:00"),
            ("2027-01-05T01:00:00Z", "05 09:00"),
        ] {
            let start = coming_moment(typed, &now)
                .unwrap()
                .to_zoned_datetime(now.time_zone().clone());
            assert_eq!(start.strftime("%d %H:%M").to_string(), expected, "{typed}");
        }
        for typed in ["", "23", "25:00", "1/5 9:00", "soon", "tomorrow", "今晚1点"] {
            assert!(coming_moment(typed, &now).is_err(), "{typed}");
        }
    }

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

//! Writes to standard output. Whatever came from users or the model reaches a terminal only as
//! text.

use std::io::{self, Write};

use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::{
    model::{Grade, Usage},
    text,
};

/// A reader that has had enough, such as `head`, is not a failure.
pub fn bytes(bytes: &[u8]) -> anyhow::Result<()> {
    let mut stdout = io::stdout();
    let written = stdout.write_all(bytes).and_then(|()| stdout.flush());
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// JSON stays valid, since control characters are spelled as JSON spells them.
pub fn line(text: &str) -> anyhow::Result<()> {
    bytes((text::visible(text.trim_end_matches('\n')) + "\n").as_bytes())
}

/// A line on standard error, which leaves standard output to the result.
pub fn aside(text: &str) {
    // With nobody reading it there is nobody to tell.
    let _ = writeln!(io::stderr(), "{}", text::visible(text));
}

pub fn json(record: &impl Serialize) -> anyhow::Result<()> {
    line(&serde_json::to_string_pretty(record)?)
}

/// `heading` is the columns' names, between commas. Those in `figures` are aligned right.
pub fn table(
    heading: &str,
    rows: impl IntoIterator<Item = Vec<String>>,
    figures: std::ops::Range<usize>,
) -> anyhow::Result<()> {
    let one_line = |cell: &String| text::visible(cell).replace(['\n', '\t'], " ");
    let heading: Vec<_> = heading.split(',').map(str::to_owned).collect();
    let mut widths = vec![0; heading.len()];
    let rows: Vec<Vec<_>> = std::iter::once(heading)
        .chain(rows)
        .map(|row| row.iter().map(one_line).collect())
        .collect();
    for row in &rows {
        for (cell, width) in row.iter().zip(&mut widths) {
            *width = cell.width().max(*width);
        }
    }
    let mut lines = Vec::new();
    for row in &rows {
        let mut cells = Vec::new();
        for (column, (cell, width)) in row.iter().zip(&widths).enumerate() {
            let padding = " ".repeat(width - cell.width());
            if figures.contains(&column) {
                cells.push(format!("{padding}{cell}"));
            } else {
                cells.push(format!("{cell}{padding}"));
            }
        }
        lines.push(cells.join("  ").trim_end().to_owned());
    }
    line(&lines.join("\n"))
}

/// With thousands separators.
pub fn count(number: i64) -> String {
    let digits: Vec<_> = number.to_string().chars().collect();
    digits
        .rchunks(3)
        .rev()
        .map(String::from_iter)
        .collect::<Vec<_>>()
        .join(",")
}

pub fn hit_rate(usage: &Usage) -> String {
    usage
        .cache_hit_rate
        .map_or("-".to_owned(), |rate| format!("{:.1}%", rate * 100.0))
}

/// The word for a grade, in a column of this width.
pub fn grade(grade: Grade, width: usize) -> String {
    let word = match grade {
        Grade::Ok => t!("grade-ok"),
        Grade::Warning => t!("grade-warning"),
        Grade::Failed => t!("grade-failed"),
    };
    let padding = " ".repeat(width.saturating_sub(word.width()));
    word + &padding
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_read_as_people_write_them() {
        assert_eq!(
            [0, 999, 1000, 1_234_567].map(count),
            ["0", "999", "1,000", "1,234,567"]
        );
    }
}

//! Says on standard error what a command is waiting for: on one line of a terminal, and else on a
//! line for each step.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::print;
use crate::text;

const TICK: Duration = Duration::from_millis(120);
/// Windows' older consoles have no glyphs for the usual dots.
const SPINNER: &str = r"-\|/ ";

#[derive(Clone)]
pub struct Progress(ProgressBar);

impl Progress {
    /// Nothing shows before the first step. The line is cleared when the last clone is dropped.
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        Self(ProgressBar::new_spinner().with_style(style.tick_chars(SPINNER)))
    }

    pub fn is_one_line(&self) -> bool {
        !self.0.is_hidden() && !self.0.is_finished()
    }

    pub fn step(&self, step: &str) {
        if !self.is_one_line() {
            return print::aside(step);
        }
        if self.0.message().is_empty() {
            self.0.enable_steady_tick(TICK);
        }
        self.0
            .set_message(text::visible(step).replace(['\n', '\t'], " "));
    }

    /// What a person should still see afterwards.
    pub fn note(&self, note: &str) {
        self.above(|| print::aside(note));
    }

    /// Takes the line away while `print` writes, and puts it back below.
    pub fn above<T>(&self, print: impl FnOnce() -> T) -> T {
        if self.0.message().is_empty() {
            return print();
        }
        self.0.suspend(print)
    }

    pub fn finish(&self) {
        self.0.finish_and_clear();
    }
}

//! The latest calls to dsh and their replies, for a rehearsal's report.
//!
//! A serving gateway keeps none, since calls hold prompts.

use std::collections::VecDeque;

use parking_lot::{Mutex, MutexGuard};

use crate::text;

const KEPT: usize = 4;
const MAX_TEXT: usize = 400;

#[derive(Default)]
pub struct Journal(Mutex<VecDeque<String>>);

impl Journal {
    fn entries(&self) -> MutexGuard<'_, VecDeque<String>> {
        self.0.lock()
    }

    pub(super) fn record(&self, method: &str, sent: &str, reply: &str) {
        let sent = text::one_line(sent, MAX_TEXT);
        let reply = text::one_line(reply, MAX_TEXT);
        let mut entries = self.entries();
        if entries.len() == KEPT {
            entries.pop_front();
        }
        entries.push_back(format!("to dsh: {method} {sent}\nfrom dsh: {reply}"));
    }

    /// The calls since the last taking, oldest first.
    pub fn take(&self) -> Vec<String> {
        self.entries().drain(..).collect()
    }
}

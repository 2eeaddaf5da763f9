//! One look at an area: it takes back what the agent has planted, or accepts what the user has changed.

use std::{path::PathBuf, sync::Arc};

use super::area::{Area, LastLook};
use crate::git_control::{Finder, Findings, Moment, Repair, Survey};

#[derive(Clone, Copy, PartialEq)]
pub enum Look {
    Glance,
    Search,
    /// A tool or the last command has ended.
    Last,
}

pub(super) struct Inspection {
    pub area: Arc<Area>,
    pub look: Look,
    pub before: Arc<Survey>,
    pub quarantine: PathBuf,
    pub last_look: LastLook,
}

pub(super) enum Outcome {
    Repaired(Findings),
    /// The area's commands have slept since it was last clean, so all that is there is the user's.
    Accepted(Box<Survey>),
}

impl Inspection {
    /// It blocks.
    pub fn run(self, finder: &mut Finder) -> (Outcome, LastLook) {
        let rest = self.area.rest();
        let is_asleep = rest.is_some() && rest == self.last_look.rest;
        if is_asleep && self.last_look.is_clean {
            let finder = (self.look != Look::Glance).then_some(&mut *finder);
            let users = self.before.take_again(finder);
            if self.area.rest() == rest {
                return (Outcome::Accepted(Box::new(users)), self.last_look);
            }
        }
        let is_thorough = self.look == Look::Last || is_asleep;
        let repair = Repair {
            before: &self.before,
            finder: (is_thorough || self.look == Look::Search).then_some(finder),
            moment: if is_thorough {
                Moment::After
            } else {
                Moment::During
            },
            quarantine: &self.quarantine,
        };
        let findings = repair.run();
        let is_clean = is_thorough && findings.left.is_empty();
        (Outcome::Repaired(findings), LastLook { rest, is_clean })
    }
}

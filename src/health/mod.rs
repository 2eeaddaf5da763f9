//! How the gateway and its dsh are doing: what the workers report, whether this dsh is known to
//! work, which layers of the guard hold, and what `doctor` makes of it all.

mod backoff;
pub mod compatibility;
pub mod doctor;
pub mod guard;
mod metrics;
mod status;
mod tasks;

pub use self::{
    backoff::Backoff,
    compatibility::{CompatibilityGate, Feature},
    metrics::*,
    status::*,
    tasks::Tasks,
};

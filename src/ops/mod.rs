//! Acts on dsh for callers of the API: takes tasks in, sends them, holds them to their limits, and answers for them.

mod decide;
mod dispatch;
mod intake;
mod limits;
mod placement;

pub use self::{decide::Decider, dispatch::Dispatcher, intake::Intake};

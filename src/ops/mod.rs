//! Acts on dsh for callers of the API.

mod decide;

pub use self::decide::Decider;

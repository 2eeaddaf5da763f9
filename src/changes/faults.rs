//! The points at which tests make the disk run full, or the gateway die.

#[cfg(not(test))]
pub fn before_writing() -> std::io::Result<()> {
    Ok(())
}

#[cfg(test)]
pub use self::injected::*;

#[cfg(test)]
mod injected {
    use std::{cell::Cell, io};

    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum Fault {
        /// Every write fails from then on.
        FullDisk,
        /// The thread unwinds, which runs none of our code that tidies up.
        Kill,
    }

    thread_local!(static PLANNED: Cell<Option<(usize, Fault)>> = const { Cell::new(None) });

    /// Takes how many writes of this thread go well first.
    pub fn plan(fault: Option<(usize, Fault)>) {
        PLANNED.set(fault);
    }

    pub fn before_writing() -> io::Result<()> {
        match PLANNED.get() {
            Some((0, Fault::FullDisk)) => return Err(io::ErrorKind::StorageFull.into()),
            Some((0, Fault::Kill)) => std::panic::resume_unwind(Box::new(Fault::Kill)),
            Some((left, fault)) => PLANNED.set(Some((left - 1, fault))),
            None => {}
        }
        Ok(())
    }
}

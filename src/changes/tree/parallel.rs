//! Spreads a scan's work over the cores, on threads that last only as long as it does.

use std::{num::NonZero, thread};

use crate::changes::disk::Disk;

const MAX_THREADS: usize = 8;
/// Fewer are done before a thread would have started.
const MIN_ITEMS_PER_THREAD: usize = 8;

/// Keeps the order.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&mut Disk, &T) -> R + Sync) -> Vec<R> {
    let in_order = |items: &[T]| {
        let mut disk = Disk::default();
        Vec::from_iter(items.iter().map(|item| work(&mut disk, item)))
    };
    if items.len() <= MIN_ITEMS_PER_THREAD {
        return in_order(items);
    }
    let threads = thread::available_parallelism().map_or(1, NonZero::get);
    let share = items.len().div_ceil(threads.min(MAX_THREADS));
    thread::scope(|scope| {
        let parts = items.chunks(share.max(MIN_ITEMS_PER_THREAD));
        let workers = Vec::from_iter(parts.map(|part| scope.spawn(|| in_order(part))));
        let results = workers.into_iter().map(|worker| worker.join());
        results
            .flat_map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

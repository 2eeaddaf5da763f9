//! How long to wait before trying again.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

/// Pauses that double from `first` up to `longest`, and never run out.
pub struct Backoff {
    first: Duration,
    longest: Duration,
    pauses: ExponentialBackoff,
}

impl Backoff {
    pub fn new(first: Duration, longest: Duration) -> Self {
        let pauses = ExponentialBuilder::new()
            .with_min_delay(first)
            .with_max_delay(longest)
            .without_max_times()
            .build();
        Self {
            first,
            longest,
            pauses,
        }
    }

    /// The pause after a run that failed. A run that outlasted the longest pause was not failing at
    /// its start, so the pauses begin again.
    pub fn after_run(&mut self, lasted: Duration) -> Duration {
        if lasted > self.longest {
            *self = Self::new(self.first, self.longest);
        }
        self.pauses.next().unwrap_or(self.longest)
    }

    /// The pause after a failure, for a caller that keeps its own count of the earlier ones.
    pub fn after_failures(mut self, earlier: u32) -> Duration {
        self.pauses.nth(earlier as usize).unwrap_or(self.longest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn backoff() -> Backoff {
        Backoff::new(Duration::from_secs(1), Duration::from_secs(5))
    }

    #[test]
    fn pauses_double_up_to_the_longest_and_begin_again_after_a_long_run() {
        let mut backoff = backoff();
        let pauses = [0, 0, 0, 0, 5, 6, 0].map(|run| backoff.after_run(Duration::from_secs(run)));
        assert_eq!(pauses, [1, 2, 4, 5, 5, 1, 2].map(Duration::from_secs));
    }

    #[test]
    fn a_count_of_failures_gives_the_same_pauses() {
        let pauses = [0, 1, 2, 3, 1000].map(|earlier| backoff().after_failures(earlier));
        assert_eq!(pauses, [1, 2, 4, 5, 5].map(Duration::from_secs));
    }
}

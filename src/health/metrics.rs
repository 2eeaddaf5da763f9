//! Counters of the request path, and their Prometheus text.

use std::{
    fmt::Display,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

const BUCKETS_MS: [u64; 7] = [1, 5, 25, 100, 500, 2500, 10_000];

#[derive(Default)]
pub struct Metrics {
    /// By the status's first digit.
    responses: [AtomicU64; 6],
    /// Not cumulative.
    within: [AtomicU64; BUCKETS_MS.len()],
    total_micros: AtomicU64,
}

impl Metrics {
    pub fn count_response(&self, status: u16, took: Duration) {
        let micros = took.as_micros() as u64;
        if let Some(bucket) = BUCKETS_MS.iter().position(|ms| micros <= ms * 1000) {
            self.within[bucket].fetch_add(1, Relaxed);
        }
        let class = usize::from(status / 100).min(self.responses.len() - 1);
        self.responses[class].fetch_add(1, Relaxed);
        self.total_micros.fetch_add(micros, Relaxed);
    }

    pub fn write(&self, page: &mut Page) {
        let responses = self
            .responses
            .iter()
            .enumerate()
            .skip(1)
            .map(|(digit, count)| (format!("{digit}xx"), count.load(Relaxed)));
        page.family(
            "responses_total",
            "counter",
            "Responses, by class of status",
        )
        .each("status", responses.clone());
        let total: u64 = responses.map(|(_, count)| count).sum();
        page.family(
            "response_seconds",
            "histogram",
            "Time until a response's head",
        );
        let mut below = 0;
        for (ms, count) in BUCKETS_MS.iter().zip(&self.within) {
            below += count.load(Relaxed);
            let seconds = *ms as f64 / 1000.0;
            page.sample(format_args!("_bucket{{le=\"{seconds}\"}}"), below);
        }
        page.sample("_bucket{le=\"+Inf\"}", total)
            .sample("_count", total)
            .sample("_sum", self.total_micros.load(Relaxed) as f64 / 1e6);
    }
}

/// Label values are our own fixed words, never text from users, so none needs escaping.
#[derive(Default)]
pub struct Page {
    pub text: String,
    family: String,
}

impl Page {
    pub fn family(&mut self, name: &str, kind: &str, help: &str) -> &mut Self {
        self.family = format!("dsh_gateway_{name}");
        self.text += &format!("# HELP {0} {help}\n# TYPE {0} {kind}\n", self.family);
        self
    }

    /// `suffix` is what follows the family's name.
    pub fn sample(&mut self, suffix: impl Display, value: impl Display) -> &mut Self {
        self.text += &format!("{}{suffix} {value}\n", self.family);
        self
    }

    pub fn each(
        &mut self,
        label: &str,
        samples: impl IntoIterator<Item = (impl Display, impl Display)>,
    ) {
        for (word, value) in samples {
            self.sample(format_args!("{{{label}=\"{word}\"}}"), value);
        }
    }

    pub fn gauge(&mut self, name: &str, help: &str, value: impl Display) {
        self.family(name, "gauge", help).sample("", value);
    }
}

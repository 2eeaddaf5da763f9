//! Counters of the request path.

use std::time::Duration;

use prometheus_client::{
    metrics::{counter::Counter, family::Family, histogram::Histogram},
    registry::Registry,
};

const BUCKET_SECONDS: [f64; 7] = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0];
const STATUS_CLASSES: [&str; 5] = ["1xx", "2xx", "3xx", "4xx", "5xx"];

/// A metric's one label: its name, and its value.
pub type Label = [(&'static str, &'static str); 1];

pub struct Metrics {
    responses: Family<Label, Counter>,
    response_seconds: Histogram,
}

impl Default for Metrics {
    fn default() -> Self {
        let responses = Family::<Label, Counter>::default();
        // A series that is there from the start has a rate from its first response.
        for class in STATUS_CLASSES {
            responses.get_or_create(&[("status", class)]).inc_by(0);
        }
        Self {
            responses,
            response_seconds: Histogram::new(BUCKET_SECONDS),
        }
    }
}

impl Metrics {
    pub fn count_response(&self, status: u16, took: Duration) {
        let first_digit = usize::from(status / 100).clamp(1, STATUS_CLASSES.len());
        let class = STATUS_CLASSES[first_digit - 1];
        self.responses.get_or_create(&[("status", class)]).inc();
        self.response_seconds.observe(took.as_secs_f64());
    }

    pub fn register(&self, registry: &mut Registry) {
        let (responses, seconds) = (self.responses.clone(), self.response_seconds.clone());
        registry.register("responses", "Responses, by class of status", responses);
        registry.register("response_seconds", "Time until a response's head", seconds);
    }
}

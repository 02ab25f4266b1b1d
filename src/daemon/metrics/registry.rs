//! Making a metric and registering it in one step.

use prometheus::core::Collector;
use prometheus::{
    Histogram, HistogramOpts, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts, TextEncoder,
};

/// The metrics of one process. Each name is given without the common prefix.
#[derive(Default)]
pub struct Registry {
    collectors: prometheus::Registry,
    /// The name of every family. The text format leaves out a family that has no series.
    #[cfg(test)]
    pub names: parking_lot::Mutex<Vec<String>>,
}

fn options(name: &str, help: &str) -> Opts {
    Opts::new(name, help).namespace("fieldguard")
}

impl Registry {
    fn add<M: Collector + Clone + 'static>(&self, metric: prometheus::Result<M>) -> M {
        let metric = metric.expect("metric names are constants");
        #[cfg(test)]
        self.names
            .lock()
            .extend(metric.desc().iter().map(|desc| desc.fq_name.clone()));
        self.collectors
            .register(Box::new(metric.clone()))
            .expect("each metric is made once");
        metric
    }

    pub fn gauge(&self, name: &str, help: &str) -> IntGauge {
        self.add(IntGauge::with_opts(options(name, help)))
    }

    pub fn gauges(&self, name: &str, help: &str, labels: &[&str]) -> IntGaugeVec {
        self.add(IntGaugeVec::new(options(name, help), labels))
    }

    pub fn counter(&self, name: &str, help: &str) -> IntCounter {
        self.add(IntCounter::with_opts(options(name, help)))
    }

    pub fn counters(&self, name: &str, help: &str, labels: &[&str]) -> IntCounterVec {
        self.add(IntCounterVec::new(options(name, help), labels))
    }

    /// Counters with one label, whose series are all known.
    pub fn counters_by(
        &self,
        name: &str,
        help: &str,
        label: &str,
        values: &[&str],
    ) -> IntCounterVec {
        let counters = self.counters(name, help, &[label]);
        for value in values {
            start_at_zero(&counters, &[value]);
        }
        counters
    }

    pub fn histogram(&self, name: &str, help: &str, buckets: &[f64]) -> Histogram {
        let options = HistogramOpts::from(options(name, help)).buckets(buckets.into());
        self.add(Histogram::with_opts(options))
    }

    pub fn render(&self) -> String {
        TextEncoder::new()
            .encode_to_string(&self.collectors.gather())
            .unwrap_or_default()
    }
}

/// Exports a series before its first step, so that `increase()` sees that step.
pub fn start_at_zero(counters: &IntCounterVec, labels: &[&str]) {
    counters.with_label_values(labels);
}

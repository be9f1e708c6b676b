//! This process's Prometheus metrics. No label names a workspace, so their number is fixed.

use std::time::Duration;

use pier_core::RunReport;
use pier_model::AssistantMessage;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

use crate::{Service, ServiceError};

type Labelled<const LABELS: usize> = Family<[(&'static str, &'static str); LABELS], Counter>;

pub(crate) struct Metrics {
    registry: Registry,
    admitted: Counter,
    ended: Labelled<2>,
    resumed: Counter,
    run_seconds: Histogram,
    queue_seconds: Histogram,
    replies: Labelled<1>,
    tokens: Labelled<1>,
    dollars: Counter<f64>,
    tool_calls: Labelled<1>,
    due: Gauge,
    running: Gauge,
    executing: Gauge,
    open_threads: Gauge,
}

impl Default for Metrics {
    fn default() -> Self {
        fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
            registry.register(name, help, metric.clone());
            metric
        }
        let seconds = || Histogram::new(exponential_buckets(0.005, 4.0, 10));
        let mut registry = Registry::with_prefix("pier");
        let all = &mut registry;
        Self {
            admitted: add(all, "runs_admitted", "Runs that this process admitted", Counter::default()),
            ended: add(all, "runs_ended", "Runs that this worker ended, by state and fault code", Family::default()),
            resumed: add(
                all,
                "runs_resumed",
                "Runs that this worker took up after an interruption",
                Counter::default(),
            ),
            run_seconds: add(all, "run_duration_seconds", "From taking a run up to its end", seconds()),
            queue_seconds: add(all, "run_queue_seconds", "From admitting a run to first taking it up", seconds()),
            replies: add(all, "model_replies", "Replies of models to threads, by outcome", Family::default()),
            tokens: add(all, "model_tokens", "Tokens of ended runs, by kind", Family::default()),
            dollars: add(all, "model_cost_dollars", "Cost of ended runs in US dollars", Counter::default()),
            tool_calls: add(all, "tool_calls", "Tool calls, by outcome", Family::default()),
            due: add(all, "runs_due", "Runs of the whole deployment that wait for a worker", Gauge::default()),
            running: add(all, "runs_running", "Runs of the whole deployment that are under way", Gauge::default()),
            executing: add(all, "worker_runs", "Runs in this worker's hands", Gauge::default()),
            open_threads: add(all, "worker_open_threads", "Idle threads that this worker keeps open", Gauge::default()),
            registry,
        }
    }
}

impl Metrics {
    pub fn count_admission(&self) {
        self.admitted.inc();
    }

    /// `waited` is for a run that starts for the first time.
    pub fn count_start(&self, waited: Option<Duration>) {
        match waited {
            Some(waited) => self.queue_seconds.observe(waited.as_secs_f64()),
            None => _ = self.resumed.inc(),
        }
    }

    pub fn count_end(&self, RunReport { state, error, usage, .. }: &RunReport, took: Duration) {
        let code = error.as_ref().map_or("", |fault| fault.code.name());
        self.ended.get_or_create(&[("state", state.name()), ("code", code)]).inc();
        self.run_seconds.observe(took.as_secs_f64());
        self.dollars.inc_by(usage.cost.total);
        let cached = [("cache_read", usage.cache_read), ("cache_write", usage.cache_write)];
        for (kind, count) in [("input", usage.input), ("output", usage.output)].into_iter().chain(cached) {
            self.tokens.get_or_create(&[("kind", kind)]).inc_by(count);
        }
    }

    pub fn count_reply(&self, reply: &AssistantMessage) {
        self.replies.get_or_create(&outcome(reply.is_broken())).inc();
    }

    pub fn count_tool_call(&self, failed: bool) {
        self.tool_calls.get_or_create(&outcome(failed)).inc();
    }
}

fn outcome(failed: bool) -> [(&'static str, &'static str); 1] {
    [("outcome", if failed { "error" } else { "ok" })]
}

impl Service {
    /// In the OpenMetrics text format. While the database is down, the deployment's gauges keep their last values.
    pub async fn metrics_text(&self) -> Result<String, ServiceError> {
        let metrics = &self.metrics;
        if let Ok(depth) = self.store.queue_depth().await {
            metrics.due.set(depth.due.into());
            metrics.running.set(depth.running.into());
        }
        metrics.executing.set(self.worker.run_count() as i64);
        metrics.open_threads.set(self.worker.open_thread_count() as i64);
        let mut text = String::new();
        encode(&mut text, &metrics.registry).map_err(ServiceError::internal)?;
        Ok(text)
    }
}

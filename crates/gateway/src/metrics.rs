//! What Prometheus is told. No label holds a client's words, so the config bounds their number.

use std::{
    sync::{Arc, OnceLock},
    time::Instant,
};

use prometheus::{
    HistogramOpts, HistogramVec, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry,
    core::{Collector, Desc},
    proto::MetricFamily,
};
use toolsift_store::Kind;

use crate::{Gateway, State, snapshot::Snapshot};

const BUCKETS: [f64; 12] = [0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 30.0, 60.0, 300.0];

/// Unset where nobody could read them.
static METERS: OnceLock<Meters> = OnceLock::new();

struct Meters {
    calls: Meter,
    searches: Meter,
    reads: Meter,
    scripts: Meter,
}

struct Meter {
    count: IntCounterVec,
    seconds: HistogramVec,
}

/// Something under way. It is counted when dropped.
pub(crate) struct Tally {
    meter: &'static Meter,
    /// Of a call. Empty if its name is no server's.
    server: Option<String>,
    started: Instant,
    pub outcome: &'static str,
}

struct Servers {
    gateway: Arc<Gateway>,
    up: IntGaugeVec,
    store_up: IntGauge,
}

impl Gateway {
    /// Starts counting. A process does so once.
    pub fn metrics(self: &Arc<Self>) -> prometheus::Result<Registry> {
        let registry = Registry::new();
        let meter = |one: &str, many: &str, labels: &[&str]| {
            let count = Opts::new(format!("toolsift_{many}_total"), format!("Finished {many}."));
            let name = format!("toolsift_{one}_duration_seconds");
            let seconds = HistogramOpts::new(name, format!("How long {many} took."));
            let count = IntCounterVec::new(count, &[labels, &["outcome"]].concat())?;
            let seconds = HistogramVec::new(seconds.buckets(BUCKETS.into()), labels)?;
            registry.register(Box::new(count.clone()))?;
            registry.register(Box::new(seconds.clone()))?;
            prometheus::Result::Ok(Meter { count, seconds })
        };
        let meters = Meters {
            calls: meter("call", "calls", &["server"])?,
            searches: meter("search", "searches", &[])?,
            reads: meter("read", "reads", &[])?,
            scripts: meter("script", "scripts", &[])?,
        };
        METERS.set(meters).or(Err(prometheus::Error::AlreadyReg))?;
        let help = "Whether a server has been listed, and its last start did not fail.";
        let up = IntGaugeVec::new(Opts::new("toolsift_server_up", help), &["server"])?;
        let store_up = IntGauge::new("toolsift_store_up", "Whether the store can be reached.")?;
        registry.register(Box::new(Servers { gateway: self.clone(), up, store_up }))?;
        Ok(registry)
    }

    pub(crate) fn tally(&self, kind: Kind, subject: &str) -> Option<Tally> {
        let meters = METERS.get()?;
        let (meter, server) = match kind {
            Kind::Call => (&meters.calls, Some(server_of(&self.published.current(), subject))),
            Kind::Search => (&meters.searches, None),
            Kind::Read => (&meters.reads, None),
            Kind::Script => (&meters.scripts, None),
        };
        Some(Tally { meter, server, started: Instant::now(), outcome: "cancelled" })
    }
}

/// By the name alone, since a tool that is denied or not yet listed is not in the catalogue.
fn server_of(snapshot: &Snapshot, tool: &str) -> String {
    snapshot.names().owner(tool).unwrap_or_default().to_owned()
}

impl Drop for Tally {
    fn drop(&mut self) {
        let labels = Vec::from_iter(self.server.as_deref().into_iter().chain([self.outcome]));
        let seconds = self.started.elapsed().as_secs_f64();
        self.meter.count.with_label_values(&labels).inc();
        self.meter.seconds.with_label_values(self.server.as_slice()).observe(seconds);
    }
}

impl Collector for Servers {
    fn desc(&self) -> Vec<&Desc> {
        [self.up.desc(), self.store_up.desc()].concat()
    }

    fn collect(&self) -> Vec<MetricFamily> {
        self.up.reset();
        for server in self.gateway.status().iter().filter(|it| it.state != State::Disabled) {
            self.up.with_label_values(&[&server.name]).set((server.state == State::Ready).into());
        }
        self.store_up.set(self.gateway.store_is_reachable().into());
        [self.up.collect(), self.store_up.collect()].concat()
    }
}

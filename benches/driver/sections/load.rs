//! Many clients over HTTP, each calling again as soon as it has its answer.

use std::{
    io,
    time::{Duration, Instant},
};

use futures::{StreamExt, stream};
use tokio::{task::JoinSet, time::timeout};
use toolsift_testkit::records;

use super::{Run, calls::SMALL};
use crate::{
    client,
    contender::Contender,
    http::{self, Connection},
    process::Process,
    turns::{Times, Turns},
};

const CLIENTS: usize = 1000;
/// Fewer than any server's backlog.
const CONNECTING_AT_ONCE: usize = 32;
const PATIENCE: Duration = Duration::from_secs(30);

struct Caller {
    connection: Connection,
    /// Its length is this caller's alone, so a misrouted result is seen.
    expected: String,
    params: serde_json::Value,
    last_id: u64,
}

impl Caller {
    async fn connect(contender: &Contender, port: u16, size: usize) -> io::Result<Self> {
        let connection = timeout(PATIENCE, Connection::open(port)).await??;
        Ok(Self { connection, expected: records(size), params: contender.call(size), last_id: 0 })
    }

    /// Calls once at least.
    async fn call_until(mut self, end: Instant) -> io::Result<(Self, Vec<Duration>)> {
        let mut times = Vec::new();
        while times.is_empty() || Instant::now() < end {
            self.last_id += 1;
            let message = client::request(self.last_id, "tools/call", &self.params);
            let (time, result) = self.connection.request(self.last_id, &message).await?;
            if client::text(result)? != self.expected {
                return Err(io::Error::other("the wrong result"));
            }
            times.push(time);
        }
        Ok((self, times))
    }
}

/// One contender's clients. A client that meets an error leaves.
struct Crowd {
    callers: Vec<Caller>,
    errors: Vec<io::Error>,
    times: Vec<Duration>,
    elapsed: Duration,
    process: Process,
}

impl Crowd {
    async fn gather(contender: &Contender, clients: usize) -> Self {
        let (process, port) = http::serve(contender);
        let (callers, errors, times, elapsed) = Default::default();
        let mut crowd = Self { callers, errors, times, elapsed, process };
        let connecting =
            stream::iter(0..clients).map(|number| Caller::connect(contender, port, SMALL + number));
        let mut connecting = connecting.buffer_unordered(CONNECTING_AT_ONCE);
        while let Some(caller) = connecting.next().await {
            match caller {
                Ok(caller) => crowd.callers.push(caller),
                Err(error) => crowd.errors.push(error),
            }
        }
        // One call starts the server, if that is left until it is needed.
        if let Some(caller) = crowd.callers.pop() {
            crowd.callers.push(caller.call_until(Instant::now()).await.unwrap().0);
        }
        crowd
    }

    /// The time includes the wait for the calls that are under way at the end.
    async fn call_for(&mut self, span: Duration) -> Duration {
        let started = Instant::now();
        let call = |caller: Caller| async move {
            timeout(span + PATIENCE, caller.call_until(started + span)).await?
        };
        for outcome in JoinSet::from_iter(self.callers.drain(..).map(call)).join_all().await {
            match outcome {
                Ok((caller, times)) => {
                    self.callers.push(caller);
                    self.times.extend(times);
                }
                Err(error) => self.errors.push(error),
            }
        }
        self.elapsed += started.elapsed();
        started.elapsed()
    }
}

impl Run<'_> {
    pub fn load(&mut self) {
        let (runtime, clients) = (http::runtime(), self.options.amount(CLIENTS));
        // The peers first, since they are slow to gather and a server may close an idle connection.
        let gather = |contender| runtime.block_on(Crowd::gather(contender, clients));
        let mut crowds: Vec<Crowd> = self.contenders.iter().rev().map(gather).collect();
        crowds.reverse();
        // What a contender does in the background after it starts can end.
        std::thread::sleep(self.options.pause(1));
        let turns =
            Turns { rounds: self.options.amount(4), burst: 1, budget: self.options.pause(12) };
        turns.take(&mut crowds, |crowd, _| runtime.block_on(crowd.call_for(self.options.pause(2))));
        for (contender, crowd) in self.contenders.iter().zip(crowds) {
            if let Some(error) = crowd.errors.first() {
                eprintln!("The first error of {}: {error}", contender.name);
            }
            self.report
                .row("load", &contender.name)
                .add("clients", clients as f64, "")
                .add("errors", crowd.errors.len() as f64, "")
                .add("calls a second", crowd.times.len() as f64 / crowd.elapsed.as_secs_f64(), "")
                .times(&Times::new(crowd.times))
                .add("resident", crowd.process.usage().resident_mib, "MiB");
            assert!(!self.options.smoke || crowd.errors.is_empty(), "{} failed", contender.name);
        }
        self.report.print("load");
    }
}

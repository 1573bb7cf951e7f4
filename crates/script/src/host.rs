//! Running a script, and answering its requests.

use std::{
    collections::{BTreeSet, VecDeque},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use futures::{FutureExt, StreamExt, stream::FuturesUnordered};
use tokio::{
    sync::Semaphore,
    time::{Instant, sleep_until, timeout},
};

use crate::{
    Failure, Limits, MAX_OUTPUT, Request,
    message::{Answer, Job, Report},
    process::Worker,
};

const MOST_SCRIPTS: usize = 32;
/// Of one script. Further requests wait their turn.
const MOST_PARALLEL: usize = 16;
/// With no request under way.
const MOST_SLEEP: Duration = Duration::from_secs(60);
/// How long a failed script's calls may go on, so that their outcome is known.
const LAST_CALLS: Duration = Duration::from_secs(3);

static RUNNING: Semaphore = Semaphore::const_new(MOST_SCRIPTS);

pub struct Script<'a> {
    pub code: &'a str,
    /// JSON, which the script sees as `params`.
    pub params: String,
    pub limits: Limits,
    /// Shared with any script that it calls.
    pub requests_left: &'a AtomicUsize,
}

pub struct Outcome {
    /// A line for each call of `console.log`.
    pub log: String,
    /// What it returned: a string as it is, and anything else as JSON.
    pub result: Result<String, Failure>,
    /// That is a number, a boolean or null, and not a string that looks like one.
    pub is_literal: bool,
}

impl Script<'_> {
    /// `host` answers with JSON, or with the message of an exception.
    pub async fn run<F>(self, host: impl Fn(Request) -> F) -> Outcome
    where
        F: Future<Output = Result<String, String>>,
    {
        let (mut log, mut running) = (String::new(), FuturesUnordered::new());
        let start = |(id, request)| host(request).map(move |outcome| Answer { id, outcome });
        let mut is_literal = false;
        let result = self.converse(start, &mut running, &mut log, &mut is_literal).await;
        let _ = timeout(LAST_CALLS, running.count()).await;
        Outcome { log, result, is_literal }
    }

    async fn converse<F: Future<Output = Answer>>(
        self,
        start: impl Fn((u32, Request)) -> F,
        running: &mut FuturesUnordered<F>,
        log: &mut String,
        is_literal: &mut bool,
    ) -> Result<String, Failure> {
        let _place = RUNNING.try_acquire().map_err(|_| Failure::Busy(MOST_SCRIPTS))?;
        let job = Job::Script { code: self.code.to_owned(), params: self.params };
        let mut worker = Worker::start(job, self.limits).await?;
        let (mut queued, mut answers) = (VecDeque::new(), VecDeque::new());
        let (mut timers, mut sleep_left) = (BTreeSet::<(Instant, u32)>::new(), MOST_SLEEP);
        loop {
            if worker.is_waiting() {
                // Only now, so that a script which fails at once has sent nothing more.
                let room = queued.len().min(MOST_PARALLEL - running.len());
                running.extend(queued.drain(..room).map(&start));
                if let Some(answer) = answers.pop_front() {
                    worker.send(&answer).await;
                } else if let Some((due, _)) = timers.first().filter(|_| running.is_empty()) {
                    let sleep = due.saturating_duration_since(Instant::now());
                    sleep_left = sleep_left.checked_sub(sleep).ok_or(Failure::Sleep(MOST_SLEEP))?;
                }
            }
            let due = timers.first().map(|(due, _)| *due);
            tokio::select! {
                Some(answer) = running.next() => answers.push_back(answer),
                () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {
                    let ring = |(_, id)| Answer { id, outcome: Ok("null".to_owned()) };
                    answers.extend(timers.pop_first().map(ring));
                }
                report = worker.report() => match report? {
                    Report::Request(id, request) => {
                        let spend = |left: usize| left.checked_sub(1);
                        self.requests_left.try_update(Relaxed, Relaxed, spend).or(Err(Failure::Calls))?;
                        queued.push_back((id, request));
                    }
                    Report::Sleep { id, milliseconds } => {
                        let day = Duration::from_secs(24 * 60 * 60);
                        let wait = Duration::try_from_secs_f64(milliseconds / 1000.0);
                        timers.insert((Instant::now() + wait.unwrap_or(day).min(day), id));
                    }
                    Report::Log(line) | Report::Done(Ok(line)) if log.len() + line.len() > MAX_OUTPUT => {
                        return Err(Failure::Output);
                    }
                    Report::Log(line) => log.extend([&line, "\n"]),
                    Report::Literal => *is_literal = true,
                    Report::Waiting => {}
                    Report::Done(outcome) => return outcome.map_err(Failure::Mistake),
                },
            }
        }
    }
}

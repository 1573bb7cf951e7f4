use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;

use crate::{
    Failure, Limits,
    message::{Job, Report},
    process::Worker,
};

/// Parsed JSON takes about this many times the memory of its text.
const INFLATION: usize = 16;

static TURNS: Semaphore = Semaphore::const_new(8);

/// A jq filter, and then a search of its output.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Filter {
    pub select: Option<String>,
    pub grep: Option<String>,
}

impl Filter {
    /// Finds what is wrong with it whatever the input.
    pub async fn check(&self, limits: Limits) -> Result<(), Failure> {
        run(Job::Filter { filter: self.clone(), input: None }, limits).await.map(drop)
    }

    /// `input` is JSON if there is a jq filter, whose outputs come one to a line.
    pub async fn apply(&self, input: String, limits: Limits) -> Result<String, Failure> {
        let memory = limits.memory.saturating_add(input.len().saturating_mul(INFLATION));
        run(Job::Filter { filter: self.clone(), input: Some(input) }, Limits { memory, ..limits })
            .await
    }
}

async fn run(job: Job, limits: Limits) -> Result<String, Failure> {
    let _turn = TURNS.acquire().await;
    let mut worker = Worker::start(job, limits).await?;
    loop {
        if let Report::Done(outcome) = worker.report().await? {
            return outcome.map_err(Failure::Mistake);
        }
    }
}

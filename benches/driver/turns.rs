//! Contenders take turns, so that a busy moment costs them all alike.

use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub struct Turns {
    pub rounds: usize,
    /// Samples in a turn. With several, work that is put off after one delays the same contender.
    pub burst: usize,
    /// A contender that would take longer than this in all sits out some rounds.
    pub budget: Duration,
}

impl Turns {
    /// The times of each runner. `sample` is also told how many the runner has taken.
    pub fn take<R>(
        &self,
        runners: &mut [R],
        mut sample: impl FnMut(&mut R, usize) -> Duration,
    ) -> Vec<Times> {
        let mut times = vec![Vec::new(); runners.len()];
        let mut spent = vec![Duration::ZERO; runners.len()];
        let mut order: Vec<usize> = (0..runners.len()).collect();
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..self.rounds {
            let allowed = self.budget.mul_f64(round as f64 / self.rounds as f64);
            // Or one would always follow the contender that leaves the coldest caches.
            random.shuffle(&mut order);
            for &runner in &order {
                if spent[runner] <= allowed {
                    let started = Instant::now();
                    for _ in 0..self.burst {
                        let time = sample(&mut runners[runner], times[runner].len());
                        times[runner].push(time);
                    }
                    spent[runner] += started.elapsed();
                }
            }
        }
        times.into_iter().map(Times::new).collect()
    }
}

pub struct Times(Vec<Duration>);

impl Times {
    pub fn new(mut times: Vec<Duration>) -> Self {
        times.sort();
        Self(times)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The median and, where there are enough samples, the 99th percentile, in milliseconds.
    pub fn percentiles(&self) -> Vec<(&'static str, f64)> {
        let known = [("p50", 50, 1), ("p99", 99, 100)]
            .into_iter()
            .filter(|(.., fewest)| self.count() >= *fewest);
        let at =
            |percent: usize| self.0[(self.count() * percent).div_ceil(100) - 1].as_secs_f64() * 1e3;
        known.map(|(name, percent, _)| (name, at(percent))).collect()
    }
}

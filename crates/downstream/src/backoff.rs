use std::time::Duration;

const FIRST: Duration = Duration::from_secs(1);
const LONGEST: Duration = Duration::from_secs(60);

/// How long to leave a failing server alone. It never gives up.
#[derive(Debug, Default)]
pub(crate) struct Backoff {
    failures: u32,
}

impl Backoff {
    /// Notes a failure. One alone is no pattern, so it costs no wait.
    pub fn fail(&mut self) -> Duration {
        self.failures = self.failures.saturating_add(1);
        let Some(doublings) = self.failures.checked_sub(2) else { return Duration::ZERO };
        let wait = FIRST.saturating_mul(2_u32.saturating_pow(doublings)).min(LONGEST);
        // Gateways that lost a server together must not return together.
        wait.mul_f64(0.75 + fastrand::f64() / 4.0)
    }

    pub fn reset(&mut self) {
        self.failures = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_up_to_a_minute_and_start_over_after_success() {
        let mut backoff = Backoff::default();
        for most in [0, 1, 2, 4, 8, 16, 32].into_iter().chain([60; 100]) {
            let most = Duration::from_secs(most);
            assert!((most.mul_f64(0.75)..=most).contains(&backoff.fail()));
        }
        backoff.reset();
        assert_eq!(backoff.fail(), Duration::ZERO);
    }
}

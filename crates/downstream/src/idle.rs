//! Telling when a server has gone without calls.

use std::time::Duration;

use tokio::{sync::watch, time::timeout};

use crate::change;

/// How many calls are under way.
#[derive(Default)]
pub(crate) struct Activity(watch::Sender<usize>);

pub(crate) struct UnderWay<'a>(&'a Activity);

impl Activity {
    pub fn begin(&self) -> UnderWay<'_> {
        change(&self.0, |calls| *calls += 1);
        UnderWay(self)
    }

    /// Waits until no call has been under way for `limit`. Without one, it waits for ever.
    pub async fn idle_for(&self, limit: Option<Duration>) {
        let Some(limit) = limit else { return std::future::pending().await };
        let mut calls = self.0.subscribe();
        while calls.wait_for(|calls| *calls == 0).await.is_ok()
            && timeout(limit, calls.changed()).await.is_ok()
        {}
    }
}

impl Drop for UnderWay<'_> {
    fn drop(&mut self) {
        change(&self.0.0, |calls| *calls -= 1);
    }
}

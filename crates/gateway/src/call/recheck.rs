//! A call is admitted on the listing at hand. Starting its server may bring another.

use std::sync::Arc;

use toolsift_config::Trust;

use super::{CallFailure, CallRequest, Route, check_approval, down};
use crate::{
    Gateway,
    snapshot::{Health, ServerEntry},
};

/// Other calls make do with the cached listing if the server fails to give one.
pub(super) fn needs_live_listing(server: &ServerEntry, request: &CallRequest) -> bool {
    request.route == Route::ReadOnly || server.trust == Trust::Pinned
}

impl Gateway {
    /// Whether a call that was admitted for `admitted` still would be.
    pub(super) fn recheck(
        &self,
        admitted: &Arc<ServerEntry>,
        request: &CallRequest,
    ) -> Result<(), CallFailure> {
        let snapshot = self.published.current();
        if snapshot.server(&admitted.name).is_some_and(|now| Arc::ptr_eq(now, admitted)) {
            return Ok(());
        }
        let (tool, server) = self.admit(&snapshot, request)?;
        if server.link.as_ref().map(Arc::as_ptr) != admitted.link.as_ref().map(Arc::as_ptr) {
            return Err(down(server, &"its entry was edited while it started. Call it again"));
        }
        if let (true, Health::Down(failure)) = (needs_live_listing(server, request), &server.health)
        {
            return Err(down(server, &failure.reason));
        }
        check_approval(&snapshot, tool, request)
    }
}

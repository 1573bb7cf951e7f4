//! Asking the user, through the client, whether a call may go ahead.

use std::sync::Arc;

use serde_json::{Value, json};
use toolsift_downstream::ELICIT;
use toolsift_wire::Relayed;

use super::{CallFailure, CallRequest, ToolResult};
use crate::{Gateway, service::is_parked_elsewhere};

impl Gateway {
    /// Makes the call, with the user's approval where it needs that.
    pub(crate) async fn call_asking(
        self: &Arc<Self>,
        mut request: CallRequest,
    ) -> Result<ToolResult, CallFailure> {
        let (result, caller) = (self.call(&mut request).await, &request.origin.caller);
        match result {
            // Asked again, the user's next answer would go to yet another replica.
            Err(CallFailure::NeedsApproval(_)) if is_parked_elsewhere(&request.origin.retry) => {
                return Err(CallFailure::Stale);
            }
            Err(CallFailure::NeedsApproval(_))
                if caller.abilities.can_answer(ELICIT, &Value::Null) => {}
            result => return result,
        }
        let schema = json!({ "type": "object", "properties": {} });
        let form = json!({ "message": request.question(), "requestedSchema": schema });
        let answer = caller.ask("approval", Relayed::new(ELICIT, form)).await;
        if !matches!(answer, Some(Ok(answer)) if answer["action"] == "accept") {
            return Err(CallFailure::Declined(request.name));
        }
        // The yes is for one whole call, so any further rounds are made from here.
        (request.is_approved, request.origin.repeats_itself) = (true, false);
        request.origin.retry.clear();
        self.follow_config().await;
        self.call(&mut request).await
    }
}

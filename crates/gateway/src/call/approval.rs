//! Asking the user, through the client, whether a call may go ahead.

use std::sync::Arc;

use serde_json::{Value, json};
use toolsift_downstream::ELICIT;
use toolsift_wire::Relayed;

use super::{CallFailure, CallRequest, ToolResult};
use crate::Gateway;

impl Gateway {
    /// Makes the call, with the user's approval where it needs that.
    pub(crate) async fn call_asking(
        self: &Arc<Self>,
        mut request: CallRequest,
    ) -> Result<ToolResult, CallFailure> {
        let caller = &request.origin.caller;
        match self.call(&request).await {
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
        self.call(&request).await
    }
}

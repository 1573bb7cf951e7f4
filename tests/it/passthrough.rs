use serde_json::json;
use toolsift_testkit::{Client, Era};

use crate::home;

#[test]
fn a_forged_request_state_is_a_protocol_error_and_runs_nothing() {
    let home = home();
    home.server("old", &[]);
    let mut client = Client::start(home.command(&["serve", "--passthrough"]), Era::Modern);
    let reply = client.request("tools/call", json!({ "name": "echo", "requestState": "forged" }));
    assert!(reply.line.contains(r#""code":-32602"#) && reply.line.contains("has expired"));
    assert!(home.events("old", "call").is_empty());
}

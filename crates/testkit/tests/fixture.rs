use std::process::Command;

use serde_json::json;
use toolsift_testkit::{Client, Era};

/// This test is also what makes cargo build the fixture for the gateway's tests.
#[test]
fn the_fixture_speaks_both_eras() {
    for (era, name) in [(Era::Legacy, "legacy"), (Era::Modern, "modern")] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_toolsift-fixture"));
        command.args(["--era", name]);
        let reply = Client::start(command, era).tool("echo", json!({ "a": 1 }));
        assert_eq!(reply.json()["arguments"], json!({ "a": 1 }));
        assert_eq!(reply.result().get("resultType").is_some(), era == Era::Modern);
    }
}

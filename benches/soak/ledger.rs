//! Every call, and what became of it.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};
use toolsift_testkit::{Client, Home};

use crate::{SERVERS, TIMEOUT_MS};

/// A call can fail for what another did to its server, but most must not.
const LEAST_SUCCESS: f64 = 0.9;

#[derive(Default)]
pub struct Ledger {
    calls: Vec<Call>,
    /// The number of each call that has no reply yet, by its request's id.
    open: HashMap<u64, usize>,
    reports: usize,
}

#[derive(Debug)]
struct Call {
    server: usize,
    act: &'static str,
    can_succeed: bool,
    outcome: Option<Outcome>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Answered,
    NotSent,
    Failed,
}

pub fn name(server: usize) -> String {
    format!("s{server:02}")
}

impl Ledger {
    pub fn send(
        &mut self,
        client: &mut Client,
        server: usize,
        act: (&'static str, bool),
        seed: u64,
    ) {
        let ((act, can_succeed), number) = (act, self.calls.len());
        let arguments =
            json!({ "call": number, "act": act, "seed": seed, "too_long": TIMEOUT_MS * 5 / 4 });
        let call = json!({ "name": format!("{}__chaos", name(server)), "arguments": arguments });
        let params =
            json!({ "name": "call_tool", "arguments": call, "_meta": { "progressToken": number } });
        self.open.insert(client.send("tools/call", params), number);
        self.calls.push(Call { server, act, can_succeed, outcome: None });
    }

    /// Whether `server` answers a call.
    pub fn probe(&mut self, client: &mut Client, server: usize) -> bool {
        self.send(client, server, ("answer", true), 0);
        self.await_replies(client, 0);
        self.calls.last().unwrap().outcome == Some(Outcome::Answered)
    }

    pub fn await_replies(&mut self, client: &mut Client, may_stay_open: usize) {
        while self.open.len() > may_stay_open {
            self.enter(&client.next_line().expect("the gateway has gone"));
        }
    }

    /// Reads to the end, where a second reply could still be.
    pub fn close(&mut self, mut client: Client) {
        assert!(client.close().success());
        while let Some(line) = client.next_line() {
            self.enter(&line);
        }
    }

    fn stamp(&self, number: usize) -> String {
        format!("{} ran {number}.", name(self.calls[number].server))
    }

    fn enter(&mut self, line: &str) {
        let message: Value = serde_json::from_str(line).unwrap_or_else(|_| panic!("{line:.500}"));
        if message["method"] == "notifications/progress" {
            let number = message["params"]["progressToken"].as_u64().unwrap() as usize;
            assert_eq!(message["params"]["message"], self.stamp(number), "misrouted progress");
            self.reports += 1;
        }
        if message.get("method").is_some() {
            return;
        }
        let number = message["id"].as_u64().and_then(|id| self.open.remove(&id));
        let number = number.unwrap_or_else(|| panic!("a reply to no open call: {line:.500}"));
        let (call, result) = (&self.calls[number], &message["result"]);
        let text = result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{line:.500}"));
        let outcome = match (result["isError"] == true, text.starts_with("Not sent")) {
            (false, _) => Outcome::Answered,
            (true, true) => Outcome::NotSent,
            (true, false) => Outcome::Failed,
        };
        let is_its_own = match outcome {
            Outcome::Answered => call.can_succeed && text.starts_with(&self.stamp(number)),
            _ => text.contains(&name(call.server)),
        };
        assert!(is_its_own, "call {number}, {call:?}, got {line:.500}");
        self.calls[number].outcome = Some(outcome);
    }

    /// Compares the replies with what the servers wrote down.
    pub fn audit(&self, home: &Home) {
        let mut runs = vec![0; self.calls.len()];
        for server in 0..SERVERS {
            for number in home.events(&name(server), "ran ") {
                let number: usize = number.parse().unwrap();
                assert_eq!(self.calls[number].server, server, "call {number} was misrouted");
                runs[number] += 1;
            }
        }
        let mut table = BTreeMap::<_, [usize; 3]>::new();
        for (number, (call, runs)) in self.calls.iter().zip(runs).enumerate() {
            let outcome = call.outcome.unwrap();
            let allowed = match outcome {
                Outcome::Answered => 1..=1,
                Outcome::NotSent => 0..=0,
                Outcome::Failed => 0..=1,
            };
            assert!(allowed.contains(&runs), "call {number}, {call:?}, ran {runs} times");
            table.entry(call.act).or_default()[outcome as usize] += 1;
        }
        println!("\n{:24} {:>8} {:>8} {:>8}", "act", "answered", "not sent", "failed");
        for (act, [answered, not_sent, failed]) in &table {
            println!("{act:24} {answered:>8} {not_sent:>8} {failed:>8}");
        }
        let starts: usize = (0..SERVERS).map(|server| home.starts(&name(server)).len()).sum();
        println!("\n{starts} server starts, {} progress reports.", self.reports);
        println!("Each of {} calls had one reply, its own, and none ran twice.", self.calls.len());

        let answered: usize = table.values().map(|[answered, ..]| answered).sum();
        let possible = self.calls.iter().filter(|call| call.can_succeed).count();
        assert!(answered as f64 >= LEAST_SUCCESS * possible as f64, "only {answered} succeeded");
    }
}

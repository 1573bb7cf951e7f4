//! The time that a proxy adds to a call.

use std::{thread::sleep, time::Duration};

use toolsift_testkit::records;

use super::Run;
use crate::{
    client::{Client, Transport},
    contender::Contender,
    turns::Turns,
};

pub const SMALL: usize = 256;

type Runner<'a> = (&'a Contender, Client);

impl Run<'_> {
    pub fn small_calls(&mut self, transport: Transport) {
        let turns =
            Turns { rounds: self.options.amount(400), burst: 20, budget: self.options.pause(3) };
        self.calls(transport, &[("call", SMALL, turns)]);
    }

    pub fn large_calls(&mut self, transport: Transport) {
        let turns = |rounds| Turns {
            rounds: self.options.amount(rounds),
            burst: 1,
            budget: self.options.pause(2),
        };
        let sizes = [("1 MB", 1_000_000, turns(100)), ("10 MB", 10_000_000, turns(20))];
        self.calls(transport, if self.options.smoke { &sizes[..1] } else { &sizes });
    }

    fn calls(&mut self, transport: Transport, sizes: &[(&str, usize, Turns)]) {
        let able =
            self.contenders.iter().filter(|it| transport != Transport::Http || it.serves_http());
        let mut runners: Vec<Runner> = able.map(|it| (it, Client::start(it, transport))).collect();
        for (title, size, turns) in sizes {
            let expected = records(*size);
            let call =
                |(contender, client): &mut Runner, _| checked_call(contender, client, &expected);
            // Servers start and buffers grow, and then what runs in the background can end.
            Turns { rounds: 1, ..*turns }.take(&mut runners, call);
            sleep(self.options.pause(1) / 2);
            let times = turns.take(&mut runners, call);

            let table = format!("{title}, {}", transport.name());
            let direct = runners.iter().position(|(contender, _)| contender.name == "direct");
            let direct = direct.map(|runner| times[runner].percentiles()).unwrap_or_default();
            for ((contender, _), times) in runners.iter().zip(&times) {
                let mut row = self.report.row(&table, &contender.name);
                row.times(times);
                for ((name, time), (_, direct)) in times.percentiles().iter().zip(&direct) {
                    if contender.name != "direct" {
                        row.add(&format!("added {name}"), time - direct, "ms");
                    }
                }
            }
            self.report.print(&table);
        }
    }
}

pub fn checked_call(contender: &Contender, client: &mut Client, expected: &str) -> Duration {
    let (time, text) = client.call(contender.call(expected.len()));
    assert!(text == expected, "{} changed the result to: {text:.500}", contender.name);
    time
}

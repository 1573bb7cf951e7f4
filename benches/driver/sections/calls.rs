//! The time that a proxy adds to a call.

use std::{thread::sleep, time::Duration};

use toolsift_testkit::records;

use super::Run;
use crate::{
    client::{Client, Transport},
    contender::Contender,
    http,
    turns::Turns,
};

pub const SMALL: usize = 256;

type Runner<'a> = (&'a Contender, Client);

/// Its title, the bytes of its result, and how it is taken.
type Size = (&'static str, usize, Turns);

impl Run<'_> {
    pub fn small_calls(&mut self, transport: Transport) {
        self.local_calls(transport, &[self.small()]);
    }

    pub fn large_calls(&mut self, transport: Transport) {
        self.local_calls(transport, &self.large());
    }

    /// The direct connection is to the server that the others reach.
    pub fn remote_calls(&mut self) {
        let mut contenders = std::mem::take(&mut self.contenders);
        let (server, port) = http::serve(&contenders[0]);
        let url = format!("http://127.0.0.1:{port}/mcp");
        self.stage.write_remote_configs(&url);
        contenders.iter_mut().for_each(|it| it.places.push(("{url}", url.as_str().into())));
        let (direct, proxies) = contenders.split_first().unwrap();
        let proxies = proxies.iter().map(|it| (it, Client::start(it, Transport::Pipes)));
        let runners = proxies.chain([(direct, Client::over_http(server, port))]).collect();
        self.calls("remote server", runners, &[vec![self.small()], self.large()].concat());
    }

    fn small(&self) -> Size {
        let (rounds, budget) = (self.options.amount(400), self.options.pause(3));
        ("call", SMALL, Turns { rounds, burst: 20, budget })
    }

    fn large(&self) -> Vec<Size> {
        let budget = self.options.pause(2);
        let turns = |rounds| Turns { rounds: self.options.amount(rounds), burst: 1, budget };
        let mut sizes = vec![("1 MB", 1_000_000, turns(100))];
        sizes.extend((!self.options.smoke).then(|| ("10 MB", 10_000_000, turns(20))));
        sizes
    }

    fn local_calls(&mut self, transport: Transport, sizes: &[Size]) {
        let contenders = std::mem::take(&mut self.contenders);
        let able = contenders.iter().filter(|it| transport != Transport::Http || it.serves_http());
        self.calls(
            transport.name(),
            able.map(|it| (it, Client::start(it, transport))).collect(),
            sizes,
        );
        self.contenders = contenders;
    }

    fn calls(&mut self, route: &str, mut runners: Vec<Runner>, sizes: &[Size]) {
        for (title, size, turns) in sizes {
            let expected = records(*size);
            let call =
                |(contender, client): &mut Runner, _| checked_call(contender, client, &expected);
            // Servers start and buffers grow, and then what runs in the background can end.
            Turns { rounds: 1, ..*turns }.take(&mut runners, call);
            sleep(self.options.pause(1) / 2);
            let times = turns.take(&mut runners, call);

            let table = format!("{title}, {route}");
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

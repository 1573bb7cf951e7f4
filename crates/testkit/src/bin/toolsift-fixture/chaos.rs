//! The soak's tool. It notes that it ran, then does what `act` says to its stdio client.

use std::{
    io::{self, Write},
    process::{self, Command, Stdio},
    time::Duration,
};

use serde_json::{Value, json};
use tokio::time::sleep;

use crate::protocol::{Fixture, Reply, Sender};

const FLOOD: usize = 500;

impl Fixture {
    pub async fn chaos(&self, id: &Value, params: &Value, send: Sender<'_>) -> Reply {
        let arguments = &params["arguments"];
        let call = &arguments["call"];
        self.record(&format!("ran {call}"));
        let name = self.options.events.as_deref().and_then(|file| file.file_stem());
        let stamp = format!("{} ran {call}.", name.unwrap_or_default().display());
        let mut random = fastrand::Rng::with_seed(arguments["seed"].as_u64().unwrap_or_default());
        let moment = Duration::from_millis(random.u64(..20));
        let too_long = Duration::from_millis(arguments["too_long"].as_u64().unwrap_or_default());
        let flood = |message: &dyn Fn(usize) -> Value| {
            for mut message in (1..=FLOOD).map(message) {
                message["jsonrpc"] = "2.0".into();
                send(message.to_string());
            }
        };
        let text = |text: &str| json!({ "content": [{ "type": "text", "text": text }] });
        match arguments["act"].as_str().unwrap_or_default() {
            "answer" => {}
            "dawdle" => sleep(moment).await,
            "answer at length" => return Reply::Result(text(&(stamp + &" ".repeat(256 << 10)))),

            "hang" => return Reply::Nothing,
            "answer too late" => sleep(too_long).await,
            // On the thread that reads, so every call to this server waits.
            "freeze" => std::thread::sleep(too_long),

            "get killed" => kill_self(),
            "get killed later" => drop(tokio::spawn(async move {
                sleep(moment).await;
                kill_self();
            })),
            "get killed mid-line" => {
                write(br#"{"jsonrpc":"2.0","result":{"content":["#);
                kill_self();
            }
            "get killed with a child" => {
                let mut child = Command::new("sh");
                let _ =
                    child.args(["-c", "trap '' TERM; exec sleep 600"]).stdin(Stdio::null()).spawn();
                kill_self();
            }

            "flood stderr" => eprint!("{}", format!("{}\n", "noise ".repeat(300)).repeat(FLOOD)),
            "flood progress" => flood(&|step| {
                let token = &params["_meta"]["progressToken"];
                let report = json!({ "progressToken": token, "progress": step, "message": stamp });
                json!({ "method": "notifications/progress", "params": report })
            }),
            "flood logs" => flood(
                &|_| json!({ "method": "notifications/message", "params": { "level": "error", "data": stamp } }),
            ),
            "flood pings" => flood(&|n| json!({ "id": format!("{call}-{n}"), "method": "ping" })),
            "flood changes" => (0..FLOOD)
                .for_each(|_| self.notify("notifications/tools/list_changed", json!({}), send)),

            "answer nobody" => flood(&|n| json!({ "id": -(n as i64), "result": text("stray") })),
            "answer twice" => {
                let first = json!({ "jsonrpc": "2.0", "id": id, "result": text(&stamp) });
                send(first.to_string());
            }
            "write random bytes" => {
                let mut bytes = vec![0; 16 << 10];
                random.fill(&mut bytes);
                bytes.push(b'\n');
                write(&bytes);
            }
            "answer broken JSON" => return Reply::Raw(r#"{"content":[NaN"#.to_owned()),
            "answer too deep" => return Reply::Raw("[".repeat(100_000) + &"]".repeat(100_000)),
            "answer too much" => {
                return Reply::Raw(format!(r#"{{"x":"{}"}}"#, "x".repeat(65 << 20)));
            }
            unknown => return Reply::Error(-32602, format!("no such act: {unknown}")),
        }
        Reply::Result(text(&stamp))
    }
}

fn write(bytes: &[u8]) {
    let mut stdout = io::stdout().lock();
    let _ = stdout.write_all(bytes).and_then(|()| stdout.flush());
}

fn kill_self() -> ! {
    #[cfg(unix)]
    let _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL);
    process::abort()
}

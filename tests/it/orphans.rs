//! Descendants that leave the server's process group.

use std::process::Command;

use serde_json::json;
use toolsift_testkit::{Client, Home, eventually, is_running};

use crate::home;

/// A server that first daemonises a shell named `name`, which has an empty environment and a
/// child that ignores SIGTERM. Returns that child's id.
fn daemonising(name: &str, options: &str, setting: &str) -> (Home, Client, u32) {
    let home = home();
    std::os::unix::fs::symlink("/bin/sh", home.path(name)).unwrap();
    let daemon = format!("(env -i setsid './{name}' daemon.sh {options} </dev/null >&0 2>&0 &)");
    let script = format!("test -e daemon.sh && {daemon}; exec \"$0\"");
    let args = json!(["-c", script, home.fixture()]);
    home.configure(&format!("[servers.s]\ncommand = 'sh'\nargs = {args}\n{setting}"));
    // With a listing at hand it is started only once.
    home.ok(&["index"]);
    home.write("daemon.sh", "trap '' TERM; sleep 600 & echo $! >pid; wait");
    let mut client = home.serve();
    client.call("s__echo", json!({})).text();
    eventually("the daemon runs", || home.read("pid").ends_with('\n'));
    let pid = home.read("pid").trim().parse().unwrap();
    (home, client, pid)
}

#[test]
fn a_daemon_ends_with_its_server_however_that_ends() {
    let crash = |client: &mut Client| drop(client.call("s__crash", json!({})));
    let endings: [fn(&mut Client); 3] =
        [|client| assert!(client.close().success()), crash, Client::kill];
    std::thread::scope(|scope| {
        for end in endings {
            scope.spawn(move || {
                let (_home, mut client, pid) = daemonising("a) (b", "", "");
                let (_home, mut other, bystander) = daemonising("chrome", "--headless", "");
                assert!(is_running(pid));
                end(&mut client);
                eventually("it has gone", || !is_running(pid));
                assert!(is_running(bystander));
                other.close();
                eventually("the driven browser has gone", || !is_running(bystander));
            });
        }
    });
}

#[test]
fn what_the_user_goes_on_using_is_spared() {
    for (name, setting) in [("tmux", ""), ("firefox", ""), ("any", "keep_daemons = true")] {
        let (_home, mut client, pid) = daemonising(name, "", setting);
        client.close();
        let lives = is_running(pid);
        Command::new("kill").args(["-KILL", &pid.to_string()]).status().unwrap();
        assert!(lives, "{name}");
    }
}

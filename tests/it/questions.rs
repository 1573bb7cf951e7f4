//! Elicitation, sampling, roots and logs, in each pairing of eras and over each transport.

use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsift_testkit::{Client, Era, Home, Remote, Reply, eventually};

use crate::home;

const ERAS: [Era; 2] = [Era::Legacy, Era::Modern];
const SERVERS: [&str; 5] = ["old", "new", "old-http", "new-http", "sse"];

fn able() -> Value {
    json!({ "elicitation": { "form": {} }, "sampling": {}, "roots": { "listChanged": true } })
}

fn servers() -> (Home, [Remote; 3]) {
    let home = home();
    home.server("old", &[]).server("new", &["--era", "modern"]);
    let remotes = [
        home.remote("old-http", &["--http", "events"]),
        home.remote("new-http", &["--http", "events", "--era", "modern"]),
        home.remote("sse", &["--http", "sse"]),
    ];
    (home, remotes)
}

fn alone(home: &Home, era: Era) -> Client {
    Client::start_with(home.command(&["serve"]), era, able())
}

fn form(message: &str) -> Value {
    let schema =
        json!({ "type": "object", "properties": {}, "x-unknown": 12345678901234567890_u64 });
    json!({ "method": "elicitation/create", "params": { "message": message, "requestedSchema": schema } })
}

fn ask(server: &str, arguments: Value) -> Value {
    json!({ "name": "call_tool", "arguments": { "name": format!("{server}__ask"), "arguments": arguments } })
}

/// An answer that shows what was asked.
fn quoting(question: &Value) -> Value {
    let mut params = question["params"].clone();
    params.as_object_mut().unwrap().shift_remove("_meta");
    json!({ "action": "accept", "asked": { "method": question["method"], "params": params } })
}

fn repeated(call: &Value, sent_away: &Reply) -> Value {
    let (mut call, result) = (call.clone(), sent_away.result());
    let questions = result["inputRequests"].as_object().expect(&sent_away.line);
    call["inputResponses"] = questions.iter().map(|(key, it)| (key.clone(), quoting(it))).collect();
    call["requestState"] = result["requestState"].clone();
    call
}

/// Makes a call as a client of its era would.
fn converse(client: &mut Client, call: &Value) -> Reply {
    let mut reply = client.request_answering("tools/call", call.clone(), quoting);
    while reply.result()["resultType"] == "input_required" {
        reply = client.request("tools/call", repeated(call, &reply));
    }
    reply
}

fn asked(reply: &Reply) -> Value {
    reply.json().as_array().unwrap().iter().map(|answer| answer["asked"].clone()).collect()
}

#[test]
fn questions_and_answers_pass_whole_in_every_pairing() {
    let sample = json!({ "method": "sampling/createMessage", "params": { "messages": [], "maxTokens": 9, "new": 1.50 } });
    let questions = json!([form("name?"), sample, { "method": "roots/list", "params": {} }]);
    let (home, _remotes) = servers();
    let gateway = home.listen(&[]);
    for era in ERAS {
        for mut client in [alone(&home, era), gateway.client_with(era, able())] {
            for server in SERVERS {
                let reply = converse(&mut client, &ask(server, json!({ "questions": questions })));
                assert_eq!(asked(&reply), questions, "{era:?} client, server {server}");
            }
        }
    }
    for server in ["old", "old-http", "sse"] {
        assert_eq!(home.events(server, "call ask").len(), 4, "a parked call is sent once");
    }
}

#[test]
fn a_modern_servers_state_passes_through_any_gateway() {
    let (home, _remotes) = servers();
    let call = ask("new", json!({ "questions": [form("a")] }));
    let sent_away = alone(&home, Era::Modern).request("tools/call", call.clone());
    assert_eq!(sent_away.result()["requestState"], "[]");
    let reply = alone(&home, Era::Modern).request("tools/call", repeated(&call, &sent_away));
    assert_eq!(asked(&reply), json!([form("a")]));
}

#[test]
fn a_parked_call_resumes_once_and_only_as_itself() {
    let (home, _remotes) = servers();
    let mut client = alone(&home, Era::Modern);
    let call = ask("old", json!({ "questions": [form("a")] }));
    let first = client.request("tools/call", call.clone());
    let other = repeated(&ask("old", json!({})), &first);
    assert_snapshot!(client.request("tools/call", other).error(), @"Not sent: this answers a question that has expired, was answered before, or came from another replica (replicas need affinity). The call that asked it may have taken effect, so check before repeating it.");

    let mut unanswered = call.clone();
    unanswered["requestState"] = first.result()["requestState"].clone();
    let second = client.request("tools/call", unanswered);
    assert_eq!(second.result()["inputRequests"], first.result()["inputRequests"]);
    assert_eq!(asked(&client.request("tools/call", repeated(&call, &second))), json!([form("a")]));
    for used in [first, second] {
        assert!(
            client.request("tools/call", repeated(&call, &used)).error().starts_with("Not sent")
        );
    }
    assert_eq!(home.events("old", "call"), ["ask"]);
}

#[test]
fn concurrent_calls_get_their_own_questions() {
    let (home, _remotes) = servers();
    let gateway = home.listen(&[]);
    for server in SERVERS {
        let call = |n| {
            ask(server, json!({ "questions": [form(&format!("{n}a")), form(&format!("{n}b"))] }))
        };
        let mut client = alone(&home, Era::Modern);
        converse(&mut client, &call(0));
        let mut ids: Vec<_> = (0..8).map(|n| client.send("tools/call", call(n))).collect();
        for round in ["a", "b"] {
            let replies: Vec<_> = ids.drain(..).map(|id| client.receive(id)).collect();
            for (n, reply) in (0..).zip(replies) {
                let questions = reply.result()["inputRequests"].as_object().expect(&reply.line);
                assert_eq!(Vec::from_iter(questions.values()), [&form(&format!("{n}{round}"))]);
                ids.push(client.send("tools/call", repeated(&call(n), &reply)));
            }
        }
        ids.into_iter().for_each(|id| drop(client.receive(id).text()));

        converse(&mut gateway.client_with(Era::Legacy, able()), &call(0));
        std::thread::scope(|scope| {
            for n in 0..6 {
                let (mut client, call) = (gateway.client_with(Era::Legacy, able()), call(n));
                scope.spawn(move || {
                    let answer = |question: &Value| json!({ "by": n, "of": question["params"]["message"] });
                    let answers = client.request_answering("tools/call", call, answer).json();
                    let own = json!([{ "by": n, "of": format!("{n}a") }, { "by": n, "of": format!("{n}b") }]);
                    assert_eq!(answers, own, "{server}");
                });
            }
        });
    }
}

#[test]
fn a_question_that_could_be_another_clients_is_declined() {
    let (home, _remotes) = servers();
    let gateway = home.listen(&[]);
    let mut clients = [0, 1].map(|_| gateway.client_with(Era::Legacy, able()));
    let waiting = clients[0].send_call("old__wait", json!({ "file": home.path("end") }));
    eventually("it waits", || !home.events("old", "call wait").is_empty());
    let reply = converse(&mut clients[1], &ask("old", json!({ "questions": [form("a")] })));
    assert_snapshot!(reply.text(), @r#"[{"code":-32600,"message":"toolsift: it is not known which client's call this is for"}]"#);
    home.write("end", "");
    clients[0].receive(waiting).text();
    assert!(clients.iter().all(|client| client.notifications.is_empty()));
}

#[test]
fn a_server_is_promised_only_what_the_client_can_do() {
    let (home, _remotes) = servers();
    for era in ERAS {
        let declared = json!({ "sampling": {}, "tasks": {}, "experimental": { "a": {} } });
        let mut client = Client::start_with(home.command(&["serve"]), era, declared);
        for server in ["old", "new"] {
            let seen = client.call(&format!("{server}__client"), json!({})).json();
            assert_eq!(seen["capabilities"], json!({ "sampling": {} }));
        }
        let mut unable =
            |server| client.request("tools/call", ask(server, json!({ "questions": [form("a")] })));
        assert_eq!(
            unable("old").json()[0]["message"],
            "the client does not support elicitation/create"
        );
        if era == Era::Legacy {
            assert_snapshot!(unable("new").error(), @"Server new needs the client's input to finish this call, but the client does not support elicitation/create.");
        }
    }
}

#[test]
fn a_server_has_its_roots_before_the_first_call() {
    let home = home();
    home.server("s", &["--fault", "ask-roots"]);
    let roots = |uri: &str| json!({ "roots": [{ "uri": uri }] });
    let call = json!({ "name": "call_tool", "arguments": { "name": "s__client" } });
    home.ok(&["index"]);

    let mut client = alone(&home, Era::Legacy);
    let reply = client.request_answering("tools/call", call.clone(), |_| roots("file:///a"));
    assert_eq!(reply.json()["roots"], roots("file:///a")["roots"]);
    client.notify("notifications/roots/list_changed", json!({}));
    client.answer(roots("file:///b"));
    eventually("it has the new roots", || {
        client.call("s__client", json!({})).text().contains("///b")
    });

    let mut client = alone(&home, Era::Modern);
    let mut retry = repeated(&call, &client.request("tools/call", call.clone()));
    retry["inputResponses"]["roots"] = roots("file:///c");
    assert_eq!(client.request("tools/call", retry).json()["roots"], roots("file:///c")["roots"]);

    // A server that clients share must not take one client's roots for everybody's.
    let mut client = home.listen(&[]).client_with(Era::Legacy, able());
    assert_eq!(client.request("tools/call", call).json()["roots"], Value::Null);
}

#[test]
fn a_call_does_not_time_out_while_its_user_thinks() {
    let home = home();
    home.server("s", &[]).configure("timeout = 1");
    let slowly = |question: &Value| {
        std::thread::sleep(std::time::Duration::from_millis(2500));
        quoting(question)
    };
    let call = ask("s", json!({ "questions": [form("a")] }));
    let reply = alone(&home, Era::Legacy).request_answering("tools/call", call, slowly);
    assert_eq!(asked(&reply), json!([form("a")]));
}

#[test]
fn one_approval_covers_all_rounds_of_a_call() {
    let (home, _remotes) = servers();
    home.configure("[policy]\nask = ['*__ask']");
    let questions = json!([form("a"), form("b")]);
    for (era, server) in ERAS.into_iter().flat_map(|era| [(era, "old"), (era, "new")]) {
        let reply =
            converse(&mut alone(&home, era), &ask(server, json!({ "questions": questions })));
        assert_eq!(asked(&reply), questions);
    }
}

#[test]
fn logs_come_at_the_level_that_their_caller_chose() {
    let (home, _remotes) = servers();
    let gateway = home.listen(&[]);
    for era in ERAS {
        for mut client in [alone(&home, era), gateway.client(era)] {
            if era == Era::Legacy {
                assert_eq!(
                    client.request("logging/setLevel", json!({ "level": "info" })).result(),
                    &json!({})
                );
            }
            for server in SERVERS {
                let arguments =
                    json!({ "name": format!("{server}__log"), "arguments": { "data": server } });
                let mut call = json!({ "name": "call_tool", "arguments": arguments });
                if era == Era::Modern {
                    client.request("tools/call", call.clone()).text();
                    assert_eq!(client.notifications, [] as [Value; 0], "it did not opt in");
                    call["_meta"] = json!({ "io.modelcontextprotocol/logLevel": "info" });
                }
                assert_eq!(client.request("tools/call", call).json(), "info");
                let logs = Value::from_iter(
                    client.notifications.drain(..).map(|log| log["params"].clone()),
                );
                let expected =
                    ["info", "error"].map(|level| json!({ "level": level, "data": server }));
                assert_eq!(logs, json!(expected), "{era:?}");
            }
        }
    }
}

#[test]
fn a_server_takes_no_more_calls_at_once_than_its_config_says() {
    let home = home();
    home.server("s", &[]).configure("concurrency = 2");
    let mut client = home.serve();
    let ids = [0; 3].map(|_| client.send_call("s__wait", json!({ "file": home.path("end") })));
    eventually("two run", || home.events("s", "call").len() >= 2);
    client.search("echo");
    assert_eq!(home.events("s", "call").len(), 2);
    home.write("end", "");
    ids.into_iter().for_each(|id| drop(client.receive(id).text()));
}

#[test]
fn a_call_past_the_limit_of_its_server_is_refused_at_once() {
    let home = home();
    home.server("s", &[]).configure("concurrency = 1");
    let mut client = home.serve();
    client.call("s__echo", json!({})).text();
    let ids = [0; 1024].map(|_| client.send_call("s__wait", json!({ "file": home.path("end") })));
    assert_snapshot!(client.call("s__echo", json!({})).error(), @"Not sent: server s is unavailable: it has 1024 calls under way, which is its limit. Try again when one has finished.");
    home.write("end", "");
    ids.into_iter().for_each(|id| drop(client.receive(id).text()));
}

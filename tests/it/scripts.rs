//! `run_script`, saved scripts, `run` and `types`.

use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsift_testkit::{Client, Era, Home, Reply, eventually};

use crate::{home, stored::handle};

fn with(settings: &str) -> Home {
    let home = home();
    home.server("my-s", &[]).configure(settings);
    home
}

pub fn run(client: &mut Client, code: &str) -> Reply {
    client.tool("run_script", json!({ "code": code }))
}

#[test]
fn only_what_a_script_logs_and_returns_comes_back() {
    let home = with("");
    let code = r#"
        const big = await tools.my_s.bytes({size: 500000});
        const echoes = await Promise.all([1, 2].map(n => call("my-s__echo", {n, big})));
        console.log("sizes", echoes.map(it => it.arguments.big.length), new Set([1]));
        const [hit] = await search("reports progress");
        await sleep(5);
        return {found: hit.name, sum: echoes[0].arguments.n + echoes[1].arguments.n};"#;
    assert_snapshot!(run(&mut home.serve(), code).text(), @r#"
    sizes [500000,500000] [1]
    {"found":"my-s__progress","sum":3}
    "#);
}

#[test]
fn a_scripts_calls_overlap() {
    let home = with("");
    let mut client = home.serve();
    let code = format!(
        "await Promise.all([1, 2, 3].map(() => tools.my_s.wait({{file: {}}})))",
        json!(home.path("go"))
    );
    let id =
        client.send("tools/call", json!({ "name": "run_script", "arguments": { "code": code } }));
    eventually("all three run", || home.events("my-s", "call wait").len() == 3);
    home.write("go", "");
    assert!(client.receive(id).text().contains("returned nothing.\nIt had made 3 calls:"));
}

#[test]
fn a_script_gets_results_as_values_and_loses_no_digit() {
    let home = with("");
    let code = r#"
        const give = (result, options) => call("my-s__raw", {result: JSON.stringify(result)}, options);
        const texts = (...texts) => ({content: texts.map(text => ({type: "text", text}))});
        const id = (await give(texts('{"id": 12345678901234567890}'))).id;
        return [
            await give(texts("007")),
            await give(texts('{"a":1}', '{"a":2}')),
            await give({...texts("[1]"), structuredContent: {result: "[1]"}}),
            await give({...texts("one row"), structuredContent: {rows: [1]}}),
            await give({content: [{type: "image", data: "AA"}]}),
            await give(texts("{ }"), {raw: true}),
            (await tools.my_s.echo({id})).arguments,
        ]"#;
    assert_snapshot!(run(&mut home.serve(), code).text(), @r#"["007",[{"a":1},{"a":2}],[1],{"rows":[1]},[{"type":"image","data":"AA"}],{"content":[{"type":"text","text":"{ }"}]},{"id":12345678901234567890}]"#);
}

#[test]
fn a_script_reads_stored_results_and_its_own_output_is_budgeted() {
    let home = with("");
    let mut client = home.serve();
    let stored =
        handle(&run(&mut client, "return Array.from({length: 50000}, (_, n) => ({n}))").text());
    assert_eq!(
        run(&mut client, &format!("return (await read('{stored}')).at(-1)")).text(),
        r#"{"n":49999}"#
    );
}

#[test]
fn a_failure_gives_its_line_and_the_calls_made() {
    let home = with("[policy]\ndeny = ['*__crash']");
    let mut client = home.serve();
    let failures = [
        "for (let n = 0; n < 9; n++) await tools.my_s.echo({n});\nconsole.log('half');\nawait tools.my_s.fail({code: 5})",
        "try { await tools.my_s.crash() } catch (error) {\nthrow new RangeError(error.message) }",
        "await tools.my_s.echo();\nlet = = 1",
        "\n\nnull.x",
        "tools.my_s.nonesuch(); return 'unawaited'",
        "throw {code: 1}",
    ];
    assert_snapshot!(failures.map(|code| run(&mut client, code).error()).join("\n\n"));
    assert_eq!(home.events("my-s", "call").len(), 10);
}

#[test]
fn a_runaway_script_ends_with_its_cause_while_other_calls_go_on() {
    let home = with("[scripts]\ntime = 2\nmemory_mb = 16\nmax_calls = 20");
    let mut client = home.serve();
    let runaways = [
        ("while (true) {}", "it computed for over 2s"),
        ("for (;;) try { while (true) {} } catch {}", "computed for over"),
        ("while (true) await null", "computed for over"),
        ("/(a+)+$/.test('a'.repeat(60) + '!')", "computed for over"),
        ("'a'.repeat(4e6).indexOf('a'.repeat(2e6) + 'b')", "computed for over"),
        (
            "const all = []; while (true) all.push('x'.repeat(1e5) + all.length, new ArrayBuffer(1e6))",
            "16 MiB of memory",
        ),
        ("const f = () => f() + 1; f()", "stack"),
        ("await new Promise(() => {})", "never settle"),
        ("await new Promise(wake => setTimeout(wake, 1e9))", "would sleep for over"),
        ("while (true) try { await tools.my_s.echo() } catch {}", "more calls than the limit"),
    ];
    for (code, cause) in runaways {
        let id = client
            .send("tools/call", json!({ "name": "run_script", "arguments": { "code": code } }));
        client.call("my-s__bytes", json!({ "size": 1 })).text();
        let error = client.receive(id).error();
        assert!(error.contains(cause), "{code}: {error}");
    }
    assert_eq!(home.events("my-s", "call echo").len(), 20);
}

#[test]
fn waiting_for_a_tool_is_not_computing() {
    let home = with("[scripts]\ntime = 1");
    let code = "return tools.my_s.progress({steps: 1, pause: 2500})";
    assert_eq!(run(&mut home.serve(), code).text(), "done");
}

#[test]
fn a_script_has_no_way_out() {
    let home = with("");
    let mut client = home.serve();
    let names =
        "['fetch', 'require', 'process', 'std', 'os', 'Deno', 'XMLHttpRequest', 'WebSocket']";
    assert_eq!(
        run(&mut client, &format!("return {names}.filter(name => name in globalThis)")).text(),
        "[]"
    );
    assert!(run(&mut client, "await import('qjs:os')").error().contains("could not load"));
}

#[cfg(target_os = "linux")]
#[test]
fn cancelling_a_script_ends_its_process_which_inherits_no_environment() {
    let home = with("[scripts]\ntime = 600");
    let mut client = home.serve();
    let children = format!("/proc/{0}/task/{0}/children", client.pid());
    let read = |path: &str| std::fs::read_to_string(path).unwrap_or_default();
    let worker = || {
        let is_confined = |pid: &&str| {
            read(&format!("/proc/{pid}/limits")).contains("Max open files            0")
        };
        read(&children).split_whitespace().find(is_confined).map(str::to_owned)
    };
    let id = client
        .send("tools/call", json!({ "name": "run_script", "arguments": { "code": "for (;;);" } }));
    eventually("it runs", || worker().is_some());
    let environment = read(&format!("/proc/{}/environ", worker().unwrap()));
    assert_eq!(environment, "MIMALLOC_ARENA_RESERVE=32MiB\0");
    client.notify("notifications/cancelled", json!({ "requestId": id }));
    eventually("it is gone", || worker().is_none());
}

#[test]
fn the_user_is_asked_about_each_guarded_call_and_the_script_runs_once() {
    let home = with("[policy]\nask = ['*__bytes']");
    let code = "await tools.my_s.echo(); const a = await tools.my_s.bytes({size: 1});
        return a + await tools.my_s.bytes({size: 2}).catch(error => error.message)";
    let mut call = json!({ "name": "run_script", "arguments": { "code": code } });
    let mut client =
        Client::start_with(home.command(&["serve"]), Era::Modern, json!({ "elicitation": {} }));
    for action in ["accept", "decline"] {
        call["requestState"] =
            client.request("tools/call", call.clone()).result()["requestState"].clone();
        call["inputResponses"] = json!({ "approval": { "action": action } });
    }
    assert_snapshot!(client.request("tools/call", call.clone()).text(), @"xNot sent: the user did not approve this call to my-s__bytes.");
    assert!(client.request("tools/call", call).error().starts_with("Not sent"));
    assert_eq!(home.events("my-s", "call"), ["echo", "bytes"]);

    home.write("a.js", "\u{feff}return await tools.my_s.bytes(params)\r\n");
    assert!(
        home.run(&["run", "a.js", r#"{"size": 2}"#]).stdout.contains("needs the user's approval")
    );
    assert_eq!(home.ok(&["run", "a.js", r#"{"size": 2}"#, "--yes"]), "xx\n");
}

const SAVED: &str = "/**
 * Measures a sample of padding.
 * @param {integer} size - How long, in bytes
 * @param {'bytes'|'bits'} [unit=bytes]
 * @param {string[]} [labels] For the report
 */
const text = await tools.my_s.bytes({size: params.size});
return `${text.length} ${params.unit}`;
";

#[test]
fn a_saved_script_is_a_tool() {
    let home = with("");
    let mut client = home.serve();
    client.search("echo");
    home.write("scripts/measure.js", format!("\u{feff}{}", SAVED.replace('\n', "\r\n")));
    home.write("scripts/bare.js", "return 1");
    home.write("scripts/again.js", "/** Calls itself. */ return tools.scripts.again()");
    assert!(client.search("measure a padding sample").starts_with("scripts__measure"));
    assert_snapshot!(client.search("scripts__measure"), @r#"
    scripts__measure({ // Measures a sample of padding.
     size: integer // How long, in bytes
     unit?: "bytes"|"bits" = "bytes"
     labels?: string[] // For the report
    })
    "#);
    assert_eq!(client.call("scripts__measure", json!({ "size": 3 })).text(), "3 bytes");
    assert!(
        client.call("scripts__measure", json!({})).error().starts_with("Not sent: wrong arguments")
    );
    let reading = json!({ "name": "scripts__measure", "arguments": { "size": 1 } });
    assert!(
        client.tool("call_readonly_tool", reading).error().contains("not known to be read-only")
    );
    assert_eq!(
        run(&mut client, "return tools.scripts.measure({size: 1, unit: 'bits'})").text(),
        "1 bits"
    );
    assert!(client.call("scripts__again", json!({})).error().contains("scripts are running"));

    for file in ["measure", "scripts/measure.js"] {
        assert_eq!(home.ok(&["run", file, r#"{"size": 2}"#]), "2 bytes\n");
    }
    assert!(home.ok(&["status"]).contains("bare.js is left out: start it with a /** comment */"));
    assert!(home.run(&["doctor"]).stdout.contains("bare.js is left out"));
}

#[test]
fn scripts_can_be_turned_off() {
    let home = with("[scripts]\nenabled = false");
    home.write("scripts/measure.js", SAVED);
    let mut client = home.serve();
    assert!(!client.request("tools/list", json!({})).line.contains("run_script"));
    assert_eq!(run(&mut client, "return 1").error(), "Not run: the user has turned scripts off.");
    assert!(
        client
            .call("scripts__measure", json!({ "size": 1 }))
            .error()
            .starts_with("There is no tool")
    );
}

#[test]
fn types_are_written_for_each_tool_and_replace_only_our_own_files() {
    let home = home();
    let tool = |name: &str| json!({ "name": name, "inputSchema": { "type": "object" } });
    home.catalog("s", json!([tool("get"), tool("Get"), tool("../../out"), tool("old")]));
    home.ok(&["types", "api"]);
    home.write("api/servers/s/mine.ts", "// mine");
    home.configure("exclude_tools = ['old']");
    let written: Value = serde_json::from_str(&home.ok(&["types", "api", "--json"])).unwrap();
    let names = ["get", "Get_", "------out"].map(|name| format!("api/servers/s/{name}.ts"));
    assert_eq!(written.to_string().replace("\\\\", "/"), json!(names).to_string());
    assert!(home.read(&names[0]).contains("tools.s.get("));
    assert_eq!(
        ["old", "mine"].map(|name| home.path(&format!("api/servers/s/{name}.ts")).exists()),
        [false, true]
    );
}

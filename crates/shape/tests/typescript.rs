//! Tools as TypeScript modules.

use std::{env, fs, path::Path, process::Command};

use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsift_shape::typescript;

fn ordinary() -> String {
    let definition = json!({
        "description": "Lists issues.\n\nNewest first.",
        "inputSchema": {"type": "object", "required": ["repo"], "properties": {
            "repo": {"type": "string", "description": "As owner/name"},
            "state": {"enum": ["open", "closed"], "default": "open"},
            "limit": {"type": "integer", "minimum": 1, "maximum": 100, "description": "Page size"},
            "labels": {"type": "array", "items": {"type": ["string", "null"]}},
        }},
        "outputSchema": {"type": "object", "required": ["issues"], "properties": {
            "issues": {"type": "array", "items": {"$ref": "#/$defs/issue"}},
        }, "$defs": {"issue": {"properties": {"parent": {"$ref": "#/$defs/issue"}}}}},
    });
    typescript("git-hub", "list-issues", "git-hub__list-issues", &definition)
}

fn awkward() -> String {
    let definition = json!({
        "description": "Ends */ early *\u{200b}/\u{2028}here",
        "inputSchema": {"properties": {
            "2fa": {"type": "text", "description": "@ts-expect-error"},
            "a b": {"type": "string", "pattern": "^.*/", "default": "*/"},
            "pair": {"prefixItems": [{"const": {"a": [-1]}}], "items": {"$ref": "#/$defs/Promise"}},
            "map": {"additionalProperties": {"type": "boolean"}},
        }, "patternProperties": {"^x*/": {"type": "number"}}, "$defs": {
            "Promise": {"anyOf": [{"$ref": "#/$defs/Promise"}, {"type": "object"}]},
        }},
    });
    typescript("1*/", "delete", "1*/__delete", &definition)
}

#[test]
fn a_tool_is_a_documented_function() {
    assert_snapshot!(ordinary(), @r#"
    /**
     * Lists issues.
     *
     * Newest first.
     *
     * In a script: `await tools.git_hub.list_issues(input)`
     */
    export declare function list_issues(input: Input): Promise<Output>;

    export type Input = {
      /** As owner/name */
      repo: string;
      /** [default "open"] */
      state?: "open" | "closed";
      /** Page size [1..100] */
      limit?: number;
      labels?: (string | null)[];
    };

    export type Output = {
      issues: OutputIssue[];
    };

    export type OutputIssue = {
      parent?: OutputIssue;
    };
    "#);
}

#[test]
fn awkward_names_texts_and_cycles_stay_valid() {
    assert_snapshot!(awkward(), @r#"
    /**
     * Ends *\/ early *\/ here
     *
     * In a script: `await call("1*\/__delete", input)`
     */
    export declare function delete_(input: Input): Promise<Output>;

    export type Input = {
      /** \@ts-expect-error */
      "2fa"?: any;
      /** [/^.*\//, default "*\/"] */
      "a b"?: string;
      pair?: [{"a":[-1]}, ...InputPromise[]];
      map?: {
        [key: string]: boolean;
      };
      /** [key: /^x*\//] */
      [key: string]: any;
    };

    export type InputPromise = unknown | { [key: string]: any };

    export type Output = any;
    "#);
}

#[test]
fn an_output_that_says_nothing_is_any() {
    let wrapped = json!({"type": "object", "properties": {"result": {"type": "string"}}});
    for output in [Value::Null, json!({"type": "object"}), wrapped] {
        let module = typescript("a", "b", "a__b", &json!({"outputSchema": output}));
        assert!(module.ends_with("export type Output = any;\n"), "{module}");
    }
}

#[test]
#[ignore = "needs a catalogue in $TOOLSIFT_CORPUS/servers, and `npm ci` in tests/interop"]
fn the_compiler_accepts_real_tools() {
    let corpus = env::var("TOOLSIFT_CORPUS").expect("TOOLSIFT_CORPUS is not set");
    let mut modules = vec![ordinary(), awkward()];
    for file in fs::read_dir(Path::new(&corpus).join("servers")).unwrap() {
        let listed: Value =
            serde_json::from_slice(&fs::read(file.unwrap().path()).unwrap()).unwrap();
        for tool in listed["tools"].as_array().unwrap() {
            let [server, name] = [&listed["server"], &tool["name"]].map(|it| it.as_str().unwrap());
            modules.push(typescript(server, name, &format!("{server}__{name}"), tool));
        }
    }
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("typescript");
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("tsconfig.json"), "{}").unwrap();
    for (index, module) in modules.iter().enumerate() {
        fs::write(folder.join(format!("{index}.ts")), module).unwrap();
    }
    let tsc =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/interop/node_modules/.bin/tsc");
    let output = Command::new(tsc)
        .args(["--strict", "--noEmit"])
        .current_dir(folder)
        .output()
        .expect("no tsc");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}

//! From what a server sent to a listing that can be stored. A bad tool costs only itself.

use std::collections::HashSet;

use serde_json::Value;
use toolsift_downstream::{Inventory, check_header_marks};
use toolsift_shape::text::{clip, one_line};
use toolsift_store::{Listing, Tool};

const LONGEST_NAME: usize = 256;
const LARGEST_TOOL: usize = 2 << 20;
const MOST_PROBLEMS: usize = 20;

pub(crate) fn vet(inventory: Inventory) -> Listing {
    let (mut tools, mut problems) =
        (Vec::new(), Vec::from_iter(inventory.problems.iter().map(|it| clip(&one_line(it), 400))));
    let mut seen = HashSet::new();
    for (number, raw) in (1..).zip(&inventory.tools) {
        let definition = serde_json::from_str::<Value>(raw.get());
        let definition = definition.as_ref().map_err(ToString::to_string);
        let name = definition.as_ref().ok().and_then(|tool| tool["name"].as_str());
        let name = name.unwrap_or_default();
        let label = match name {
            "" => format!("tool {number}"),
            name => format!("`{}`", clip(&one_line(name), 80)),
        };
        let verdict = match definition {
            Err(cause) => Err(format!("cannot be read ({cause})")),
            _ if name.trim().is_empty() => Err("has no name".to_owned()),
            _ if name.len() > LONGEST_NAME => Err(format!("has a name over {LONGEST_NAME} bytes")),
            _ if raw.get().len() > LARGEST_TOOL => {
                Err(format!("is over {} MiB", LARGEST_TOOL >> 20))
            }
            Ok(definition) if inventory.takes_headers => {
                check_header_marks(&definition["inputSchema"])
                    .map(|()| definition)
                    .map_err(|fault| format!("has an x-mcp-header {fault}"))
            }
            Ok(definition) => Ok(definition),
        };
        match verdict {
            Err(fault) => problems.push(format!("{label} {fault}, and is left out")),
            Ok(_) if !seen.insert(name.to_owned()) => {
                problems.push(format!("{label} is listed twice; the first counts"));
            }
            Ok(definition) => {
                if !definition["inputSchema"].is_object() {
                    problems.push(format!("{label} has no input schema; its calls go unchecked"));
                }
                tools.push(Tool { name: name.to_owned(), definition: definition.to_string() });
            }
        }
    }
    if problems.len() > MOST_PROBLEMS {
        let more = problems.drain(MOST_PROBLEMS..).count();
        problems.push(format!("and {more} more problems"));
    }
    let offers = serde_json::to_string(&inventory.offers).unwrap_or_default();
    Listing { offers, ..Listing::new(tools, inventory.protocol, inventory.instructions, problems) }
}

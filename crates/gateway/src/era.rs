//! Results, fitted to the era of the client that gets them.

use toolsift_downstream::{Era, wants_input};
use toolsift_wire::RawObject;

pub(crate) fn fit(mut result: RawObject, method: &str, era: Era) -> RawObject {
    let is_cacheable = method.ends_with("/list") || method == "resources/read";
    match era {
        Era::Modern if wants_input(&result) => {}
        Era::Modern => {
            result.set("resultType", &"complete");
            if is_cacheable && result.text("ttlMs").is_none() {
                result.set("ttlMs", &0);
            }
            if is_cacheable {
                // What is public at its server is here behind the user's policy and token.
                result.set("cacheScope", &"private");
            }
        }
        Era::Legacy => {
            result.remove("resultType");
            if is_cacheable {
                result.remove("ttlMs");
                result.remove("cacheScope");
            }
            // A legacy client rejects the whole result over anything but an object here.
            if let Some(other) =
                result.text("structuredContent").filter(|json| !json.starts_with('{'))
            {
                result.set_text("structuredContent", format!(r#"{{"result":{other}}}"#));
            }
        }
    }
    result
}

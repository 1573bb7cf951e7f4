//! What toolsift itself needs of the user's session, and a client may not hand on.

use crate::{Client, Environment};

/// For the login shell's PATH, the keychain, the proxy and extra authorities.
const NEEDED: [&str; 14] = [
    "SHELL",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_RUNTIME_DIR",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "https_proxy",
    "http_proxy",
    "all_proxy",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
];

/// Each variable, with how the client spells its value. Codex wants the name alone.
pub(super) fn variables(
    client: &Client,
    environment: &Environment,
) -> Vec<(String, Option<String>)> {
    let spelling = |name: &str| {
        // A reference to one that is not set would arrive empty, or as it is written.
        let value = environment.variables.get(name).filter(|value| !value.is_empty());
        match client.name {
            "codex" => Some(None),
            // It has the whole environment, and hands that on.
            "vscode" => None,
            // It has no references, and hands on SHELL by itself.
            "claude-desktop" => {
                value.filter(|value| name != "SHELL" && may_be_copied(value)).cloned().map(Some)
            }
            _ => value.and(client.syntax.forwarding(name)).map(Some),
        }
    };
    NEEDED.into_iter().filter_map(|name| Some((name.to_owned(), spelling(name)?))).collect()
}

/// Not an address with credentials or a query, nor a bus that ends with this session.
fn may_be_copied(value: &str) -> bool {
    !value.contains(['@', '?']) && !value.contains("guid=")
}

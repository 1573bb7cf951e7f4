//! `store`, the Redis that replicas share.

use std::collections::BTreeSet;

use url::Url;

use crate::{Config, Launch, Mistake, Secret, server::is_basic, tree::Node, variables::Expander};

pub const STORE_KEY_VARIABLE: &str = "TOOLSIFT_STORE_KEY";

const SHORTEST_KEY: usize = 32;
const LONGEST_PREFIX: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoreSettings {
    pub url: Secret,
    /// What every key in Redis starts with.
    pub prefix: String,
    /// What logins and masked values are encrypted with.
    pub key: Option<Secret>,
    /// Those that `url` is made of.
    pub variables: BTreeSet<String>,
}

impl StoreSettings {
    /// An empty `store` is none, so that a variable can choose.
    pub(crate) fn read(root: Node, mut expander: Expander) -> Result<Option<Self>, Mistake> {
        let prefix = root.read(&["store_prefix"], prefix)?.unwrap_or("toolsift".to_owned());
        let Some(node) = root.get("store") else { return Ok(None) };
        let url = expander.expand(&node.text()?).trim().to_owned();
        if let Some(name) = expander.unset.first() {
            let cause = format!("`store` needs {name}, which is not set");
            return Err(
                node.mistake(cause, "set it, or remove `store` to keep everything in files")
            );
        } else if url.is_empty() {
            return Ok(None);
        } else if !Url::parse(&url).is_ok_and(|url| is_redis(&url)) {
            return Err(node.mistake(
                "`store` is not the address of a Redis",
                "write redis://[USER:PASSWORD@]HOST[:PORT][/DATABASE], or rediss:// for TLS, and \
                 percent-encode the password",
            ));
        }
        let key = expander.expand(&format!("${{{STORE_KEY_VARIABLE}:-}}")).trim().to_owned();
        if (1..SHORTEST_KEY).contains(&key.len()) {
            let cause = format!("{STORE_KEY_VARIABLE} is shorter than {SHORTEST_KEY} characters");
            return Err(node.mistake(cause, "make one with `openssl rand -base64 32`"));
        }
        let variables = expander.used.into_keys().filter(|name| !is_basic(name)).collect();
        Ok(Some(Self {
            url: url.into(),
            prefix,
            key: (!key.is_empty()).then(|| key.into()),
            variables,
        }))
    }
}

fn is_redis(url: &Url) -> bool {
    let database = url.path().trim_start_matches('/');
    matches!(url.scheme(), "redis" | "rediss")
        && url.has_host()
        && (database.is_empty() || database.parse::<u16>().is_ok())
        && url.query().or(url.fragment()).is_none()
}

fn prefix(node: Node) -> Result<String, Mistake> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-.:".contains(c);
    match node.text()? {
        text if (1..=LONGEST_PREFIX).contains(&text.len()) && text.chars().all(is_plain) => {
            Ok(text)
        }
        _ => Err(node.mistake(
            "`store_prefix` cannot start a key",
            format!("use 1 to {LONGEST_PREFIX} letters, digits and any of _ - . :"),
        )),
    }
}

impl Config {
    /// The variables that open the store. With them a server could approve itself.
    pub fn store_variables(&self) -> Vec<String> {
        let named = self.store.iter().flat_map(|store| store.variables.iter().cloned());
        named.chain([STORE_KEY_VARIABLE.to_owned()]).collect()
    }

    pub(crate) fn withhold_store_variables(&mut self) {
        let variables = self.store_variables();
        for server in &mut self.servers {
            if let Ok(Launch::Stdio(program)) = &mut server.launch {
                program.withheld.extend(variables.iter().cloned());
            }
        }
    }
}

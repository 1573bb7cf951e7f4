//! The servers' prompts and resources, under the names and URIs that clients see.
//!
//! A URI stays as its server wrote it. Only where that would lead to another server does it get
//! a fragment that names its own.

mod links;
mod relay;

use std::collections::HashMap;

use rmcp::{ErrorData, model::JsonObject};
use serde_json::{Value, value::RawValue};
use toolsift_downstream::Offers as Listed;
use toolsift_shape::strip_hidden;

use crate::{
    access::Names,
    naming::tool_name,
    snapshot::{ServerEntry, Snapshot},
};
pub(crate) use links::Links;

const MARK: &str = "#toolsift-server=";

#[derive(Default)]
pub(crate) struct Offers {
    pub prompts: Shelf,
    pub resources: Shelf,
    pub templates: Shelf,
    /// The servers whose resources may be read, and those that complete arguments.
    readable: Vec<usize>,
    completing: Vec<usize>,
}

#[derive(Default)]
pub(crate) struct Shelf {
    offers: Vec<Offer>,
    by_shown: HashMap<String, usize>,
}

struct Offer {
    /// Its server's position in the snapshot.
    server: usize,
    /// Its name or URI there.
    own: String,
    shown: String,
    definition: String,
}

impl Shelf {
    pub fn definitions(&self) -> Vec<Value> {
        self.offers
            .iter()
            .filter_map(|offer| serde_json::from_str(&offer.definition).ok())
            .collect()
    }

    fn find(&self, shown: &str) -> Option<&Offer> {
        self.by_shown.get(shown).map(|position| &self.offers[*position])
    }

    /// `key` is the member that identifies each. One that lacks it, or a name, would make a
    /// client reject the whole list.
    fn stock(
        &mut self,
        server: usize,
        listed: &[Box<RawValue>],
        key: &str,
        show: impl Fn(&Self, &str) -> Option<String>,
    ) {
        for raw in listed {
            let mut definition: Value = serde_json::from_str(raw.get()).unwrap_or_default();
            if let Some(own) = definition[key].as_str().map(str::to_owned)
                && definition["name"].is_string()
                && let Some(shown) = show(self, &own).filter(|shown| self.find(shown).is_none())
            {
                strip_hidden(&mut definition);
                definition[key] = shown.as_str().into();
                self.by_shown.insert(shown.clone(), self.offers.len());
                self.offers.push(Offer { server, own, shown, definition: definition.to_string() });
            }
        }
    }
}

impl Offers {
    pub fn new(snapshot: &Snapshot) -> Self {
        let mut offers = Self::default();
        for (position, server) in snapshot.servers.iter().enumerate() {
            let Some(listing) = &server.listing else { continue };
            let listed: Listed = serde_json::from_str(&listing.offers).unwrap_or_default();
            offers.completing.extend(listed.completes.then_some(position));
            offers.prompts.stock(position, &listed.prompts, "name", |_, own| {
                snapshot.allows(server, own).then(|| snapshot.prompt_name(server, own))
            });
            if !listed.reads_resources || !snapshot.allows(server, "resources") {
                continue;
            }
            offers.readable.push(position);
            let shown = |own: &str, rival: Option<&Offer>| match rival {
                Some(rival) if rival.server != position => Some(marked(own, server)),
                _ => Some(own.to_owned()),
            };
            offers.resources.stock(position, &listed.resources, "uri", |shelf, own| {
                shown(own, shelf.find(own))
            });
            offers.templates.stock(position, &listed.templates, "uriTemplate", |shelf, own| {
                shown(own, shelf.offers.iter().find(|other| opening(&other.own) == opening(own)))
            });
        }
        offers
    }

    /// The server that lists `uri`, or else has the template that starts most like it.
    fn lister(&self, uri: &str) -> Option<usize> {
        let templates = self.templates.offers.iter().filter(|offer| offer.own == offer.shown);
        let templates = templates.filter(|offer| uri.starts_with(opening(&offer.own)));
        let offer = self.resources.find(uri);
        Some(offer.or_else(|| templates.max_by_key(|offer| opening(&offer.own).len()))?.server)
    }
}

impl Snapshot {
    /// The policy knows a prompt as it knows a tool, and all resources as `server__resources`.
    fn allows(&self, server: &ServerEntry, name: &str) -> bool {
        let names = [&server.name, &server.key].map(|server| format!("{server}__{name}"));
        Names([&names[0], &names[1]]).are_allowed(&self.settings.policy)
    }

    fn prompt_name(&self, server: &ServerEntry, own: &str) -> String {
        match self.sole_server() {
            Some(_) => own.to_owned(),
            None => tool_name(&server.name, own, &self.longer_names(server)),
        }
    }
}

/// The literal text with which a template starts.
fn opening(template: &str) -> &str {
    template.split('{').next().unwrap_or_default()
}

fn marked(uri: &str, server: &ServerEntry) -> String {
    format!("{uri}{MARK}{}", server.name)
}

/// A member that a request must have.
pub(crate) fn text<'a>(params: &'a JsonObject, key: &str) -> Result<&'a str, ErrorData> {
    let missing = || ErrorData::invalid_params(format!("`{key}` must be a string"), None);
    params.get(key).and_then(Value::as_str).ok_or_else(missing)
}

use serde::Deserialize;
use serde_json::Value;

use super::SearchError;
use crate::arguments::{given, number};

pub(super) const MOST_QUERIES: usize = 10;
pub(super) const MOST_HITS: usize = 50;
pub(super) const LONGEST_QUERY: usize = 8000;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Signature,
    Json,
}

#[derive(Debug, Clone, Default)]
pub struct SearchRequest {
    /// The steps of one task. With none, the request browses.
    pub queries: Vec<String>,
    pub server: Option<String>,
    /// How many hits each query gets. By default, as many as are in doubt.
    pub limit: Option<usize>,
    pub format: Format,
    pub explain: bool,
}

impl SearchRequest {
    /// Reads the arguments of `search_tools`, as leniently as their meaning allows.
    pub(crate) fn parse(arguments: Value) -> Result<Self, SearchError> {
        let given = |key| given(&arguments, key);
        let wrong = |key, kind| SearchError::BadArgument { key, kind };
        let texts = |key| match given(key) {
            None => Ok(Vec::new()),
            Some(Value::String(text)) => {
                Ok(serde_json::from_str(text).unwrap_or_else(|_| vec![text.clone()]))
            }
            Some(other) => Vec::deserialize(other).map_err(|_| wrong(key, "text")),
        };
        let limit = given("limit").map(|limit| {
            number(limit).map(|number| number as usize).ok_or(wrong("limit", "a number"))
        });
        let server = given("server")
            .map(|name| String::deserialize(name).map_err(|_| wrong("server", "text")));
        let format = given("format").map(|format| {
            Format::deserialize(format).map_err(|_| wrong("format", "\"signature\" or \"json\""))
        });
        Ok(Self {
            queries: [texts("query")?, texts("queries")?].concat(),
            server: server.transpose()?,
            limit: limit.transpose()?,
            format: format.transpose()?.unwrap_or_default(),
            explain: false,
        })
    }

    pub(super) fn checked(mut self) -> Result<Self, SearchError> {
        let mut seen = std::collections::HashSet::new();
        self.queries.retain(|query| !query.trim().is_empty() && seen.insert(query.clone()));
        self.limit = self.limit.filter(|limit| *limit > 0).map(|limit| limit.min(MOST_HITS));
        if self.queries.len() > MOST_QUERIES {
            return Err(SearchError::TooManyQueries);
        }
        if self.queries.iter().any(|query| query.len() > LONGEST_QUERY) {
            return Err(SearchError::QueryTooLong);
        }
        Ok(self)
    }
}

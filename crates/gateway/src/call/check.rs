//! Arguments against their schema.

use jsonschema::Validator;
use serde_json::Value;
use toolsift_shape::text::{clip, one_line};

use super::relax::relax;

const MOST_PROBLEMS: usize = 5;
const LONGEST_PROBLEM: usize = 300;

/// A tool whose schema does not compile has no validator, and its server is the judge.
pub(crate) struct Checker(Option<Validator>);

impl Checker {
    pub fn new(schema: &Value) -> Self {
        Self(relax(schema).and_then(|schema| jsonschema::draft202012::new(&schema).ok()))
    }

    pub fn problems(&self, arguments: &Value) -> Vec<String> {
        let Some(validator) = self.0.as_ref().filter(|validator| !validator.is_valid(arguments))
        else {
            return Vec::new();
        };
        let problems = validator.iter_errors(arguments).take(MOST_PROBLEMS).map(|error| {
            let path = error.instance_path().as_str().trim_start_matches('/').replace('/', ".");
            // The value itself may be long or secret, and the caller has it.
            let problem = error.masked_with("the value").to_string();
            let problem = problem.replace(
                "is not valid under any of the schemas listed in the 'anyOf' keyword",
                "fits none of its forms",
            );
            let place = if path.is_empty() { path } else { format!("{path}: ") };
            clip(&one_line(&format!("{place}{problem}")), LONGEST_PROBLEM)
        });
        problems.collect()
    }
}

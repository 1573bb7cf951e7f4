use std::{collections::BTreeSet, path::PathBuf, process::ExitCode};

use anyhow::Result;
use toolsift_gateway::{Gateway, Scope};
use toolsift_shape::text::{clip, count, one_line};

use crate::{
    context::Context,
    model, output,
    queries::{self, Labelled, Outcome, Scores},
};

#[derive(clap::Args)]
pub struct Eval {
    /// A file with a {"query", "relevant": ["server__tool"]} on each line
    queries: PathBuf,
    /// Fail below this: a percentage for hit@5, or like hit@1=75 or mrr=0.8. May be repeated
    #[arg(long, value_name = "FLOOR")]
    min: Vec<String>,
    /// Search files from `index --export` in place of the config's servers
    #[arg(long, value_name = "DIR")]
    catalog: Option<PathBuf>,
    /// Print the scores and each query's outcome as JSON
    #[arg(long)]
    json: bool,
    /// Add every candidate's signals to the JSON
    #[arg(long, requires = "json")]
    explain: bool,
}

#[derive(serde::Serialize)]
struct Report<'a> {
    search: &'a str,
    scores: &'a Scores,
    queries: &'a [Outcome],
}

impl Eval {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let queries = queries::read(&self.queries)?;
        let gateway = context.gateway_on(self.catalog.as_deref())?;
        output::list_with_progress(&gateway, Scope::Missing).await;
        let embedded = model::embed(&gateway).await;
        let labels = queries.iter().flat_map(|query| &query.relevant);
        let unknown: BTreeSet<&String> = labels.filter(|name| !gateway.has_tool(name)).collect();
        if let Some(first) = unknown.first() {
            output::say(&format!(
                "warning: the labels name {} that cannot be found, such as {first}",
                count(unknown.len(), "tool")
            ));
        }

        let (spinner, all) = (output::spinner(String::new()), queries.len());
        let mut outcomes = Vec::new();
        for labelled in queries {
            spinner.set_message(format!("searching, {} of {all}", outcomes.len()));
            outcomes.push(self.outcome(&gateway, labelled));
            // Lets Ctrl-C be seen.
            tokio::task::yield_now().await;
        }
        drop(spinner);

        let scores = Scores::new(&outcomes);
        if self.json {
            let report =
                Report { search: model::mode(&embedded), scores: &scores, queries: &outcomes };
            output::print_json(&serde_json::to_string(&report)?)?;
        } else {
            let misses = outcomes.iter().filter(|outcome| outcome.is_miss()).map(miss);
            let ranked_by = format!("Ranked by {}", model::describe(&gateway, &embedded));
            output::print(
                &misses.chain([ranked_by]).chain(summary(&scores)).collect::<Vec<_>>().join("\n"),
            )?;
        }
        self.min.iter().try_for_each(|floor| scores.check(floor))?;
        Ok(ExitCode::SUCCESS)
    }

    /// A query that the gateway refuses gets nothing, as it would from `search_tools`.
    fn outcome(&self, gateway: &Gateway, labelled: Labelled) -> Outcome {
        let reply = gateway.answer_now(&labelled.query, self.explain);
        let mut reply = reply
            .inspect_err(|error| output::say(&format!("warning: {error}")))
            .unwrap_or_default();
        Outcome {
            rank: reply
                .hits
                .iter()
                .position(|hit| labelled.relevant.contains(hit))
                .map(|at| at + 1),
            no_good_match: reply.queries.iter().any(|query| !query.is_good_match),
            explanation: reply.explanations.pop(),
            hits: reply.hits,
            labelled,
        }
    }
}

fn miss(Outcome { labelled, hits, .. }: &Outcome) -> String {
    let list =
        |names: &[String]| if names.is_empty() { "nothing".to_owned() } else { names.join(", ") };
    let query = clip(&one_line(&labelled.query), 200);
    format!("miss: {query}\n  wanted {}\n  got    {}\n", list(&labelled.relevant), list(hits))
}

fn summary(scores: &Scores) -> Vec<String> {
    let percent = |value: Option<f64>| value.map(|value| format!("{value:.1}%"));
    let rows = [
        ("Queries with an answer", Some(scores.answerable.to_string())),
        ("  hit@1", percent(scores.at_1)),
        ("  hit@3", percent(scores.at_3)),
        ("  hit@5", percent(scores.at_5)),
        ("  MRR", scores.mrr.map(|mrr| format!("{mrr:.3}"))),
        ("  a hit from every group", percent(scores.all_groups)),
        ("  No good match", percent(scores.no_match_on_answerable)),
        ("Queries without one", Some(scores.unanswerable.to_string())),
        ("  No good match", percent(scores.no_match_on_unanswerable)),
    ];
    let rows: Vec<[String; 2]> =
        rows.into_iter().filter_map(|(label, value)| Some([label.to_owned(), value?])).collect();
    output::table(&rows)
}

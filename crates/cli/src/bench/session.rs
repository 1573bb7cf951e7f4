//! What a session costs. Each request pays for all that came before it, so a search costs its
//! reply in every later request, and one more request besides.

use serde::Serialize;

/// What the model writes to search, and the framing of that call.
pub const QUERY_TOKENS: usize = 40;
/// How many times the price of input an output token costs, unless it is given.
const OUTPUT_MARKUP: f64 = 5.0;

#[derive(clap::Args, Clone, Serialize)]
#[command(next_help_heading = "The session that is priced")]
pub struct Session {
    /// Dollars for a million input tokens
    #[arg(long, value_name = "USD", default_value_t = 3.0, value_parser = positive)]
    pub price: f64,
    /// Dollars for a million output tokens [default: 5 times --price]
    #[arg(long, value_name = "USD", value_parser = may_be_free)]
    output_price: Option<f64>,
    /// The price of a cached token, as a multiple of --price
    #[arg(long, value_name = "X", default_value_t = 0.1, value_parser = may_be_free)]
    pub cache_read: f64,
    /// The price of a token that enters the cache, likewise
    #[arg(long, value_name = "X", default_value_t = 1.25, value_parser = positive)]
    pub cache_write: f64,
    /// The tokens of the model's context window
    #[arg(long, value_name = "N", default_value_t = 200_000, value_parser = within(1, 100_000_000))]
    pub context: usize,
    /// Requests to the model, besides those that only search
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = within(1, 10_000))]
    pub turns: usize,
    /// Searches, each of which takes one more request
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = within(0, 10_000))]
    pub searches: usize,
    /// The tokens of the client's own prompt and tools
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = within(0, 10_000_000))]
    pub prompt_tokens: usize,
    /// The tokens that each turn adds to the conversation
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = within(0, 1_000_000))]
    pub turn_tokens: usize,
}

fn positive(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|number| (1e-6..=1e6).contains(number));
    number.ok_or("give a number from 0.000001 to 1000000")
}

fn may_be_free(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|number| (0.0..=1e6).contains(number));
    number.ok_or("give a number from 0 to 1000000")
}

fn within(least: u64, most: u64) -> clap::builder::RangedU64ValueParser<usize> {
    (least..=most).into()
}

/// One way to give a model its tools.
#[derive(Clone, Copy, Serialize)]
pub struct Setup {
    pub up_front: usize,
    /// What a search adds. Absent where the model has no need to search.
    pub per_search: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caching {
    On,
    Off,
}

impl Session {
    pub fn output_price(&self) -> f64 {
        self.output_price.unwrap_or(self.price * OUTPUT_MARKUP)
    }

    /// With nothing left to a default.
    pub fn settled(&self) -> Self {
        Self { output_price: Some(self.output_price()), ..self.clone() }
    }

    /// The dollars spent by the end of each turn.
    pub fn costs(&self, setup: Setup, caching: Caching) -> Vec<f64> {
        let (read, write) =
            if caching == Caching::On { (self.cache_read, self.cache_write) } else { (1.0, 1.0) };
        let request = |sent: &mut usize, context: usize| {
            let known = std::mem::replace(sent, context);
            (known as f64 * read + (context - known) as f64 * write) * self.price
        };
        let (mut context, mut sent) = (self.prompt_tokens + setup.up_front, 0);
        let (mut spent, mut searched) = (0.0, 0);
        let turn = |turn: usize| {
            context += self.turn_tokens;
            // Searches are spread evenly, from the first turn on.
            while let Some(reply) = setup.per_search
                && searched < (turn * self.searches).div_ceil(self.turns)
            {
                spent += request(&mut sent, context) + QUERY_TOKENS as f64 * self.output_price();
                (context, searched) = (context + QUERY_TOKENS + reply, searched + 1);
            }
            spent += request(&mut sent, context);
            spent / 1e6
        };
        (1..=self.turns).map(turn).collect()
    }

    pub fn cost(&self, setup: Setup, caching: Caching) -> f64 {
        self.costs(setup, caching).pop().unwrap_or_default()
    }

    /// The tokens of schemas that cost as much to load up front as `setup` does.
    pub fn break_even(&self, setup: Setup, caching: Caching) -> usize {
        const MANY: usize = 1_000_000;
        let direct = |up_front| self.cost(Setup { up_front, per_search: None }, caching);
        let share = (self.cost(setup, caching) - direct(0)) / (direct(MANY) - direct(0));
        (share * MANY as f64).round() as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_session_costs_what_it_does_on_paper() {
        let session = Session {
            price: 1e6,
            output_price: None,
            cache_read: 0.5,
            cache_write: 2.0,
            context: 1,
            turns: 2,
            searches: 1,
            prompt_tokens: 100,
            turn_tokens: 10,
        };
        // The requests have 130, 200 and 210 tokens, and the query costs 40 × 5.
        let setup = Setup { up_front: 20, per_search: Some(30) };
        assert_eq!(session.costs(setup, Caching::Off), [530.0, 740.0]);
        assert_eq!(session.cost(setup, Caching::On), 210.0 * 2.0 + (130.0 + 200.0) * 0.5 + 200.0);
        // Loading n tokens takes requests of n + 110 and n + 120.
        assert_eq!(session.break_even(setup, Caching::Off), 255);
    }
}

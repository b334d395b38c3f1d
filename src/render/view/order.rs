//! Why pools come in the order that they do, and which are left out.

use crate::render::words;
use crate::report::{Order, Stake};

/// `None` of a single pool. `pools` are names and stakes, of which `--top` keeps the first `shown`.
pub(super) fn sentence<'a>(
    order: Order,
    pools: impl Iterator<Item = (&'a String, Stake)>,
    shown: usize,
) -> Option<String> {
    let (names, stakes): (Vec<&String>, Vec<Stake>) = pools.unzip();
    let left_out: Vec<String> = names.into_iter().skip(shown).cloned().collect();
    let priced = stakes.iter().filter(|pool| pool.is_priced()).count();
    let mut sentence = match (order, priced) {
        _ if stakes.len() < 2 => return None,
        (Order::Spending, 0) => "Pools come in order of billed hours.",
        (Order::Spending, _) => "Pools come in order of cost.",
        (Order::Saving, 0) => {
            "Pools come in order of the hours that their advice saves, and then of size."
        }
        (Order::Saving, _) => {
            "Pools come in order of the money that their advice saves, and then of cost."
        }
    }
    .to_owned();
    if (1..stakes.len()).contains(&priced) {
        sentence += " A pool with no price is placed as if it had the mean price of the others.";
    }
    if !left_out.is_empty() {
        sentence += &format!(
            " --top leaves out {}, but totals cover every pool.",
            words::first_few(&left_out)
        );
    }
    Some(sentence)
}

//! The story of one task or one machine, with the records that show each part of it.

mod machine;
mod task;

pub(crate) use machine::MachineStory;
pub(crate) use task::TaskStory;

use crate::record::{Span, Time};

/// How many ids a sentence gives.
const EXAMPLES: usize = 3;

/// The first few, and how many more there are.
fn some_of(mut names: Vec<String>) -> String {
    let more = names.split_off(names.len().min(EXAMPLES)).len();
    match more {
        0 => names.join("; "),
        _ => format!("{}; and {more} more", names.join("; ")),
    }
}

fn to_the_second(at: Time) -> Time {
    at.floor(Span::SECOND)
}

//! The library's public face. It is small because all of it is a promise.

mod analysis;
mod report;

pub use analysis::Analysis;
pub use report::{Pool, Report};

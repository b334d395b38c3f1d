//! Turns results into text, in every output format. It works nothing out and touches no file.
//!
//! A [`view`] says what a result shows, as a list of [`Block`]s of plain text. Each output format
//! then supplies only its own punctuation and escaping, so text from logs stays text in all of
//! them.

mod chart;
pub(crate) mod csv;
pub(crate) mod csv_headers;
mod document;
pub(crate) mod html;
pub(crate) mod json;
pub(crate) mod logs;
pub(crate) mod markdown;
pub(crate) mod prometheus;
pub(crate) mod terminal;
pub(crate) mod view;
pub(crate) mod words;

pub(crate) use document::{Block, Table, visible};

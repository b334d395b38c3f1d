//! A query's result.

use serde_json::Value;

use crate::query::Answer;
use crate::render::document::TableColumn;
use crate::render::words::{count, counted, decimals_for, number};
use crate::render::{Block, Table};

/// More than anyone reads in a table.
const MOST_ROWS: usize = 1000;

pub(crate) fn answer(answer: &Answer) -> Vec<Block> {
    let rows: Vec<Vec<Value>> = answer.rows().take(MOST_ROWS).collect();
    let mut table = Table {
        rows: vec![Vec::new(); rows.len()],
        ..Table::default()
    };
    for (place, title) in answer.titles().into_iter().enumerate() {
        let numbers = || rows.iter().filter_map(|row| row[place].as_f64());
        // As few decimals as the column needs, and the same for all of it, so that the points
        // align.
        let decimals = decimals_for(numbers(), 3);
        table.columns.push(TableColumn {
            title: title.into(),
            numeric: numbers().next().is_some(),
        });
        for (shown, row) in table.rows.iter_mut().zip(&rows) {
            shown.push(match &row[place] {
                Value::Null => String::new(),
                Value::String(text) => text.clone(),
                Value::Number(value) if value.is_f64() => {
                    number(value.as_f64().unwrap_or_default(), decimals)
                }
                other => other.to_string(),
            });
        }
    }
    let total = answer.rows().len();
    let note = match total {
        ..=MOST_ROWS => format!("{}.", counted(total, "row")),
        _ => format!(
            "The first {} of {} rows. --format csv, --format json and --parquet give them all.",
            count(MOST_ROWS),
            count(total)
        ),
    };
    vec![Block::Table(table), Block::Text(note)]
}

//! `idlewise query`

use std::path::PathBuf;

use serde_json::{Value, json};

use super::output::{self, Format, Shown};
use super::selection::Selection;
use super::{Exit, confine};
use crate::Error;
use crate::query::{self, Answer, Material, NAMED, Query};
use crate::render::{Table, csv, json, view};
use crate::report::Inputs;
use crate::store::write_parquet;

/// Of an answer: so many, and so many more for each row of the inputs. Only a join gives more.
const MOST_ROWS: (usize, usize) = (2_000_000, 4);

/// Run SQL, or a named query, over events, runs, instances, phases, jobs and samples
#[derive(clap::Args)]
#[command(
    mut_arg("inputs", |arg| arg
        .required(false)
        .required_unless_present_any(["list", "schema"])
        .index(2)),
    after_help = "Examples:
  idlewise query --list
  idlewise query time-to-shutdown logs/
  idlewise query task-worker logs/ --param task_id=Ab3dEf6hQ1mKnOpQrStUvw
  idlewise query 'SELECT label, avg(wait_s) FROM runs GROUP BY label' store/ --since 7d"
)]
pub(super) struct QueryArgs {
    /// SQL, a query's name, or a file ending in .sql
    #[arg(value_name = "SQL_OR_NAME", index = 1, required_unless_present_any = ["list", "schema"])]
    #[arg(allow_hyphen_values = true, value_parser = not_a_flag)]
    query: Option<String>,
    /// List the named queries; JSON has their SQL too
    #[arg(long, conflicts_with_all = ["query", "schema"])]
    list: bool,
    /// List the tables and their columns
    #[arg(long, conflicts_with = "query")]
    schema: bool,
    /// The text for $NAME in the query (repeatable)
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = pair)]
    parameters: Vec<(String, String)>,
    /// Write the rows to this Parquet file, in place of printing them
    #[arg(long, value_name = "FILE")]
    parquet: Option<PathBuf>,
    /// Let the query take any time and memory, and give any number of rows
    #[arg(long)]
    no_limits: bool,
    #[command(flatten)]
    selection: Selection,
}

/// SQL may start with a `--` comment, as the named queries do. A line break then follows.
fn not_a_flag(text: &str) -> Result<String, String> {
    if text.starts_with('-') && !text.contains('\n') {
        return Err("`idlewise query --help` lists the flags, and this is not one".into());
    }
    Ok(text.to_owned())
}

fn pair(text: &str) -> Result<(String, String), String> {
    text.split_once('=')
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .ok_or_else(|| "write it as NAME=VALUE".into())
}

impl QueryArgs {
    pub fn run(self) -> Result<Exit, Error> {
        let selection = self.selection.without_metrics()?;
        let Some(text) = &self.query else {
            return selection.show(self.listing(), &Inputs::default());
        };
        let from_file = text
            .ends_with(".sql")
            .then(|| output::load(text.as_ref()))
            .transpose()?;
        let sql = from_file
            .as_deref()
            .map_or(text.into(), String::from_utf8_lossy);
        let query = self.timed(0, || Query::new(&sql, &self.parameters))?;
        let dataset = selection.open()?;
        let is_unmatched = !dataset.scope.pools.is_empty()
            && !dataset
                .records
                .pools()
                .any(|pool| dataset.scope.has_pool(pool));
        if dataset.records.len() == 0 || is_unmatched {
            return Err(dataset.nothing_found());
        }
        let histories = if query.needs_lives() {
            dataset.histories()
        } else {
            Vec::new()
        };
        let has_pool = |pool: &str| dataset.scope.has_pool(pool);
        let material = Material {
            records: &dataset.records,
            histories: &histories,
            config: &dataset.config,
            window: dataset.scope.window,
            has_pool: &has_pool,
        };
        let (rows, mut most_rows) = (dataset.records.len(), usize::MAX);
        if !self.no_limits {
            confine::limit_memory(rows);
            most_rows = MOST_ROWS.0 + MOST_ROWS.1 * rows;
        }
        let answer = self.timed(rows, || query.run(&material, most_rows))?;
        self.deliver(&answer, &dataset.inputs)?;
        Ok(selection.reading.exit(&dataset.inputs, Vec::new()))
    }

    fn timed<T>(&self, rows: usize, work: impl FnOnce() -> T) -> T {
        if self.no_limits {
            work()
        } else {
            confine::timed(rows, work)
        }
    }

    fn deliver(&self, answer: &Answer, inputs: &Inputs) -> Result<(), Error> {
        #[derive(serde::Serialize)]
        struct Rows<'a> {
            rows: &'a Answer,
            complete: bool,
            inputs: &'a Inputs,
        }
        if let Some(path) = &self.parquet {
            let bytes = write_parquet(answer.columns())
                .map_err(|error| output::unwritable(path)(std::io::Error::other(error)))?;
            return output::save(path, bytes);
        }
        match self.selection.format {
            Format::Json => output::print(&json::render(&Rows {
                rows: answer,
                complete: inputs.is_complete(),
                inputs,
            })),
            Format::Csv => output::print(&csv::table(&answer.titles(), answer.rows())),
            format => Shown::new("rows", &(), String::new(), view::query::answer(answer))
                .print(format, inputs),
        }
    }

    fn listing(&self) -> Shown {
        if self.list {
            let listed: Vec<Value> = NAMED
                .iter()
                .map(|named| json!({"name": named.name, "about": named.about(), "sql": named.sql}))
                .collect();
            let rows = NAMED
                .iter()
                .map(|named| vec![named.name.into(), named.about().into()]);
            return Shown::new(
                "queries",
                &listed,
                "name about sql".into(),
                vec![Table::new(["Query", "Shows"], rows).into()],
            );
        }
        let columns = query::schema().into_iter();
        let rows: Vec<Vec<String>> = columns.map(|row| row.map(String::from).into()).collect();
        let listed: Vec<Value> = rows
            .iter()
            .map(|row| json!({"table": row[0], "column": row[1], "type": row[2]}))
            .collect();
        Shown::new(
            "columns",
            &listed,
            "table column type".into(),
            vec![Table::new(["Table", "Column", "Type"], rows).into()],
        )
    }
}

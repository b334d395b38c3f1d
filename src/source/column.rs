//! The fields that tables can hold, and the names they go by.

use std::str::FromStr;
use std::sync::LazyLock;

use foldhash::HashMap;

use super::Dialect;

macro_rules! columns {
    ($($column:ident: $($name:literal)|+,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Column { $($column),* }

        pub(super) const COLUMNS: usize = NAMES.len();

        /// Each field's own name comes first. Earlier names win when a table has several.
        const NAMES: &[(Column, &[&str])] = &[$((Column::$column, &[$($name),+])),*];
    };
}

columns! {
    Timestamp: "timestamp" | "time" | "event_time",
    EventType: "event_type" | "event" | "type",
    Pool: "pool" | "worker_pool_id" | "task_queue_id" | "pool_id" | "worker_pool" | "partition",
    ProvisionerId: "provisioner_id",
    WorkerType: "worker_type",
    WorkerId: "worker_id" | "instance_id",
    Worker: "worker" | "worker_implementation",
    Region: "region" | "worker_group" | "zone",
    InstanceType: "instance_type",
    TaskId: "task_id",
    RunId: "run_id",
    Scheduled: "scheduled" | "scheduled_at" | "eligible",
    Submit: "submit",
    Started: "started" | "started_at" | "start",
    Resolved: "resolved" | "resolved_at" | "finished" | "finished_at" | "end",
    Duration: "duration_s" | "duration" | "execution",
    Label: "label" | "tags_label",
    State: "state",
    Reason: "reason_resolved" | "result",
    Sampled: "sampled",
    Priority: "priority",
    Size: "size",
    Builder: "builder",
    Retries: "retries" | "retry_count",
    NodeIndex: "node_index",
    JobId: "job_id" | "job_id_raw" | "job",
    Step: "step",
    Program: "program" | "job_name",
    User: "user_name" | "user",
    Class: "class",
    Host: "host",
    Succeeded: "succeeded",
    Wall: "wall_s",
    Cpu: "cpu_s",
    Cores: "cores" | "alloc_cpus" | "ncpus" | "req_cpus",
    RequestedBytes: "requested_bytes",
    PeakBytes: "peak_bytes",
    RequestInferred: "request_inferred",
    PeakRounded: "peak_rounded",
    Cgroup: "cgroup",
    Rss: "rss_bytes",
    Swap: "swap_bytes",
    NodeList: "node_list",
    Nodes: "nnodes" | "req_nodes",
    ReqMem: "req_mem",
    AllocTres: "alloc_tres",
    MaxRss: "max_rss",
    Elapsed: "elapsed" | "elapsed_raw",
    TotalCpu: "total_cpu",
    UserCpu: "user_cpu",
    SystemCpu: "system_cpu",
    Day: "usage_start_date" | "interval_start_time" | "submission_date" | "date",
    Uptime: "uptime",
    Cost: "total_cost" | "cost",
    Item: "name",
    Pending: "pending_tasks",
    MinCapacity: "min_capacity",
    MaxCapacity: "max_capacity",
    ScalingRatio: "scaling_ratio",
    IdleCapacity: "total_idle_capacity",
    Message: "message" | "text_payload" | "json_payload_message",
}

/// A name without its letter case, spaces and punctuation.
fn plain(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

impl Column {
    pub fn name(self) -> &'static str {
        NAMES[self as usize].1[0]
    }

    /// The field that a column holds, and how strongly the name claims it: lowest wins.
    fn named(name: &str, dialect: &Dialect) -> Option<(Column, usize)> {
        static KNOWN: LazyLock<HashMap<String, (Column, usize)>> = LazyLock::new(|| {
            let ranked = |&(column, names): &(Column, &'static [&str])| {
                (1..).zip(names).map(move |(rank, name)| (plain(name), (column, rank)))
            };
            NAMES.iter().flat_map(ranked).collect()
        });
        let name = plain(name);
        if let Some(renaming) =
            dialect.renamings.iter().find(|renaming| renaming.name == name && renaming.column != Column::Class)
        {
            return Some((renaming.column, 0));
        }
        // A BigQuery log sink nests a service's fields, and CSV flattens them to one name.
        let field = ["jsonpayloadfields", "jsonpayload"].iter().find_map(|outer| name.strip_prefix(outer));
        KNOWN.get(&name).copied().or_else(|| KNOWN.get(field?).map(|&(column, rank)| (column, NAMES.len() + rank)))
    }
}

/// Which field each of a table's columns holds.
#[derive(Clone, Debug)]
pub(super) struct Header {
    /// Each field found, with its place among the columns.
    pub places: Vec<(Column, usize)>,
    /// A name that stands over two columns.
    pub twice: Option<Column>,
}

impl Header {
    pub fn new<S: AsRef<str>>(names: impl IntoIterator<Item = S>, dialect: &Dialect) -> Header {
        let claims = names.into_iter().enumerate().flat_map(|(place, name)| {
            // A column that jobs are grouped by keeps its own meaning too.
            let as_class = dialect.is_class(name.as_ref()).then_some((Column::Class, 0));
            Column::named(name.as_ref(), dialect)
                .into_iter()
                .chain(as_class)
                .map(move |(column, rank)| (column, rank, place))
        });
        let mut claims: Vec<_> = claims.collect();
        claims.sort_by_key(|&(column, rank, _)| (column as usize, rank));
        let mut twice = None;
        claims.dedup_by(|next, kept| {
            twice = twice.or(((next.0, next.1) == (kept.0, kept.1)).then_some(kept.0));
            next.0 == kept.0
        });
        Header { places: claims.into_iter().map(|(column, _, place)| (column, place)).collect(), twice }
    }

    pub fn has(&self, column: Column) -> bool {
        self.places.iter().any(|&(found, _)| found == column)
    }
}

/// The user's word that a column holds a field: `pool=queue`.
#[derive(Clone, Debug)]
pub(crate) struct Renaming {
    column: Column,
    name: String,
}

impl Dialect {
    /// Whether jobs are to be grouped by the column of this name.
    pub(super) fn is_class(&self, name: &str) -> bool {
        self.renamings.iter().any(|renaming| renaming.column == Column::Class && renaming.name == plain(name))
    }
}

impl FromStr for Renaming {
    type Err = String;

    fn from_str(text: &str) -> Result<Renaming, String> {
        let (field, name) = text.split_once('=').ok_or("write it as FIELD=NAME, such as pool=queue")?;
        let (column, _) = Column::named(field, &Dialect::default()).ok_or_else(|| {
            let fields: Vec<&str> = NAMES.iter().map(|(column, _)| column.name()).collect();
            format!("there is no field `{field}`. The fields are {}", fields.join(", "))
        })?;
        Ok(Renaming { column, name: plain(name) })
    }
}

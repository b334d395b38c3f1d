//! The fields that tables can hold, and the names they go by.

use std::sync::LazyLock;

use foldhash::HashMap;

/// The names of a column that only one system's tables have.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct OwnColumn(pub &'static [&'static str]);

macro_rules! columns {
    ($($column:ident: $($name:literal)|+,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Column { $($column,)* Own(&'static OwnColumn) }

        enum Slot { $($column),* }

        impl Column {
            pub const SHARED: &[Column] = &[$(Column::$column),*];

            /// Its place in [`Column::SHARED`].
            #[inline(always)]
            pub fn slot(self) -> Option<usize> {
                match self {
                    $(Column::$column => Some(Slot::$column as usize),)*
                    Column::Own(_) => None,
                }
            }

            /// The field's own name comes first. Earlier names win when a table has several.
            fn names(self) -> &'static [&'static str] {
                match self {
                    $(Column::$column => &[$($name),+],)*
                    Column::Own(own) => own.0,
                }
            }
        }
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
    PipelineId: "pipeline_id",
    Repository: "repository",
    Workflow: "workflow",
    State: "state",
    Reason: "reason_resolved" | "result",
    Sampled: "sampled",
    Priority: "priority",
    Size: "size",
    Builder: "builder",
    Labels: "labels" | "required_labels" | "tag_list",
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
    Tasks: "ntasks",
    RequestedBytes: "requested_bytes",
    PeakBytes: "peak_bytes",
    RequestInferred: "request_inferred",
    PeakRounded: "peak_rounded",
    Cgroup: "cgroup",
    Rss: "rss_bytes",
    Swap: "swap_bytes",
    Day: "usage_start_date" | "interval_start_time" | "submission_date" | "date",
    IntervalEnd: "interval_end_time",
    Uptime: "uptime",
    Cost: "total_cost" | "cost",
    Currency: "currency" | "billing_currency" | "line_item_currency_code",
    Item: "name",
    Pending: "pending_tasks",
    MinCapacity: "min_capacity",
    MaxCapacity: "max_capacity",
    ScalingRatio: "scaling_ratio",
    IdleCapacity: "total_idle_capacity",
    Message: "message" | "text_payload" | "json_payload_message",
}

/// A name without its letter case, spaces and punctuation.
pub(super) fn plain(name: &str) -> String {
    name.chars()
        .filter(|letter| letter.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

impl Column {
    pub fn name(self) -> &'static str {
        self.names()[0]
    }

    /// The place of a [`plain`] name among this column's names.
    pub(super) fn rank(self, name: &str) -> Option<usize> {
        let is_name = |spelling: &&str| {
            let letters = spelling.bytes().filter(|&byte| byte != b'_');
            letters
                .map(|byte| byte.to_ascii_lowercase())
                .eq(name.bytes())
        };
        self.names().iter().position(is_name)
    }

    /// The field that a column of this [`plain`] name holds, and how strongly the name claims it:
    /// lowest wins.
    pub(super) fn named(name: &str, own: &[Column]) -> Option<(Column, usize)> {
        static KNOWN: LazyLock<HashMap<String, (Column, usize)>> = LazyLock::new(|| {
            let ranked = |&column: &Column| {
                (1..)
                    .zip(column.names())
                    .map(move |(rank, name)| (plain(name), (column, rank)))
            };
            Column::SHARED.iter().flat_map(ranked).collect()
        });
        let as_own = || {
            own.iter()
                .find_map(|&column| Some((column, 1 + column.rank(name)?)))
        };
        // A BigQuery log sink nests a service's fields, and CSV flattens them to one name.
        let nested = || {
            let field = ["jsonpayloadfields", "jsonpayload"]
                .iter()
                .find_map(|outer| name.strip_prefix(outer))?;
            KNOWN
                .get(field)
                .map(|&(column, rank)| (column, Column::SHARED.len() + rank))
        };
        KNOWN.get(name).copied().or_else(as_own).or_else(nested)
    }
}

//! Records as named columns, for the store and for SQL.

use super::{Bill, Event, Job, Name, Names, Node, Pod, Records, Span, Time, Usage};

type Cells<'a, T> = Box<dyn Iterator<Item = Option<T>> + 'a>;

/// Worked out only when they are asked for.
pub(crate) enum Values<'a> {
    Text(Cells<'a, &'a str>),
    Integer(Cells<'a, i64>),
    Float(Cells<'a, f64>),
    Flag(Cells<'a, bool>),
    Time(Cells<'a, Time>),
}

pub(crate) struct NamedValues<'a> {
    pub name: &'a str,
    pub values: Values<'a>,
}

/// Makes the columns of one table from its rows.
pub(crate) struct Columns<'a, I> {
    rows: I,
    names: &'a Names,
    pub made: Vec<NamedValues<'a>>,
}

impl<'a, I: Iterator + Clone + 'a> Columns<'a, I> {
    pub fn new(rows: I, names: &'a Names) -> Self {
        Columns {
            rows,
            names,
            made: Vec::new(),
        }
    }

    fn add<T>(
        mut self,
        name: &'a str,
        kind: fn(Cells<'a, T>) -> Values<'a>,
        cell: impl Fn(I::Item) -> Option<T> + 'a,
    ) -> Self {
        self.made.push(NamedValues {
            name,
            values: kind(Box::new(self.rows.clone().map(cell))),
        });
        self
    }

    pub fn name(self, name: &'a str, cell: impl Fn(I::Item) -> Name + 'a) -> Self {
        let names = self.names;
        self.text(name, move |row| names.get(cell(row)))
    }

    pub fn text(self, name: &'a str, cell: impl Fn(I::Item) -> Option<&'a str> + 'a) -> Self {
        self.add(name, Values::Text, cell)
    }

    pub fn integer<T: Into<i64>>(
        self,
        name: &'a str,
        cell: impl Fn(I::Item) -> Option<T> + 'a,
    ) -> Self {
        self.add(name, Values::Integer, move |row| cell(row).map(Into::into))
    }

    pub fn float(self, name: &'a str, cell: impl Fn(I::Item) -> Option<f64> + 'a) -> Self {
        self.add(name, Values::Float, cell)
    }

    pub fn seconds(self, name: &'a str, cell: impl Fn(I::Item) -> Option<Span> + 'a) -> Self {
        self.float(name, move |row| cell(row).map(Span::as_secs))
    }

    pub fn flag(self, name: &'a str, cell: impl Fn(I::Item) -> bool + 'a) -> Self {
        self.add(name, Values::Flag, move |row| Some(cell(row)))
    }

    pub fn time(self, name: &'a str, cell: impl Fn(I::Item) -> Option<Time> + 'a) -> Self {
        self.add(name, Values::Time, cell)
    }
}

impl Records {
    /// Every field of a table, as the store holds it. These names are part of the store's format.
    pub fn columns(&self, table: &str) -> Vec<NamedValues<'_>> {
        let names = &self.names;
        match table {
            "events" => event_columns(self.events.iter(), names),
            "runs" => {
                Columns::new(self.runs.iter(), names)
                    .name("pool", |run| run.pool.0)
                    .name("worker_id", |run| run.worker.0)
                    .name("task_id", |run| run.task.0)
                    .integer("run_id", |run| run.run)
                    .name("label", |run| run.label)
                    .time("scheduled", |run| run.scheduled)
                    .time("started", |run| run.started)
                    .time("resolved", |run| run.resolved)
                    .seconds("duration_s", |run| run.duration)
                    .name("state", |run| run.state)
                    .name("reason_resolved", |run| run.reason)
                    .name("region", |run| run.region)
                    .text("worker", |run| run.software.name())
                    .flag("sampled", |run| run.sampled)
                    .integer("priority", |run| run.priority)
                    .name("size", |run| run.size)
                    .name("builder", |run| run.builder)
                    .integer("retries", |run| run.retries)
                    .integer("node_index", |run| Some(run.node))
                    .name("labels", |run| run.labels)
                    .made
            }
            "tasks" => {
                Columns::new(self.tasks.iter(), names)
                    .name("task_id", |task| task.task.0)
                    .name("pool", |task| task.pool.0)
                    .name("label", |task| task.label)
                    .time("submission_date", |task| task.day)
                    .made
            }
            "origins" => {
                Columns::new(self.origins.iter(), names)
                    .name("task_id", |origin| origin.task.0)
                    .name("pipeline_id", |origin| origin.pipeline)
                    .name("repository", |origin| origin.repository)
                    .name("workflow", |origin| origin.workflow)
                    .time("date", |origin| Some(origin.day))
                    .made
            }
            "estimates" => {
                Columns::new(self.estimates.iter(), names)
                    .time("timestamp", |estimate| Some(estimate.at))
                    .name("pool", |estimate| estimate.pool.0)
                    .integer("pending_tasks", |estimate| Some(estimate.pending))
                    .integer("min_capacity", |estimate| estimate.min_capacity)
                    .integer("max_capacity", |estimate| estimate.max_capacity)
                    .float("scaling_ratio", |estimate| estimate.scaling_ratio)
                    .integer("total_idle_capacity", |estimate| estimate.idle_capacity)
                    .made
            }
            "pods" => pod_columns(&self.pods, names),
            "nodes" => node_columns(&self.nodes, names),
            "bills" => bill_columns(self.bills.iter(), names),
            "jobs" => job_columns(self.jobs.iter(), names),
            "samples" => sample_columns(self.samples.iter(), names),
            _ => Vec::new(),
        }
    }
}

pub(crate) fn event_columns<'a>(
    events: impl Iterator<Item = &'a Event> + Clone + 'a,
    names: &'a Names,
) -> Vec<NamedValues<'a>> {
    Columns::new(events, names)
        .time("timestamp", |event| Some(event.at))
        .text("event_type", |event| Some(event.kind.name()))
        .name("pool", |event| event.pool.0)
        .name("worker_id", |event| event.worker.0)
        .name("task_id", |event| event.task.0)
        .integer("run_id", |event| event.run)
        .name("region", |event| event.region)
        .name("instance_type", |event| event.instance_type)
        .text("worker", |event| event.software.name())
        .made
}

pub(crate) fn bill_columns<'a>(
    bills: impl Iterator<Item = &'a Bill> + Clone + 'a,
    names: &'a Names,
) -> Vec<NamedValues<'a>> {
    Columns::new(bills, names)
        .time("usage_start_date", |bill| Some(bill.day))
        .name("worker_id", |bill| bill.worker.0)
        .name("zone", |bill| bill.zone)
        .name("name", |bill| bill.item)
        .seconds("uptime", |bill| bill.uptime)
        .float("total_cost", |bill| bill.cost)
        .name("currency", |bill| bill.currency)
        .made
}

pub(crate) fn job_columns<'a>(
    jobs: impl Iterator<Item = &'a Job> + Clone + 'a,
    names: &'a Names,
) -> Vec<NamedValues<'a>> {
    Columns::new(jobs, names)
        .name("job_id", |job| job.id.0)
        .name("step", |job| job.step)
        .name("pool", |job| job.queue.0)
        .name("program", |job| job.program)
        .name("user_name", |job| job.user)
        .name("class", |job| job.class)
        .name("host", |job| job.host)
        .name("state", |job| job.state)
        .flag("succeeded", |job| job.succeeded)
        .time("scheduled", |job| job.scheduled)
        .time("started", |job| job.started)
        .time("resolved", |job| job.ended)
        .seconds("wall_s", |job| job.wall)
        .seconds("cpu_s", |job| job.cpu)
        .integer("cores", |job| job.cores)
        .integer("requested_bytes", |job| job.requested_memory)
        .integer("peak_bytes", |job| job.peak_memory)
        .flag("request_inferred", |job| job.request_inferred)
        .flag("peak_rounded", |job| job.peak_rounded)
        .integer("priority", |job| job.priority)
        .name("size", |job| job.size)
        .integer("ntasks", |job| job.tasks)
        .made
}

fn pod_columns<'a>(pods: &'a [Pod], names: &'a Names) -> Vec<NamedValues<'a>> {
    Columns::new(pods.iter(), names)
        .name("pod_object", |pod| pod.name)
        .name("pod_uid", |pod| pod.uid)
        .name("of_container", |pod| pod.container)
        .name("node_object", |pod| pod.node)
        .name("pool", |pod| pod.group.0)
        .name("controller_kind", |pod| pod.owner)
        .integer("millicores", |pod| Some(pod.requests.millicores))
        .integer("mebibytes", |pod| Some(pod.requests.mib))
        .integer("gpu_units", |pod| Some(pod.requests.gpus))
        .integer("pod_marks", |pod| Some(pod.marks))
        .time("object_created", |pod| pod.created)
        .time("bound_to_node", |pod| pod.bound)
        .time("started", |pod| pod.started)
        .time("resolved", |pod| pod.finished)
        .time("unfinished_at", |pod| pod.unfinished_at)
        .time("first_sample", |pod| Some(pod.sampled?.since))
        .time("last_sample", |pod| Some(pod.sampled?.until))
        .seconds("sample_step_s", |pod| Some(pod.step))
        .made
}

fn node_columns<'a>(nodes: &'a [Node], names: &'a Names) -> Vec<NamedValues<'a>> {
    Columns::new(nodes.iter(), names)
        .name("node_object", |node| node.name)
        .name("node_claim", |node| node.claim)
        .time("timestamp", |node| Some(node.at))
        .name("pool", |node| node.group.0)
        .text("worker", |node| node.autoscaler.name())
        .name("cloud_instance", |node| node.instance)
        .name("instance_type", |node| node.instance_type)
        .name("region", |node| node.zone)
        .name("launch_error", |node| node.error)
        .integer("millicores", |node| Some(node.allocatable.millicores))
        .integer("mebibytes", |node| Some(node.allocatable.mib))
        .integer("gpu_units", |node| Some(node.allocatable.gpus))
        .integer("group_limit", |node| node.group_limit)
        .time("node_launched", |node| node.launched)
        .time("object_created", |node| node.created)
        .time("node_ready", |node| node.ready)
        .time("node_ready_by", |node| node.ready_by)
        .time("node_removed", |node| node.removed)
        .time("node_gone", |node| node.gone)
        .flag("node_is_deleted", |node| node.is_deleted)
        .time("last_heard", |node| node.heard)
        .time("first_sample", |node| Some(node.sampled?.since))
        .time("last_sample", |node| Some(node.sampled?.until))
        .seconds("sample_step_s", |node| Some(node.step))
        .made
}

pub(crate) fn sample_columns<'a>(
    samples: impl Iterator<Item = &'a Usage> + Clone + 'a,
    names: &'a Names,
) -> Vec<NamedValues<'a>> {
    Columns::new(samples, names)
        .time("timestamp", |sample| Some(sample.at))
        .name("host", |sample| sample.host)
        .name("cgroup", |sample| sample.cgroup)
        .name("job_id", |sample| sample.job.0)
        .seconds("cpu_s", |sample| sample.cpu)
        .integer("rss_bytes", |sample| Some(sample.rss))
        .integer("swap_bytes", |sample| Some(sample.swap))
        .made
}

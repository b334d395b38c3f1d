//! The columns of each command's CSV. They are the same whatever the data, so that one night's rows
//! can be put under another's.
//!
//! A header is a text of names with spaces between. A nested key is joined to its parents by `_`.

use crate::fact;
use crate::knob::{Keyed, shared};
use crate::record::Records;
use crate::waste::WaitCause;

const WINDOW: &str = "since until";
const SPREAD: &str = "count median_s p90_s";
const HOURS: &str =
    "total task bootstrap reboot idle final_reboot final_idle unused unknown offline";
const EFFECT: &str = "saved_percent saved_percent_range_low saved_percent_range_high saved_hours extra_wait_s \
     extra_wait_p95_s extra_launches reboots_avoided extra_wait_s_range_low \
     extra_wait_s_range_high extra_pipeline_s added_wait_hours saved_per_wait_hour";

const WAITS: &str = "count mean_s median_s p95_s p99_s waited_for_launch_percent";

/// Each of the names under each of the parents.
fn under(parents: &str, names: &str) -> String {
    let of_parent = |parent| {
        names
            .split_whitespace()
            .map(move |name| format!("{parent}_{name} "))
    };
    parents.split_whitespace().flat_map(of_parent).collect()
}

/// The lower bounds of figures that are not known.
fn bounds(names: &str) -> String {
    let bound = |name| format!("{name}_at_least ");
    names.split_whitespace().map(bound).collect()
}

fn causes() -> String {
    under(
        "wait_hours_by_cause",
        &WaitCause::ALL.map(WaitCause::name).join(" "),
    )
}

fn figures() -> String {
    [
        "hours billed_hours instances unused_instances reboots wait_median_s wait_mean_s wait_p95_s \
         wait_p99_s waited_for_launch_percent pipeline_mean_s",
        &under("phase_hours", HOURS),
    ]
    .join(" ")
}

fn settings() -> String {
    shared::UNIVERSAL.map(|knob| knob.json_key()).join(" ") + " provisioner keys"
}

/// The facts that any pool can have. Those of one system's own settings are left to JSON.
fn facts() -> String {
    let specs = fact::ALL.iter().map(|spec| spec.json_key());
    let knobs = shared::ALL
        .into_iter()
        .chain([&shared::SPARE, &shared::COOLDOWN])
        .map(Keyed::json_key);
    let names = crate::stats::sorted(
        specs
            .chain(knobs)
            .chain(fact::LISTED.map(|one| one.json_key())),
    );
    under(&under("facts", &names.join(" ")), "value source detail")
        + &under("facts_idle_timeout_s", "range_low range_high")
}

pub(crate) fn waste() -> String {
    [
        "pool instances unused_instances open_instances instances_without_shutdown \
         instances_with_lost_events instances_from_runs tasks",
        &under("hours", HOURS),
        "overhead_hours overhead_percent billed_hours cost overhead_cost",
        &under("tasks_per_instance", "none one two more"),
        &under("bootstrap reboot time_to_shutdown unlogged", SPREAD),
        &under("assumed", "bootstrap_hours tail_hours"),
        &under(
            "invoice",
            "instances uptime_hours logged_hours gap_hours cost",
        ),
        &under("slot_hours", "offered used"),
        &under("wait", WAITS),
        "abandoned_tasks last_seen cost_per_month",
        &bounds("instances unused_instances tasks"),
        &bounds(&under("hours", HOURS)),
        &bounds("overhead_hours overhead_percent billed_hours cost overhead_cost"),
        "hourly_price refused_launches",
        &causes(),
        &under(
            "requested",
            "core_hours gib_hours cpu_percent memory_percent",
        ),
        "runs_on",
    ]
    .join(" ")
}

pub(crate) fn groups() -> String {
    [
        "pool key",
        &under("hours", HOURS),
        "tasks billed_hours cost",
        &under("wait", WAITS),
        &bounds(&under("hours", HOURS)),
        &bounds("tasks billed_hours cost overhead_hours"),
        "overhead_hours",
        &causes(),
    ]
    .join(" ")
}

pub(crate) fn instances() -> String {
    [
        "pool worker_id region instance_type start end evidence ending tasks",
        &under("hours", HOURS),
        "overhead_hours overhead_hours_at_least",
    ]
    .join(" ")
}

pub(crate) fn stretches() -> String {
    "pool task_id worker_id since until seconds cause evidence".into()
}

pub(crate) fn phases() -> String {
    "pool worker_id phase start seconds task_ids".into()
}

pub(crate) fn advice() -> String {
    [
        "pool verdict reason software changes",
        &under("current", &settings()),
        EFFECT,
        "max_extra_wait_s wait_cost chosen hourly_price lever",
        &under("wait_target", "p95_s expected_p95_s is_met"),
        &under(
            "counsel",
            "since option wait_p95_s wait_cost changes saved_percent extra_wait_s",
        ),
        &under("confirmation_later", WINDOW),
        &under(
            "confirmation",
            "earlier_saved_percent later_saved_percent later_extra_wait_s holds",
        ),
        &under("break_even", "unlogged_s cold_start_s"),
        &under(
            "idle_total",
            "claimed_percent claimed_hours remaining_hours",
        ),
        &under(
            "idle_total_extra",
            "bootstrap_hours cold_start_hours reboot_hours billing_hours",
        ),
        &evidence(),
    ]
    .join(" ")
}

fn evidence() -> String {
    under("snippet", "place language text before warning")
        + &under("observed baseline candidate", &figures())
        + &facts()
}

pub(crate) fn report() -> String {
    [
        "pool",
        &under("waste", &waste()),
        &under("advice", &advice()),
    ]
    .join(" ")
}

pub(crate) fn simulation() -> String {
    [
        "pool software tasks changes",
        &under("current settings", &settings()),
        &under(
            "what_if",
            "load duration bootstrap_s reboot_s launch_lag_s cold_start_s node_size scheduler",
        ),
        &under("effect", EFFECT),
        "withheld",
        &evidence(),
    ]
    .join(" ")
}

pub(crate) fn comparison() -> String {
    let side = under("window", WINDOW)
        + "billed_hours cost tasks task_mean_s bootstrap_median_s most_instances "
        + &under("wait", WAITS)
        + &bounds("billed_hours cost tasks");
    [
        "pool software verdict reason at changes load_change_percent predicted_saved_percent \
         predicted_extra_wait_s billed_hours_without_change delivered_saved_percent \
         delivered_saved_hours extra_wait_s wait_observed",
        &under("difference_before difference_after", &side),
        &under("difference", "scale hours wait_s changes withheld"),
        &under(
            &under(
                "causes",
                "load bootstrap task_length settings capacity other",
            ),
            "hours wait_s",
        ),
    ]
    .join(" ")
}

pub(crate) fn findings() -> String {
    [
        "kind pool hours waiting_hours",
        &under("window", WINDOW),
        "evidence remedy instance_ids task_ids unit",
    ]
    .join(" ")
}

/// `schedulers` are those that a request is spelled for.
pub(crate) fn classes(schedulers: &str) -> String {
    [
        "class jobs counted empty_pilots cores_requested",
        &under(
            "lifetime_hours peak_memory_gib mean_cores",
            "median p95 max histogram_bin_width",
        ),
        "core_hours_requested core_hours_used gib_hours_requested gib_hours_used \
         jobs_over_their_cores",
        &under(
            "request",
            "requested_gib_per_core needed_gib_per_core overcommit_factor memory_mib cores \
             exceeded_percent",
        ),
        &under("request", schedulers),
        &under(
            "overcommit",
            "jobs_today jobs_as_advised extra_jobs node_factor out_of_memory_percent",
        ),
        "stuck_jobs stuck_core_hours",
        &under(
            "stuck_stall_rule stuck_length_rule",
            "limit_hours saved_core_hours good_jobs_killed",
        ),
        &under(
            "drift",
            "previous_gib_per_core latest_gib_per_core change_percent advice_changes",
        ),
        "core_hours_held withheld out_of_memory",
    ]
    .join(" ")
}

pub(crate) fn stuck_jobs() -> String {
    "job_id class host reason started hours core_hours".into()
}

pub(crate) fn ingest() -> String {
    let tables = Records::default()
        .counts()
        .map(|(table, _)| table)
        .join(" ");
    [
        &under("added", &tables),
        "unchanged_files",
        &under("dropped", &tables),
        "dropped_rows withdrawn_rows first_day last_day",
    ]
    .join(" ")
}

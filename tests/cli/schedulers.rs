//! Slurm's and HTCondor's accounts, in each form that people export them in.

use serde_json::{Value, json};

use crate::histories::select;
use crate::support::*;

const FIGURES: &str = "job_id, pool, state, scheduled, started, resolved, cores, round(cpu_s, 2), \
                       requested_bytes, peak_bytes, host";

fn jobs(contents: impl AsRef<[u8]>) -> Value {
    select(
        &Scratch::with("export", contents),
        &format!("SELECT {FIGURES} FROM jobs"),
    )
}

fn recorded(name: &str) -> Vec<u8> {
    std::fs::read(project(&format!("tests/recordings/sacct-forms/{name}"))).unwrap()
}

#[test]
fn every_form_of_a_real_sacct_gives_the_same_jobs() {
    let with_bars = jobs(recorded("bars.txt"));
    assert_eq!(
        with_bars[0],
        json!([
            "1",
            "cloud",
            "COMPLETED",
            "2026-12-26T12:08:04Z",
            "2026-12-26T12:08:33Z",
            "2026-12-26T12:08:47Z",
            1,
            1.51,
            400 << 20,
            137_732 << 10,
            "cloud-01"
        ])
    );
    let all = Scratch::new();
    for form in ["narrow.txt", "wide.txt", "elapsed.txt", "sacct.json.gz"] {
        assert_eq!(jobs(recorded(form)), with_bars, "{form}");
        all.write(form, recorded(form));
    }
    let pasted = String::from_utf8(recorded("narrow.txt"))
        .unwrap()
        .replace(' ', "\u{a0}");
    assert_eq!(jobs(pasted), with_bars);
    assert_eq!(all.json("resources .")["totals"]["jobs"], 7);
}

#[test]
fn a_value_that_fixed_width_cut_short_is_refused_where_it_matters() {
    let narrow = String::from_utf8(recorded("narrow.txt")).unwrap();
    for (whole, cut) in [
        ("  cloud-[05-06]", "cloud-[05-06,0+"),
        ("     cloud ", "cloud-lar+ "),
        ("2_0         ", "12345678_10+"),
    ] {
        Scratch::with("s", narrow.replace(whole, cut)).says("resources s", 1, "is cut short");
    }
    let scratch = Scratch::with("s", narrow.replace("    FAILED", "OUT_OF_ME+"));
    has(select(&scratch, "SELECT state FROM jobs"), "OUT_OF_MEMORY");
    Scratch::with("s", narrow.replace("\n3 ", "\n3    ")).says(
        "resources s",
        0,
        "s:5: the row does not line up",
    );
}

#[test]
fn sacct_s_newer_json_has_numbers_as_objects() {
    let set = |number: i64| json!({"set": true, "infinite": false, "number": number});
    let job = json!({"job_id": 90, "array": {"job_id": 88, "task_id": set(2), "task": ""}, "het": {"job_id": 0}, "partition": "p", "nodes": "n1",
        "state": {"current": ["TIMEOUT"]}, "priority": set(5), "time": {"submission": T0, "eligible": 0, "start": T0 + 60, "end": T0 + 120},
        "tres": {"allocated": [{"type": "cpu", "count": 4}, {"type": "mem", "count": 1}]}});
    assert_eq!(
        jobs(json!({"jobs": [job]}).to_string()),
        json!([[
            "88_2",
            "p",
            "TIMEOUT",
            "2024-01-01T00:00:00Z",
            "2024-01-01T00:01:00Z",
            "2024-01-01T00:02:00Z",
            4,
            null,
            1 << 20,
            null,
            "n1"
        ]])
    );
}

#[test]
fn an_id_with_a_dot_is_a_step_only_within_its_job() {
    let table = |rows: &[(&str, i64)]| {
        let row = |&(id, end): &(&str, i64)| format!("{id},COMPLETED,{T0},{},1G\n", T0 + end);
        Scratch::with(
            "t.csv",
            "job_id,state,start,end,MaxRSS\n".to_owned()
                + &rows.iter().map(row).collect::<String>(),
        )
    };
    let ids = "SELECT job_id FROM jobs";
    assert_eq!(
        select(&table(&[("81.0", 60), ("81.1", 90), ("a.b", 5)]), ids),
        json!([["81.0"], ["81.1"], ["a.b"]])
    );
    assert_eq!(
        select(&table(&[("81", 60), ("81.0", 50), ("81.1", 9000)]), ids),
        json!([["81"], ["81.1"]])
    );
    table(&[("80", 60), ("81.batch", 50)]).says("resources t.csv", 0, "1 steps belong to no job");
}

#[test]
fn a_sluid_joins_a_cgroup_s_samples_to_its_job() {
    let scratch = Scratch::with(
        "sacct",
        format!(
            "JobID|SLUID|Start|End|State\n7|sEKNKTV3WPV500|{T0}|{}|COMPLETED\n",
            T0 + 600
        ),
    );
    scratch.write(
        "samples",
        format!(
            "timestamp,cgroup,rss_bytes\n{},sEKNKTV3WPV500,{}\n",
            T0 + 60,
            1 << 30
        ),
    );
    let classes = scratch.json("resources . --strict")["classes"].take();
    assert_eq!(
        (&classes[0]["peak_memory_gib"]["max"], &classes[1]),
        (&json!(1.0), &Value::Null)
    );
}

const AD: [(&str, &str); 11] = [
    ("ClusterId", "81"),
    ("ProcId", "10"),
    ("Owner", "ann"),
    ("JobStatus", "4"),
    ("ExitCode", "0"),
    ("QDate", "1704067100"),
    ("JobCurrentStartDate", "1704067200"),
    ("CompletionDate", "1704070800"),
    ("RequestCpus", "2"),
    ("RequestMemory", "undefined"),
    ("ResidentSetSize_RAW", "2048"),
];

#[test]
fn htcondor_s_attributes_read_the_same_as_columns() {
    let long = jobs(
        AD.map(|(name, value)| format!("{name} = {value}\n"))
            .concat(),
    );
    assert_eq!(
        (&long[0][0], &long[0][9]),
        (&json!("81.10"), &json!(2 << 20))
    );
    for separator in ["\t", ",", ", ", ";", "   "] {
        let table = format!(
            "{}\n{}\n",
            AD.map(|pair| pair.0).join(separator),
            AD.map(|pair| pair.1).join(separator)
        );
        assert_eq!(jobs(&table), long, "{table}");
        assert_eq!(
            jobs(
                table
                    .replace("1704067200", "2024-01-01T00:00:00Z")
                    .replace("81", "81.0")
            ),
            long
        );
    }
}

#[test]
fn a_point_that_groups_thousands_is_refused() {
    let table = format!("ClusterId;ProcId;JobStartDate;RequestMemory\n1;0;{T0};4.096\n");
    Scratch::with("t", table).says("resources t", 1, "RequestMemory `4.096`");
}

/// Submitted in one year and started in the next, on a clock that is `hour` after the history's.
fn event_log(year: fn(&str) -> String, hour: i64) -> String {
    let at = |seconds: i64| year(&stamp(T0 + seconds + 3600 * hour)[..19]);
    format!(
        "000 (081.010.000) {} Job submitted from host: <x>\n...\n001 (081.010.000) {} Job \
         executing on host: <y>\n...\n005 (081.010.000) {} Job terminated.\n\t(1) Normal \
         termination (return value 0)\n...\n",
        at(-100),
        at(1),
        at(3600)
    )
}

#[test]
fn the_schedd_s_own_log_takes_its_year_from_its_header() {
    let header = format!(
        "008 (-01.-01.-01) 12/31 23:00:00 Global JobLog: ctime={} id=x sequence=1\n...\n",
        T0 - 3600
    );
    let yearless = event_log(|time| time[5..].replace('-', "/"), 0);
    assert_eq!(
        jobs(header + &yearless),
        jobs("A banner\n".to_owned() + &event_log(str::to_owned, 0))
    );
    Scratch::with("log", yearless).says("resources log", 1, "have no year");
}

#[test]
fn a_job_in_both_a_history_and_a_log_counts_once_and_a_namesake_counts_again() {
    let ad = AD
        .map(|(name, value)| format!("{name} = {value}\n"))
        .concat();
    for global in ["", "GlobalJobId = \"schedd#81.10#1704067100\"\n"] {
        for (hour, count) in [(0, 1), (-5, 1), (100, 2)] {
            let scratch = Scratch::with("history", format!("{global}{ad}"));
            scratch.write("log", event_log(str::to_owned, hour));
            assert_eq!(
                scratch.json("resources .")["totals"]["jobs"],
                count,
                "{global} {hour}"
            );
        }
    }
}

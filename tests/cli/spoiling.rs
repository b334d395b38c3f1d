//! However an export is spoiled, each figure is within 2% of the whole export's, or is not known.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use crate::exporters::{self, Export, Exporter};
use crate::support::*;

const OF_POOLS: [&str; 9] = [
    "/instances",
    "/tasks",
    "/hours/total",
    "/hours/task",
    "/overhead_hours",
    "/billed_hours",
    "/cost",
    "/wait/mean_s",
    "/wait/p95_s",
];
const OF_JOBS: [&str; 3] = ["/jobs", "/wall_hours", "/core_hours"];

static TIME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?<minute>20\d\d-\d\d-\d\d[T ]\d\d:\d\d):\d\d(\.\d+)?|\b1[78]\d{8}(\d{3})?\b")
        .unwrap()
});

/// Says of each of so many things in turn whether it is hit: one stretch of them, or any by chance.
fn victims(count: usize, dice: &mut Dice) -> Vec<bool> {
    let share = [0.003, 0.01, 0.03, 0.1, 0.5][(5.0 * dice.unit()) as usize];
    let length = (share * count as f64).ceil() as usize;
    let first = ((count + 1).saturating_sub(length) as f64 * dice.unit()) as usize;
    let is_stretch = dice.unit() < 0.5;
    let is_hit = |place| match is_stretch {
        true => (first..first + length).contains(&place),
        false => place == first || dice.unit() < share,
    };
    (0..count).map(is_hit).collect()
}

fn some_lines(
    text: &str,
    dice: &mut Dice,
    spoil: impl Fn(&str) -> Option<String>,
) -> Option<String> {
    let hit = victims(text.lines().count(), dice);
    let spoiled = |(line, is_hit): (&str, bool)| {
        is_hit.then(|| spoil(line)).flatten().unwrap_or(line.into()) + "\n"
    };
    let spoiled: String = text.lines().zip(hit).map(spoiled).collect();
    (spoiled.trim_end() != text.trim_end()).then_some(spoiled)
}

type HarmToBytes = fn(&[u8], &mut Dice) -> Vec<u8>;

const HARMS_TO_BYTES: [(&str, HarmToBytes); 2] = [
    ("a block of zeroes", |bytes, dice| {
        let one_in = if dice.unit() < 0.5 { 15 } else { 30 };
        let (mut bytes, length) = (bytes.to_vec(), bytes.len() / one_in);
        let first = length + (12.0 * dice.unit() * length as f64) as usize;
        bytes[first..first + length].fill(0);
        bytes
    }),
    ("an archive cut short", |bytes, dice| {
        let packed = gzip(bytes);
        packed[..20 + ((packed.len() - 30) as f64 * dice.unit()) as usize].to_vec()
    }),
];

type HarmToText = fn(&str, &mut Dice) -> Option<String>;

const HARMS_TO_TEXT: [(&str, HarmToText); 6] = [
    ("JSON cut short", |text, dice| {
        let end = (text.len() as f64 * (0.05 + 0.9 * dice.unit())) as usize;
        let end = end + text[end..].find("\":")?;
        text.trim_end()
            .ends_with(['}', ']'])
            .then(|| text[..end].into())
    }),
    ("times garbled", |text, dice| {
        let mut hit = victims(TIME.find_iter(text).count(), dice).into_iter();
        let garbled = |time: &Captures<'_>| match (hit.next()?, time.name("minute")) {
            (false, _) => None,
            (true, Some(_)) => Some(format!("{}-77-88{}", &time[0][..4], &time[0][10..])),
            (true, None) => Some(format!("{}x{}", &time[0][..4], &time[0][5..])),
        };
        let mut garbled = garbled;
        let spoiled = TIME.replace_all(text, |time: &Captures<'_>| {
            garbled(time).unwrap_or(time[0].into())
        });
        (spoiled != text).then(|| spoiled.into_owned())
    }),
    ("rows cut short", |text, dice| {
        let is_row =
            |line: &str| line.ends_with(['}', ']']) || line.matches([',', '|']).count() > 4;
        some_lines(text, dice, |line| {
            (is_row(line) && TIME.is_match(line)).then(|| line[..line.len() * 2 / 3].into())
        })
    }),
    ("errors in place of pages", |text, dice| {
        let is_page =
            |line: &str| line.contains("[{") && serde_json::from_str::<Value>(line).is_ok();
        some_lines(text, dice, |line| {
            is_page(line).then(|| json!({"message": "API rate limit exceeded"}).to_string())
        })
    }),
    ("the later pages of a listing dropped", |text, dice| {
        some_lines(text, dice, |line| {
            let mut page: Value = serde_json::from_str(line).ok()?;
            page.get("total_count")?;
            page["jobs"]
                .as_array_mut()
                .filter(|jobs| jobs.len() > 7)?
                .truncate(7);
            Some(page.to_string())
        })
    }),
    ("a table's times cut to the minute", |text, _| {
        let is_table = text.lines().next()?.matches([',', '|']).count() > 4
            && !text.starts_with(['{', '[', 'W']);
        is_table.then(|| TIME.replace_all(text, "$minute").into_owned())
    }),
];

/// Each harm that can come to a file, with the bytes that it leaves.
pub fn spoiled(name: &str, text: &str, dice: &mut Dice) -> Vec<(&'static str, Vec<u8>)> {
    let whole = exporters::encoded(name, text).unwrap();
    let mut all = Vec::from(HARMS_TO_BYTES.map(|(harm, spoil)| (harm, spoil(&whole, dice))));
    for (harm, spoil) in HARMS_TO_TEXT {
        let bytes = spoil(text, dice).and_then(|text| exporters::encoded(name, &text));
        all.extend(bytes.map(|bytes| (harm, bytes)));
    }
    all
}

fn figures(exporter: &Exporter, result: &Value) -> Vec<(String, Value, Value)> {
    let (wholes, keys) = match exporter.command {
        "waste" => (
            result["pools"].as_array().cloned().unwrap_or_default(),
            &OF_POOLS[..],
        ),
        _ => (vec![result["totals"].clone()], &OF_JOBS[..]),
    };
    let of_whole = |whole: &Value| {
        let at = |key: &str| whole.pointer(key).cloned().unwrap_or_default();
        keys.iter()
            .map(|key| {
                (
                    format!("{}{key}", whole["pool"]),
                    at(key),
                    at(&format!("{key}_at_least")),
                )
            })
            .collect::<Vec<_>>()
    };
    wholes.iter().flat_map(of_whole).collect()
}

fn read(exporter: &Exporter, scratch: &Scratch, input: &str) -> Value {
    let price = if exporter.command == "waste" {
        "--price 0.4"
    } else {
        ""
    };
    let ran = scratch.run(&format!(
        "{} {input} {price} --format json",
        exporter.command
    ));
    serde_json::from_str(&ran.out).unwrap_or_default()
}

fn saved(export: &Export) -> Scratch {
    let scratch = Scratch::new();
    for (name, text) in export {
        scratch.write(
            &format!("in/{name}"),
            exporters::encoded(name, text).unwrap(),
        );
    }
    scratch
}

/// Returns how many figures were given, and those that were wrong.
fn judge(
    truth: &[(String, Value, Value)],
    given: Vec<(String, Value, Value)>,
) -> (usize, Vec<String>) {
    let (mut known, mut wrong) = (0, Vec::new());
    for (key, figure, bound) in given {
        let Some(true_value) = truth
            .iter()
            .find(|one| one.0 == key)
            .and_then(|one| one.1.as_f64())
        else {
            continue;
        };
        // Waits are rounded to the second.
        let margin = (0.02 * true_value).max(if key.contains("/wait") { 1.0 } else { 0.0 });
        known += usize::from(figure.is_number());
        if figure
            .as_f64()
            .is_some_and(|value| (value - true_value).abs() > margin)
            || bound.as_f64() > Some(true_value + margin)
        {
            wrong.push(format!(
                "{key} is {figure}, at least {bound}, for {true_value}"
            ));
        }
    }
    (known, wrong)
}

/// `IDLEWISE_SPOILS=0..20` tries more seeds.
#[test]
fn every_reader_gives_a_figure_rightly_or_not_at_all() {
    let (mut cases, mut known, mut all, mut faults) = (0, 0, 0, Vec::new());
    for (seed, exporter) in seeds("IDLEWISE_SPOILS", 0..2)
        .flat_map(|seed| exporters::ALL.iter().map(move |one| (seed, one)))
    {
        let mut dice = Dice(seed);
        let export = (exporter.export)(&exporters::machines(&mut dice));
        let truth = figures(exporter, &read(exporter, &saved(&export), "in"));
        let sound = truth.iter().filter(|one| one.1.is_number()).count();
        assert!(
            sound * 3 >= truth.len() * 2 && sound > 0,
            "{}: {truth:?}",
            exporter.name
        );
        let logs = export.iter().filter(|(name, _)| !name.ends_with(".conf"));
        let harmed = logs.flat_map(|(name, text)| {
            let each = spoiled(name, text, &mut dice).into_iter();
            each.map(move |(harm, bytes)| (name, harm, bytes))
        });
        for (name, harm, spoiled) in harmed {
            let scratch = saved(&export);
            scratch.write(&format!("in/{name}"), spoiled);
            scratch.run("ingest in --store store");
            let beside = if scratch.path("in/slurm.conf").exists() {
                "store in/slurm.conf"
            } else {
                "store"
            };
            for input in ["in", beside] {
                let (given, wrong) =
                    judge(&truth, figures(exporter, &read(exporter, &scratch, input)));
                (cases, known, all) = (cases + 1, known + given, all + sound);
                if !wrong.is_empty() {
                    faults.push(format!(
                        "seed {seed}, {}, {name} from {input}, {harm}: {}",
                        exporter.name,
                        wrong.join("; ")
                    ));
                }
            }
        }
    }

    assert!(faults.is_empty(), "{}", faults.join("\n"));
    // To withhold everything would pass too.
    assert!(
        known * 5 > all,
        "{cases} cases gave {known} of {all} figures"
    );
}

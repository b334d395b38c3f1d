//! HTCondor's job history: `condor_history -long`, the history file, `-json` and `-jsonl`, and
//! tables with attributes for columns, as `-af:ht` gives them.

use std::borrow::Cow;

use serde_json::Value;

use crate::flaw::FlawKind;
use crate::record::{Job, PoolId, Span, TaskId};
use crate::source::clock::Clock;
use crate::source::column::{Column, OwnColumn};
use crate::source::fault::{Fault, Stop, quoted};
use crate::source::lines::LineFormat;
use crate::source::row::{Row, intern, is_grouped};
use crate::source::sink::Sink;
use crate::source::sizes::{KIB, MIB};
use crate::source::tables::TableFormat;
use crate::source::{Loss, LossSize};

macro_rules! attributes {
    ($($name:ident),* $(,)?) => {
        #[derive(Clone, Copy)]
        enum Attribute { $($name),* }
        const NAMES: &[&str] = &[$(stringify!($name)),*];
        const COLUMNS: &[Column] = &[$(Column::Own(&OwnColumn(&[stringify!($name)]))),*];

        fn attribute_named(name: &str) -> Option<usize> {
            match name {
                $(stringify!($name) => Some(Attribute::$name as usize),)*
                _ => None,
            }
        }
    };
}

attributes! {
    GlobalJobId, ClusterId, ProcId, JobStatus, JobUniverse, ExitCode, ExitBySignal, QDate, JobStartDate, JobCurrentStartDate,
    CompletionDate, EnteredCurrentStatus, RemoteWallClockTime, LastRemoteWallClockTime, RemoteUserCpu, RemoteSysCpu,
    CumulativeRemoteUserCpu, CumulativeRemoteSysCpu, NumJobStarts, RequestCpus, CpusProvisioned, RequestMemory, MemoryProvisioned,
    ResidentSetSize, ResidentSetSizeRaw, LastRemoteHost, RemoteHost, Cmd, Owner, AcctGroup, AccountingGroup, JobPrio,
    HoldReasonCode, LastHoldReasonCode, HoldReason, RemoveReason,
}

/// The code of a hold for using more memory than was asked for.
const OUT_OF_RESOURCES: f64 = 34.0;

const fn column(attribute: Attribute) -> Column {
    COLUMNS[attribute as usize]
}

pub(super) const TABLE: TableFormat = TableFormat {
    own_columns: COLUMNS,
    ..TableFormat::new(
        JobAds::NAME,
        &[
            &[column(Attribute::GlobalJobId), column(Attribute::ClusterId)],
            &[column(Attribute::GlobalJobId), column(Attribute::ProcId)],
            &[
                column(Attribute::JobCurrentStartDate),
                column(Attribute::JobStartDate),
                column(Attribute::RemoteWallClockTime),
            ],
        ],
        read_row,
    )
};

/// The attributes that matter, of one job. The texts are kept between jobs, to spare allocation.
pub(super) struct JobAds {
    values: Vec<String>,
    /// Of the attribute that jobs are to be grouped by.
    class: String,
    is_empty: bool,
}

impl JobAds {
    fn set(&mut self, name: &str, value: &str, sink: &Sink<'_>) {
        let spelled = if name.eq_ignore_ascii_case("ResidentSetSize_RAW") {
            "ResidentSetSizeRaw"
        } else {
            name
        };
        // HTCondor keeps to one spelling, and that test is far quicker.
        let known = attribute_named(spelled).or_else(|| {
            NAMES
                .iter()
                .position(|known| known.eq_ignore_ascii_case(spelled))
        });
        if value != "undefined" {
            let class = sink.dialect.is_class(name).then_some(&mut self.class);
            for text in known
                .map(|place| &mut self.values[place])
                .into_iter()
                .chain(class)
            {
                text.clear();
                text.push_str(value.trim_matches('"'));
            }
        }
        self.is_empty = false;
    }

    fn text(&self, attribute: Attribute) -> &str {
        &self.values[attribute as usize]
    }

    /// `None` for an expression too: evaluated after the fact, a default request equals the usage.
    fn number(&self, attribute: Attribute) -> Option<f64> {
        self.text(attribute)
            .parse()
            .ok()
            .filter(|number| (0.0..1e12).contains(number))
    }

    fn either(&self, first: Attribute, second: Attribute) -> Option<f64> {
        self.number(first).or(self.number(second))
    }

    fn job(&self, sink: &mut Sink<'_>) -> Result<Option<Job>, Fault> {
        use Attribute::*;
        // DAGMan and local jobs run on the submit host, and hold no slot.
        if matches!(self.text(JobUniverse), "7" | "12") {
            return sink.pass_over().map(|()| None);
        }
        let id = match (self.text(GlobalJobId), self.text(ClusterId)) {
            ("", "") => {
                return Err(Fault::Line(
                    "the job has neither GlobalJobId nor ClusterId".into(),
                ));
            }
            ("", cluster) => Cow::from(format!("{cluster}.{}", self.text(ProcId))),
            (global, _) => global.into(),
        };
        let first = |attributes: &[Attribute]| {
            attributes
                .iter()
                .map(|&attribute| self.text(attribute))
                .find(|text| !text.is_empty())
        };
        let is_garbled = |text: &&str| {
            text.starts_with(|first: char| first.is_ascii_digit()) && text.parse::<f64>().is_err()
        };
        let times = [
            QDate,
            JobCurrentStartDate,
            CompletionDate,
            RemoteWallClockTime,
        ];
        if let Some(text) = times
            .map(|attribute| self.text(attribute))
            .into_iter()
            .find(is_garbled)
        {
            return Err(format!(
                "{} is not a number of seconds: export the history again",
                quoted(text)
            )
            .into());
        }
        let time = |attributes: &[Attribute]| {
            attributes
                .iter()
                .find_map(|&attribute| self.text(attribute).parse().ok().filter(|&at| at > 0.0))
                .map(Clock::epoch)
                .transpose()
        };
        let status = match self.number(JobStatus) {
            Some(status) => status as usize,
            None if self.number(CompletionDate) > Some(0.0) => 4,
            None => 0,
        };
        let was_killed = matches!(&*self.text(ExitBySignal).to_lowercase(), "true" | "1");
        let succeeded = status == 4 && matches!(self.text(ExitCode), "0" | "") && !was_killed;
        if succeeded && self.text(ExitCode).is_empty() {
            let message = "The export has completed jobs with no ExitCode, which count as successes. \
                           Export ExitCode and ExitBySignal too.";
            sink.lose(Loss::new(FlawKind::Oddity, LossSize::Throughout, message));
        }
        let states = [
            "",
            "idle",
            "running",
            "removed",
            if succeeded { "completed" } else { "failed" },
            "held",
            "running",
            "suspended",
        ];
        let hold = self.either(HoldReasonCode, LastHoldReasonCode);
        // A site's own periodic rule has no code, and gives its reason in words.
        let is_for_memory = |reason| self.text(reason).to_lowercase().contains("memory");
        let state = match status {
            3 | 5
                if hold == Some(OUT_OF_RESOURCES)
                    || [HoldReason, RemoveReason].into_iter().any(is_for_memory) =>
            {
                super::OUT_OF_MEMORY
            }
            _ => states.get(status).unwrap_or(&""),
        };
        let started = time(&[JobCurrentStartDate, JobStartDate])?;
        let ended = if matches!(status, 3..=5) {
            let ran_for = self.either(LastRemoteWallClockTime, RemoteWallClockTime);
            let by_length = started
                .zip(ran_for)
                .map(|(started, length)| started + Span::from_secs(length));
            time(&[CompletionDate, EnteredCurrentStatus])?.or(by_length.filter(|at| at.is_sane()))
        } else {
            None
        };

        // The plain CPU figures leave out evicted attempts, and the plain wall time does not.
        let cpu = |user, system| Some(self.number(user)? + self.number(system).unwrap_or(0.0));
        let last_attempt = self.number(LastRemoteWallClockTime).or(started
            .zip(ended)
            .map(|(started, ended)| (ended - started).as_secs().max(0.0)));
        let (cpu, wall) = match cpu(CumulativeRemoteUserCpu, CumulativeRemoteSysCpu) {
            None if self.number(NumJobStarts) > Some(1.0) => {
                (cpu(RemoteUserCpu, RemoteSysCpu), last_attempt)
            }
            all => (
                all.or(cpu(RemoteUserCpu, RemoteSysCpu)),
                self.number(RemoteWallClockTime)
                    .filter(|&wall| wall > 0.0)
                    .or(last_attempt),
            ),
        };
        let request = self.number(RequestMemory);
        let mut name = |text: &str| intern(text, Column::JobId, sink);
        Ok(Some(Job {
            id: TaskId(name(&id)?),
            queue: PoolId(name(
                first(&[AcctGroup, AccountingGroup]).unwrap_or(super::QUEUE),
            )?),
            program: name(self.text(Cmd).rsplit('/').next().unwrap_or_default())?,
            user: name(self.text(Owner))?,
            class: name(&self.class)?,
            host: name(first(&[RemoteHost, LastRemoteHost]).unwrap_or_default())?,
            state: name(state)?,
            succeeded,
            scheduled: time(&[QDate])?,
            started,
            ended,
            wall: wall.map(Span::from_secs),
            cpu: cpu.map(Span::from_secs),
            cores: self
                .either(RequestCpus, CpusProvisioned)
                .map(|cores| cores as u32),
            requested_memory: request
                .or(self.number(MemoryProvisioned))
                .map(|size| (size * MIB) as i64),
            request_inferred: request.is_none() && self.number(MemoryProvisioned).is_some(),
            peak_memory: self
                .either(ResidentSetSizeRaw, ResidentSetSize)
                .map(|size| (size * KIB) as i64),
            peak_rounded: self.number(ResidentSetSizeRaw).is_none()
                && self.number(ResidentSetSize).is_some(),
            priority: self.text(JobPrio).parse().ok(),
            ..Job::default()
        }))
    }
}

/// `condor_history` puts a blank line after each, and the history file a banner.
fn ends_ad(line: &[u8]) -> bool {
    line.trim_ascii_start().is_empty() || line.starts_with(b"***")
}

impl LineFormat for JobAds {
    const NAME: &str = "HTCondor history";
    const SIGN: &str = r"(?im-u)^(ClusterId = [0-9]|GlobalJobId = \x22)";
    const MINDS_BLANKS: bool = true;
    const ENDS_RECORD: Option<fn(&[u8]) -> bool> = Some(ends_ad);

    fn new() -> JobAds {
        JobAds {
            values: vec![String::new(); NAMES.len()],
            class: String::new(),
            is_empty: true,
        }
    }

    fn line(&mut self, line: &str, sink: &mut Sink<'_>) -> Result<(), Fault> {
        if ends_ad(line.as_bytes()) {
            return self.end(sink);
        }
        if let Some(sign) = line.bytes().position(|byte| byte == b'=') {
            self.set(line[..sign].trim(), line[sign + 1..].trim(), sink);
        }
        Ok(())
    }

    fn end(&mut self, sink: &mut Sink<'_>) -> Result<(), Fault> {
        let job = if self.is_empty {
            Ok(None)
        } else {
            self.job(sink)
        };
        self.values.iter_mut().for_each(String::clear);
        self.class.clear();
        self.is_empty = true;
        sink.records.jobs.extend(job?);
        Ok(())
    }
}

/// A spreadsheet may have respelled the numbers and the times, so each is put back as an ad has it.
fn read_row(row: &Row<'_>, sink: &mut Sink<'_>) -> Result<(), Fault> {
    use Attribute::*;
    let is_among = |attributes: &[Attribute], place: usize| {
        attributes.iter().any(|&one| one as usize == place)
    };
    let times = [
        QDate,
        JobStartDate,
        JobCurrentStartDate,
        CompletionDate,
        EnteredCurrentStatus,
    ];
    let texts = [
        GlobalJobId,
        ExitBySignal,
        LastRemoteHost,
        RemoteHost,
        Cmd,
        Owner,
        AcctGroup,
        AccountingGroup,
    ];
    let sizes = [
        ClusterId,
        ProcId,
        RequestMemory,
        MemoryProvisioned,
        ResidentSetSize,
        ResidentSetSizeRaw,
    ];
    let mut ad = JobAds {
        class: row.text(Column::Class).into(),
        is_empty: false,
        ..JobAds::new()
    };
    for (place, &column) in COLUMNS.iter().enumerate() {
        let text = row.text(column);
        let is_absent = text.is_empty() || text.eq_ignore_ascii_case("undefined");
        let is_expression =
            is_among(&[RequestMemory, RequestCpus], place) && text.contains(char::is_alphabetic);
        ad.values[place] = match () {
            _ if is_absent => continue,
            _ if is_expression || is_among(&texts, place) => text.trim_matches('"').into(),
            _ if is_among(&times, place) && text.parse() != Ok(0.0) => row
                .time(column, sink)?
                .map(|at| { at.0 }.to_string())
                .unwrap_or_default(),
            _ if is_among(&sizes, place) && is_grouped(&text) => {
                return Err(Fault::File(format!(
                    "{} {} is a whole number, so its point must group thousands: save numbers \
                     with no grouping",
                    column.name(),
                    quoted(&text)
                )));
            }
            _ => row.number(column)?.unwrap_or_default().to_string(),
        };
    }
    ad.end(sink)
}

pub(super) fn read_json(ad: &Value, sink: &mut Sink<'_>) -> Option<Result<(), Stop>> {
    let ad = ad.as_object()?;
    ad.keys()
        .find(|key| key.eq_ignore_ascii_case("JobStatus"))?;
    // A table of the user's own may have a column of that name too.
    let header = crate::source::header::Header::new(ad.keys(), sink.dialect, &[], &[]);
    if [Column::TaskId, Column::JobId, Column::EventType]
        .into_iter()
        .any(|column| header.has(column))
    {
        return None;
    }
    sink.recognise(JobAds::NAME);
    let mut history = JobAds::new();
    for (name, value) in ad.iter().filter(|(_, value)| !value.is_null()) {
        let text = match value {
            Value::String(text) => text.trim().to_owned(),
            // Codes and ids are compared as text, so 0.0 must be spelled as 0 is.
            Value::Number(number) if number.is_f64() => {
                number.as_f64().unwrap_or_default().to_string()
            }
            other => other.to_string(),
        };
        history.set(name, &text, sink);
    }
    let outcome = history.end(sink);
    Some(sink.check(outcome))
}

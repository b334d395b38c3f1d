//! A Jenkins controller's log: its one-line and its two-line layout, and the log page, as text or
//! as the browser saves it.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::LazyLock;

use regex::Regex;

use super::node_names::place;
use super::plugins::Notice;
use crate::error::pattern;
use crate::record::TaskId;
use crate::record::{EventKind, Span, Time};
use crate::source::fault::Fault;
use crate::source::lines::LineFormat;
use crate::source::row::Machine;
use crate::source::sink::Sink;

/// A launch that has given no node after this long has failed.
const LONGEST_LAUNCH: Span = Span::secs(30 * 60);

/// A node that is launched for the reserve is added to Jenkins within this time.
const LONGEST_REFILL: Span = Span::secs(120);
/// In the place of a task, it marks a launch for the least or the spare instances.
pub(super) const FOR_RESERVE: &str = "(minimum instances)";

static STAMP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?-u)^ *(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?([-+]\d{4})?|[A-Z][a-z]{2} \d\d?, \d{4},? \d\d?:\d\d:\d\d [AP]M)",
    )
});

/// Logger names get shortened and method names vary, so only the message is matched.
static MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) Started\ provisioning\ (?<launched>.+)\ from\ .+\ with\ [0-9]+\ executors
        | (?: SlaveTemplate\{ .*? \}\ )? \bNode\ (?<running>.+?)\ moved\ to\ RUNNING\ state\ in\ -?(?<seconds>[0-9]{1,6})\ seconds
        | Attempting\ to\ provision\ (?<refills>[0-9]{1,4})\ agent\(s\)
        | Start\ requested\ for\ (?<added>.+?)\s*$
| Idle\ timeout\ of\ (?<idle>.+?)\ after\ (?<minutes>[0-9]{1,6})\ idle\ minutes
        | (?: ^ | :\ ) Disconnecting\ (?: computer\ (?<retained>.+?)\ as\ it\ | (?<disconnected>.+?)\s*$ )
        | Agent\ (?<used_up>\S+)\ is\ terminated\ due\ to\ maxTotalUses
        | (?: Terminated\ EC2\ instance\ \(terminated\): | EC2\ instance\ stop\ request\ sent\ for )\ (?<gone>\S+)",
    )
});

/// In the order in which they happen within one instant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Message {
    /// It names a template. The others name a node.
    Launched,
    /// So many are launched for the reserve. It names nothing.
    Refill(u32),
    RunningAfter(Span),
    Added,
    IdleFor(Span),
    Disconnected,
    UsedUp,
    Gone,
}

impl Message {
    fn in_line(line: &str) -> Option<(Message, &str)> {
        let found = MESSAGE.is_match(line).then(|| MESSAGE.captures(line))??;
        let count = |name: &str| {
            found
                .name(name)
                .and_then(|digits| digits.as_str().parse().ok())
                .unwrap_or(0)
        };
        let groups = [
            ("launched", Message::Launched),
            (
                "running",
                Message::RunningAfter(Span::secs(count("seconds"))),
            ),
            ("idle", Message::IdleFor(Span::MINUTE * count("minutes"))),
            ("refills", Message::Refill(count("refills") as u32)),
            ("added", Message::Added),
            ("retained", Message::Disconnected),
            ("disconnected", Message::Disconnected),
            ("used_up", Message::UsedUp),
            ("gone", Message::Gone),
        ];
        groups
            .into_iter()
            .find_map(|(group, message)| Some((message, found.name(group)?.as_str())))
    }
}

#[derive(Default)]
pub(super) struct ControllerLog {
    /// Of the latest line that had one.
    stamp: String,
    /// In order of time and each once, as the log page can have the newest first, and real logs can
    /// hold every line twice. A launch keeps its whole line, which tells it from others of the same
    /// instant.
    messages: BTreeSet<(Time, Message, String, String)>,
    /// Those of the other plugins.
    notices: BTreeSet<(Time, Notice)>,
}

impl LineFormat for ControllerLog {
    const NAME: &str = "Jenkins controller log";
    const SIGN: &str = r"(?m-u)(^ *|>)([0-9]{4}-[0-9: .+-]+ \[id=[0-9]+\]\s|[A-Z][a-z]{2} [0-9]+, [0-9]{4},? [0-9:]+ [AP]M ([A-Z]+ )?((org\.|io\.|com\.cloudbees\.)?(hudson|jenkins|jenkinsci)|org\.csanchez\.jenkins|com\.(amazon|google)\.jenkins|com\.microsoft\.azure\.vmagent)\.)";

    fn new() -> ControllerLog {
        ControllerLog::default()
    }

    fn line(&mut self, line: &str, sink: &mut Sink<'_>) -> Result<(), Fault> {
        for line in without_markup(line).lines() {
            if let Some(stamp) = STAMP.find(line) {
                self.stamp.replace_range(.., stamp.as_str().trim_start());
            }
            if let Some(notice) = Notice::in_line(line) {
                self.notices
                    .insert((sink.clock.parse(&self.stamp)?, notice));
            }
            if let Some((message, name)) = Message::in_line(line) {
                let whole = if matches!(message, Message::Launched | Message::Refill(_)) {
                    line.trim()
                } else {
                    ""
                };
                // A word processor lengthens the dash in `EC2 (cloud) - template`.
                let name = name.replace(") – ", ") - ");
                self.messages.insert((
                    sink.clock.parse(&self.stamp)?,
                    message,
                    name,
                    whole.to_owned(),
                ));
            }
        }
        Ok(())
    }

    fn end(&mut self, sink: &mut Sink<'_>) -> Result<(), Fault> {
        // Launches name no instance, so they are paired with nodes by template and order.
        let mut launches: HashMap<&str, VecDeque<Time>> = HashMap::new();
        let mut pools: HashMap<&str, &str> = HashMap::new();
        let mut refills: VecDeque<Time> = VecDeque::new();
        let own_lines = self
            .notices
            .iter()
            .filter(|(_, notice)| !notice.is_of_jenkins());
        let of_plugins: BTreeSet<&str> = own_lines.map(|(_, notice)| notice.node()).collect();
        for (at, notice) in self
            .notices
            .iter()
            .filter(|(_, one)| of_plugins.contains(one.node()))
        {
            notice.push(*at, sink)?;
        }
        let of_ec2 = self
            .messages
            .iter()
            .filter(|(_, _, name, _)| !of_plugins.contains(&**name));
        for &(at, message, ref name, _) in of_ec2 {
            if let Message::Refill(count) = message {
                refills.extend(std::iter::repeat_n(at, count as usize));
                continue;
            }
            while refills
                .pop_front_if(|asked| at - *asked > LONGEST_REFILL)
                .is_some()
            {}
            if message == Message::Launched {
                launches.entry(name).or_default().push_back(at);
                continue;
            }
            let (named_pool, id) = place(name);
            let is_new = !pools.contains_key(id);
            // Some lines give the id alone, and one met for the first time there has no known pool.
            if is_new && matches!(message, Message::UsedUp | Message::Gone) {
                continue;
            }
            // Every node is added again when the controller restarts.
            if message == Message::Added && (!is_new || refills.is_empty()) {
                continue;
            }
            let pool = *pools.entry(id).or_insert(named_pool);
            let machine = Machine {
                system: super::NAME,
                pool,
                name: id,
            };
            let mut push = |at, kind| machine.push_event(at, kind, sink);
            // Other clouds' launches name the node itself, and nothing says when it began to run.
            if is_new
                && name != pool
                && let Some(launched) = launches.get_mut(name.as_str()).and_then(VecDeque::pop_back)
            {
                push(launched, EventKind::Boot)?;
            }
            match message {
                Message::RunningAfter(took) if is_new => {
                    let waiting = launches.entry(pool).or_default();
                    waiting.drain(
                        ..waiting.partition_point(|&launched| at - launched >= LONGEST_LAUNCH),
                    );
                    push(
                        waiting.pop_front().unwrap_or(at - took),
                        EventKind::Requested,
                    )?;
                    push(at, EventKind::Boot)
                }
                Message::Added => {
                    push(at, EventKind::Boot)?;
                    push(refills.pop_front().unwrap_or(at), EventKind::Requested)?;
                    let reason = TaskId(sink.records.names.intern(FOR_RESERVE));
                    (sink.records.events.last_mut())
                        .into_iter()
                        .for_each(|asked| asked.task = reason);
                    Ok(())
                }
                Message::RunningAfter(_) => push(at, EventKind::Boot),
                Message::IdleFor(idled) => {
                    push(at - idled, EventKind::Ready).and_then(|()| push(at, EventKind::Shutdown))
                }
                Message::Gone => push(at, EventKind::Stopped),
                _ => push(at, EventKind::Shutdown),
            }?;
        }
        Ok(())
    }
}

/// The saved log page has each record's time in an element of its own, before the message.
fn without_markup(line: &str) -> Cow<'_, str> {
    static TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"</?(span|pre|div)\b[^>]*>"));
    match TAG.replace_all(line, "\n") {
        Cow::Owned(text) => {
            let entities = [
                ("&lt;", "<"),
                ("&gt;", ">"),
                ("&quot;", "\""),
                ("&#039;", "'"),
                ("&amp;", "&"),
            ];
            entities
                .into_iter()
                .fold(text, |text, (entity, letter)| text.replace(entity, letter))
                .into()
        }
        plain => plain,
    }
}

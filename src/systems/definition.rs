//! One pool's entry in a config file, as it is being read.

use std::fmt::Display;

use chrono_tz::Tz;

use super::cron::{Cron, CronStyle};
use crate::config::Stated;
use crate::fact;
use crate::knob::{Assignment, Knob, When};
use crate::record::SystemName;
use crate::source::fault::{Stop, quoted};

pub(super) struct Definition<'a> {
    pub stated: Stated,
    /// The whole file, in which a bad value's line is looked for.
    text: &'a str,
}

impl<'a> Definition<'a> {
    pub fn new(system: SystemName, text: &'a str) -> Definition<'a> {
        let stated = Stated {
            software: Some(system),
            ..Stated::default()
        };
        Definition { stated, text }
    }

    pub fn refusal(&self, key: &str, value: &str, why: &str) -> Stop {
        let line_of = |part: &str| {
            self.text
                .lines()
                .position(|line| line.contains(key) && line.contains(part))
        };
        Stop {
            may_be_garbled: false,
            line: line_of(value).or(line_of("")).map(|place| place as u64 + 1),
            why: format!("{key} is {}: {why}", quoted(value)),
        }
    }

    fn checked(&self, knob: &Knob, value: impl Display) -> Result<String, Stop> {
        let value = value.to_string();
        knob.parse(&value)
            .map_err(|why| self.refusal(knob.key, &value, &why))?;
        Ok(value)
    }

    pub fn set(&mut self, knob: &Knob, value: impl Display) -> Result<(), Stop> {
        let value = self.checked(knob, value)?;
        self.stated.current.push(Assignment::new(knob, value));
        Ok(())
    }

    pub fn set_slots(&mut self, key: &str, value: &str) -> Result<(), Stop> {
        let slots = fact::SLOTS
            .parse(value)
            .map_err(|why| self.refusal(key, value, &why))?;
        self.stated.state(&fact::SLOTS, Some(slots));
        Ok(())
    }

    /// A later one wins where two overlap.
    pub fn set_during(
        &mut self,
        knob: &Knob,
        value: impl Display,
        hours: &[When],
    ) -> Result<(), Stop> {
        let value = self.checked(knob, value)?;
        let lines = hours
            .iter()
            .map(|&when| Assignment::during(knob, &value, when));
        self.stated.current.extend(lines);
        Ok(())
    }

    /// Withholds advice on the pool, as its file turns on something that the replay lacks.
    pub fn cannot_replay(&mut self, what: impl Display) {
        let why = format!(
            "In its config file, {what}. So no figure for other settings can be trusted, though \
             its hours and waits can."
        );
        self.stated.unmodelled.get_or_insert(why);
    }

    pub fn zone(&self, key: &str, name: &str) -> Result<Tz, Stop> {
        name.parse()
            .map_err(|_| self.refusal(key, name, "give a time zone such as Europe/Berlin"))
    }

    /// `None` for one that cannot be replayed, which is noted.
    pub fn cron(&mut self, text: &str, style: CronStyle) -> Option<Cron> {
        Cron::parse(text, style)
            .map_err(|why| self.cannot_replay(format!("{} {why}", quoted(text))))
            .ok()
    }

    /// The stretches of the week in which a cron matches; none if it cannot be replayed.
    pub fn hours(&mut self, text: &str, style: CronStyle, zone: Tz) -> Vec<When> {
        let Some(cron) = self.cron(text, style) else {
            return Vec::new();
        };
        cron.stretches(zone)
            .map_err(|why| self.cannot_replay(format!("{} {why}", quoted(text))))
            .unwrap_or_default()
    }
}

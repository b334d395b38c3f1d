//! A knob's value as it is typed, written in a config file, held in JSON and said in a sentence.

use serde_json::Value;

use super::{Domain, Knob, Setting, Validity};
use crate::time::Span;

/// More than any pool has of anything.
const LARGEST_COUNT: u32 = 1_000_000;

impl Knob {
    /// A value, and after an `@` the hours in which it holds.
    pub(super) fn parse_timed(&self, text: &str) -> Result<(Setting, Validity), String> {
        let Some((value, hours)) = text.split_once('@') else {
            return Ok((self.parse(text)?, Validity::Base));
        };
        let validity = match hours.trim() {
            _ if !self.is_scheduled => return Err("this setting cannot follow a schedule".into()),
            "always" => Validity::Always,
            hours => Validity::During(hours.parse()?),
        };
        Ok((self.parse(value.trim())?, validity))
    }
    pub fn parse(&self, text: &str) -> Result<Setting, String> {
        let neutral = super::shared::of(self.role).and_then(|shared| shared.unlimited.first());
        if self
            .unlimited
            .iter()
            .chain(neutral)
            .any(|spelling| spelling.eq_ignore_ascii_case(text))
        {
            return Ok(Setting::Unlimited);
        }
        let number = text.parse::<f64>().ok().filter(|number| number.is_finite());
        match self.domain {
            Domain::Length { unit, allows_zero } => self
                .length(text, number, unit, allows_zero)
                .map(Setting::Length),
            Domain::Count { least } => {
                let count = text
                    .parse()
                    .ok()
                    .filter(|count| (least..=LARGEST_COUNT).contains(count));
                count
                    .map(Setting::Count)
                    .ok_or_else(|| format!("give a whole number from {least} to {LARGEST_COUNT}"))
            }
            Domain::Number { most } => {
                let number = number.filter(|number| (0.0..=most).contains(number));
                number
                    .map(Setting::Number)
                    .ok_or_else(|| format!("give a number from 0 to {most}"))
            }
            Domain::Share => {
                let share = number.filter(|&share| share > 0.0 && share <= 1.0);
                share
                    .map(Setting::Number)
                    .ok_or_else(|| "give a number above 0 and up to 1".into())
            }
            Domain::Flag => text
                .to_lowercase()
                .parse()
                .map(Setting::Flag)
                .map_err(|_| "give true or false".into()),
            Domain::Choice(choices) => {
                let choice = choices
                    .iter()
                    .find(|choice| choice.eq_ignore_ascii_case(text));
                choice
                    .map(|choice| Setting::Choice(choice))
                    .ok_or_else(|| format!("give one of {}", choices.join(", ")))
            }
        }
    }

    fn length(
        &self,
        text: &str,
        number: Option<f64>,
        unit: Span,
        allows_zero: bool,
    ) -> Result<Span, String> {
        let length = number.map_or_else(
            || text.parse(),
            |units| Ok(Span::from_secs(units * unit.as_secs())),
        )?;
        if length == Span::ZERO && !allows_zero {
            Err(format!(
                "most workers read 0 as \"never stop\": give {}s for the shortest timeout, or \
                 `never`",
                unit.as_secs()
            ))
        } else if !(Span::ZERO..=Span::LONGEST).contains(&length) {
            let or_never = if self.unlimited.is_empty() {
                ""
            } else {
                ", or `never`"
            };
            Err(format!("give a length of up to 366 days{or_never}"))
        } else if unit > Span::SECOND && length.ceil(unit) != length {
            Err(format!("give a whole multiple of {} s", unit.as_secs()))
        } else {
            Ok(length)
        }
    }

    /// A number in the knob's own unit, a boolean, the name of a choice, or null for no limit.
    pub fn json(&self, setting: Setting) -> Value {
        match (setting, self.domain) {
            (Setting::Length(length), Domain::Length { unit, .. })
                if unit > Span::SECOND && length.ceil(unit) != length =>
            {
                (length.as_secs() / unit.as_secs()).into()
            }
            (Setting::Length(length), Domain::Length { unit, .. }) => {
                (length.ceil(unit).0 / unit.0).into()
            }
            (Setting::Unlimited | Setting::Length(_), _) => Value::Null,
            (Setting::Count(count), _) => count.into(),
            (Setting::Number(number), _) => number.into(),
            (Setting::Flag(flag), _) => flag.into(),
            (Setting::Choice(choice), _) => choice.into(),
        }
    }

    /// As its config file has it. `value` is from [`Knob::json`].
    pub fn written(&self, value: &Value) -> String {
        match value {
            Value::Null => self
                .unlimited
                .first()
                .copied()
                .unwrap_or_default()
                .to_owned(),
            Value::String(choice) => choice.clone(),
            Value::Number(number) => {
                format!("{}{}", number.as_f64().unwrap_or_default(), self.suffix)
            }
            other => other.to_string(),
        }
    }

    /// As a sentence has it. `value` is from [`Knob::json`].
    pub fn spoken(&self, value: &Value) -> String {
        match (value, self.domain) {
            (Value::Null, Domain::Length { .. }) => "never".into(),
            (Value::Null, _) => "none".into(),
            (Value::Bool(flag), _) => if *flag { "on" } else { "off" }.into(),
            // As it is to be typed.
            (
                Value::Number(minutes),
                Domain::Length {
                    unit: Span::MINUTE, ..
                },
            ) => format!("{minutes} min"),
            (_, Domain::Length { unit, .. }) => {
                format!(
                    "{} s",
                    (value.as_f64().unwrap_or_default() * unit.as_secs()).round()
                )
            }
            _ => self.written(value),
        }
    }
}

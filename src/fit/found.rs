//! Takes each fact from the first source that has it, and remembers which that was.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::{Claim, Given, Limit, Polling, Stated};
use crate::knob::{Knob, Setting};
use crate::record::Span;
use crate::replay::Delay;
use crate::replay::provisioner::Provisioner;

pub(crate) type Facts = BTreeMap<String, Fact>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Fact {
    pub value: Value,
    pub source: Source,
    pub detail: String,
    /// The values that the history cannot tell apart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub range: Option<[f64; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Source {
    Given,
    /// Read directly off the records.
    Measured,
    /// The value that best explains the records.
    Fitted,
    Assumed,
}

impl Source {
    pub fn name(self) -> &'static str {
        ["given", "measured", "fitted", "assumed"][self as usize]
    }
}

/// A value that the history suggests.
#[derive(Clone)]
pub(super) struct Found<T> {
    pub value: T,
    source: Source,
    detail: String,
}

impl<T> Found<T> {
    pub fn measured(value: T, detail: impl Into<String>) -> Found<T> {
        Found { value, source: Source::Measured, detail: detail.into() }
    }

    pub fn fitted(value: T, detail: impl Into<String>) -> Found<T> {
        Found { value, source: Source::Fitted, detail: detail.into() }
    }

    pub fn assumed(value: T, detail: impl Into<String>) -> Found<T> {
        Found { value, source: Source::Assumed, detail: detail.into() }
    }
}

pub(super) struct Notebook<'a> {
    pub given: &'a Given<'a>,
    facts: Facts,
    pub notes: Vec<String>,
}

impl<'a> Notebook<'a> {
    pub fn new(given: &'a Given<'a>) -> Notebook<'a> {
        Notebook { given, facts: Facts::new(), notes: Vec::new() }
    }

    /// What was stated, or else what was found, or else the default.
    pub fn settle<T: FactValue>(
        &mut self,
        name: &str,
        stated: impl Fn(&'a Stated) -> Option<T>,
        found: Option<Found<T>>,
        (default, why): (T, &str),
    ) -> T {
        let given = self.given.sourced(stated).map(|(value, origin)| Found {
            value,
            source: Source::Given,
            detail: format!("from {origin}"),
        });
        self.enter(name, given.or(found).unwrap_or_else(|| Found::assumed(default, why)))
    }

    /// As [`Notebook::settle`], for a setting.
    pub fn settle_knob<T: FactValue + From<Setting>>(
        &mut self,
        knob: &'static Knob,
        found: Option<Found<T>>,
        (default, why): (T, &str),
    ) -> T {
        let given = self.given.setting(knob).map(|(setting, origin)| Found {
            value: setting.into(),
            source: Source::Given,
            detail: format!("from {origin}"),
        });
        self.enter(&knob.json_key(), given.or(found).unwrap_or_else(|| Found::assumed(default, why)))
    }

    pub fn enter<T: FactValue>(&mut self, name: &str, Found { value, source, detail }: Found<T>) -> T {
        self.facts.insert(name.to_owned(), Fact { value: value.shown(), source, detail, range: None });
        value
    }

    pub fn set_range(&mut self, name: &str, (least, greatest): (Span, Span)) {
        if let Some(fact) = self.facts.get_mut(name).filter(|fact| fact.source != Source::Given) {
            fact.range = Some([least.as_secs(), greatest.as_secs()]);
        }
    }

    pub fn close(self) -> (Facts, Vec<String>) {
        (self.facts, self.notes)
    }
}

/// How a fact's value appears in results.
pub(super) trait FactValue {
    fn shown(&self) -> Value;
}

macro_rules! from_setting {
    ($($kind:ty: |$setting:ident| $value:expr;)*) => {$(
        impl From<Setting> for $kind {
            fn from($setting: Setting) -> $kind {
                $value
            }
        }
    )*};
}

from_setting! {
    bool: |setting| setting == Setting::Flag(true);
    u32: |setting| setting.count().unwrap_or(0);
    f64: |setting| setting.number().unwrap_or(1.0);
    Limit<Span>: |setting| Limit(setting.length());
    Limit<u32>: |setting| Limit(setting.count());
    &'static Provisioner: |setting| setting.choice().and_then(crate::systems::provisioner).unwrap_or(crate::systems::usual_provisioner());
}

macro_rules! shown {
    ($($kind:ty: |$value:ident| $shown:expr;)*) => {$(
        impl FactValue for $kind {
            fn shown(&self) -> Value {
                let $value = self;
                $shown.into()
            }
        }
    )*};
}

shown! {
    bool: |flag| *flag;
    u32: |count| *count;
    f64: |number| *number;
    &str: |text| *text;
    Span: |span| span.as_secs();
    Delay: |delay| delay.median().as_secs();
    &Provisioner: |kind| kind.name;
    Claim: |claim| claim.name();
    Polling: |polling| Polling::NAMED[*polling as usize].0;
    Limit<Span>: |limit| limit.0.map(Span::as_secs);
    Limit<u32>: |limit| limit.0;
}

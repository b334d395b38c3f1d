//! A value with its evidence.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::Claim;
use crate::knob::Setting;
use crate::record::Span;
use crate::replay::{Delay, Stopper};

pub(crate) type FactSheet = BTreeMap<String, Fact>;

/// A [`Found`] as results hold it.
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

/// What every estimator returns.
#[derive(Clone)]
pub(crate) struct Found<T> {
    pub value: T,
    pub source: Source,
    detail: String,
    range: Option<(Span, Span)>,
}

impl<T> Found<T> {
    fn new(value: T, source: Source, detail: impl Into<String>) -> Found<T> {
        Found {
            value,
            source,
            detail: detail.into(),
            range: None,
        }
    }

    pub fn measured(value: T, detail: impl Into<String>) -> Found<T> {
        Found::new(value, Source::Measured, detail)
    }

    pub fn fitted(value: T, detail: impl Into<String>) -> Found<T> {
        Found::new(value, Source::Fitted, detail)
    }

    pub fn assumed(value: T, detail: impl Into<String>) -> Found<T> {
        Found::new(value, Source::Assumed, detail)
    }

    /// From a value and where it was stated, if it was.
    pub fn given(stated: Option<(T, &str)>) -> Option<Found<T>> {
        stated.map(|(value, origin)| Found::new(value, Source::Given, format!("from {origin}")))
    }

    /// What was stated, or else what was found, or else this default.
    pub fn unless(self, stated: Option<(T, &str)>, found: Option<Found<T>>) -> Found<T> {
        Found::given(stated).or(found).unwrap_or(self)
    }

    /// The better estimate, if there is one and this was not stated.
    pub fn or_better(self, better: Option<Found<T>>) -> Found<T> {
        better
            .filter(|_| self.source != Source::Given)
            .unwrap_or(self)
    }

    pub fn within(self, range: (Span, Span)) -> Found<T> {
        Found {
            range: Some(range),
            ..self
        }
    }

    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Found<U> {
        Found {
            value: convert(self.value),
            source: self.source,
            detail: self.detail,
            range: self.range,
        }
    }

    pub(super) fn fact(&self, name: impl Into<String>) -> (String, Fact)
    where
        T: FactValue,
    {
        let range = self
            .range
            .map(|(least, greatest)| [least.as_secs(), greatest.as_secs()]);
        (
            name.into(),
            Fact {
                value: self.value.shown(),
                source: self.source,
                detail: self.detail.clone(),
                range,
            },
        )
    }
}

/// How a fact's value appears in results.
pub(crate) trait FactValue {
    fn shown(&self) -> Value;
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
    Option<bool>: |flag| *flag;
    u32: |count| *count;
    f64: |number| *number;
    &str: |text| *text;
    Span: |span| span.as_secs();
    Delay: |delay| delay.median().as_secs();
    Claim: |claim| claim.name();
    &Stopper: |stopper| stopper.name;
    Setting: |setting| match *setting {
        Setting::Unlimited => Value::Null,
        Setting::Length(length) => length.as_secs().into(),
        Setting::Count(count) => count.into(),
        Setting::Number(number) => number.into(),
        Setting::Flag(flag) => flag.into(),
        Setting::Choice(choice) => choice.into(),
    };
}

//! A value with its evidence.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::Given;
use crate::fact::{Claim, Delay, FactSpec, FromSetting, Stopper};
use crate::knob::{Keyed, Setting};
use crate::record::Span;
use crate::replay::Provisioner;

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
    /// It was chosen for its replay, or is its spec's default. So no record shows it.
    #[serde(skip)]
    pub is_guess: bool,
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
    is_guess: bool,
}

impl<T: FromSetting> Found<T> {
    /// What was stated of a fact, or else what was found, or else its default.
    pub fn of(spec: &FactSpec, given: &Given<'_>, found: Option<Found<T>>) -> Found<T> {
        let stated = given
            .fact(spec)
            .map(|(value, origin)| (T::of(value), origin));
        Found::assumed(T::of(spec.default), spec.assumed)
            .guessed()
            .unless(stated, found)
    }
}

impl<T> Found<T> {
    fn new(value: T, source: Source, detail: impl Into<String>) -> Found<T> {
        Found {
            value,
            source,
            detail: detail.into(),
            range: None,
            is_guess: false,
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

    pub(super) fn guessed(self) -> Found<T> {
        Found {
            is_guess: true,
            ..self
        }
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
            is_guess: self.is_guess,
        }
    }

    pub(super) fn fact(&self, of: &dyn Keyed) -> (String, Fact)
    where
        T: FactValue,
    {
        let range = self
            .range
            .map(|(least, greatest)| [least.as_secs(), greatest.as_secs()]);
        (
            of.json_key(),
            Fact {
                is_guess: self.is_guess,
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
    &Provisioner: |provisioner| provisioner.name;
    Setting: |setting| match *setting {
        Setting::Unlimited => Value::Null,
        Setting::Length(length) => length.as_secs().into(),
        Setting::Count(count) => count.into(),
        Setting::Number(number) => number.into(),
        Setting::Flag(flag) => flag.into(),
        Setting::Choice(choice) => choice.into(),
    };
}

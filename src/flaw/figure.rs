//! A number that may not be known.

use std::iter::Sum;
use std::ops::Add;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Figure<T> {
    Known(T),
    AtLeast(T),
    Unknown,
}

impl<T: Copy> Figure<T> {
    /// From the two keys that JSON has for it.
    pub fn of_keys(known: Option<T>, least: Option<T>) -> Figure<T> {
        let bound = least.map_or(Figure::Unknown, Figure::AtLeast);
        known.map_or(bound, Figure::Known)
    }

    pub fn known(self) -> Option<T> {
        match self {
            Figure::Known(value) => Some(value),
            _ => None,
        }
    }

    /// Its value, where that is only a lower bound.
    pub fn bound(self) -> Option<T> {
        match self {
            Figure::AtLeast(value) => Some(value),
            _ => None,
        }
    }

    /// What it is no less than.
    pub fn least(self) -> Option<T> {
        self.known().or(self.bound())
    }

    /// The same, for ranking and drawing, where nothing stands for no bound.
    pub fn on_record(self) -> T
    where
        T: Default,
    {
        self.least().unwrap_or_default()
    }

    pub fn is_known(self) -> bool {
        self.known().is_some()
    }

    /// `change` must keep the order of values.
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Figure<U> {
        match self {
            Figure::Known(value) => Figure::Known(change(value)),
            Figure::AtLeast(value) => Figure::AtLeast(change(value)),
            Figure::Unknown => Figure::Unknown,
        }
    }

    /// No surer than `other`.
    pub fn no_surer_than<U>(self, other: Figure<U>) -> Figure<T> {
        match other {
            Figure::Known(_) => self,
            Figure::AtLeast(_) => Figure::of_keys(None, self.least()),
            Figure::Unknown => Figure::Unknown,
        }
    }
}

/// Of amounts that are never negative. A sum is known only if each part is.
impl<T: Copy + Add<Output = T>> Add for Figure<T> {
    type Output = Figure<T>;

    fn add(self, other: Figure<T>) -> Figure<T> {
        let known = self.known().zip(other.known()).map(|(a, b)| a + b);
        let least = self.least().into_iter().chain(other.least());
        Figure::of_keys(known, least.reduce(Add::add))
    }
}

impl<T: Copy + Default + Add<Output = T>> Sum for Figure<T> {
    fn sum<I: Iterator<Item = Figure<T>>>(figures: I) -> Figure<T> {
        (figures.reduce(Add::add)).unwrap_or(Figure::Known(T::default()))
    }
}

macro_rules! keys {
    ($($key:ident $bound:ident),*) => {$(
        pub(crate) mod $key {
            use serde::{Deserialize, Deserializer, Serialize, Serializer};

            use crate::flaw::Figure;

            #[derive(Serialize, Deserialize)]
            struct Keys<T> {
                $key: Option<T>,
                #[serde(skip_serializing_if = "Option::is_none")]
                $bound: Option<T>,
            }

            pub fn serialize<T: Copy + Serialize, S: Serializer>(
                figure: &Figure<T>,
                serializer: S,
            ) -> Result<S::Ok, S::Error> {
                Keys { $key: figure.known(), $bound: figure.bound() }.serialize(serializer)
            }

            pub fn deserialize<'de, T: Copy + Deserialize<'de>, D: Deserializer<'de>>(
                deserializer: D,
            ) -> Result<Figure<T>, D::Error> {
                Keys::deserialize(deserializer).map(|keys| Figure::of_keys(keys.$key, keys.$bound))
            }
        }
    )*};
}

/// For `#[serde(flatten, with = "keyed::NAME")]`. In JSON a figure that is not known is `null`, and
/// its lower bound has a key of its own.
pub(crate) mod keyed {
    keys! {
        instances instances_at_least,
        unused_instances unused_instances_at_least,
        tasks tasks_at_least,
        overhead_hours overhead_hours_at_least,
        overhead_percent overhead_percent_at_least,
        billed_hours billed_hours_at_least,
        cost cost_at_least,
        overhead_cost overhead_cost_at_least,
        jobs jobs_at_least,
        ran ran_at_least,
        ended ended_at_least,
        succeeded succeeded_at_least,
        wall_hours wall_hours_at_least,
        core_hours core_hours_at_least,
        cpu_hours cpu_hours_at_least
    }
}

#[cfg(test)]
mod tests {
    use super::Figure::{self, AtLeast, Known, Unknown};

    #[test]
    fn a_sum_is_no_surer_than_its_weakest_part() {
        let cases: [(&[Figure<u32>], Figure<u32>); 5] = [
            (&[], Known(0)),
            (&[Known(1), Known(2)], Known(3)),
            (&[Known(1), AtLeast(2)], AtLeast(3)),
            (&[Unknown, Known(2)], AtLeast(2)),
            (&[Unknown, Unknown], Unknown),
        ];
        for (parts, sum) in cases {
            assert_eq!(parts.iter().copied().sum::<Figure<u32>>(), sum, "{parts:?}");
        }
    }
}

//! From the time an instance was seen to the time it is charged for.

use super::Given;
use crate::record::Span;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Billing {
    pub unlogged: Span,
    pub minimum: Span,
    pub unit: Span,
}

impl Default for Billing {
    fn default() -> Billing {
        Billing {
            unlogged: Span::ZERO,
            minimum: Span::ZERO,
            unit: Span::SECOND,
        }
    }
}

impl Billing {
    pub fn of(given: &Given<'_>) -> Billing {
        let default = Billing::default();
        Billing {
            unlogged: given
                .get(|stated| stated.unlogged)
                .unwrap_or(default.unlogged),
            minimum: given
                .get(|stated| stated.billing_minimum)
                .unwrap_or(default.minimum),
            unit: given
                .get(|stated| stated.billing_unit)
                .unwrap_or(default.unit),
        }
    }

    pub fn billed(self, life: Span) -> Span {
        (life + self.unlogged).max(self.minimum).ceil(self.unit)
    }
}

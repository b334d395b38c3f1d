//! From the time an instance was seen to the time it is charged for.

use super::Given;
use crate::fact::Billing;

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
}

//! How much of the machines was asked for. One that a single small task keeps up is in the `task` phase, and
//! mostly empty.

use serde::{Deserialize, Serialize};

use crate::record::{Quantities, Span, Window};
use crate::stats::{percent, round};
use crate::timeline::History;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Requested {
    /// What tasks requested while they ran.
    pub core_hours: f64,
    pub gib_hours: f64,
    /// As shares of what the machines had to give in all their hours.
    pub cpu_percent: f64,
    pub memory_percent: f64,
}

impl Requested {
    pub(super) fn of(history: &History<'_>, window: Window) -> Option<Requested> {
        history.packing()?;
        let add = |sum: &mut [f64; 2], amounts: Quantities, length: Span| {
            sum[0] += f64::from(amounts.millicores) / 1000.0 * length.as_hours();
            sum[1] += f64::from(amounts.mib) / 1024.0 * length.as_hours();
        };
        let (mut asked, mut offered) = ([0.0; 2], [0.0; 2]);
        let sizes = &history.occupancy.as_ref()?.allocatable;
        for (life, &size) in history.lives.iter().zip(sizes) {
            add(&mut offered, size, life.span().clip(window).length());
            for stint in &life.stints {
                let ran = Window::new(stint.start, stint.finish).clip(window);
                let tenant = history.tenant_of(life, stint).copied();
                add(
                    &mut asked,
                    tenant.unwrap_or_default().requests,
                    ran.length(),
                );
            }
        }
        Some(Requested {
            core_hours: round(asked[0], 3),
            gib_hours: round(asked[1], 3),
            cpu_percent: percent(asked[0], offered[0]),
            memory_percent: percent(asked[1], offered[1]),
        })
    }
}

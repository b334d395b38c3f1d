//! The hours of machines in AWS's Cost and Usage Report, and in a FOCUS bill.

use crate::flaw::Spoils;
use crate::record::{Bill, Name, Span, Time, Window, WorkerId};
use crate::source::column::{Column, OwnColumn};
use crate::source::fault::{Fault, quoted};
use crate::source::row::{Cost, Row, intern, missing};
use crate::source::sink::Sink;
use crate::source::tables::TableFormat;

/// Starts the item of a row from a bill that covers a whole account, and not only its CI machines.
pub(super) const OF_ACCOUNT: &str = "account: ";

const RESOURCE: Column = Column::Own(&OwnColumn(&["line_item_resource_id"]));
const SINCE: Column = Column::Own(&OwnColumn(&["line_item_usage_start_date"]));
const UNTIL: Column = Column::Own(&OwnColumn(&["line_item_usage_end_date"]));
const AMOUNT: Column = Column::Own(&OwnColumn(&["line_item_usage_amount"]));
const COST: Column = Column::Own(&OwnColumn(&["line_item_unblended_cost"]));
const USAGE_TYPE: Column = Column::Own(&OwnColumn(&["line_item_usage_type"]));
const LINE_TYPE: Column = Column::Own(&OwnColumn(&["line_item_line_item_type"]));

const OPERATION: Column = Column::Own(&OwnColumn(&["line_item_operation"]));
const PLAN: Column = Column::Own(&OwnColumn(&["savings_plan_savings_plan_arn"]));
const PLAN_COST: Column = Column::Own(&OwnColumn(&["savings_plan_savings_plan_effective_cost"]));
const RESERVATION: Column = Column::Own(&OwnColumn(&["reservation_reservation_arn"]));
const RESERVATION_COST: Column = Column::Own(&OwnColumn(&["reservation_effective_cost"]));

pub(super) const CUR: TableFormat = TableFormat {
    own_columns: &[
        RESOURCE,
        SINCE,
        UNTIL,
        AMOUNT,
        COST,
        USAGE_TYPE,
        LINE_TYPE,
        OPERATION,
        PLAN,
        PLAN_COST,
        RESERVATION,
        RESERVATION_COST,
    ],
    ..TableFormat::new(
        "AWS Cost and Usage Report",
        &[&[SINCE], &[UNTIL], &[AMOUNT], &[USAGE_TYPE], &[LINE_TYPE]],
        cur_row,
    )
    .supporting(Spoils::OF_BILLS)
};

const RESOURCE_ID: Column = Column::Own(&OwnColumn(&["ResourceId"]));
const RESOURCE_TYPE: Column = Column::Own(&OwnColumn(&["ResourceType"]));
const PERIOD_START: Column = Column::Own(&OwnColumn(&["ChargePeriodStart"]));
const PERIOD_END: Column = Column::Own(&OwnColumn(&["ChargePeriodEnd"]));
const QUANTITY: Column = Column::Own(&OwnColumn(&["ConsumedQuantity"]));
const UNIT: Column = Column::Own(&OwnColumn(&["ConsumedUnit"]));
const BILLED_COST: Column = Column::Own(&OwnColumn(&["BilledCost"]));
const EFFECTIVE_COST: Column = Column::Own(&OwnColumn(&["EffectiveCost"]));
const SKU_PRICE: Column = Column::Own(&OwnColumn(&["SkuPriceId"]));
const COMMITMENT: Column = Column::Own(&OwnColumn(&["CommitmentDiscountId"]));

pub(super) const FOCUS: TableFormat = TableFormat {
    own_columns: &[
        RESOURCE_ID,
        RESOURCE_TYPE,
        PERIOD_START,
        PERIOD_END,
        QUANTITY,
        UNIT,
        BILLED_COST,
        EFFECTIVE_COST,
        SKU_PRICE,
        COMMITMENT,
    ],
    ..TableFormat::new(
        "FOCUS bill",
        &[
            &[PERIOD_START],
            &[PERIOD_END],
            &[RESOURCE_ID],
            &[RESOURCE_TYPE],
            &[QUANTITY],
            &[UNIT],
        ],
        focus_row,
    )
    .supporting(Spoils::OF_BILLS)
};

fn cur_row(row: &Row<'_>, sink: &mut Sink<'_>) -> Result<(), Fault> {
    if !row.lists(RESOURCE) {
        return Err(Fault::File(
            "is a Cost and Usage Report with no instance ids, so no cost can be tied to a \
             machine: create the export again with \"Include resource IDs\" turned on, which \
             adds the column lineItem/ResourceId"
                .into(),
        ));
    }
    let [usage, line] = [USAGE_TYPE, LINE_TYPE].map(|column| row.text(column).to_lowercase());
    let is_of_hours = usage.contains("boxusage") || usage.contains("spotusage");
    let cost = match &*line {
        _ if !is_of_hours => return sink.pass_over(),
        "usage" => COST,
        // The row's own cost is nothing for a reservation, and the list price for a plan.
        "discountedusage" => RESERVATION_COST,
        "savingsplancoveredusage" => PLAN_COST,
        // AWS has many kinds of credit and discount, and each is one plain word.
        _ if !line.is_empty() && line.bytes().all(|byte| byte.is_ascii_alphabetic()) => {
            return sink.pass_over();
        }
        _ => {
            let given = quoted(&row.text(LINE_TYPE));
            return Err(format!("{given} is not a type of line item, such as Usage").into());
        }
    };
    let item = item_of(row, &[LINE_TYPE, USAGE_TYPE, OPERATION, PLAN, RESERVATION]);
    // An hour at no cost is one whose price is not known.
    let mut cost = row.cost(cost, sink)?;
    cost.amount = cost.amount.or(row.lists(COST).then_some(0.0));
    push(row, [RESOURCE, SINCE, UNTIL, AMOUNT], cost, &item, sink)
}

/// What tells a row from the others of its machine and hour, as when two commitments share that
/// hour. An id's path is left out, as it names the account.
fn item_of(row: &Row<'_>, columns: &[Column]) -> String {
    let texts: Vec<_> = columns.iter().map(|&column| row.text(column)).collect();
    let ends = texts.iter().filter_map(|text| text.rsplit('/').next());
    ends.collect::<Vec<_>>().join(" ")
}

/// Most rows that name an instance are for its traffic.
fn focus_row(row: &Row<'_>, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let is = |column, value: &str| row.text(column).eq_ignore_ascii_case(value);
    if !(is(UNIT, "Hours") && is(RESOURCE_TYPE, "instance")) {
        return sink.pass_over();
    }
    // A covered hour is billed at nothing. What it costs is its share of the commitment.
    let (billed, effective) = (
        row.cost(BILLED_COST, sink)?,
        row.cost(EFFECTIVE_COST, sink)?,
    );
    let is_covered = row.has(COMMITMENT) || billed.amount == Some(0.0);
    let [first, second] = match is_covered {
        true => [effective, billed],
        false => [billed, effective],
    };
    push(
        row,
        [RESOURCE_ID, PERIOD_START, PERIOD_END, QUANTITY],
        if first.amount.is_some() {
            first
        } else {
            second
        },
        &item_of(row, &[SKU_PRICE, COMMITMENT]),
        sink,
    )
}

fn push(
    row: &Row<'_>,
    [id, since, until, hours]: [Column; 4],
    cost: Cost,
    item: &str,
    sink: &mut Sink<'_>,
) -> Result<(), Fault> {
    let resource = row.text(id).to_lowercase();
    let worker = resource
        .rsplit('/')
        .next()
        .filter(|id| !id.is_empty())
        .ok_or_else(|| missing(id))?;
    let interval = Window::new(in_utc(row, since, sink)?, in_utc(row, until, sink)?);
    let uptime =
        Span::from_secs(row.number(hours)?.ok_or_else(|| missing(hours))? * Span::HOUR.as_secs());
    if !(Span::ZERO..=Span::LONGEST).contains(&uptime) {
        return Err(format!(
            "{} `{}` is not the hours of one machine",
            hours.name(),
            row.text(hours)
        )
        .into());
    }

    let bill = Bill {
        day: interval.since.floor(Span::DAY),
        worker: WorkerId(intern(worker, id, sink)?),
        zone: Name::NONE,
        item: intern(&format!("{OF_ACCOUNT}{item}"), Column::Item, sink)?,
        uptime: Some(uptime),
        cost: cost.amount,
        currency: cost.currency,
    };
    let parts = bill.by_day(interval, &mut sink.records.names)?;
    sink.records.bills.extend(parts);
    Ok(())
}

/// Both formats are in UTC, whatever zone the logs are read in.
fn in_utc(row: &Row<'_>, column: Column, sink: &mut Sink<'_>) -> Result<Time, Fault> {
    let zone = sink.clock.zone.take();
    let at = row.time(column, sink);
    sink.clock.zone = zone;
    at?.ok_or_else(|| missing(column))
}

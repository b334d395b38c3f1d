//! The currencies that bills name. Amounts are never converted, so all must be in one.

use std::collections::BTreeSet;

use super::Records;
use crate::flaw::{Flaw, FlawKind};

/// Each with the codes that it stands for.
const SIGNS: [(&str, &[&str]); 6] = [
    ("$", &["USD", "CAD", "AUD", "NZD", "SGD", "HKD", "MXN"]),
    ("€", &["EUR"]),
    ("£", &["GBP"]),
    ("¥", &["JPY", "CNY"]),
    ("₹", &["INR"]),
    ("₩", &["KRW"]),
];

/// The sign or the code that a text is, if it is one. `US$` is `USD`.
pub(crate) fn currency_named(text: &str) -> Option<String> {
    let text = text.trim().to_uppercase();
    let code = text.replace('$', "D");
    let is_code = code.len() == 3 && code.bytes().all(|letter| letter.is_ascii_uppercase());
    let is_sign = SIGNS.iter().any(|&(sign, _)| sign == text);
    is_sign.then_some(text).or(is_code.then_some(code))
}

/// Of a cost, by what stands beside it and by its column. It is empty if neither names one.
pub(crate) fn currency_of(beside: Option<&str>, column: &str) -> String {
    let listed = currency_named(column).unwrap_or_else(|| column.to_uppercase());
    match beside.and_then(currency_named) {
        Some(own) if !may_be_one(&own, &listed) => own,
        _ => listed,
    }
}

fn may_be_one(first: &str, second: &str) -> bool {
    let stands_for = |own: &str, code: &str| {
        (SIGNS.iter()).any(|&(sign, codes)| sign == own && codes.contains(&code))
    };
    first == second || stands_for(first, second) || stands_for(second, first)
}

impl Records {
    /// Leaves out every cost if the bills name two currencies, or another than the one that is `stated`.
    pub fn keep_to_one_currency(&mut self, stated: Option<&str>) {
        let priced = self.bills.iter().filter(|bill| bill.cost.is_some());
        let named = BTreeSet::from_iter(priced.filter_map(|bill| self.names.get(bill.currency)));
        let other_than = |one: &str| named.iter().find(|other| !may_be_one(one, other));
        let among_bills = named.iter().find_map(|one| {
            Some(format!(
                "The bills have costs in both {one} and {}, so none of those is used. Export them \
                 all in one currency.",
                other_than(one)?
            ))
        });
        let with_stated = || {
            let stated = currency_named(stated?)?;
            Some(format!(
                "The bills have costs in {}, and the config file's currency is {stated}, so none of \
                 those is used. Mend that file, or export the bills in {stated}.",
                other_than(&stated)?
            ))
        };
        if let Some(message) = among_bills.or_else(with_stated) {
            self.bills.iter_mut().for_each(|bill| bill.cost = None);
            self.flaws.push(Flaw::new(FlawKind::Oddity, message));
        }
    }
}

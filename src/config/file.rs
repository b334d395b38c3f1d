//! The TOML config file.

use std::collections::BTreeMap;

use std::ops::Range;
use std::path::Path;

use serde::Deserialize;
use toml::{Spanned, Value};

use super::fields::{self, Shape, glob};
use super::{Choices, Config, Stated};
use crate::Error;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    currency: Option<String>,
    timezone: Option<Spanned<String>>,
    #[serde(default)]
    prices: BTreeMap<String, Spanned<Value>>,
    #[serde(default)]
    pool: Vec<Spanned<BTreeMap<String, Spanned<Value>>>>,
}

/// Where in the file, and what is wrong there.
type Mistake = (Range<usize>, String);

impl Config {
    pub fn load(path: &Path, choices: &'static Choices) -> Result<Config, Error> {
        let name = path.display();
        let text = std::fs::read_to_string(path)
            .map_err(|error| Error::Usage(format!("{name}: cannot be read: {error}")))?;
        parse(&text, choices).map_err(|(place, why)| {
            let line = 1 + text
                .bytes()
                .take(place.start)
                .filter(|&byte| byte == b'\n')
                .count();
            Error::Usage(format!("{name}:{line}: {why}"))
        })
    }
}

fn parse(text: &str, choices: &'static Choices) -> Result<Config, Mistake> {
    let file: File = toml::from_str(text)
        .map_err(|error| (error.span().unwrap_or_default(), error.message().to_owned()))?;
    let mut config = Config {
        currency: file.currency,
        ..Config::new(choices)
    };
    let fields = fields::stated(choices);
    if let Some(zone) = file.timezone {
        let why = format!(
            "`{}` is not a time zone: give a name such as America/New_York",
            zone.get_ref()
        );
        config.timezone = Some(zone.get_ref().parse().map_err(|_| (zone.span(), why))?);
    }
    for (instance_type, price) in file.prices {
        let why = |why| {
            format!("the price of `{instance_type}`: {why}, and put a name with dots in quotes")
        };
        let amount =
            fields::price(&plain(price.get_ref())).map_err(|error| (price.span(), why(error)))?;
        config.prices.insert(instance_type, amount);
    }
    for section in file.pool {
        let place = section.span();
        let mut keys = section.into_inner();
        let pattern = keys.remove("match").ok_or((
            place,
            "a [[pool]] needs a pattern, such as match = \"demo/*\"".into(),
        ))?;
        let mut stated = Stated::default();
        for (key, value) in keys {
            state(&mut stated, &fields, &key, value.get_ref())
                .map_err(|why| (value.span(), why))?;
        }
        config.sections.push((
            glob(&plain(pattern.get_ref())).map_err(|why| (pattern.span(), why))?,
            stated,
        ));
    }
    Ok(config)
}

fn plain(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

/// A key is read as the flag of its name, so the two can never drift apart.
fn state(
    stated: &mut Stated,
    fields: &[fields::PoolField<Stated>],
    key: &str,
    value: &Value,
) -> Result<(), String> {
    let field = fields
        .iter()
        .find(|field| field.name == key.replace('_', "-"))
        .ok_or_else(|| {
            let keys: Vec<&str> = fields.iter().map(|field| field.name.as_str()).collect();
            format!(
                "there is no key `{key}`. The keys are match, {}",
                keys.join(", ")
            )
        })?;
    let texts: Vec<String> = match (&field.shape, value) {
        (Shape::Many(_), Value::Array(items)) => items.iter().map(plain).collect(),
        (Shape::Many(_), Value::Table(pairs)) => pairs
            .iter()
            .map(|(key, value)| format!("{key}={}", plain(value)))
            .collect(),
        (Shape::Many(_), list) => plain(list).split(',').map(str::to_owned).collect(),
        _ => vec![plain(value)],
    };
    texts.iter().try_for_each(|text| {
        (field.set)(stated, text).map_err(|why| format!("{key} = `{text}`: {why}"))
    })
}

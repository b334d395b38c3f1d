//! Functions of text. Places and lengths are counted in characters, from 1.

use super::casts::{as_text, widen};
use super::{ScalarFunction, function, typed};
use crate::query::datum::Datum;
use crate::query::datum::SqlType::{self, Flag, Integer, Text};
use crate::query::refusal::{OrRefusal, refuse, unsupported};
use crate::query::term::Term;

/// Of what `lpad` and `rpad` make, in characters. It is far beyond any label.
const LONGEST_PADDING: i64 = 10_000;

pub(super) const FUNCTIONS: &[ScalarFunction] = &[
    function("length len char_length", 1..=1, |terms| {
        of_text("length", Integer, terms, |row| {
            Datum::Integer(length(row[0].text()))
        })
    }),
    function("lower", 1..=1, |terms| recased("lower", terms, lower)),
    function("upper", 1..=1, |terms| recased("upper", terms, upper)),
    function("trim", 1..=2, |terms| trim("trim", terms, [true, true])),
    function("ltrim", 1..=2, |terms| trim("ltrim", terms, [true, false])),
    function("rtrim", 1..=2, |terms| trim("rtrim", terms, [false, true])),
    function("starts_with", 2..=2, |terms| {
        of_text("starts_with", Flag, terms, |row| {
            Datum::Flag(row[0].text().starts_with(row[1].text()))
        })
    }),
    function("ends_with", 2..=2, |terms| {
        of_text("ends_with", Flag, terms, |row| {
            Datum::Flag(row[0].text().ends_with(row[1].text()))
        })
    }),
    function("contains", 2..=2, |terms| {
        of_text("contains", Flag, terms, |row| {
            Datum::Flag(row[0].text().contains(row[1].text()))
        })
    }),
    function("strpos instr", 2..=2, |terms| {
        of_text("strpos", Integer, terms, |row| {
            let text = row[0].text();
            let found = text.find(row[1].text());
            Datum::Integer(found.map_or(0, |start| length(&text[..start]) + 1))
        })
    }),
    function("replace", 3..=3, |terms| {
        of_text("replace", Text, terms, |row| match row[1].text() {
            "" => Datum::of_text(row[0].text()),
            old => Datum::of_text(row[0].text().replace(old, row[2].text())),
        })
    }),
    function("substr substring", 2..=3, |terms| {
        cut("substr", terms, |length, row| {
            let start = match row[1].integer() {
                from_end @ ..0 => length + from_end,
                place => place - 1,
            };
            match row.get(2).map(Datum::integer) {
                Some(back @ ..0) => (start.saturating_add(back), start),
                Some(count) => (start, start.saturating_add(count)),
                None => (start, length),
            }
        })
    }),
    function("left", 2..=2, |terms| {
        cut("left", terms, |length, row| match row[1].integer() {
            dropped @ ..0 => (0, length + dropped),
            count => (0, count),
        })
    }),
    function("right", 2..=2, |terms| {
        cut("right", terms, |length, row| match row[1].integer() {
            dropped @ ..0 => (dropped.saturating_neg(), length),
            count => (length - count, length),
        })
    }),
    function("split_part", 3..=3, split_part),
    function("lpad", 3..=3, |terms| pad("lpad", terms, true)),
    function("rpad", 3..=3, |terms| pad("rpad", terms, false)),
    function("concat", 1..=usize::MAX, |terms| {
        let parts = terms
            .into_iter()
            .map(|term| Ok(as_text(term)?.or_else(Term::text(""))));
        joined(parts.collect::<OrRefusal<_>>()?)
    }),
    function("concat_ws", 2..=usize::MAX, concat_ws),
];

/// `||`, which is NULL if any part is.
pub(in crate::query) fn joined(parts: Vec<Term>) -> OrRefusal<Term> {
    let parts = parts.into_iter().map(as_text).collect::<OrRefusal<_>>()?;
    Ok(Term::call("||", Text, parts, |row| {
        Ok(Datum::of_text(
            row.iter().map(Datum::text).collect::<String>(),
        ))
    }))
}

/// Each part that is not NULL gets the separator before it, and then the first is taken off.
fn concat_ws(mut terms: Vec<Term>) -> OrRefusal<Term> {
    let separator = widen(terms.remove(0), Text)?;
    let parts = terms
        .into_iter()
        .map(|part| Ok(joined(vec![separator.clone(), part])?.or_else(Term::text(""))));
    let whole = joined(parts.collect::<OrRefusal<_>>()?)?;
    of_text("concat_ws", Text, vec![whole, separator], |row| {
        Datum::of_text(row[0].text().strip_prefix(row[1].text()).unwrap_or(""))
    })
}

fn of_text(
    name: &'static str,
    kind: SqlType,
    terms: Vec<Term>,
    rule: impl Fn(&[Datum<'_>]) -> Datum<'static> + 'static,
) -> OrRefusal<Term> {
    let inputs = typed(terms, &[Text; 3])?;
    Ok(Term::call(name, kind, inputs, move |row| Ok(rule(row))))
}

fn length(text: &str) -> i64 {
    text.chars().count() as i64
}

/// SQL changes case letter by letter, where Unicode's full rules can make one letter into two.
fn recased(
    name: &'static str,
    terms: Vec<Term>,
    rule: fn(char) -> Option<char>,
) -> OrRefusal<Term> {
    Ok(Term::call(name, Text, typed(terms, &[Text])?, move |row| {
        let recase = |letter| match rule(letter) {
            Some(recased) => Ok(recased),
            None => unsupported(format!("`{name}` of `{letter}`"), "use lower"),
        };
        let letters = row[0].text().chars().map(recase);
        letters.collect::<OrRefusal<String>>().map(Datum::of_text)
    }))
}

fn lower(letter: char) -> Option<char> {
    letter.to_lowercase().next()
}

fn upper(letter: char) -> Option<char> {
    let mut capitals = letter.to_uppercase();
    match letter {
        'ß' => Some('ẞ'),
        _ => capitals.next().filter(|_| capitals.len() == 0),
    }
}

fn trim(name: &'static str, terms: Vec<Term>, [start, end]: [bool; 2]) -> OrRefusal<Term> {
    of_text(name, Text, terms, move |row| {
        let is_dropped = |letter: char| match row.get(1) {
            Some(letters) => letters.text().contains(letter),
            // Spaces of every width go. Tabs and the ends of lines and paragraphs stay.
            None => {
                letter.is_whitespace()
                    && !letter.is_control()
                    && !matches!(letter, '\u{2028}' | '\u{2029}')
            }
        };
        let text = row[0].text();
        let text = if start {
            text.trim_start_matches(is_dropped)
        } else {
            text
        };
        Datum::of_text(if end {
            text.trim_end_matches(is_dropped)
        } else {
            text
        })
    })
}

/// `bounds` gives where the part starts and ends, from 0. They may lie outside the text.
fn cut(
    name: &'static str,
    terms: Vec<Term>,
    bounds: fn(i64, &[Datum<'_>]) -> (i64, i64),
) -> OrRefusal<Term> {
    let inputs = typed(terms, &[Text, Integer, Integer])?;
    Ok(Term::call(name, Text, inputs, move |row| {
        let text = row[0].text();
        let (start, end) = bounds(length(text), row);
        let part = text
            .chars()
            .take(end.max(0) as usize)
            .skip(start.max(0) as usize);
        Ok(Datum::of_text(part.collect::<String>()))
    }))
}

fn split_part(terms: Vec<Term>) -> OrRefusal<Term> {
    let inputs = typed(terms, &[Text, Text, Integer])?;
    Ok(Term::call("split_part", Text, inputs, |row| {
        let (text, separator) = (row[0].text(), row[1].text());
        // An empty separator splits between letters, and Rust adds an empty part at each end.
        let parts: Vec<&str> = text
            .split(separator)
            .filter(|part| !(separator.is_empty() && part.is_empty()))
            .collect();
        let place = match row[2].integer() {
            from_end @ ..0 => parts.len() as i64 + from_end,
            place => place - 1,
        };
        let part = usize::try_from(place)
            .ok()
            .and_then(|place| parts.get(place));
        Ok(Datum::of_text(part.copied().unwrap_or("")))
    }))
}

fn pad(name: &'static str, terms: Vec<Term>, is_before: bool) -> OrRefusal<Term> {
    let inputs = typed(terms, &[Text, Integer, Text])?;
    Ok(Term::call(name, Text, inputs, move |row| {
        let (width, filler) = (row[1].integer().max(0), row[2].text());
        if width > LONGEST_PADDING || filler.is_empty() {
            return refuse(format!(
                "`{name}` cannot pad like this: give it a width of at most {LONGEST_PADDING}, and text to pad with"
            ));
        }
        let kept: String = row[0].text().chars().take(width as usize).collect();
        let missing = (width - length(&kept)) as usize;
        let padding: String = filler.chars().cycle().take(missing).collect();
        Ok(Datum::of_text(if is_before {
            padding + &kept
        } else {
            kept + &padding
        }))
    }))
}

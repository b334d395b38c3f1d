//! `LIKE` and regular expressions.

use std::cell::RefCell;

use regex::Regex;

use super::{ScalarFunction, function, typed, written_text};
use crate::query::datum::Datum;
use crate::query::datum::SqlType::{Flag, Integer, Text};
use crate::query::refusal::{OrRefusal, quoted, refuse, unsupported};
use crate::query::term::Term;

pub(super) const FUNCTIONS: &[ScalarFunction] = &[
    function("regexp_matches", 2..=2, |terms| {
        let regex = compiled(&terms[1])?;
        let inputs = typed(terms, &[Text; 2])?;
        Ok(Term::call("regexp_matches", Flag, inputs, move |row| {
            Ok(Datum::Flag(regex.is_match(row[0].text())))
        }))
    }),
    function("regexp_extract", 2..=3, extract),
    function("regexp_replace", 3..=4, replace),
];

/// What one character of a `LIKE` pattern stands for.
#[derive(Clone, Copy, PartialEq)]
enum Wildcard {
    AnyText,
    AnyLetter,
    Letter(char),
}

pub(in crate::query) fn like(text: Term, pattern: Term, escape: Option<char>) -> OrRefusal<Term> {
    let escape_text = Term::text(&escape.map(String::from).unwrap_or_default());
    let inputs = typed(vec![text, pattern, escape_text], &[Text; 3])?;
    // The pattern is nearly always the same as the last row's.
    let last = RefCell::new((String::new(), Vec::new()));
    Ok(Term::call("like", Flag, inputs, move |row| {
        let mut last = last.borrow_mut();
        if last.0 != row[1].text() {
            *last = (row[1].text().to_owned(), wildcards(row[1].text(), escape)?);
        }
        Ok(Datum::Flag(is_like(row[0].text(), &last.1)))
    }))
}

fn wildcards(pattern: &str, escape: Option<char>) -> OrRefusal<Vec<Wildcard>> {
    let (mut letters, mut parts) = (pattern.chars(), Vec::new());
    while let Some(letter) = letters.next() {
        parts.push(match letter {
            _ if Some(letter) == escape => match letters.next() {
                Some(escaped) => Wildcard::Letter(escaped),
                None => return refuse("a LIKE pattern ends with its ESCAPE character: double it"),
            },
            '%' => Wildcard::AnyText,
            '_' => Wildcard::AnyLetter,
            _ => Wildcard::Letter(letter),
        });
    }
    Ok(parts)
}

/// After a mismatch, only the latest `%` needs to take one more letter.
fn is_like(text: &str, pattern: &[Wildcard]) -> bool {
    let (mut letters, mut place) = (text.chars(), 0);
    let mut retry = None;
    loop {
        if pattern.get(place) == Some(&Wildcard::AnyText) {
            place += 1;
            retry = Some((letters.clone(), place));
            continue;
        }
        match (letters.next(), pattern.get(place)) {
            (None, rest) => return rest.is_none(),
            (Some(_), Some(Wildcard::AnyLetter)) => place += 1,
            (Some(letter), Some(&Wildcard::Letter(wanted))) if letter == wanted => place += 1,
            _ => {
                let Some((rest, after)) = &mut retry else {
                    return false;
                };
                rest.next();
                (letters, place) = (rest.clone(), *after);
            }
        }
    }
}

/// SQL engines take RE2's syntax. Only the part that means the same to the regex crate is let
/// through, and the classes that are ASCII in RE2 are spelt out.
fn compiled(pattern: &Term) -> OrRefusal<Regex> {
    let pattern = written_text(pattern, "a pattern")?;
    let refusal = || {
        unsupported(
            format!("the pattern {}", quoted(&pattern)),
            r"keep to groups, alternatives, repeats, plain [classes], ^, $, \d, \w, \s, \b and (?i)",
        )
    };
    let (mut source, mut in_class) = (String::new(), false);
    let mut letters = pattern.chars();
    while let Some(letter) = letters.next() {
        let rest = letters.as_str();
        let is_doubtful = match letter {
            '[' => in_class || rest.starts_with(']') || rest.starts_with("^]"),
            '&' | '-' | '~' => in_class && rest.starts_with(letter),
            '(' => rest.starts_with('?') && !rest.starts_with("?:") && !rest.starts_with("?i)"),
            '{' => {
                !in_class
                    && rest
                        .split('}')
                        .next()
                        .is_some_and(|count| count.contains(' '))
            }
            _ => false,
        };
        if is_doubtful {
            return refusal();
        }
        in_class = letter == '[' || (in_class && letter != ']');
        if letter != '\\' {
            source.push(letter);
            continue;
        }
        match letters.next() {
            Some('d') => source += "[0-9]",
            Some('D') => source += "[^0-9]",
            Some('w') => source += "[0-9A-Za-z_]",
            Some('W') => source += "[^0-9A-Za-z_]",
            Some('s') => source += r"[\t\n\f\r ]",
            Some('S') => source += r"[^\t\n\f\r ]",
            Some('b') if !in_class => source += r"(?-u:\b)",
            Some(mark) if mark.is_ascii_punctuation() => {
                source += &regex::escape(&mark.to_string())
            }
            _ => return refusal(),
        }
    }
    Regex::new(&source).or_else(|_| refusal())
}

fn extract(terms: Vec<Term>) -> OrRefusal<Term> {
    let regex = compiled(&terms[1])?;
    let group = terms.get(2).map_or(Some(0), Term::as_written_integer);
    let group = group.and_then(|group| usize::try_from(group).ok());
    let Some(group) = group.filter(|&group| group < regex.captures_len()) else {
        return unsupported("this group", "write the number of one that the pattern has");
    };
    let inputs = typed(terms, &[Text, Text, Integer])?;
    Ok(Term::call("regexp_extract", Text, inputs, move |row| {
        let found = regex
            .captures(row[0].text())
            .and_then(|groups| groups.get(group));
        Ok(Datum::of_text(found.map_or("", |found| found.as_str())))
    }))
}

fn replace(terms: Vec<Term>) -> OrRefusal<Term> {
    let regex = compiled(&terms[1])?;
    let most = match terms.get(3).map(Term::as_written_text) {
        None => 1,
        // To `replacen`, no limit is 0.
        Some(Some("g")) => 0,
        Some(_) => {
            return unsupported(
                "an option other than 'g'",
                "start the pattern with (?i) to ignore case",
            );
        }
    };
    let written = written_text(&terms[2], "a replacement")?;
    let (mut replacement, mut letters) = (String::new(), written.chars());
    while let Some(letter) = letters.next() {
        match letter {
            '$' => replacement += "$$",
            '\\' => match letters.next().and_then(|digit| digit.to_digit(10)) {
                Some(group) if (group as usize) < regex.captures_len() => {
                    replacement += &format!("${{{group}}}");
                }
                _ => return unsupported("this backslash", "follow it with the number of a group"),
            },
            _ => replacement.push(letter),
        }
    }
    let inputs = typed(terms, &[Text; 4])?;
    Ok(Term::call("regexp_replace", Text, inputs, move |row| {
        Ok(Datum::of_text(regex.replacen(
            row[0].text(),
            most,
            replacement.as_str(),
        )))
    }))
}

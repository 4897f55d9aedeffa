//! What an operator types to find items, and paths into payloads.

use std::str::FromStr;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::{Error, Result, text};

const LONGEST_SEARCH: usize = 4000;
const MOST_TERMS: usize = 20;

/// An item matches when it meets every term.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Search {
    pub terms: Vec<Term>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Ids(Vec<i64>),
    Key(String),
    Error(String),
    Retrying,
    /// A SQL/JSON path that finds something in a payload that matches.
    Payload(String),
    /// The item's id, or part of its key, its error or its payload.
    Text(String),
}

impl FromStr for Search {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.len() > LONGEST_SEARCH {
            return Err(Error::invalid("a search may have at most 4,000 bytes"));
        }
        // Chat programs and word processors curl quotes.
        let text = text.replace(['“', '”'], "\"");
        let (mut rest, mut terms) = (text.trim(), Vec::new());
        while !rest.is_empty() {
            let word = rest.split(char::is_whitespace).next().unwrap_or_default();
            match word.to_lowercase().as_str() {
                "and" if !terms.is_empty() => rest = &rest[word.len()..],
                "or" if terms.iter().any(|term| !matches!(term, Term::Text(_))) => {
                    return Err(Error::invalid("a search has no \"or\": search for each in turn"));
                }
                "=" | "==" | "!=" | "<" | ">" | "<=" | ">=" => {
                    return Err(Error::invalid(format!(
                        "{word} needs a path before it, such as lines[0].sku. Put other text in quotes"
                    )));
                }
                _ => terms.push(term(&mut rest)?),
            }
            rest = rest.trim_start();
        }
        match terms.len() {
            ..=MOST_TERMS => Ok(Self { terms }),
            _ => Err(Error::invalid("a search may have 20 terms: put a phrase in quotes")),
        }
    }
}

impl Search {
    /// The SQL/JSON paths that a case's data must all match, if it has nothing but comparisons.
    pub fn conditions(self) -> Result<Vec<String>> {
        let path = |term| if let Term::Payload(path) = term { Some(path) } else { None };
        let paths: Option<Vec<String>> = self.terms.into_iter().map(path).collect();
        paths.filter(|paths| !paths.is_empty()).ok_or_else(|| {
            Error::invalid("a condition is comparisons, as in total > 1000 and customer.country = DE")
        })
    }
}

fn term(rest: &mut &str) -> Result<Term> {
    let (name, after) = rest.split_once(':').unwrap_or_default();
    if let name @ ("id" | "key" | "error" | "is") = name.to_lowercase().as_str() {
        *rest = after.trim_start();
        let (value, _) = word(rest)?;
        return match name {
            _ if value.is_empty() => Err(Error::invalid(format!("{name}: needs a value after it"))),
            "id" => {
                value.split(',').map(str::parse).collect::<Result<_, _>>().map(Term::Ids).map_err(|_| {
                    Error::invalid("id: takes a number, or several with commas, as in id:812,813")
                })
            }
            "key" => Ok(Term::Key(value)),
            "error" => Ok(Term::Error(value)),
            _ if value == "retrying" => Ok(Term::Retrying),
            _ => Err(Error::invalid("the only is: term is is:retrying")),
        };
    }
    let mut ahead = *rest;
    let comparison = path(&mut ahead).and_then(|path| {
        let signs = ["==", "!=", "<>", "<=", ">=", "=", "<", ">"];
        let sign = signs.into_iter().find(|sign| ahead.trim_start().starts_with(sign))?;
        ahead = ahead.trim_start()[sign.len()..].trim_start();
        Some((path, sign))
    });
    let Some((path, sign)) = comparison else { return Ok(Term::Text(word(rest)?.0)) };
    if ahead.is_empty() {
        return Err(Error::invalid(format!(
            "{sign} needs a value after it, as in customer.country = \"DE\""
        )));
    }
    if ahead.starts_with(['=', '<', '>']) {
        return Err(Error::invalid("the comparisons are =, !=, <, <=, > and >="));
    }
    *rest = ahead;
    let (value, is_quoted) = word(rest)?;
    Ok(Term::Payload(format!("{} ? ({})", path.as_json_path(), condition(sign, &value, is_quoted))))
}

/// Without quotes, `5` is the number and also the text, since files give every value as text.
fn condition(sign: &str, value: &str, is_quoted: bool) -> String {
    let as_text = Value::from(value).to_string();
    let is_literal =
        !is_quoted && !value.starts_with(['[', '{']) && serde_json::from_str::<&RawValue>(value).is_ok();
    let equal =
        if is_literal { format!("@ == {value} || @ == {as_text}") } else { format!("@ == {as_text}") };
    // Comparing different types gives unknown, which must count as different.
    let differs = |value: &str| format!("(@ != {value} || (@ != {value}) is unknown)");
    match sign {
        "=" | "==" => equal,
        "!=" | "<>" if is_literal => format!("{} && {}", differs(value), differs(&as_text)),
        "!=" | "<>" => differs(&as_text),
        _ if is_literal => format!("@ {sign} {value} || @.type() == \"string\" && @.double() {sign} {value}"),
        _ => format!("@ {sign} {as_text}"),
    }
}

/// Text in quotes or up to a space, and whether it was in quotes.
fn word(rest: &mut &str) -> Result<(String, bool)> {
    let unclosed = || Error::invalid(format!("the quote in {} is not closed", text::cut(rest, 40)));
    let (word, length, is_quoted) = if rest.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<String>();
        (strings.next().and_then(Result::ok).ok_or_else(unclosed)?, strings.byte_offset(), true)
    } else if let Some(inside) = rest.strip_prefix('\'') {
        let (word, _) = inside.split_once('\'').ok_or_else(unclosed)?;
        (word.to_owned(), word.len() + 2, true)
    } else {
        let word = rest.split(char::is_whitespace).next().unwrap_or_default();
        (word.to_owned(), word.len(), false)
    };
    *rest = &rest[length..];
    Ok((word, is_quoted))
}

/// A place in a payload, written as `customer.country`, `lines[0].sku` or `"First name"`.
#[derive(Clone, Debug, PartialEq)]
pub struct PayloadPath(Vec<Step>);

#[derive(Clone, Debug, PartialEq)]
enum Step {
    Field(String),
    Index(u32),
}

impl PayloadPath {
    /// As `jsonb_set` takes it.
    pub fn as_texts(&self) -> Vec<String> {
        let text = |step: &Step| match step {
            Step::Field(name) => name.clone(),
            Step::Index(index) => index.to_string(),
        };
        self.0.iter().map(text).collect()
    }

    fn as_json_path(&self) -> String {
        self.0.iter().fold("$".to_owned(), |path, step| match step {
            Step::Field(name) => format!("{path}.{}", Value::from(name.as_str())),
            Step::Index(index) => format!("{path}[{index}]"),
        })
    }
}

impl FromStr for PayloadPath {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut rest = text.trim();
        path(&mut rest).filter(|_| rest.is_empty()).ok_or_else(|| {
            Error::invalid("a path looks like customer.country, lines[0].sku or \"First name\"")
        })
    }
}

fn path(rest: &mut &str) -> Option<PayloadPath> {
    *rest = rest.strip_prefix("$.").unwrap_or(rest);
    let mut steps = Vec::new();
    loop {
        if let Some((index, after)) = rest.strip_prefix('[').and_then(|inside| inside.split_once(']')) {
            steps.push(Step::Index(index.parse().ok()?));
            *rest = after;
            continue;
        }
        match rest.strip_prefix('.') {
            _ if steps.is_empty() => {}
            Some(after) => *rest = after,
            None => return Some(PayloadPath(steps)),
        }
        let name = if rest.starts_with('"') {
            word(rest).ok()?.0
        } else {
            let end = rest.find(|letter: char| !letter.is_alphanumeric() && !"_-@".contains(letter));
            let (name, after) = rest.split_at(end.unwrap_or(rest.len()));
            *rest = after;
            Some(name).filter(|name| !name.is_empty())?.to_owned()
        };
        steps.push(Step::Field(name));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(text: &str) -> Vec<Term> {
        text.parse::<Search>().unwrap().terms
    }

    #[test]
    fn each_kind_of_term_is_told_apart() {
        assert_eq!(
            terms(r#" ID:7,8 and key:'a b' error:“not found” lines[0]."the sku"="A" Key (country)=(UK) é"#),
            [
                Term::Ids(vec![7, 8]),
                Term::Key("a b".into()),
                Term::Error("not found".into()),
                Term::Payload(r#"$."lines"[0]."the sku" ? (@ == "A")"#.into()),
                Term::Text("Key".into()),
                Term::Text("(country)=(UK)".into()),
                Term::Text("é".into()),
            ]
        );
    }

    #[test]
    fn a_value_cannot_leave_its_comparison() {
        assert_eq!(terms(r#"a = x")||true"#), [Term::Payload(r#"$."a" ? (@ == "x\")||true")"#.into())]);
    }

    #[test]
    fn mistakes_are_named() {
        for (text, cause) in [
            ("a =", "needs a value"),
            ("\"open", "not closed"),
            ("id:x", "takes a number"),
            ("a = 1 or b = 2", "has no"),
            ("a => 1", "comparisons are"),
            ("a[-1] = 1", "needs a path"),
        ] {
            assert!(text.parse::<Search>().unwrap_err().message.contains(cause), "{text}");
        }
        assert!(["", "a.", "a b", "a[x]"].iter().all(|path| path.parse::<PayloadPath>().is_err()));
    }
}

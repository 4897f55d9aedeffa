//! Writing a payload from named values, as the rule's `fields` and `key` say.

mod date;
mod number;
mod value;

use std::collections::{HashMap, HashSet};

use backroom_model::{FieldRule, ListenerRule};

use crate::{Good, quoted};
pub(crate) use value::{Cell, NUL, write_string};

const MAX_KEY: usize = 1000;

/// How names are compared.
pub(crate) fn folded(name: &str) -> String {
    name.trim().to_lowercase()
}

/// What is written for one list of names, worked out once.
pub(crate) struct Plan {
    members: Vec<Member>,
    key: Option<usize>,
    overhead: usize,
}

struct Member {
    name: String,
    /// `"name":`
    lead: String,
    column: Option<usize>,
    field: Option<FieldRule>,
    /// A column without a name is often only a spare delimiter, so it appears where it has a value.
    is_unnamed: bool,
}

impl Plan {
    pub fn for_table(rule: &ListenerRule, names: &[String]) -> Result<Self, String> {
        let named = |(index, name): (usize, &String)| match name.as_str() {
            "" => format!("column_{}", index + 1),
            _ => name.clone(),
        };
        let mut plan = Self::new(rule, &names.iter().enumerate().map(named).collect::<Vec<_>>())?;
        for (at, member) in plan.members.iter_mut().enumerate() {
            let is_asked_for = member.field.is_some() || plan.key == Some(at);
            member.is_unnamed = !is_asked_for && member.column.is_some_and(|column| names[column].is_empty());
        }
        Ok(plan)
    }

    pub fn new(rule: &ListenerRule, names: &[String]) -> Result<Self, String> {
        let names = distinct(names, &[]);
        let missing = |what: &str, name: &str| {
            let found: Vec<String> = names.iter().take(20).map(|name| quoted(name)).collect();
            format!(
                "the {what} column {name:?} is not among [{}]; add it, or change the rule",
                found.join(", ")
            )
        };
        let mut members = Vec::new();
        for (name, field) in rule.fields.iter().flatten() {
            let from = field.from.as_ref().unwrap_or(name);
            let column = position(names.iter(), from);
            let is_key = rule.key.as_ref().is_some_and(|key| folded(key) == folded(name));
            if column.is_none() && (field.required || is_key) {
                return Err(missing(if is_key { "key" } else { "required" }, from));
            }
            members.push(Member::new(name.clone(), column, Some(field.clone()))?);
        }
        let is_unmapped = |column: &usize| members.iter().all(|member| member.column != Some(*column));
        let unmapped: Vec<usize> = (0..names.len()).filter(is_unmapped).collect();
        let taken: Vec<&str> = members.iter().map(|member| member.name.as_str()).collect();
        let others =
            distinct(&unmapped.iter().map(|column| names[*column].clone()).collect::<Vec<_>>(), &taken);
        for (name, column) in others.into_iter().zip(unmapped) {
            members.push(Member::new(name, Some(column), None)?);
        }
        members.sort_by_key(|member| member.column.unwrap_or(usize::MAX));
        let find = |key: &String| {
            position(members.iter().map(|member| &member.name), key).ok_or_else(|| missing("key", key))
        };
        let key = rule.key.as_ref().map(find).transpose()?;
        let overhead = members.iter().map(|member| member.lead.len() + 3).sum::<usize>() + 2;
        Ok(Self { members, key, overhead })
    }

    /// `size` is about how long the values are together.
    pub fn record<'a>(&self, size: usize, cell: impl Fn(usize) -> Cell<'a>) -> Result<Good, String> {
        let (mut payload, mut key) = (String::with_capacity(size + self.overhead), None);
        payload.push('{');
        for (at, member) in self.members.iter().enumerate() {
            let value = member.column.map_or(Cell::Json("null"), &cell);
            if member.is_unnamed && matches!(value, Cell::Text("")) {
                continue;
            }
            if payload.len() > 1 {
                payload.push(',');
            }
            payload.push_str(&member.lead);
            let start = payload.len();
            let in_field = |cause| format!("the field {}: {cause}", quoted(&member.name));
            value.write(member.field.as_ref(), &mut payload).map_err(in_field)?;
            if self.key == Some(at) {
                key = key_of(&payload[start..]).map_err(in_field)?;
            }
        }
        payload.push('}');
        Ok(Good { payload, key })
    }
}

impl Member {
    fn new(name: String, column: Option<usize>, field: Option<FieldRule>) -> Result<Self, String> {
        let mut lead = String::new();
        write_string(&name, &mut lead).map_err(|cause| format!("the name {}: {cause}", quoted(&name)))?;
        Ok(Self { name, lead: lead + ":", column, field, is_unnamed: false })
    }
}

/// The plan for records that each bring their own names, which seldom differ from the last one's.
#[derive(Default)]
pub(crate) struct LastPlan(Option<(Vec<String>, Plan)>);

impl LastPlan {
    pub fn record(
        &mut self,
        rule: &ListenerRule,
        members: &[(String, impl AsRef<str>)],
    ) -> Result<Good, String> {
        let names = || members.iter().map(|member| &member.0);
        let last = match self.0.take().filter(|last| last.0.iter().eq(names())) {
            Some(last) => last,
            None => {
                let names: Vec<String> = names().cloned().collect();
                Plan::new(rule, &names).map(|plan| (names, plan))?
            }
        };
        let size = members.iter().map(|member| member.1.as_ref().len()).sum();
        self.0.insert(last).1.record(size, |index| Cell::Json(members[index].1.as_ref()))
    }
}

fn position<'a>(mut names: impl Iterator<Item = &'a String> + Clone, wanted: &str) -> Option<usize> {
    let loosely = folded(wanted);
    names.clone().position(|name| name == wanted).or_else(|| names.position(|name| folded(name) == loosely))
}

/// A name that is taken, or that comes again, gets the first free one of `_2`, `_3` and so on.
fn distinct(names: &[String], taken: &[&str]) -> Vec<String> {
    let given: HashSet<&str> = names.iter().map(String::as_str).chain(taken.iter().copied()).collect();
    let mut uses: HashMap<&str, usize> = taken.iter().map(|name| (*name, 1)).collect();
    let mut distinct = Vec::with_capacity(names.len());
    for name in names {
        let count = uses.entry(name).or_default();
        distinct.push(loop {
            *count += 1;
            match (*count > 1).then(|| format!("{name}_{count}")) {
                None => break name.clone(),
                Some(other) if !given.contains(other.as_str()) => break other,
                Some(_) => {}
            }
        });
    }
    distinct
}

fn key_of(json: &str) -> Result<Option<String>, String> {
    match Cell::Json(json).text()?.trim() {
        "" => Ok(None),
        key if key.len() > MAX_KEY => Err("the key is longer than 1,000 bytes; shorten it".to_owned()),
        key => Ok(Some(key.to_owned())),
    }
}

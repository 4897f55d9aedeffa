//! A form's fields, each with its label.

use backroom_model::operations::ListRuleNames;
use leptos::prelude::*;

use super::{Icon, Label, OperationForm, QueryForm, escape_html, group};
use crate::address::Address;
use crate::load::load;

pub fn hidden(fields: Vec<(&'static str, String)>) -> AnyView {
    let field =
        |(name, value): (&'static str, String)| view! { <input type="hidden" name=name value=value /> };
    fields.into_iter().map(field).collect_view().into_any()
}

#[derive(Clone, Default)]
pub struct Field {
    label: String,
    name: String,
    value: String,
    hint: String,
    placeholder: &'static str,
    is_required: bool,
    is_bare: bool,
}

pub fn field(label: impl Into<String>, name: impl Into<String>) -> Field {
    Field { label: label.into(), name: name.into(), ..Field::default() }
}

impl Field {
    pub fn value(self, value: impl Into<String>) -> Self {
        Self { value: value.into(), ..self }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: hint.into(), ..self }
    }

    pub fn example(self, placeholder: &'static str) -> Self {
        Self { placeholder, ..self }
    }

    pub fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    /// In a table, where the label is for screen readers alone.
    pub fn bare(self) -> Self {
        Self { is_bare: true, ..self }
    }

    pub fn input(self) -> AnyView {
        let Self { name, value, placeholder, is_required, .. } = self.clone();
        self.around(view! { <input name=name value=value placeholder=placeholder required=is_required autocomplete="off" spellcheck="false" /> }.into_any())
    }

    pub fn text_area(self) -> AnyView {
        let Self { name, value, placeholder, is_required, label, .. } = self.clone();
        let rows = value.lines().count().clamp(3, 24) + 1;
        let area = view! {
            <textarea name=name aria-label=label rows=rows placeholder=placeholder spellcheck="false" required=is_required inner_html=escape_html(&value)></textarea>
        };
        self.around(area.into_any())
    }

    /// Each option has a value and a label.
    pub fn select(self, options: Vec<(String, String)>) -> AnyView {
        let option = |(value, label): (String, String)| view! { <option selected=value == self.value value=value.clone()>{label}</option> };
        let options = options.into_iter().map(option).collect_view();
        let select =
            view! { <select name=self.name.clone() aria-label=self.label.clone()>{options}</select> }
                .into_any();
        self.around(select)
    }

    pub fn choice(self, values: &[&str]) -> AnyView {
        self.select(values.iter().map(|value| ((*value).to_owned(), (*value).to_owned())).collect())
    }

    /// It sends `true` or nothing.
    pub fn checkbox(self) -> AnyView {
        view! { <label class="check"><input type="checkbox" name=self.name value="true" checked=!self.value.is_empty() />{self.label}</label> }.into_any()
    }

    fn around(self, control: AnyView) -> AnyView {
        let hint = (!self.hint.is_empty()).then(|| view! { <span class="hint">{self.hint}</span> });
        view! { <div class="field"><label><span class:unseen=self.is_bare>{self.label}</span>{control}</label>{hint}</div> }.into_any()
    }
}

/// A box whose text goes in the address as `name`, beside the fields that are `kept`. With
/// `as_typed` it goes there at each key, and otherwise on Enter.
pub fn search_box(
    label: &'static str,
    name: &'static str,
    placeholder: &'static str,
    kept: &'static [&'static str],
    as_typed: bool,
) -> AnyView {
    let address = Address::get();
    let text = Memo::new(move |_| {
        address.query.with(|query| crate::forms::value(query, name).unwrap_or_default().to_owned())
    });
    view! {
        <QueryForm class="search" as_typed>
            <Icon icon=icondata_lu::LuSearch />
            <input type="search" name=name aria-label=label placeholder=placeholder spellcheck="false" value=text prop:value=text />
            {move || hidden(kept.iter().filter_map(|name| Some((*name, address.field(name)?))).collect())}
        </QueryForm>
    }
    .into_any()
}

/// Some fields and one button.
pub fn simple_form(operation: &'static str, inputs: Vec<AnyView>, submit: Label) -> AnyView {
    operation_form(
        operation,
        "stack",
        vec![group("fields", inputs), group("buttons", vec![submit.class("primary").button()])],
    )
}

pub fn operation_form(operation: &'static str, class: &'static str, parts: Vec<AnyView>) -> AnyView {
    view! { <OperationForm operation class>{parts}</OperationForm> }.into_any()
}

/// A choice among the rules that can be watched, and the `first` options. With `with_kind`, each is sent as `KIND/NAME`.
pub(crate) fn rule_choice(field: Field, first: Vec<(String, String)>, with_kind: bool) -> AnyView {
    load(
        || ListRuleNames { cursor: None, limit: Some(1000) },
        0,
        move |page| {
            let option = |rule: String| {
                let (kind, name) = rule.split_once('/').unwrap_or_default();
                let label = format!("{} {name}", crate::visit::capital(&kind.replace('_', " ")));
                (if with_kind { rule } else { name.to_owned() }, label)
            };
            field.clone().select(first.iter().cloned().chain(page.items.into_iter().map(option)).collect())
        },
    )
}

//! Buttons: one that runs an operation, one that leads to a page, and a menu of either.

use backroom_model::RuleKind;
use backroom_model::operations::{Operation, StartTrace};
use leptos::prelude::*;

use super::{Icon, OperationForm, hidden};
use crate::paths;
use crate::visit::Console;

/// What a button shows. `about` completes its name for those who cannot see its row.
#[derive(Clone)]
pub struct Label {
    pub icon: icondata_core::Icon,
    pub text: String,
    pub about: String,
    pub class: &'static str,
}

pub fn label(icon: icondata_core::Icon, text: impl Into<String>) -> Label {
    Label { icon, text: text.into(), about: String::new(), class: "" }
}

impl Label {
    pub fn about(self, about: impl Into<String>) -> Self {
        Self { about: about.into(), ..self }
    }

    pub fn class(self, class: &'static str) -> Self {
        Self { class, ..self }
    }

    fn name(&self) -> Option<String> {
        (!self.about.is_empty()).then(|| format!("{} {}", self.text, self.about))
    }

    /// Submits the form that it is in, with one more field if that has a name.
    pub fn submit(self, (name, value): (&'static str, &'static str)) -> AnyView {
        let name = Some(name).filter(|name| !name.is_empty());
        view! { <button class=self.class name=name value=value aria-label=self.name()><Icon icon=self.icon />{self.text.clone()}</button> }.into_any()
    }

    pub fn button(self) -> AnyView {
        self.submit(("", ""))
    }

    pub fn runs(self, operation: &'static str, fields: Vec<(&'static str, String)>) -> AnyView {
        view! { <OperationForm operation>{hidden(fields)} {self.button()}</OperationForm> }.into_any()
    }

    pub fn leads_to(self, path: &str) -> AnyView {
        self.anchor(path, false)
    }

    pub fn downloads(self, path: &str) -> AnyView {
        self.anchor(path, true)
    }

    fn anchor(self, path: &str, is_file: bool) -> AnyView {
        view! {
            <a class=format!("button {}", self.class) href=Console::get().url(path) rel=Console::get().rel(path) download=is_file.then_some("") aria-label=self.name()>
                <Icon icon=self.icon />
                {self.text.clone()}
            </a>
        }
        .into_any()
    }

    /// Asks first, in a popover, which needs no script. `id` is unique on the page.
    pub fn confirms(
        self,
        id: String,
        consequence: &'static str,
        operation: &'static str,
        fields: Vec<(&'static str, String)>,
    ) -> AnyView {
        let action = self.name().unwrap_or_else(|| self.text.clone());
        view! {
            <OperationForm operation>
                {hidden(fields)}
                <button type="button" popovertarget=id.clone() aria-label=self.name()><Icon icon=self.icon />{self.text.clone()}</button>
                <div id=id.clone() class="dialog" popover="auto" role="dialog" aria-label=action.clone()>
                    <h2>{format!("{action}?")}</h2>
                    <p>{consequence}</p>
                    <div class="buttons">
                        <button type="button" popovertarget=id.clone() popovertargetaction="hide">"Cancel"</button>
                        <button class="danger">{self.text.clone()}</button>
                    </div>
                </div>
            </OperationForm>
        }
        .into_any()
    }
}

pub(crate) fn menu(name: String, entries: Vec<AnyView>) -> AnyView {
    view! {
        <details class="menu" name="menu">
            <summary class="button" aria-label=name><Icon icon=icondata_lu::LuEllipsis /></summary>
            <div>{entries}</div>
        </details>
    }
    .into_any()
}

/// Starts a trace of a rule, and opens it.
pub(crate) fn trace_button(kind: RuleKind, name: &str) -> AnyView {
    let fields = vec![("name", format!("{}/{name}", kind.as_str())), ("_then", paths::trace("{id}"))];
    label(icondata_lu::LuActivity, "Trace").about(name).runs(StartTrace::ABOUT.name, fields)
}

//! A form that runs an operation: by a plain POST until the page is hydrated, and in place after.

use leptos::ev::SubmitEvent;
use leptos::prelude::*;
use leptos_router::hooks::{use_location, use_navigate};
use wasm_bindgen::JsCast;
use web_sys::js_sys::Array;
use web_sys::{FormData, HtmlButtonElement, HtmlFormElement};

use super::escape_html;
use crate::visit::Console;
use crate::{backend, forms, keys, paths};

/// [`crate::forms`] says how its fields become the request.
#[component]
pub(crate) fn OperationForm(
    /// A button named `_operation` overrides this.
    #[prop(into)]
    operation: Signal<&'static str>,
    #[prop(optional)] id: Option<&'static str>,
    #[prop(optional)] class: Option<&'static str>,
    /// The path to go to after success.
    #[prop(optional)]
    then: Option<String>,
    children: Children,
) -> AnyView {
    let (console, location, navigate) = (Console::get(), use_location(), use_navigate());
    let is_pending = ArcRwSignal::new(false);
    let is_busy = is_pending.clone();
    let submit = move |event: SubmitEvent| {
        let Some(fields) = fields_of(&event) else { return };
        event.prevent_default();
        if is_pending.get_untracked() {
            return;
        }
        is_pending.set(true);
        keys::find(":popover-open").map(|dialog| dialog.hide_popover());
        let (navigate, is_pending) = (navigate.clone(), is_pending.clone());
        leptos::task::spawn_local(async move {
            let result = async {
                let (operation, request) = forms::decode(&fields)?;
                backend::call_named(operation, request).await.map(|answer| answer.summary)
            };
            let result = result.await;
            is_pending.set(false);
            if result.is_ok() {
                match forms::value(&fields, "_then").filter(|path| !path.is_empty()) {
                    Some(path) => {
                        navigate(path, Default::default());
                        // The page that is being left must not load its item again.
                        request_animation_frame(move || console.changes.update(|count| *count += 1));
                    }
                    None => console.changes.update(|count| *count += 1),
                }
            }
            console.notice.set(Some(result.into()));
        });
    };
    let here =
        move || format!("{}?{}", location.pathname.get(), location.search.get().trim_start_matches('?'));
    view! {
        <form id=id class=class method="post" action=console.url(paths::FORMS) aria-busy=move || is_busy.get().then_some("true") on:submit=submit>
            <input type="hidden" name="_operation" value=operation />
            <input type="hidden" name="_from" value=here />
            {then.map(|path| view! { <Field name="_then" value=path /> })}
            {children()}
        </form>
    }
    .into_any()
}

fn fields_of(event: &SubmitEvent) -> Option<Vec<(String, String)>> {
    let form: HtmlFormElement = event.target()?.dyn_into().ok()?;
    let entries = Array::from(&FormData::new_with_form(&form).ok()?.into());
    let field = |entry: Array| Some((entry.get(0).as_string()?, entry.get(1).as_string()?));
    let button = event.submitter().and_then(|button| button.dyn_into::<HtmlButtonElement>().ok());
    let pressed = button.map(|button| (button.name(), button.value())).filter(|field| !field.0.is_empty());
    Some(entries.iter().filter_map(|entry| field(entry.into())).chain(pressed).collect())
}

/// A hidden field.
#[component]
pub(crate) fn Field(name: &'static str, #[prop(into)] value: Signal<String>) -> AnyView {
    view! { <input type="hidden" name=name value=value /> }.into_any()
}

#[component]
pub(crate) fn TextArea(name: &'static str, label: &'static str, text: String) -> AnyView {
    let rows = text.lines().count().clamp(5, 24) + 1;
    view! {
        <textarea name=name aria-label=label rows=rows spellcheck="false" required inner_html=escape_html(&text)></textarea>
    }
    .into_any()
}

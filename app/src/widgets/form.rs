//! Forms that the browser submits by itself until the page is hydrated, and that work in place after.

use leptos::ev::SubmitEvent;
use leptos::prelude::*;
use leptos_router::NavigateOptions;
use leptos_router::hooks::use_navigate;
use wasm_bindgen::JsCast;
use web_sys::js_sys::Array;
use web_sys::{EventTarget, FormData, HtmlButtonElement, HtmlFormElement};

use crate::address::Address;
use crate::visit::{Console, Notice};
use crate::{backend, forms, keys, paths};

/// Runs an operation. [`crate::forms`] says how its fields become the request.
#[component]
pub(crate) fn OperationForm(
    /// A button named `_operation` overrides this.
    operation: &'static str,
    #[prop(optional)] id: Option<&'static str>,
    #[prop(optional)] class: Option<&'static str>,
    children: Children,
) -> AnyView {
    let (console, address, navigate) = (Console::get(), Address::get(), use_navigate());
    let is_pending = ArcRwSignal::new(false);
    let is_busy = is_pending.clone();
    let submit = move |event: SubmitEvent| {
        let Some((form, fields)) = submitted(&event) else { return };
        event.prevent_default();
        if is_pending.get_untracked() {
            return;
        }
        is_pending.set(true);
        keys::find(":popover-open").map(|dialog| dialog.hide_popover());
        let (navigate, is_pending) = (navigate.clone(), is_pending.clone());
        leptos::task::spawn_local(async move {
            let result = forms::submit(&fields, backend::call_named).await;
            is_pending.set(false);
            let (notice, then) = result.unwrap_or_else(|error| (Notice::from(error), None));
            let reload = move || console.changes.update(|count| *count += 1);
            match then {
                _ if notice.is_error => {}
                Some(path) => {
                    navigate(&path, Default::default());
                    // The page that is being left must not load again.
                    request_animation_frame(reload);
                }
                None => {
                    form.reset();
                    reload();
                }
            }
            console.notice.set(Some(notice));
        });
    };
    view! {
        <form id=id class=class method="post" action=console.url(paths::FORMS) aria-busy=move || is_busy.get().then_some("true") on:submit=submit>
            <input type="hidden" name="_operation" value=operation />
            <input type="hidden" name="_from" value=move || address.with(&[]) />
            {children()}
        </form>
    }
    .into_any()
}

/// Puts its fields in the address of this page, or of the one at `path`.
#[component]
pub(crate) fn QueryForm(
    #[prop(optional)] path: Option<&'static str>,
    #[prop(optional)] id: Option<&'static str>,
    class: &'static str,
    /// Whether it does so at each change, in place of the last address.
    #[prop(optional)]
    as_typed: bool,
    children: Children,
) -> AnyView {
    let (console, address, navigate) = (Console::get(), Address::get(), use_navigate());
    let go = move |fields: &forms::Fields| {
        let fields: Vec<(&str, &str)> = fields.iter().map(|(name, value)| (&**name, &**value)).collect();
        let to = paths::with(&path.map_or_else(|| address.path.get_untracked(), str::to_owned), &fields);
        navigate(&to, NavigateOptions { replace: as_typed, scroll: path.is_some(), ..Default::default() });
    };
    let go_as_typed = go.clone();
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        submitted(&event).iter().for_each(|(_, fields)| go(fields));
    };
    let typed = move |event: web_sys::Event| {
        fields_of(event.current_target().filter(|_| as_typed))
            .iter()
            .for_each(|(_, fields)| go_as_typed(fields));
    };
    view! { <form id=id class=class action=path.map(|path| console.url(path)) on:submit=submit on:input=typed>{children()}</form> }.into_any()
}

type Filled = (HtmlFormElement, Vec<(String, String)>);

pub(crate) fn fields_of(target: Option<EventTarget>) -> Option<Filled> {
    let element: web_sys::Element = target?.dyn_into().ok()?;
    let form: HtmlFormElement = element.closest("form").ok()??.dyn_into().ok()?;
    let entries = Array::from(&FormData::new_with_form(&form).ok()?.into());
    let field = |entry: Array| Some((entry.get(0).as_string()?, entry.get(1).as_string()?));
    Some((form, entries.iter().filter_map(|entry| field(entry.into())).collect()))
}

fn submitted(event: &SubmitEvent) -> Option<Filled> {
    let (form, mut fields) = fields_of(event.target())?;
    let button = event.submitter().and_then(|button| button.dyn_into::<HtmlButtonElement>().ok());
    fields.extend(button.map(|button| (button.name(), button.value())).filter(|field| !field.0.is_empty()));
    Some((form, fields))
}

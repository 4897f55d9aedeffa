//! A button that asks before it submits its form. The dialog is a popover, which needs no script.

use leptos::prelude::*;

use super::Icon;

/// Goes inside an `OperationForm`, and submits it as `operation`.
#[component]
pub(crate) fn Confirm(
    id: &'static str,
    operation: &'static str,
    label: &'static str,
    icon: icondata_core::Icon,
    /// Names the action and how many items it touches, as in "Remove 3 items".
    #[prop(into)]
    action: Signal<String>,
    consequence: &'static str,
    #[prop(optional)] is_destructive: bool,
    #[prop(into, optional)] disabled: Signal<bool>,
) -> AnyView {
    view! {
        <button type="button" popovertarget=id disabled=disabled>
            <Icon icon />
            {label}
        </button>
        <div id=id class="dialog" popover="auto" role="dialog" aria-label=action>
            <h2>{move || format!("{}?", action.get())}</h2>
            <p>{consequence}</p>
            <div class="buttons">
                <button type="button" popovertarget=id popovertargetaction="hide" autofocus>"Cancel"</button>
                <button class=if is_destructive { "danger" } else { "primary" } name="_operation" value=operation>
                    {action}
                </button>
            </div>
        </div>
    }
    .into_any()
}

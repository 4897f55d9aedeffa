//! The answer to the last action. Good news goes by itself, and an error or a secret stays until it is dismissed.

use std::time::Duration;

use leptos::prelude::*;

use super::{Icon, copyable};
use crate::visit::{Console, Notice};

#[component]
pub(crate) fn NoticeBar() -> AnyView {
    let Console { notice, is_hydrated, .. } = Console::get();
    Effect::new(move |timer: Option<Option<TimeoutHandle>>| {
        timer.flatten().inspect(|timer| timer.clear());
        notice.get().filter(|notice| !notice.is_error && notice.secret.is_none())?;
        set_timeout_with_handle(move || notice.set(None), Duration::from_secs(8)).ok()
    });
    let show = move |Notice { text, is_error, secret }: Notice| {
        // A link is made without its origin, which only the browser knows.
        let whole = |secret: String| {
            if secret.starts_with('/') && is_hydrated.get() {
                location().origin().unwrap_or_default() + &secret
            } else {
                secret
            }
        };
        let secret = secret.map(|secret| view! { {copyable(whole(secret))} <span class="muted">"It cannot be shown again."</span> });
        let icon = if is_error { icondata_lu::LuCircleX } else { icondata_lu::LuCircleCheck };
        view! {
            <div class="notice" class:bad=is_error>
                <Icon icon />
                <div><p>{text}</p>{secret}</div>
                <button class="quiet" aria-label="Dismiss" hidden=move || !is_hydrated.get() on:click=move |_| notice.set(None)>
                    <Icon icon=icondata_lu::LuX />
                </button>
            </div>
        }
    };
    view! { <div class="notices" role="status">{move || notice.get().map(show)}</div> }.into_any()
}

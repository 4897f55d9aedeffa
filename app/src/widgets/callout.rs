//! Something that needs reading, with what to press.

use leptos::prelude::*;

use super::{Icon, Tone};

pub fn callout(tone: Tone, message: String, advice: AnyView, buttons: Vec<AnyView>) -> AnyView {
    let (class, icon) = match tone {
        Tone::Good => ("callout good", icondata_lu::LuCircleCheck),
        Tone::Waiting | Tone::Warn => ("callout warn", icondata_lu::LuCircleAlert),
        Tone::Bad => ("callout bad", icondata_lu::LuTriangleAlert),
        Tone::Plain => ("callout", icondata_lu::LuInfo),
    };
    view! {
        <div class=class>
            <Icon icon />
            <div><p>{message}</p><div class="muted">{advice}</div></div>
            <div class="buttons">{buttons}</div>
        </div>
    }
    .into_any()
}

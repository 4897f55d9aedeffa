//! What surrounds every page of a signed-in user: navigation, the live mark and notices.

use backroom_model::text::thousands;
use leptos::prelude::*;

use crate::live::Live;
use crate::visit::Console;
use crate::widgets::{Brand, Icon, NoticeBar};
use crate::{keys, paths};

#[component]
pub(crate) fn Frame(children: Children) -> AnyView {
    let (console, live) = (Console::get(), Live::get());
    keys::listen();
    let broken = Memo::new(move |_| live.total(|processor| processor.broken));
    let is_connected = Memo::new(move |_| live.is_connected());
    let user = console.actor.get_value().map(|actor| {
        view! {
            <span class="user">
                <strong>{actor.name}</strong>
                <span class="muted">{actor.role.as_str()}</span>
            </span>
        }
    });
    view! {
        <div class="frame">
            <header class="sidebar">
                <Brand />
                <nav aria-label="Areas">
                    <a href=console.url(paths::QUEUE_PROCESSORS) aria-current="true">
                        <Icon icon=icondata_lu::LuLayers />
                        "Queue processors"
                        <Show when=move || broken.get() != 0>
                            <span class="pill">
                                {move || thousands(broken.get())} <span class="unseen">" broken"</span>
                            </span>
                        </Show>
                    </a>
                </nav>
                <div class="sidebar-foot">
                    <span class="connection" class:lost=move || !is_connected.get() role="status">
                        {move || match (console.is_hydrated.get(), is_connected.get()) {
                            (false, _) => "Not live".to_owned(),
                            (true, true) => "Live".to_owned(),
                            (true, false) => format!("Reconnecting. As of {} UTC", live.as_of().time().format("%T")),
                        }}
                    </span>
                    <keys::Help />
                    <form method="post" action=console.url(paths::SIGN_OUT)>
                        {user}
                        <button class="quiet" aria-label="Sign out" title="Sign out">
                            <Icon icon=icondata_lu::LuLogOut />
                        </button>
                    </form>
                </div>
            </header>
            <main>{children()}</main>
            <NoticeBar />
        </div>
    }
    .into_any()
}

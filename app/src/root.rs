//! The document, and which page each address shows.

use backroom_model::ItemState;
use leptos::prelude::*;
use leptos_meta::MetaTags;
use leptos_router::components::{Route, Router, Routes};
use leptos_router::path;

use crate::frame::Frame;
use crate::live::Live;
use crate::pages;
use crate::visit::{Console, Visit};

pub fn shell(options: LeptosOptions, visit: Visit) -> impl IntoView {
    let asset = format!("{}/{}/{}", visit.base, options.site_pkg_dir, options.output_name);
    let sent = serde_json::to_string(&visit).unwrap_or_default();
    let root = visit.base.clone();
    view! {
        <!DOCTYPE html>
        <html lang="en">
            <head>
                <meta charset="utf-8" />
                <meta name="viewport" content="width=device-width, initial-scale=1" />
                <link rel="icon" href=format!("{asset}.svg") />
                <link rel="stylesheet" href=format!("{asset}.css") />
                <HydrationScripts options root />
                <MetaTags />
            </head>
            <body data-visit=sent>{app(visit)}</body>
        </html>
    }
}

pub(crate) fn app(visit: Visit) -> impl IntoView {
    leptos_meta::provide_meta_context();
    let console = Console::provide(&visit);
    Effect::new(move || {
        console.is_hydrated.set(true);
        document().body().map(|body| body.set_attribute("data-hydrated", ""));
    });
    let Visit { base, invited_as, query, processors, .. } = visit;
    let content = move || match (processors, invited_as) {
        (Some(processors), _) => {
            Live::provide(processors);
            view! { <Frame>{routes()}</Frame> }.into_any()
        }
        (None, Some(role)) => pages::setup(role, &query),
        (None, None) => pages::sign_in(&query),
    };
    view! { <Router base>{content()}</Router> }
}

fn routes() -> AnyView {
    let items = |state: ItemState| move || pages::items(state);
    view! {
        <Routes fallback=pages::not_found>
            <Route path=path!("/queue-processors") view=pages::queue_processors />
            <Route path=path!("/queue-processors/:name") view=items(ItemState::Broken) />
            <Route path=path!("/queue-processors/:name/ready-items") view=items(ItemState::Ready) />
            <Route path=path!("/queue-processors/:name/scheduled-items") view=items(ItemState::Scheduled) />
            <Route path=path!("/queue-processors/:name/blocked-items") view=items(ItemState::Blocked) />
            <Route path=path!("/queue-processors/:name/broken-items") view=items(ItemState::Broken) />
            <Route path=path!("/queue-processors/:name/broken-items/:id") view=pages::broken_item />
        </Routes>
    }
    .into_any()
}

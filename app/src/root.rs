//! The document, and which page each address shows.

use crate::address::Address;
use leptos::prelude::*;
use leptos_meta::MetaTags;
use leptos_router::components::{Route, Router, Routes};
use leptos_router::path;

use crate::application::{self, AddedPage};
use crate::frame::Frame;
use crate::live::Live;
use crate::pages;
use crate::visit::{Console, Visit};

pub fn shell(options: LeptosOptions, visit: Visit, added_page: Option<AddedPage>) -> impl IntoView {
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
                {added_page.is_none().then(|| view! { <HydrationScripts options root /> })}
                <MetaTags />
            </head>
            <body data-visit=sent>{app(visit, added_page)}</body>
        </html>
    }
}

pub(crate) fn app(visit: Visit, added_page: Option<AddedPage>) -> impl IntoView {
    leptos_meta::provide_meta_context();
    let console = Console::provide(&visit);
    Effect::new(move || {
        console.is_hydrated.set(true);
        document().body().map(|body| body.set_attribute("data-hydrated", ""));
    });
    let Visit { base, invited_as, query, overview, .. } = visit;
    let content = move || match (overview, invited_as) {
        (Some(overview), _) => {
            Address::provide();
            Live::provide(overview);
            view! { <Frame>{added_page.filter(|_| cfg!(feature = "ssr")).map_or_else(routes, application::show)}</Frame> }.into_any()
        }
        (None, Some(role)) => pages::setup(role, &query),
        (None, None) => pages::sign_in(&query),
    };
    view! { <Router base>{content()}</Router> }
}

fn routes() -> AnyView {
    let page = |page: pages::Page| move || pages::for_address(page);
    view! {
        <Routes fallback=pages::not_found>
            <Route path=path!("/overview") view=page(pages::overview) />
            <Route path=path!("/queue-processors") view=page(pages::queue_processors) />
            <Route path=path!("/new-queue-processor") view=page(pages::new_queue_processor) />
            <Route path=path!("/queue-processors/:name") view=page(pages::queue_processor) />
            <Route path=path!("/queue-processors/:name/:tab") view=page(pages::queue_processor) />
            <Route path=path!("/queue-processors/:name/items/:id") view=page(pages::item) />
            <Route path=path!("/broken-items") view=page(pages::broken_items) />
            <Route path=path!("/bulk-actions") view=page(pages::bulk_actions) />
            <Route path=path!("/bulk-actions/new") view=page(pages::new_bulk_action) />
            <Route path=path!("/job-schedulers") view=page(pages::job_schedulers) />
            <Route path=path!("/new-job-scheduler") view=page(pages::new_job_scheduler) />
            <Route path=path!("/schedule-timeline") view=page(pages::schedule_timeline) />
            <Route path=path!("/job-schedulers/:name") view=page(pages::job_scheduler) />
            <Route path=path!("/job-schedulers/:name/:tab") view=page(pages::job_scheduler) />
            <Route path=path!("/listeners") view=page(pages::listeners) />
            <Route path=path!("/new-listener") view=page(pages::new_listener) />
            <Route path=path!("/listeners/:name") view=page(pages::listener) />
            <Route path=path!("/listeners/:name/:tab") view=page(pages::listener) />
            <Route path=path!("/listeners/:name/:tab/:id") view=page(pages::listener) />
            <Route path=path!("/cases") view=page(pages::cases) />
            <Route path=path!("/cases/:name") view=page(pages::case) />
            <Route path=path!("/new-case") view=page(pages::new_case) />
            <Route path=path!("/work") view=page(pages::work) />
            <Route path=path!("/service-levels") view=page(pages::service_levels) />
            <Route path=path!("/nodes") view=page(pages::nodes) />
            <Route path=path!("/traces") view=page(pages::traces) />
            <Route path=path!("/traces/:id") view=page(pages::trace) />
            <Route path=path!("/alerts") view=page(pages::alerts) />
            <Route path=path!("/alerts/:tab") view=page(pages::alerts) />
            <Route path=path!("/administration") view=page(pages::administration) />
            <Route path=path!("/administration/:tab") view=page(pages::administration) />
        </Routes>
    }
    .into_any()
}

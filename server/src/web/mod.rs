//! The routes, and the layers around them.

mod assets;
mod cookies;
mod downloads;
mod events;
mod forms;
mod pages;
mod problem;
mod rest;
mod sign_in;

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::Redirect;
use axum::routing::{get, post};
use backroom_admin::Admin;
use backroom_app::{Application, paths};
use backroom_engine::store::installation_id;
use backroom_model::{Error, Result};
use leptos::config::LeptosOptions;
use tokio_util::sync::CancellationToken;
use tower_http::compression::CompressionLayer;
use tower_http::csrf::CsrfLayer;
use tower_http::limit::RequestBodyLimitLayer;
use tower_http::set_header::SetResponseHeaderLayer;

/// The largest request body: four payloads of the greatest size, or one that a form has escaped.
const LARGEST_BODY: usize = 64 << 20;

/// What the router serves.
pub struct Site {
    pub admin: Admin,
    /// The path that everything is served under, such as `/ops/jobs`. It may be empty.
    pub base_path: String,
    /// The answer of `/readyz`.
    pub is_ready: Box<dyn Fn() -> bool + Send + Sync>,
    /// Ends the event streams, which would otherwise hold up a graceful shutdown.
    pub shutdown: CancellationToken,
    /// Each adds an area to the console. Its operations go in `admin`.
    pub applications: Vec<Application>,
}

impl Site {
    /// The options in `Leptos.toml`.
    pub fn leptos_options() -> Result<LeptosOptions> {
        leptos::config::get_config_from_str(include_str!("../../../Leptos.toml")).map_err(Error::internal)
    }

    /// A base path with a slash at its start and none at its end.
    pub fn parse_base_path(text: &str) -> Result<String> {
        let is_plain = |part: &str| {
            !part.starts_with('.')
                && part.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.~".contains(letter))
        };
        let parts: Vec<&str> = text.split('/').filter(|part| !part.is_empty()).collect();
        if !parts.iter().copied().all(is_plain) {
            return Err(Error::invalid("a base path looks like /ops/jobs, with letters, digits, - and _"));
        }
        Ok(parts.iter().flat_map(|part| ["/", part]).collect())
    }
}

struct Web {
    site: Site,
    leptos: LeptosOptions,
    installation: String,
    figures: events::Figures,
}

type Shared = State<Arc<Web>>;

impl Web {
    fn redirect(&self, path: &str) -> Redirect {
        Redirect::to(&format!("{}{path}", self.site.base_path))
    }
}

/// With a base path it has no route outside that path, so it can be merged into an application's router.
pub async fn router(mut site: Site) -> Result<Router> {
    // This fails only if the program has already given Leptos an executor.
    let _ = any_spawner::Executor::init_tokio();
    site.base_path = Site::parse_base_path(&site.base_path)?;
    let mut leptos = Site::leptos_options()?;
    leptos.output_name = format!("{}-{}", leptos.output_name, env!("BACKROOM_ASSET_HASH")).into();
    let installation = installation_id(site.admin.database().pool()).await?;
    let base = site.base_path.clone();
    let web = Arc::new(Web { figures: events::Figures::start(&site), site, leptos, installation });

    let home = get(async |State(web): Shared| web.redirect(paths::OVERVIEW));
    let console = Router::new()
        .route(paths::CALL, post(pages::call).layer(RequestBodyLimitLayer::new(LARGEST_BODY)))
        .route(paths::FORMS, post(forms::submit).layer(DefaultBodyLimit::max(LARGEST_BODY)))
        .route(&format!("{}/{{operation}}", paths::DOWNLOADS), get(downloads::for_console))
        .route(paths::EVENTS, get(events::stream))
        .route(paths::SIGN_IN, get(sign_in::page).post(sign_in::sign_in))
        .route(paths::SETUP, get(sign_in::setup_page).post(sign_in::set_up))
        .route(paths::SIGN_OUT, post(sign_in::sign_out))
        .route("/{*page}", get(pages::page))
        // The API needs no such guard, because it takes no cookie.
        .layer(CsrfLayer::new());
    let site = console
        .merge(assets::routes(&web.leptos))
        .merge(rest::routes(&web.site.admin).layer(DefaultBodyLimit::max(LARGEST_BODY)))
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(readiness));
    let site = match base.as_str() {
        "" => site.route("/", home),
        base => Router::new().nest(base, site).route(base, home.clone()).route(&format!("{base}/"), home),
    };
    let mut site = site.with_state(web);
    for (name, value) in [
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::X_FRAME_OPTIONS, "DENY"),
    ] {
        site = site.layer(SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value)));
    }
    // Unoptimised, compressing the wasm takes longer than sending it.
    let compresses = !cfg!(debug_assertions);
    Ok(site.layer(CompressionLayer::new().gzip(compresses).br(compresses)))
}

async fn readiness(State(web): Shared) -> (StatusCode, &'static str) {
    match (web.site.is_ready)() {
        true => (StatusCode::OK, "ready\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "this node has no lease\n"),
    }
}

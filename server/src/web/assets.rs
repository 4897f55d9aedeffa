//! The console's files, which `build.rs` made.

use std::sync::Arc;

use axum::Router;
use axum::http::header;
use axum::routing::get;
use leptos::config::LeptosOptions;

use super::Web;

const ASSETS: [(&str, &str, &[u8]); 4] = [
    (".css", "text/css; charset=utf-8", include_bytes!(concat!(env!("OUT_DIR"), "/console.css"))),
    (".js", "text/javascript; charset=utf-8", include_bytes!(concat!(env!("OUT_DIR"), "/console.js"))),
    ("_bg.wasm", "application/wasm", include_bytes!(concat!(env!("OUT_DIR"), "/console_bg.wasm"))),
    (".svg", "image/svg+xml", include_bytes!("../../../style/icon.svg")),
];

pub(super) fn routes(options: &LeptosOptions) -> Router<Arc<Web>> {
    ASSETS.into_iter().fold(Router::new(), |routes, (ending, media_type, content)| {
        let headers =
            [(header::CONTENT_TYPE, media_type), (header::CACHE_CONTROL, "max-age=31536000, immutable")];
        routes.route(
            &format!("/{}/{}{ending}", options.site_pkg_dir, options.output_name),
            get((headers, content)),
        )
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_wasm_is_inside() {
        assert!(super::ASSETS[2].2.starts_with(b"\0asm"), "build with the wasm32-unknown-unknown target");
    }
}

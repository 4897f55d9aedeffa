//! The parts that pages are made of. `style/` has a partial for each. Those that are public are for [applications](crate::Application) too.

mod attachments;
mod badge;
mod bars;
mod button;
mod callout;
mod chart;
mod copy;
mod empty;
mod file;
mod form;
mod header;
mod icon;
mod input;
mod json;
mod notice;
mod selection;
mod sparkline;
mod table;
mod tabs;
mod text;
mod tile;
mod time;

pub(crate) use attachments::*;
pub use badge::*;
pub(crate) use bars::*;
pub use button::*;
pub use callout::*;
pub(crate) use chart::*;
pub(crate) use copy::*;
pub use empty::*;
pub(crate) use file::*;
pub(crate) use form::*;
pub use header::*;
pub(crate) use icon::*;
pub use input::*;
pub(crate) use json::*;
pub(crate) use notice::*;
pub(crate) use selection::*;
pub(crate) use sparkline::*;
pub use table::*;
pub use tabs::*;
pub use text::*;
pub(crate) use tile::*;
pub use time::*;

/// For the two elements whose text Leptos writes as it stands: `title` and `textarea`.
fn escape_html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}

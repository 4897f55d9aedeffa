//! The parts that pages are made of. Each has a partial of the same name in `style/`.

mod badge;
mod dialog;
mod empty;
mod form;
mod header;
mod icon;
mod json;
mod notice;
mod sparkline;
mod tile;
mod time;

pub(crate) use badge::StateBadge;
pub(crate) use dialog::Confirm;
pub(crate) use empty::{Empty, Problem};
pub(crate) use form::{Field, OperationForm, TextArea};
pub(crate) use header::{Brand, PageHeader, PageTitle};
pub(crate) use icon::Icon;
pub(crate) use json::{JsonView, for_editing};
pub(crate) use notice::NoticeBar;
pub(crate) use sparkline::Sparkline;
pub(crate) use tile::Tile;
pub(crate) use time::Time;

/// For the two elements whose text Leptos writes as it stands: `title` and `textarea`.
fn escape_html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}

//! Items: lists and searches, causes, bulk actions, and the page of one.

mod bulk_form;
mod causes;
mod details;
mod list;
mod processed;
mod progress;
mod scope;
mod table;
mod timeline;

pub(crate) use bulk_form::new_bulk_action;
pub(super) use causes::cause_table;
pub(crate) use details::item;
pub(crate) use list::{broken_items, list};
pub(super) use processed::processed;
pub(crate) use progress::{Progress, bulk_actions};

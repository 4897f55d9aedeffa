//! One page of a list.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The `cursor` of the next page, if there is one.
    pub next: Option<String>,
    /// The database's time. Ages are measured from it, never from a node's or a browser's clock.
    pub as_of: DateTime<Utc>,
    /// How many items were looked at for this page. For what is set aside, how many match in all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub searched: Option<u64>,
}

impl<T> Page<T> {
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page {
            items: self.items.into_iter().map(convert).collect(),
            next: self.next,
            as_of: self.as_of,
            searched: self.searched,
        }
    }
}

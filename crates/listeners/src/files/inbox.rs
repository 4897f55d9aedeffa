//! Finding the files that match, and that have stopped changing.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use backroom_engine::store::listener_rules::matcher;
use backroom_model::{ListenerRule, Result};
use globset::GlobMatcher;

use super::folders::cannot;

/// What programs call a file while they write it, and what systems leave beside it.
const TEMPORARY: &str =
    "{.*,~*,*~,*.tmp,*.temp,*.part,*.partial,*.filepart,*.crdownload,*.download,*.swp,thumbs.db,desktop.ini}";
/// An upload makes its file well before it writes the first byte.
const EMPTY_FILES_WAIT: u32 = 10;

/// It differs after any write.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Stamp {
    modified: (i64, i64),
    size: u64,
    inode: u64,
}

impl From<&Metadata> for Stamp {
    fn from(file: &Metadata) -> Self {
        Self { modified: (file.mtime(), file.mtime_nsec()), size: file.len(), inode: file.ino() }
    }
}

pub(super) struct Inbox {
    wanted: GlobMatcher,
    temporary: GlobMatcher,
    settle: Duration,
    /// Since when each has been the same, by this node's own clock: a file server's may be wrong.
    seen: HashMap<OsString, (Stamp, Instant)>,
}

#[derive(Default)]
pub(super) struct Found {
    /// Oldest first.
    pub settled: Vec<(Stamp, OsString)>,
    pub waiting: Vec<String>,
}

impl Inbox {
    pub fn new(rule: &ListenerRule) -> Result<Self> {
        Ok(Self {
            wanted: matcher(&rule.pattern)?,
            temporary: matcher(TEMPORARY)?,
            settle: rule.settle.0,
            seen: HashMap::new(),
        })
    }

    pub fn scan(&mut self, directory: &Path) -> Result<Found> {
        let (mut earlier, mut found) = (std::mem::take(&mut self.seen), Found::default());
        for entry in directory.read_dir().map_err(cannot("read", directory))? {
            let entry = entry.map_err(cannot("read", directory))?;
            let name = entry.file_name();
            if !self.wanted.is_match(&name) || self.temporary.is_match(&name) {
                continue;
            }
            // A link is taken only to be set aside.
            let Some(file) = entry.metadata().ok().filter(|file| file.is_file() || file.is_symlink()) else {
                continue;
            };
            let stamp = Stamp::from(&file);
            let since =
                earlier.remove(&name).filter(|seen| seen.0 == stamp).map_or_else(Instant::now, |seen| seen.1);
            if since.elapsed() >= self.settle * if stamp.size == 0 { EMPTY_FILES_WAIT } else { 1 } {
                found.settled.push((stamp, name.clone()));
            } else {
                found.waiting.push(format!("{} may still be changing", name.display()));
            }
            self.seen.insert(name, (stamp, since));
        }
        found.settled.sort();
        Ok(found)
    }
}

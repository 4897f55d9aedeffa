//! A file listener's folders, and the moves between them. Others write there too, so no link is followed.
//!
//! ```text
//! inbox/orders.csv
//! inbox/work_NAME/FOLDER/orders.csv
//! inbox/work_NAME/completed/FOLDER/orders.csv, and FOLDER.report.txt beside it
//! ```

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use backroom_model::{Error, Result};
use chrono::{DateTime, Utc};

use super::inbox::Stamp;

const COMPLETED: &str = "completed";
const FAILED: &str = "failed";

pub(super) fn cannot(verb: &str, path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| {
        Error::new(
            backroom_model::ErrorKind::Unavailable,
            format!("cannot {verb} {}: {cause}", path.display()),
        )
    }
}

/// Whatever another node has done first counts as done.
fn unless(kind: ErrorKind, result: io::Result<()>) -> io::Result<()> {
    result.or_else(|cause| if cause.kind() == kind { Ok(()) } else { Err(cause) })
}

pub(crate) struct WorkFile {
    pub folder: String,
    pub name: String,
    pub size: u64,
    pub path: PathBuf,
    pub is_gone: bool,
}

pub(super) struct Folders {
    pub directory: PathBuf,
    work: PathBuf,
}

/// With its links resolved, even if its last part is yet to be made.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    path.canonicalize().or_else(|cause| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) if !path.is_symlink() => Ok(parent.canonicalize()?.join(name)),
        _ => Err(cause),
    })
}

fn make(folder: &Path) -> Result<()> {
    unless(ErrorKind::AlreadyExists, fs::create_dir(folder)).map_err(cannot("make", folder))?;
    let is_real = folder.symlink_metadata().map_err(cannot("read", folder))?.is_dir();
    is_real
        .then_some(())
        .ok_or_else(|| Error::invalid(format!("{} must be a folder, and no link", folder.display())))
}

fn write_anew(path: &Path, parts: &[&[u8]]) -> io::Result<File> {
    unless(ErrorKind::NotFound, fs::remove_file(path))?;
    let mut file = File::create_new(path)?;
    parts.iter().try_for_each(|part| file.write_all(part)).map(|()| file)
}

impl Folders {
    pub fn prepare(given: &Path, listener: &str, allowed: &[PathBuf]) -> Result<Self> {
        // Of a folder that is not allowed, not even whether it exists is told.
        let refusal = || {
            let cure = "name it in this node's own --rules file, or start the node with --allow-folder";
            Error::invalid(format!("this node does not allow the folder {}: {cure}", given.display()))
        };
        let directory = resolve(given).map_err(|cause| match allowed.iter().any(|root| root == given) {
            true => cannot("find", given)(cause),
            false => refusal(),
        })?;
        if !allowed.iter().any(|root| resolve(root).is_ok_and(|root| directory.starts_with(root))) {
            return Err(refusal());
        }
        let work = directory.join(format!("work_{listener}"));
        [&directory, &work, &work.join(COMPLETED), &work.join(FAILED)]
            .into_iter()
            .try_for_each(|folder| make(folder))?;
        Ok(Self { directory, work })
    }

    pub fn work_as_text(&self) -> String {
        self.work.to_string_lossy().into_owned()
    }

    pub fn check_writable(&self) -> Result<()> {
        let check = |folder: &PathBuf| {
            nix::unistd::access(folder, nix::unistd::AccessFlags::W_OK)
                .map_err(|cause| cannot("write in", folder)(cause.into()))
        };
        [&self.directory, &self.work].into_iter().try_for_each(check)
    }

    /// Moves files into the work folder. Returns their folders, and why any could not be moved.
    pub fn claim(&self, files: &[(Stamp, OsString)]) -> Result<(Vec<String>, Vec<String>)> {
        self.check_writable()?;
        let (mut claimed, mut stuck) = (Vec::new(), Vec::new());
        for (stamp, name) in files {
            let from = self.directory.join(name);
            if !from.symlink_metadata().is_ok_and(|file| Stamp::from(&file) == *stamp) {
                continue;
            }
            let time = DateTime::<Utc>::from(SystemTime::now()).format("%Y%m%d-%H%M%S-%6f");
            let folder = format!("{time}-{:08x}", fastrand::u32(..));
            let own = self.work.join(&folder);
            fs::create_dir(&own).map_err(cannot("make", &own))?;
            match fs::rename(&from, own.join(name)) {
                Ok(()) => claimed.push(folder),
                Err(cause) => {
                    stuck.extend(
                        (cause.kind() != ErrorKind::NotFound)
                            .then(|| format!("{} cannot be moved: {cause}", name.display())),
                    );
                    let _ = fs::remove_dir(&own);
                }
            }
        }
        // After a power cut, a file whose items were committed must not be back in the directory.
        for folder in claimed
            .iter()
            .map(|folder| self.work.join(folder))
            .chain([self.work.clone(), self.directory.clone()])
        {
            // Some network file systems refuse this, and need none.
            let _ = File::open(folder).and_then(|folder| folder.sync_all());
        }
        Ok((claimed, stuck))
    }

    /// In the order in which they were claimed.
    pub fn in_work(&self) -> Result<BTreeSet<String>> {
        make(&self.work)?;
        Ok(own_folders(&self.work)?.filter_map(|entry| entry.file_name().into_string().ok()).collect())
    }

    /// `None` if no file is known of, and there is none: another node has filed it, or its claim never came to the rename.
    pub fn file_in(&self, folder: &str, known_name: Option<String>) -> Option<WorkFile> {
        let (own, folder) = (self.work.join(folder), folder.to_owned());
        // A person who mends a file may leave others beside it.
        let is_it = |entry: &fs::DirEntry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            known_name.as_ref().map_or(!name.starts_with(&folder), |known| *known == name)
        };
        match (own.read_dir().into_iter().flatten().flatten().find(is_it), known_name) {
            (Some(entry), _) => {
                let (name, size) = (
                    entry.file_name().to_string_lossy().into_owned(),
                    entry.metadata().map_or(0, |file| file.len()),
                );
                Some(WorkFile { folder, name, size, path: entry.path(), is_gone: false })
            }
            (None, Some(name)) => {
                Some(WorkFile { folder, path: own.join(&name), name, size: 0, is_gone: true })
            }
            (None, None) => fs::remove_dir(own).ok().and(None),
        }
    }

    /// Puts an operator's text in a file's place, and keeps the first version beside it.
    pub fn mend(file: &WorkFile, text: &[u8]) -> io::Result<()> {
        let [original, mended] = ["original", "mended"]
            .map(|ending| file.path.with_file_name(format!("{}.{ending}", file.folder)));
        if !file.is_gone && original.symlink_metadata().is_err() {
            fs::hard_link(&file.path, &original).or_else(|_| fs::copy(&file.path, &original).map(drop))?;
        }
        // The mark says that it is UTF-8 now, whatever the rule or the file's own first line says.
        write_anew(&mended, &["\u{feff}".as_bytes(), text])?.sync_all()?;
        fs::rename(mended, &file.path)
    }

    pub fn file_away(&self, folder: &str, is_completed: bool, report: &str) -> Result<()> {
        let (own, to) =
            (self.work.join(folder), self.work.join(if is_completed { COMPLETED } else { FAILED }));
        make(&to)?;
        let written = write_anew(&own.join(format!("{folder}.report.txt")), &[report.as_bytes()]);
        let moved = unless(ErrorKind::AlreadyExists, written.map(drop))
            .and_then(|()| fs::rename(&own, to.join(folder)));
        unless(ErrorKind::NotFound, moved).map_err(cannot("file", &own))
    }

    /// Brings a failed file back, if it is on this node's disk.
    pub fn reopen(&self, folder: &str) -> Result<()> {
        let failed = self.work.join(FAILED).join(folder);
        unless(ErrorKind::NotFound, fs::rename(&failed, self.work.join(folder)))
            .map_err(cannot("move", &failed))
    }

    /// Returns why any could not be deleted.
    pub fn delete_completed(&self, age: Duration) -> Result<Vec<String>> {
        let completed = self.work.join(COMPLETED);
        make(&completed)?;
        let is_old = |entry: &fs::DirEntry| {
            entry
                .metadata()
                .and_then(|own| own.modified())
                .is_ok_and(|at| at.elapsed().is_ok_and(|since| since > age))
        };
        let delete = |entry: fs::DirEntry| {
            unless(ErrorKind::NotFound, fs::remove_dir_all(entry.path()))
                .map_err(cannot("delete", &entry.path()))
        };
        Ok(own_folders(&completed)?
            .filter(is_old)
            .filter_map(|entry| Some(delete(entry).err()?.message))
            .collect())
    }
}

/// Those that a claim made, and none that a person has put there.
fn own_folders(parent: &Path) -> Result<impl Iterator<Item = fs::DirEntry> + use<>> {
    let is_own = |entry: &fs::DirEntry| {
        let name = entry.file_name();
        let lengths = name.as_encoded_bytes().split(|byte| *byte == b'-').map(<[u8]>::len);
        lengths.eq([8, 6, 6, 8]) && entry.file_type().is_ok_and(|kind| kind.is_dir())
    };
    Ok(parent.read_dir().map_err(cannot("read", parent))?.flatten().filter(is_own))
}

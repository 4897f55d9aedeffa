//! The user's mail, reached through Dovecot's files and so independently of any IMAP client.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use crate::Dovecot;

/// An ordinary mail with the subject `Order NUMBER`.
pub fn mail(number: usize) -> String {
    format!(
        "From: Ada <ada@customers.example>\r\nTo: orders@shop.example\r\nSubject: Order {number}\r\n\
         Date: Fri, 1 Jan 2027 09:30:00 +0100\r\nMessage-ID: <{number}@customers.example>\r\n\r\n\
         Please send {number}.\r\n"
    )
}

impl Dovecot {
    pub fn deliver(&self, raw: impl AsRef<[u8]>) {
        self.deliver_to("INBOX", "", raw);
    }

    /// `flags` are Maildir's letters: `S` for seen, `T` for deleted. The folder must exist.
    pub fn deliver_to(&self, folder: &str, flags: &str, raw: impl AsRef<[u8]>) {
        // Dovecot numbers new mail by the time that its name begins with.
        let name = format!("{}.test", 1_700_000_000 + self.delivered.fetch_add(1, Ordering::Relaxed));
        let folder = self.maildir(folder);
        let draft = folder.join("tmp").join(&name);
        fs::write(&draft, raw).expect("the folder exists");
        self.hand_over(&draft);
        let place = if flags.is_empty() { format!("new/{name}") } else { format!("cur/{name}:2,{flags}") };
        fs::rename(draft, folder.join(place)).expect("the folder exists");
    }

    pub fn create_folder(&self, folder: &str) {
        for part in ["", "tmp", "new", "cur"] {
            let path = self.maildir(folder).join(part);
            fs::create_dir_all(&path).expect("the temporary folder takes a folder");
            self.hand_over(&path);
        }
    }

    /// 0 for a folder that does not exist.
    pub fn count(&self, folder: &str) -> usize {
        self.files(folder).len()
    }

    pub fn count_seen(&self, folder: &str) -> usize {
        self.flags(folder).iter().filter(|flags| flags.contains('S')).count()
    }

    /// The letters of each mail, oldest first.
    pub fn flags(&self, folder: &str) -> Vec<String> {
        let flags = |file: &PathBuf| name_of(file).split_once(":2,").unwrap_or_default().1.to_owned();
        self.files(folder).iter().map(flags).collect()
    }

    /// `index` counts from the oldest that is there, which is 0.
    pub fn remove(&self, folder: &str, index: usize) {
        fs::remove_file(&self.files(folder)[index]).expect("the mail is there");
    }

    /// Leaves a mail listed that Dovecot cannot read.
    pub fn damage(&self, folder: &str, index: usize) {
        fs::set_permissions(&self.files(folder)[index], fs::Permissions::from_mode(0o000))
            .expect("the mail is there");
    }

    /// Restarts it with a new UIDVALIDITY and new UIDs, as after a restore from a backup.
    pub fn renumber(&mut self, folder: &str) {
        self.stop();
        for file in entries(&self.maildir(folder)).chain(entries(&self.maildir("INBOX"))) {
            let (name, is_own) = (name_of(&file), file.parent() == Some(&self.maildir(folder)));
            let is_numbering = name.starts_with("dovecot-uidlist") || name.starts_with("dovecot.index");
            if is_own && is_numbering || name.starts_with("dovecot.list.index") {
                let _ = fs::remove_file(file);
            }
        }
        self.restart();
    }

    fn files(&self, folder: &str) -> Vec<PathBuf> {
        let folder = self.maildir(folder);
        let mut files: Vec<_> = entries(&folder.join("new")).chain(entries(&folder.join("cur"))).collect();
        // A mail that Dovecot renames meanwhile may be listed twice.
        let identity = |file: &PathBuf| name_of(file).split(':').next().unwrap_or_default().to_owned();
        files.sort_by_cached_key(identity);
        files.dedup_by_key(|file| identity(file));
        files
    }

    fn maildir(&self, folder: &str) -> PathBuf {
        if folder == "INBOX" { self.path("mail") } else { self.path(&format!("mail/.{folder}")) }
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn name_of(file: &Path) -> &str {
    file.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

//! Reading one file, on a thread of its own that a restart can leave behind.
//!
//! The file is first read through without queueing anything, so that it is either refused whole or taken to its end.

use std::cmp::Ordering;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;

use backroom_engine::NewItem;
use backroom_model::text::{counted, thousands};
use backroom_model::{FileFormat, ItemFor, ListenerRule};
use backroom_records::{Bad, Record, Unreadable};
use backroom_sources::{Attachment, Content};
use nix::fcntl::OFlag;
use sha2::{Digest, Sha256};
use tokio::sync::mpsc::{self, Receiver, Sender};

use super::WorkFile;
use super::inbox::Stamp;
use crate::store::intake::item_of;

const BATCH_RECORDS: u64 = 2000;
const BATCH_BYTES: usize = 4 << 20;
const LARGEST_WHOLE_FILE: u64 = 50 << 20;
/// A payload's limit, less room for its other fields.
const LARGEST_RECORDS: usize = (16 << 20) - 4096;
pub(super) const LARGEST_KEPT: u64 = 1 << 20;

/// They come in this order, unless an error comes first.
pub(super) enum Step {
    Hashed([u8; 32], Stamp),
    Surveyed(Survey),
    Batch(Batch),
}

#[derive(Default)]
pub(crate) struct Survey {
    pub records: u64,
    pub understood_as: String,
}

#[derive(Default)]
pub(crate) struct Batch {
    /// How far it moves the checkpoint.
    pub records: u64,
    /// Of all the records up to there.
    pub digest: Vec<u8>,
    pub items: Vec<NewItem>,
    pub lines: Vec<i64>,
    pub bad: Vec<(i64, Option<FileFormat>, Bad)>,
    /// The one item of `item_for = "file"`.
    pub whole: Option<Content>,
    pub is_last: bool,
}

/// How many records have been queued or set aside, and their digest.
#[derive(Clone)]
pub(crate) struct Checkpoint {
    pub records: u64,
    pub digest: Vec<u8>,
}

pub(super) type Steps = Receiver<Result<Step, Unreadable>>;

/// It goes on after what is `done`, and stops when the receiver is dropped.
pub(super) fn start(file: Arc<WorkFile>, rule: Arc<ListenerRule>, done: Checkpoint) -> Steps {
    let (sender, steps) = mpsc::channel(1);
    std::thread::spawn(move || {
        if let Err(error) = read(&file, &rule, &done, &sender) {
            let _ = sender.blocking_send(Err(error));
        }
    });
    steps
}

pub(super) fn open(path: &Path) -> Result<File, Unreadable> {
    if !path.symlink_metadata().map_err(Unreadable::Io)?.is_file() {
        return Err(Unreadable::Refused(
            "it is a link, and no link is followed. Put the file itself in the folder".to_owned(),
        ));
    }
    File::options()
        .read(true)
        .custom_flags((OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK).bits())
        .open(path)
        .map_err(Unreadable::Io)
}

fn read(
    work: &WorkFile,
    rule: &ListenerRule,
    done: &Checkpoint,
    steps: &Sender<Result<Step, Unreadable>>,
) -> Result<(), Unreadable> {
    let file = open(&work.path)?;
    let stamp = Stamp::from(&file.metadata().map_err(Unreadable::Io)?);
    let send = |step: Step| {
        steps.blocking_send(Ok(step)).map_err(|_| Unreadable::Io(io::ErrorKind::Interrupted.into()))
    };
    let from_the_start = || (&file).rewind().map(|()| &file).map_err(Unreadable::Io);
    let digest = hash(&file, || steps.is_closed()).map_err(Unreadable::Io)?;
    send(Step::Hashed(digest, stamp))?;
    if rule.item_for == ItemFor::File {
        let whole = whole(work, rule, from_the_start()?, digest)?;
        send(Step::Surveyed(Survey { records: 1, understood_as: "one item for the file".to_owned() }))?;
        return send(Step::Batch(Batch {
            records: 1,
            lines: vec![1],
            whole: Some(whole),
            is_last: true,
            ..Batch::default()
        }));
    }
    let format = format_of(rule, &work.name)?;
    send(Step::Surveyed(survey(rule, &work.name, from_the_start()?, |_| !steps.is_closed())?))?;

    let (mut batch, mut bytes, mut read, mut sent) = (Batch::default(), 0, 0, Ok(()));
    let (mut so_far, mut is_the_same) = (Sha256::new(), done.records == 0);
    backroom_records::read(rule, format, from_the_start()?, |record| {
        if batch.records >= BATCH_RECORDS || bytes >= BATCH_BYTES {
            batch.digest = so_far.clone().finalize().to_vec();
            (sent, bytes) = (send(Step::Batch(std::mem::take(&mut batch))), 0);
        }
        so_far.update(record.content.as_ref().map_or_else(|bad| &bad.text, |good| &good.payload));
        read += 1;
        match read.cmp(&done.records) {
            Ordering::Less => return true,
            Ordering::Equal => is_the_same = *so_far.clone().finalize() == *done.digest,
            Ordering::Greater => bytes += batch.add(rule, format, record),
        }
        is_the_same && sent.is_ok()
    })?;
    if !is_the_same {
        return Err(Unreadable::Refused(
            "it no longer starts with the records that were taken from it, under this rule".to_owned(),
        ));
    }
    sent.and_then(|()| send(Step::Batch(Batch { is_last: true, ..batch })))
}

impl Batch {
    /// Returns the bytes that it adds.
    fn add(&mut self, rule: &ListenerRule, format: FileFormat, Record { line, content }: Record) -> usize {
        let (line, bytes) =
            (line as i64, content.as_ref().map_or_else(|bad| bad.text.len(), |good| good.payload.len()));
        self.records += 1;
        match content.map(|good| (item_of(rule, &good.payload, good.key), good.payload)) {
            Ok((Ok(item), _)) => {
                self.items.push(item);
                self.lines.push(line);
            }
            Ok((Err(reason), text)) => self.bad.push((line, None, Bad { reason, text })),
            Err(bad) => self.bad.push((line, Some(format), bad)),
        }
        bytes
    }
}

fn hash(mut file: &File, is_unwanted: impl Fn() -> bool) -> io::Result<[u8; 32]> {
    let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hasher.finalize().into()),
            _ if is_unwanted() => return Err(io::ErrorKind::Interrupted.into()),
            length => hasher.update(&buffer[..length]),
        }
    }
}

fn format_of(rule: &ListenerRule, name: &str) -> Result<FileFormat, Unreadable> {
    let cure = "give the rule a format, or item_for = \"file\" to take it as it is";
    backroom_records::format_of(rule, name)
        .ok_or_else(|| Unreadable::Refused(format!("its name does not say what format it is in: {cure}")))
}

/// Reads a file through, and refuses it if the rule would not take it. `each` says whether to go on.
pub(crate) fn survey(
    rule: &ListenerRule,
    name: &str,
    file: impl Read + Seek,
    mut each: impl FnMut(&Record) -> bool,
) -> Result<Survey, Unreadable> {
    let (mut records, mut bad, mut first) = (0, 0, String::new());
    let understood_as = backroom_records::read(rule, format_of(rule, name)?, file, |record| {
        records += 1;
        if let Err(Bad { reason, .. }) = &record.content {
            bad += 1;
            if first.is_empty() {
                first = format!("line {}: {reason}", record.line);
            }
        }
        each(&record)
    })?;
    let why = match bad {
        0 => return Ok(Survey { records, understood_as }),
        1 if records == 1 => return Err(Unreadable::Refused(first)),
        _ if bad == records => format!("none of its {} can be read", counted(records, "record")),
        _ if rule.all_or_nothing || rule.item_for == ItemFor::File => {
            format!("it is all or nothing, and has {}", counted(bad, "bad record"))
        }
        _ if bad > rule.max_bad_records.into() => {
            format!("it has {} bad records, and max_bad_records is {}", thousands(bad), rule.max_bad_records)
        }
        _ => return Ok(Survey { records, understood_as }),
    };
    Err(Unreadable::Refused(format!("{why}. The first is at {first}")))
}

fn whole(work: &WorkFile, rule: &ListenerRule, file: &File, digest: [u8; 32]) -> Result<Content, Unreadable> {
    let too_large = |what: &str| {
        Unreadable::Refused(format!("{what}, which is too much for one item: use item_for = \"record\""))
    };
    let mut content = Vec::new();
    if file.take(LARGEST_WHOLE_FILE + 1).read_to_end(&mut content).map_err(Unreadable::Io)? as u64
        > LARGEST_WHOLE_FILE
    {
        return Err(too_large("it has more than 50 MiB"));
    }
    let sha256 = digest.map(|byte| format!("{byte:02x}")).concat();
    let mut payload =
        format!("{{\"file\":{},\"sha256\":\"{sha256}\"", serde_json::Value::from(work.name.as_str()));
    let may_be_prose = rule.format.is_none() && work.name.to_lowercase().ends_with(".txt");
    if !may_be_prose && backroom_records::format_of(rule, &work.name).is_some() {
        payload += ",\"records\":[";
        survey(rule, &work.name, io::Cursor::new(&content), |record| {
            payload.extend(record.content.iter().flat_map(|good| [&good.payload, ","]));
            payload.len() <= LARGEST_RECORDS
        })?;
        payload = format!("{}]", payload.trim_end_matches(','));
    }
    if payload.len() > LARGEST_RECORDS {
        return Err(too_large("its records come to more than 16 MiB"));
    }
    let attachment =
        Attachment { name: work.name.clone(), content_type: "application/octet-stream".to_owned(), content };
    Ok(Content { payload: payload + "}", key: None, attachments: vec![attachment] })
}

//! Listening to a folder.
//!
//! A rename gives each file to one node, and a folder of its own in the work folder. What is in there is
//! what is left to do, so taking over from a node that died is no special case.

mod folders;
mod inbox;
mod reader;
mod taking;

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use backroom_model::text::counted;
use backroom_model::{Error, ListenerNodeState, Result, RunsOn};

use folders::Folders;
pub(crate) use folders::WorkFile;
use inbox::Inbox;
pub(crate) use reader::{Batch, Checkpoint, survey};

use crate::intake::Intake;
use crate::store::files::{self, Unfiled};

const SCAN_PERIOD: Duration = Duration::from_millis(400);
const TIDY_PERIOD: Duration = Duration::from_secs(60);
/// How long a file that cannot go on is left alone.
const PUT_OFF: Duration = Duration::from_secs(2);
/// So many files are moved, and made durable, at a time.
const CLAIM: usize = 50;

/// Runs what may block, as any call on a network folder can. A restart does not wait for it.
async fn on_disk<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)?
}

async fn prepare(intake: &Intake) -> Result<Arc<Folders>> {
    let (shared, rule, name) = (intake.shared.clone(), intake.rule.clone(), intake.name.clone());
    on_disk(move || {
        Folders::prepare(&rule.directory.clone().unwrap_or_default(), &name, &shared.allowed).map(Arc::new)
    })
    .await
}

struct Watcher<'a> {
    intake: &'a mut Intake,
    folders: Arc<Folders>,
    /// By folder: until when, and why.
    put_off: HashMap<String, (Instant, String)>,
}

pub(crate) async fn listen(intake: &mut Intake) -> Result<Infallible> {
    let (folders, rule) = (prepare(intake).await?, intake.rule.clone());
    let (mut inbox, mut tidy_at, mut undeleted) = (Inbox::new(&rule)?, Instant::now(), Vec::new());
    let mut watcher = Watcher { intake, folders: folders.clone(), put_off: HashMap::new() };
    loop {
        watcher.finish_work().await?;
        let (started, directory) = (Instant::now(), folders.directory.clone());
        let scanned = on_disk(move || inbox.scan(&directory).map(|found| (inbox, found))).await?;
        let (pause, mut found) = (SCAN_PERIOD.max(started.elapsed() * 5), scanned.1);
        inbox = scanned.0;
        for files in found.settled.chunks(CLAIM) {
            watcher.intake.until_room().await?;
            let (folders, files) = (folders.clone(), files.to_vec());
            let (claimed, stuck) = on_disk(move || folders.claim(&files)).await?;
            found.waiting.extend(stuck);
            for folder in claimed {
                watcher.take(folder, None).await?;
            }
        }
        if let Some(age) = rule.delete_completed_after.filter(|_| tidy_at <= Instant::now()) {
            let folders = folders.clone();
            undeleted = on_disk(move || folders.delete_completed(age.0)).await?;
            tidy_at = Instant::now() + age.0.min(TIDY_PERIOD);
        }
        found.waiting.extend_from_slice(&undeleted);
        watcher.say_why_idle(found.waiting);
        tokio::time::sleep(pause).await;
    }
}

impl Watcher<'_> {
    /// Goes on with the files that were left half done, or that an operator has asked for again.
    async fn finish_work(&mut self) -> Result<()> {
        let (id, folders, work) = (self.intake.id, self.folders.clone(), self.folders.work_as_text());
        let unfiled =
            self.intake.call(async move |connection| files::unfiled(connection, id, &work).await).await?;
        let open: Vec<String> =
            unfiled.iter().filter(|file| !file.has_ended).map(|file| file.folder.clone()).collect();
        let look = move || {
            let stuck: HashMap<_, _> = open
                .into_iter()
                .filter_map(|folder| folders.reopen(&folder).err().map(|error| (folder, error.message)))
                .collect();
            Ok((folders.in_work()?, stuck))
        };
        let (in_work, stuck) = on_disk(look).await?;
        self.put_off.retain(|folder, _| in_work.contains(folder));
        let mut names: BTreeMap<String, Option<String>> =
            in_work.into_iter().map(|folder| (folder, None)).collect();
        for Unfiled { folder, name, has_ended, node } in unfiled {
            // Where each node may have a disk of its own, only the one that had a file can tell that it has gone.
            let should_be_here =
                self.intake.rule.runs_on == RunsOn::One || node == self.intake.shared.host.name();
            if let Some(reason) = stuck.get(&folder) {
                self.put_off.insert(folder, (Instant::now(), reason.clone()));
            } else if names.contains_key(&folder) || should_be_here && !has_ended {
                names.insert(folder, Some(name));
            } else if has_ended {
                self.intake
                    .call(async move |connection| files::mark_filed(connection, &folder).await)
                    .await?;
            }
        }
        for (folder, name) in names {
            if self.put_off.get(&folder).is_none_or(|(until, _)| *until <= Instant::now()) {
                self.take(folder, name).await?;
            }
        }
        Ok(())
    }

    async fn take(&mut self, folder: String, known_name: Option<String>) -> Result<()> {
        match taking::take(self.intake, &self.folders, &folder, known_name).await? {
            Some(reason) => self.put_off.insert(folder, (Instant::now() + PUT_OFF, reason)),
            None => self.put_off.remove(&folder),
        };
        Ok(())
    }

    fn say_why_idle(&self, mut waiting: Vec<String>) {
        waiting.extend(self.put_off.values().map(|(_, reason)| reason.clone()));
        let (state, detail) = match (waiting.iter().min(), waiting.len()) {
            (None, _) => {
                (ListenerNodeState::Listening, crate::store::listeners::source_of(&self.intake.rule))
            }
            (Some(first), 1) => (ListenerNodeState::Waiting, first.clone()),
            (Some(first), all) => (
                ListenerNodeState::Waiting,
                format!("{first}, and {} too", counted(all as u64 - 1, "other file")),
            ),
        };
        self.intake.say(state, &detail);
    }
}

pub(crate) async fn test(intake: &Intake) -> Result<String> {
    let (folders, mut inbox) = (prepare(intake).await?, Inbox::new(&intake.rule)?);
    on_disk(move || {
        let found = inbox.scan(&folders.directory)?;
        folders.check_writable()?;
        let matching = counted((found.settled.len() + found.waiting.len()) as u64, "matching file");
        Ok(format!("it can read and write {}, which has {matching}", folders.directory.display()))
    })
    .await
}

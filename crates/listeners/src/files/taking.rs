//! Seeing one file of the work folder through to the completed or the failed ones.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use backroom_engine::Timeline;
use backroom_model::text::{counted, thousands};
use backroom_model::{Duplicates, ErrorKind, ListenerNodeState, Result};
use backroom_records::Unreadable;
use serde_json::json;

use super::folders::Folders;
use super::inbox::Stamp;
use super::reader::{self, Checkpoint, LARGEST_KEPT, Step, Survey};
use super::{WorkFile, on_disk};
use crate::intake::Intake;
use crate::store::files::{self, Opened, Reading};
use crate::store::intake::Target;

const CHANGED: &str =
    "it changed while it was being read: have its writer use a temporary name, or raise settle";
/// The seconds for which an error of the disk may pass by itself.
const PATIENCE: f64 = 600.0;

enum Outcome {
    Taken,
    Refused(String),
    PutOff(String),
    /// Another node has taken it over.
    Lost,
}

struct Taking<'a> {
    intake: &'a mut Intake,
    work: Arc<WorkFile>,
    file: Box<Reading>,
    /// As the file was when its reading began.
    stamp: Option<Stamp>,
    timeline: Timeline,
}

/// Returns why it must wait, if it must.
pub(super) async fn take(
    intake: &mut Intake,
    folders: &Arc<Folders>,
    folder: &str,
    known_name: Option<String>,
) -> Result<Option<String>> {
    let (own, name) = (folders.clone(), folder.to_owned());
    let Some(work) = on_disk(move || Ok(own.file_in(&name, known_name).map(Arc::new))).await? else {
        return Ok(None);
    };
    let (target, node, place, file) =
        (intake.target(), intake.shared.host.id(), folders.work_as_text(), &*work);
    let arrival = match intake
        .call(async move |connection| files::open(connection, target, node, &place, file).await)
        .await?
    {
        Opened::Elsewhere => return Ok(None),
        Opened::Ended(arrival) => arrival,
        Opened::Reading(file) => {
            let (arrival, taking) = (
                file.arrival,
                Taking { intake, work: work.clone(), file, stamp: None, timeline: Timeline::default() },
            );
            match taking.end().await? {
                Outcome::Lost => return Ok(None),
                Outcome::PutOff(reason) => return Ok(Some(format!("{}: {reason}", work.name))),
                Outcome::Taken | Outcome::Refused(_) => arrival,
            }
        }
    };
    let (is_taken, report) =
        intake.call(async move |connection| files::report(connection, arrival).await).await?;
    let (folders, name) = (folders.clone(), folder.to_owned());
    if let Err(error) = on_disk(move || folders.file_away(&name, is_taken, &report)).await {
        return Ok(Some(error.message));
    }
    intake.call(async move |connection| files::mark_filed(connection, folder).await).await.map(|()| None)
}

impl Taking<'_> {
    async fn end(mut self) -> Result<Outcome> {
        let outcome = self.read().await?;
        let (listener, file, arrival) =
            (self.intake.id, &*self.file, (self.file.arrival, self.work.name.as_str()));
        match &outcome {
            Outcome::Taken => self.intake.note(&self.timeline, arrival, None),
            Outcome::PutOff(reason) => {
                self.intake
                    .call(async move |connection| files::explain_wait(connection, file.arrival, reason).await)
                    .await?
            }
            Outcome::Refused(reason) => {
                let reason = &match file.done.records {
                    0 => reason.clone(),
                    done => format!(
                        "{reason}. Its first {} were taken, and a retry goes on after those",
                        counted(done, "record")
                    ),
                };
                let work = self.work.clone();
                let kept = on_disk(move || Ok(small_content(&work))).await?;
                if !self
                    .intake
                    .call(async move |connection| {
                        files::refuse(connection, listener, file, reason, kept).await
                    })
                    .await?
                {
                    return Ok(Outcome::Lost);
                }
                self.intake.note(&self.timeline, arrival, Some(reason));
            }
            Outcome::Lost => {}
        }
        Ok(outcome)
    }

    async fn read(&mut self) -> Result<Outcome> {
        if self.work.is_gone && self.file.mended.is_none() {
            return Ok(Outcome::Refused("it has gone from its folder".to_owned()));
        }
        if let Some(outcome) = self.wait_for_before_file().await? {
            return Ok(outcome);
        }
        if let Some(text) = self.file.mended.take() {
            let work = self.work.clone();
            if let Err(cause) = on_disk(move || Ok(Folders::mend(&work, &text))).await? {
                return Ok(self.judge(Unreadable::Io(cause)));
            }
        }
        self.intake.say(ListenerNodeState::Working, &format!("{}: checking it", self.work.name));
        self.timeline.step("Check for duplicates");
        let (mut steps, mut survey) = (
            reader::start(self.work.clone(), Arc::new(self.file.rule.clone()), self.file.done.clone()),
            Survey::default(),
        );
        while let Some(step) = steps.recv().await {
            let outcome = match step {
                Err(error) => Some(self.judge(error)),
                Ok(Step::Hashed(digest, stamp)) => {
                    self.stamp = Some(stamp);
                    self.identify(&digest).await?
                }
                Ok(Step::Surveyed(found)) => {
                    survey = found;
                    self.begin(&survey).await?
                }
                Ok(Step::Batch(batch)) => self.commit(batch, &survey).await?,
            };
            if let Some(outcome) = outcome {
                return Ok(outcome);
            }
        }
        Ok(Outcome::Refused("its reader crashed on it: the node's log has more".to_owned()))
    }

    fn judge(&self, error: Unreadable) -> Outcome {
        match error {
            Unreadable::Io(cause) if self.file.age < PATIENCE => {
                Outcome::PutOff(format!("it cannot be read, and is tried again: {cause}"))
            }
            Unreadable::Io(cause) => Outcome::Refused(format!("it cannot be read: {cause}")),
            Unreadable::Refused(reason) => Outcome::Refused(reason),
        }
    }

    async fn identify(&mut self, digest: &[u8]) -> Result<Option<Outcome>> {
        let file = &*self.file;
        let earlier =
            self.intake.call(async move |connection| files::identify(connection, file, digest).await).await?;
        let refusal = earlier.map(|(earlier, is_half_taken)| {
            let same = match file.rule.duplicates {
                _ if is_half_taken => return format!("arrival {earlier} has the same name and was taken in part: retry or remove that one first"),
                Duplicates::Name => "name",
                Duplicates::Content => "content",
                _ => "name and content",
            };
            format!("it is a duplicate: arrival {earlier} had the same {same}, within {}. A retry takes it all the same", file.rule.duplicates_within)
        });
        if refusal.is_none() {
            self.timeline.step("Check of its records");
        }
        Ok(refusal.map(Outcome::Refused))
    }

    async fn begin(&mut self, survey: &Survey) -> Result<Option<Outcome>> {
        self.timeline.log(format!("Read as {}", survey.understood_as));
        let (arrival, work) = (self.file.arrival, &self.work);
        if let (Some(activity), None) = (&self.file.rule.before_file, self.file.before_item) {
            self.timeline.step(format!("Activity {activity}"));
            let payload = json!({
                "listener": self.intake.name, "arrival": arrival, "file": work.name, "path": work.path.to_string_lossy(), "records": survey.records,
            });
            let target = Target { rule: &self.file.rule, ..self.intake.target() };
            self.file.before_item = Some(
                self.intake
                    .call(async move |connection| {
                        files::queue_before(connection, target, arrival, &payload).await
                    })
                    .await?,
            );
        }
        let outcome = self.wait_for_before_file().await?;
        self.timeline.step(format!(
            "Queueing of {}",
            counted(survey.records.saturating_sub(self.file.done.records), "record")
        ));
        Ok(outcome)
    }

    /// Files keep their order while the activity runs. Once it has failed, the others go ahead.
    async fn wait_for_before_file(&self) -> Result<Option<Outcome>> {
        let Some(item) = self.file.before_item.filter(|_| self.file.done.records == 0) else {
            return Ok(None);
        };
        let mut pause = Duration::from_millis(5);
        while let Some((state, has_failed)) =
            self.intake.call(async move |connection| files::standing(connection, item).await).await?
        {
            let subject = format!("item {item} of its before_file activity");
            match state.as_str() {
                "removed" => return Ok(Some(Outcome::Refused(format!("{subject} was removed")))),
                "ready" if !has_failed => self
                    .intake
                    .say(ListenerNodeState::Waiting, &format!("{}: it waits for {subject}", self.work.name)),
                state => {
                    return Ok(Some(Outcome::PutOff(format!("it waits for {subject}, which is {state}"))));
                }
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(Duration::from_millis(500));
        }
        Ok(None)
    }

    async fn commit(&mut self, batch: reader::Batch, survey: &Survey) -> Result<Option<Outcome>> {
        self.intake.until_room().await?;
        // A writer that paused for long enough may still have it open, and the last line read may be half of one.
        let work = self.work.clone();
        if on_disk(move || Ok(work.path.symlink_metadata().ok().map(|now| Stamp::from(&now)))).await?
            != self.stamp
        {
            return Ok(Some(Outcome::Refused(CHANGED.to_owned())));
        }
        let progress = format!(
            "{}: record {} of {}",
            self.work.name,
            thousands(self.file.done.records),
            thousands(survey.records)
        );
        self.intake.say(ListenerNodeState::Working, &progress);
        if self.file.done.records == 0 {
            batch.bad.iter().take(10).for_each(|(line, _, bad)| {
                self.timeline.log(crate::intake::clean(&format!("Line {line}: {}", bad.reason)))
            });
        }
        let (records, digest, is_last, file) =
            (batch.records, batch.digest.clone(), batch.is_last, &*self.file);
        let target = Target { rule: &file.rule, ..self.intake.target() };
        let committed = self
            .intake
            .call(async move |connection| {
                files::commit(connection, target, file, batch, &survey.understood_as).await
            })
            .await;
        let is_own = match committed {
            // The rule that it began under names what has been dropped since.
            Err(error) if error.kind == ErrorKind::NotFound => {
                return Ok(Some(Outcome::Refused(error.message)));
            }
            committed => committed?,
        };
        self.intake.use_room(records as usize);
        self.file.done = Checkpoint { records: self.file.done.records + records, digest };
        Ok(if is_own { is_last.then_some(Outcome::Taken) } else { Some(Outcome::Lost) })
    }
}

/// A copy that an operator can read and edit in the console.
fn small_content(work: &WorkFile) -> Option<Vec<u8>> {
    let mut content = Vec::new();
    let size = reader::open(&work.path).ok()?.take(LARGEST_KEPT + 1).read_to_end(&mut content).ok()?;
    (size as u64 <= LARGEST_KEPT).then_some(content)
}

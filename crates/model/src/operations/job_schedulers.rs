//! Operations on job schedulers, their runs, and schedules.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{About, Done, Enabled, Operation, Overrides, Subject};
use crate::Permission::{Administer, Operate, Read};
use crate::text::counted;
use crate::{
    JobRun, JobScheduler, JobSchedulerRule, Page, RuleKind, RunStatus, Schedule, SchedulePreview,
    ScheduleTimeline, Span,
};

listing!(
    ListJobSchedulers {
        /// Words of the name, the description or the group, and `is:failing`, `is:disabled` or `is:running`.
        search: Option<String>,
    } => JobScheduler, About::get("list-job-schedulers", Read, "/job-schedulers")
);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GetJobScheduler {
    pub scheduler: String,
}

impl Operation for GetJobScheduler {
    type Reply = JobScheduler;
    const ABOUT: About = About::get("get-job-scheduler", Read, "/job-schedulers/{scheduler}");
}

change!(
    /// Declares a scheduler outside any rule set. With `sql` or `http`, it declares the rule's activity too.
    CreateJobScheduler(JobScheduler scheduler) { rule: JobSchedulerRule, sql: Option<String>, http: Option<String>, } => JobScheduler,
    About::post("create-job-scheduler", Administer, "/job-schedulers"),
    |name, created| format!("Created \"{name}\": {}.", created.description)
);
change!(
    DropJobScheduler(JobScheduler scheduler) {} => Done,
    About::post("drop-job-scheduler", Administer, "/job-schedulers/{scheduler}/drop"),
    |name, _| format!("Dropped \"{name}\".")
);
change!(
    EnableJobScheduler(JobScheduler scheduler) { reason: Option<String>, expires_in: Option<Span>, } => Enabled,
    About::post("enable-job-scheduler", Operate, "/job-schedulers/{scheduler}/enable"),
    |name, _| format!("Enabled \"{name}\". The time that it was off is not made up for.")
);
change!(
    DisableJobScheduler(JobScheduler scheduler) { reason: Option<String>, expires_in: Option<Span>, } => Enabled,
    About::post("disable-job-scheduler", Operate, "/job-schedulers/{scheduler}/disable"),
    |name, _| format!("Disabled \"{name}\". A run that has started goes on.")
);
change!(
    OverrideJobScheduler(JobScheduler scheduler) { values: Map<String, Value>, reason: Option<String>, expires_in: Option<Span>, } => Overrides,
    About::post("override-job-scheduler", Operate, "/job-schedulers/{scheduler}/override"),
    |name, reply| reply.summary(name)
);
change!(
    /// Ends the overrides of these `keys`, or all.
    ResetJobScheduler(JobScheduler scheduler) { keys: Option<Vec<String>>, } => Overrides,
    About::post("reset-job-scheduler", Operate, "/job-schedulers/{scheduler}/reset"),
    |name, reply| reply.summary(name)
);
change!(
    /// Adds a run that is due now, even to a scheduler that is disabled.
    RunJobScheduler(JobScheduler scheduler) {} => RunIds,
    About::post("run-job-scheduler", Operate, "/job-schedulers/{scheduler}/run"),
    |name, runs| match runs.ids.as_slice() {
        [id] => format!("Asked for run {id} of \"{name}\"."),
        ids => format!("Asked for {} of \"{name}\", one on each node.", counted(ids.len() as u64, "run")),
    }
);
change!(
    /// Stops the run with this `id`, or all that are waiting or going on.
    CancelRuns(JobScheduler scheduler) { id: Option<i64>, } => RunIds,
    About::post("cancel-runs", Operate, "/job-schedulers/{scheduler}/cancel"),
    |name, runs| format!("Asked for {} of \"{name}\" to be cancelled.", counted(runs.ids.len() as u64, "run"))
);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunIds {
    pub ids: Vec<i64>,
}

listing!(
    /// Newest first.
    ListRuns {
        scheduler: String,
        id: Option<i64>,
        node: Option<String>,
        status: Option<RunStatus>,
    } => JobRun, About::get("list-runs", Read, "/job-schedulers/{scheduler}/runs")
);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PreviewSchedule {
    pub schedule: Schedule,
    /// The defaults are now, and six.
    pub after: Option<DateTime<Utc>>,
    pub count: Option<u32>,
}

impl Operation for PreviewSchedule {
    type Reply = SchedulePreview;
    const ABOUT: About = About::post("preview-schedule", Read, "/schedules/preview");
}

named! {
    #[derive(Default)]
    pub enum TimelineRange {
        #[default]
        Day = "1d",
        Week = "7d",
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GetScheduleTimeline {
    #[serde(default)]
    pub range: TimelineRange,
    /// As for [`ListJobSchedulers`].
    pub search: Option<String>,
}

impl Operation for GetScheduleTimeline {
    type Reply = ScheduleTimeline;
    const ABOUT: About = About::get("get-schedule-timeline", Read, "/schedules/timeline");
}

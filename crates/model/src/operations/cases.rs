//! Operations on cases, lists of work, and service levels.

use serde::{Deserialize, Serialize};

use super::{About, Operation};
use crate::Permission::{Operate, Queue, Read};
use crate::{
    Case, CaseEvent, CaseNotice, CaseType, Chart, ChartRange, Clock, ListedCase, OpenStep, Page, Payload,
    ServiceLevel, Standing, Worklist,
};

listing!(ListCaseTypes => CaseType, About::get("list-case-types", Read, "/case-types"));
listing!(
    /// Newest first. A page may be short, or empty, and still have a `next`.
    ListCases {
        #[serde(rename = "type")]
        kind: Option<String>,
        status: Option<String>,
        open: Option<bool>,
        parent: Option<String>,
        /// An id, text, and conditions on the data, as for items.
        search: Option<String>,
    } => ListedCase, About::get("list-cases", Read, "/cases")
);
reading!(GetCase { id: String, } => Case, About::get("get-case", Read, "/cases/{id}"));
listing!(
    /// Newest first.
    ListCaseHistory { id: String, } => CaseEvent, About::get("list-case-history", Read, "/cases/{id}/history")
);

/// Creates a case, and runs it up to where it waits.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CreateCase {
    #[serde(rename = "type")]
    pub kind: String,
    pub data: Option<Payload>,
    pub parent: Option<String>,
}

impl Operation for CreateCase {
    type Reply = Case;
    const ABOUT: About = About::post("create-case", Queue, "/cases");

    fn summary(&self, case: &Case) -> String {
        format!("Created {}.", case.id)
    }
}

/// Declares a change to a case, which is refused if the case is no longer at the `version` that it gives.
macro_rules! case_change {
    ($(#[$note:meta])* $request:ident { $($(#[$field_note:meta])* $field:ident: $kind:ty,)* }, $name:literal, $path:literal, $verb:literal) => {
        $(#[$note])*
        #[derive(Clone, Debug, Default, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $request {
            pub id: String,
            pub version: Option<i64>,
            /// It goes in the case's history.
            pub note: Option<String>,
            $($(#[$field_note])* pub $field: $kind,)*
        }

        impl Operation for $request {
            type Reply = Case;
            const ABOUT: About = About::post($name, Operate, concat!("/cases/{id}/", $path));

            fn summary(&self, case: &Case) -> String {
                case.summary($verb)
            }
        }
    };
}

impl Case {
    fn summary(&self, verb: &str) -> String {
        match self.stage.as_ref().filter(|_| self.resolved_at.is_none()) {
            Some(stage) => format!("{verb} {}. It is at the stage \"{stage}\".", self.id),
            None => format!("{verb} {}. It is {}.", self.id, self.status),
        }
    }
}

case_change!(
    /// Merges `data` into the case's, or replaces that, for which it needs the `version`.
    UpdateCase { data: Option<Payload>, #[serde(default)] replace: bool, }, "update-case", "update", "Updated"
);
case_change!(
    /// Completes an assignment, cancels a wait, or passes over a step whose item is broken or removed.
    /// It needs the step's name or id only if several are open.
    AdvanceCase { step: Option<String>, step_id: Option<i64>, data: Option<Payload>, }, "advance-case", "advance", "Advanced"
);
case_change!(ApproveCase { step: Option<String>, step_id: Option<i64>, data: Option<Payload>, }, "approve-case", "approve", "Approved");
case_change!(RejectCase { step: Option<String>, step_id: Option<i64>, data: Option<Payload>, }, "reject-case", "reject", "Rejected");
case_change!(
    ReassignCase { step: Option<String>, step_id: Option<i64>, user: Option<String>, workbasket: Option<String>, },
    "reassign-case", "reassign", "Reassigned"
);
case_change!(
    /// To its own stage, an earlier one or an alternate one. With `upgrade`, under the latest version of its type.
    SendCaseBack { stage: String, #[serde(default)] upgrade: bool, }, "send-case-back", "send-back", "Sent back"
);
case_change!(ResolveCase { status: Option<String>, }, "resolve-case", "resolve", "Resolved");
case_change!(
    AttachToCase { name: String, content_type: Option<String>, base64: String, }, "attach-to-case", "attachments", "Attached a file to"
);

listing!(ListWorklists => Worklist, About::get("list-worklists", Read, "/worklists"));
listing!(
    /// That which is ready comes first, by urgency. The default `holder` is the caller.
    ListWork { holder: Option<String>, } => OpenStep, About::get("list-work", Read, "/work")
);
listing!(
    /// Newest first.
    ListNotices { holder: Option<String>, } => CaseNotice, About::get("list-notices", Read, "/notices")
);

/// Finds the most urgent work that is ready, in a user's worklist and in workbaskets, and makes it that user's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TakeNextWork {
    /// The default is the caller.
    pub user: Option<String>,
    /// The default is all of them.
    pub workbaskets: Option<Vec<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NextWork {
    /// The case's. Both are null if no work is ready.
    pub id: Option<String>,
    pub step: Option<OpenStep>,
}

impl Operation for TakeNextWork {
    type Reply = NextWork;
    const ABOUT: About = About::post("take-next-work", Operate, "/work/next");

    fn summary(&self, next: &NextWork) -> String {
        next.step.as_ref().map_or_else(
            || "No work is ready.".to_owned(),
            |step| format!("The next work is \"{}\" of {}.", step.name, step.case),
        )
    }
}

listing!(ListServiceLevels => ServiceLevel, About::get("list-service-levels", Read, "/service-levels"));
listing!(
    /// Those that are running, by their deadlines.
    ListClocks { #[serde(default)] standing: Standing, sla: Option<String>, } => Clock, About::get("list-clocks", Read, "/service-levels/clocks")
);
reading!(
    GetAttainment { sla: Option<String>, #[serde(default)] range: ChartRange, } => Chart,
    About::get("get-attainment", Read, "/service-levels/attainment")
);

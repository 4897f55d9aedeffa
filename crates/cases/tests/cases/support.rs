//! A database with the case type `t`, and short ways to work on its cases.

use backroom_cases::store::cases;
use backroom_engine::store::bulk;
use backroom_engine::{Node, NodeBuilder};
use backroom_model::operations::*;
use backroom_model::{BulkVerb, Case, ItemState, Result};
use backroom_testkit::{TestDatabase, until_equal};
use serde_json::Value;

/// Writes its payload to the table `seen`.
pub const NOTE: &str = "[activity.note]\nsql = 'insert into seen (payload) values ($1)'\n";
pub const HOLD: &str = "{ assignment = 'Hold', workbasket = 'w' }";

pub struct Office {
    pub db: TestDatabase,
}

/// The rule of a stage of `t`.
pub fn stage(name: &str, steps: &str) -> String {
    format!("[[case_type.t.stage]]\nname = '{name}'\nsteps = [{steps}]\n")
}

/// Calls a change on a connection of its own, with the request's other fields left as they are.
#[macro_export]
macro_rules! call {
    ($office:expr, $function:ident, $request:ident { $($field:ident: $value:expr),* }) => {
        backroom_cases::$function(
            &mut *$office.db.connection().await,
            &{
                #[allow(clippy::needless_update, reason = "some calls give every field")]
                backroom_model::operations::$request { $($field: $value.into(),)* ..Default::default() }
            },
            "cli:test".into(),
        )
        .await
    };
}

impl Office {
    pub async fn new(rules: &str) -> Self {
        Self { db: TestDatabase::with_rules(&format!("{NOTE}{rules}")).await }
    }

    /// Whose type has one stage.
    pub async fn with_steps(steps: &str, more: &str) -> Self {
        Self::new(&(stage("Only", steps) + more)).await
    }

    pub fn builder(&self) -> NodeBuilder {
        backroom_cases::add_to(self.db.node())
    }

    pub async fn start(&self) -> Node {
        self.builder().start().await.unwrap()
    }

    pub async fn start_two(&self) -> [Node; 2] {
        let nodes = [
            self.builder().name("a").start().await.unwrap(),
            self.builder().name("b").start().await.unwrap(),
        ];
        self.db
            .until_count(
                "backroom.leases join backroom.processors on id = processor_id where is_own and slots <> 0",
                4,
            )
            .await;
        nodes
    }

    pub async fn create(&self, data: Value) -> Case {
        call!(self, create, CreateCase { kind: "t", data: payload(data) }).unwrap()
    }

    pub async fn get(&self, id: &str) -> Case {
        backroom_cases::get(&mut *self.db.connection().await, id).await.unwrap()
    }

    pub async fn advance(&self, id: &str) -> Result<Case> {
        call!(self, advance, AdvanceCase { id: id })
    }

    /// Its open steps' names, or its status once it is resolved.
    pub async fn until_at(&self, id: &str, place: &str) -> Case {
        until_equal(id, place.to_owned(), async || place_of(&self.get(id).await)).await;
        self.get(id).await
    }

    /// Oldest first.
    pub async fn history(&self, id: &str) -> Vec<String> {
        let request = ListCaseHistory { id: id.into(), ..Default::default() };
        cases::history(&mut *self.db.connection().await, &request)
            .await
            .unwrap()
            .items
            .into_iter()
            .rev()
            .map(|event| event.text)
            .collect()
    }

    /// Does to every item of a processor in this state what an operator could.
    pub async fn bulk(&self, verb: BulkVerb, processor: &str, state: ItemState) {
        let request = StartBulkAction {
            filter: Some(Default::default()),
            ..StartBulkAction::new(verb, Some(processor.into()), state)
        };
        bulk::start(&mut *self.db.connection().await, &request, "cli:test").await.unwrap();
    }
}

pub fn payload(data: Value) -> backroom_model::Payload {
    data.to_string().parse().unwrap()
}

pub fn place_of(case: &Case) -> String {
    match case.resolved_at {
        Some(_) => case.status.clone(),
        None => case.steps.iter().map(|step| &*step.name).collect::<Vec<_>>().join(", "),
    }
}

//! A database with the application on it, and short ways to work on its cases.

use backroom_admin::{Admin, Perform};
use backroom_engine::{Node, NodeBuilder};
use backroom_kyc::model::{Item, Questionnaire};
use backroom_kyc::operations::*;
use backroom_model::operations::*;
use backroom_model::{Actor, Case, Payload, Result, Role};
use backroom_testkit::{TestDatabase, until_equal};
use serde_json::{Value, json};

pub const ANSWER: &str = "Answer the questionnaire";
pub const COMPLETE: &str = "Complete the questionnaire";
pub const REVIEW: &str = "Review the answers";
pub const APPROVE: &str = "Approve the customer";
pub const DONE: &str = "Resolved-Completed";

pub struct Bank {
    pub db: TestDatabase,
    pub admin: Admin,
}

pub fn actor(role: Role) -> Actor {
    Actor { kind: "token".into(), name: "test".into(), role }
}

pub fn item(id: &str) -> Item {
    Item { id: id.into(), kyc_type: "Tax".into(), question: format!("What of {id}?"), ..Default::default() }
}

impl Bank {
    pub async fn new() -> Self {
        Self::with_document_system(None).await
    }

    pub async fn with_document_system(url: Option<&str>) -> Self {
        let db = TestDatabase::with_rules("").await;
        backroom_kyc::migrate(&db.database).await.unwrap();
        let bank = Self { admin: backroom_kyc::register(Admin::new(&db.database)), db };
        let mut rules = backroom_kyc::rules(url).unwrap();
        rules.queue_processor.values_mut().for_each(|rule| rule.initial_delay = "100ms".parse().unwrap());
        rules
            .job_scheduler
            .values_mut()
            .for_each(|rule| rule.schedule = backroom_model::Schedule::cron("0 0 29 2 *", "UTC"));
        bank.call(ApplyRules { rules, mode: ApplyMode::Apply }).await;
        bank.db
            .run("insert into kyc.countries values ('XA', 'Northland', 'low'), ('XB', 'Eastmark', 'low')")
            .await;
        bank
    }

    pub fn builder(&self) -> NodeBuilder {
        backroom_kyc::add_to(backroom_cases::add_to(self.db.node()))
    }

    pub async fn start(&self) -> Node {
        self.builder().start().await.unwrap()
    }

    pub async fn try_call<O: Perform>(&self, request: O) -> Result<O::Reply> {
        self.admin.call(&actor(Role::Administrator), &request).await
    }

    pub async fn call<O: Perform>(&self, request: O) -> O::Reply {
        self.try_call(request).await.unwrap()
    }

    pub async fn set(&self, name: &str, value: Value) {
        self.call(SetSetting { name: name.into(), value, reason: None, expires_in: None }).await;
    }

    /// Runs a job scheduler, and waits for that and for all that follows at once.
    pub async fn run(&self, scheduler: &str) {
        let ended = "backroom.runs where status = 'succeeded'";
        let before = self.db.count(ended).await;
        self.call(RunJobScheduler { scheduler: scheduler.into() }).await;
        self.db.until_count(ended, before + 1).await;
        self.until_idle().await;
    }

    pub async fn until_idle(&self) {
        self.db
            .until_count(
                "backroom.items where state = 'ready' or state = 'scheduled' and run_at < now() + '10s'",
                0,
            )
            .await;
    }

    /// Makes the first write to a table fail after it is done, so that the attempt is retried.
    pub async fn fail_once(&self, table: &str) {
        let name = table.replace('.', "_");
        self.db
            .run(&format!(
                "create sequence tries_{name};
                 create function fail_{name}() returns trigger language plpgsql as $$
                 begin if nextval('tries_{name}') = 1 then raise 'once'; end if; return null; end $$;
                 create trigger fail after insert or update on {table} for each row execute function fail_{name}()"
            ))
            .await;
    }

    pub async fn assert_retried(&self, table: &str) {
        assert!(
            self.db.value::<i64>(&format!("select last_value from tries_{}", table.replace('.', "_"))).await
                > 1
        );
    }

    pub async fn add(&self, customer: &str, more: Value) {
        let mut fields =
            json!({ "customer": customer, "name": format!("Sample {customer}"), "country": "xa" });
        fields.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        self.call(serde_json::from_value::<SaveCustomer>(fields).unwrap()).await;
    }

    pub async fn create(&self, kind: &str, data: Value) -> String {
        self.call(CreateCase { kind: kind.into(), data: Some(Payload::new(&data).unwrap()), parent: None })
            .await
            .id
    }

    /// Due diligence for a customer, who is added if they are new.
    pub async fn open(&self, customer: &str) -> String {
        let id = self
            .create("due-diligence", json!({ "customer": customer, "name": "Sample", "country": "XA" }))
            .await;
        self.until_at(&id, ANSWER).await;
        id
    }

    pub async fn until_at(&self, id: &str, place: &str) -> Case {
        let place_of = |case: Case| case.steps.first().map_or(case.status, |step| step.name.clone());
        until_equal(id, place.to_owned(), async || place_of(self.call(GetCase { id: id.into() }).await))
            .await;
        self.call(GetCase { id: id.into() }).await
    }

    pub async fn questionnaire(&self, case: &str) -> Questionnaire {
        self.call(GetQuestionnaire { case: case.into() }).await
    }

    /// As `id=answer`, with `?` for none.
    pub async fn answers(&self, case: &str) -> String {
        let questions = self.questionnaire(case).await.questions.into_iter();
        questions
            .map(|item| format!("{}={}", item.id, item.answer.as_deref().unwrap_or("?")))
            .collect::<Vec<_>>()
            .join(" ")
    }

    pub async fn answer(&self, case: &str, answers: &[(&str, &str)]) {
        let data = answers.iter().map(|(id, answer)| ((*id).to_owned(), (*answer).to_owned())).collect();
        self.call(SaveAnswers { case: case.into(), data, submit: false }).await;
    }

    /// Answers "x" to what is open, and sends it for review.
    pub async fn submit(&self, case: &str) {
        let open = self.questionnaire(case).await.questions.into_iter().filter(|item| item.answer.is_none());
        let data = open.map(|item| (item.id, "x".to_owned())).collect();
        assert!(self.call(SaveAnswers { case: case.into(), data, submit: true }).await.is_submitted);
    }

    pub async fn advance(&self, id: &str, from: &str) {
        self.until_at(id, from).await;
        self.call(AdvanceCase { id: id.into(), ..Default::default() }).await;
    }

    pub async fn approve(&self, id: &str, pdf: bool) {
        self.submit(id).await;
        self.advance(id, REVIEW).await;
        self.call(ApproveCase {
            id: id.into(),
            data: Some(Payload::new(&json!({ "pdf": pdf })).unwrap()),
            ..Default::default()
        })
        .await;
    }

    pub async fn publish(&self, items: Vec<Item>, remove: &[&str]) {
        let remove = remove.iter().map(|id| (*id).to_owned()).collect();
        self.call(PublishRegulations { items, remove, reason: "A test".into() }).await;
    }

    pub async fn queue(&self, processor: &str, payload: Value) {
        backroom_engine::enqueue(self.db.pool(), processor, backroom_engine::NewItem::new(&payload).unwrap())
            .await
            .unwrap();
    }
}

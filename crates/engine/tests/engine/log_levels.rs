//! Raising the log level of a rule for a while.

use backroom_engine::RAISED_LOG_TARGET;
use backroom_engine::store::{log_levels, schedulers};
use backroom_model::LogLevel;
use backroom_model::operations::SetLogLevel;
use backroom_testkit::{TestDatabase, until_equal};
use parking_lot::Mutex;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

use crate::support::*;

static OUTCOMES: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Keeps the outcomes that are logged. No other test raises a level.
struct Collector;

impl Subscriber for Collector {
    fn enabled(&self, about: &Metadata<'_>) -> bool {
        about.target() == RAISED_LOG_TARGET
    }

    fn event(&self, event: &Event<'_>) {
        event.record(&mut |field: &tracing::field::Field, value: &dyn std::fmt::Debug| {
            OUTCOMES
                .lock()
                .extend((field.name() == "outcome").then(|| format!("{value:?}").replace('"', "")));
        });
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[tokio::test]
async fn the_highest_level_holds_until_its_time_is_over() {
    tracing::subscriber::set_global_default(Collector).unwrap();
    let db = TestDatabase::with_sql(RECORD_UNLESS_BAD, "max_attempts = 1").await;
    let _node = db.node().start().await.unwrap();
    let raise = async |category: &str, level| {
        let request = SetLogLevel { category: category.into(), level, duration: None };
        log_levels::set(&mut *db.connection().await, &request).await
    };
    let logged = async || {
        after_heartbeats(&db, 3).await;
        db.run(r#"select backroom.enqueue_many('p', array['{}', '{"bad": true}'], 'k' || random())"#).await;
        db.until_state("ready", 0).await;
        std::mem::take(&mut *OUTCOMES.lock()).join(" ")
    };
    assert_eq!(logged().await, "");
    raise("queue_processor", LogLevel::Failures).await.unwrap();
    assert_eq!(logged().await, "broken");
    raise("queue_processor/p", LogLevel::Attempts).await.unwrap();
    assert_eq!(logged().await, "processed broken");
    assert!(raise("queue_processor/none", LogLevel::Attempts).await.is_err());

    db.apply("[job_scheduler.j]\nactivity = 'a'\nschedule.frequency = 'startup'\nparameters.bad = true")
        .await;
    raise("job_scheduler/j", LogLevel::Failures).await.unwrap();
    schedulers::run_now(&mut *db.connection().await, "j", "cli:test").await.unwrap();
    until_equal("a run's outcome", "broken".to_owned(), async || {
        std::mem::take(&mut *OUTCOMES.lock()).join(" ")
    })
    .await;

    db.run("update backroom.log_levels set until = now()").await;
    db.until_count("backroom.log_levels", 0).await;
    assert_eq!(logged().await, "");
    let levels = async || {
        let listed = log_levels::list(&mut *db.connection().await, &Default::default()).await.unwrap().items;
        listed.iter().map(|category| category.level).max()
    };
    until_equal("the levels", Some(LogLevel::Normal), levels).await;
}

//! Listening to a mailbox or a broker: take a batch, commit it, and only then acknowledge it.

use std::convert::Infallible;
use std::time::Duration;

use backroom_engine::Timeline;
use backroom_model::text::counted;
use backroom_model::{ListenerNodeState, Result, SecretName};
use backroom_sources::{Settings, Source};

use crate::intake::Intake;
use crate::store::{self, listeners::source_of};

/// A longer wait for room gives the connection up, with all that the broker has sent ahead.
const LONGEST_HOLD_UP: Duration = Duration::from_secs(5);

pub(crate) async fn listen(intake: &mut Intake) -> Result<Infallible> {
    let (shared, rule, name, id) =
        (intake.shared.clone(), intake.rule.clone(), intake.name.clone(), intake.id);
    let (client_id, secret) = (client_id(intake), |name: &SecretName| shared.host.secret(name));
    let settings = Settings { client_id: &client_id, name: &name, rule: &rule, secret: &secret };
    loop {
        intake.until_room().await?;
        let position =
            intake.call(async move |connection| store::messages::position(connection, id).await).await?;
        let mut source = Source::connect(settings, position.as_deref()).await?;
        while tokio::time::timeout(LONGEST_HOLD_UP, intake.until_room()).await.ok().transpose()?.is_some() {
            intake.say(ListenerNodeState::Listening, &source_of(&rule));
            take_batch(intake, &mut source).await?;
        }
    }
}

async fn take_batch(intake: &mut Intake, source: &mut Source) -> Result<()> {
    let batch = source.next().await?;
    let (size, mut timeline) = (counted(batch.arrivals.len() as u64, "arrival"), Timeline::default());
    intake.say(ListenerNodeState::Working, &size);
    timeline.step(format!("Commit of {size}"));
    let target = intake.target();
    let taken =
        intake.call(async move |connection| store::messages::take(connection, target, batch).await).await?;
    timeline.step("Acknowledgement");
    let acknowledged = source.acknowledge().await;
    intake.use_room(taken.len());
    for arrival in &taken {
        intake.note(
            &timeline,
            (arrival.id, &arrival.title),
            arrival.result.as_ref().err().map(String::as_str),
        );
    }
    acknowledged
}

pub(crate) async fn test(intake: &Intake) -> Result<String> {
    let secret = |name: &SecretName| intake.shared.host.secret(name);
    backroom_sources::test(Settings {
        client_id: &client_id(intake),
        name: &intake.name,
        rule: &intake.rule,
        secret: &secret,
    })
    .await
}

fn client_id(intake: &Intake) -> String {
    format!("backroom-{}-{}", intake.shared.host.installation(), intake.name)
}

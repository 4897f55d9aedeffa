//! Turns notifications into wake-ups. They are only hints: every loop also polls.

use std::rc::Rc;
use std::time::Duration;

use sqlx::postgres::PgListener;

use super::session::Session;
use super::{Backoff, Member};
use crate::database::pool_options;

/// After this long without a notification, the connection is tested.
const SILENCE: Duration = Duration::from_secs(15);

pub(super) async fn run(session: Rc<Session>) {
    let mut backoff = session.member.backoff("listening for notifications");
    loop {
        let result = listen(&session.member, &mut backoff).await;
        backoff.check(result).await;
    }
}

async fn listen(member: &Member, backoff: &mut Backoff) -> sqlx::Result<()> {
    let pool = pool_options().max_connections(1).connect_lazy_with(member.connection.clone());
    let mut listener = PgListener::connect_with(&pool).await?;
    // It would retry with no pause for as long as a proxy accepts connections and closes them.
    listener.eager_reconnect(false);
    loop {
        // Listening again changes nothing, and shows that the server still answers.
        let listening = sqlx::raw_sql("listen backroom").execute(&mut listener);
        tokio::time::timeout(SILENCE, listening).await.map_err(std::io::Error::from)??;
        backoff.check(Ok(())).await;
        while let Ok(received) = tokio::time::timeout(SILENCE, listener.try_recv()).await {
            match received? {
                Some(notification) if notification.payload() == "ready" => member.wake_reader.notify_one(),
                Some(_) => member.wake_heartbeat.notify_one(),
                None => return Err(std::io::Error::other("the connection was closed").into()),
            }
        }
    }
}

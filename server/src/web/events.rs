//! The console's event stream. However many tabs are open, the figures are read once a second.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use axum::response::sse::{Event, Sse};
use backroom_model::operations::GetOverview;
use backroom_model::{Actor, Role};
use futures::StreamExt;
use tokio::sync::watch;
use tokio::time::MissedTickBehavior;

use super::{Shared, Site, Web, cookies};

const PERIOD: Duration = Duration::from_secs(1);
/// How long a stream may outlive its session.
const RECHECK: Duration = Duration::from_secs(5);

/// The newest overview, as JSON.
pub(super) struct Figures(watch::Sender<String>);

impl Figures {
    pub fn start(site: &Site) -> Self {
        let (figures, admin) = (watch::Sender::new(String::new()), site.admin.clone());
        let published = Self(figures.clone());
        // Every user may read, so one reading serves them all.
        let reader = Actor { kind: "node".to_owned(), name: "events".to_owned(), role: Role::Observer };
        tokio::spawn(site.shutdown.clone().run_until_cancelled_owned(async move {
            let mut ticks = tokio::time::interval(PERIOD);
            ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
            loop {
                ticks.tick().await;
                // After a failure nothing is sent, and the tabs show that they are not live.
                if figures.receiver_count() > 0
                    && let Ok(Ok(overview)) =
                        tokio::time::timeout(PERIOD * 30, admin.call(&reader, &GetOverview {})).await
                {
                    figures.send_replace(serde_json::to_string(&overview).unwrap_or_default());
                }
            }
        }));
        published
    }
}

struct Subscriber {
    web: Arc<Web>,
    headers: HeaderMap,
    figures: watch::Receiver<String>,
    trusted_until: Instant,
}

impl Subscriber {
    /// The next figures, or `null` when there is no session. `None` ends the stream.
    async fn next(&mut self) -> Option<String> {
        if Instant::now() >= self.trusted_until {
            if cookies::user(&self.web, &self.headers).await.ok()?.is_none() {
                return Some("null".to_owned());
            }
            self.trusted_until = Instant::now() + RECHECK;
        }
        self.figures.changed().await.ok()?;
        Some(self.figures.borrow_and_update().clone())
    }
}

pub(super) async fn stream(State(web): Shared, headers: HeaderMap) -> impl IntoResponse {
    let shutdown = web.site.shutdown.clone().cancelled_owned();
    let subscriber =
        Subscriber { figures: web.figures.0.subscribe(), web, headers, trusted_until: Instant::now() };
    let events = futures::stream::unfold(Some(subscriber), async |mut subscriber: Option<Subscriber>| {
        let data = subscriber.as_mut()?.next().await?;
        let goes_on = data != "null";
        Some((Ok::<_, Infallible>(Event::default().data(data)), subscriber.filter(|_| goes_on)))
    });
    // nginx would otherwise hold the events back.
    ([("x-accel-buffering", "no")], Sse::new(events.take_until(shutdown)))
}

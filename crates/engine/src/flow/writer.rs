//! A flow's writer. Each batch is written as soon as the one before it has committed.

use std::sync::Arc;

use super::{Flow, State};
use crate::store::outcomes;

pub(crate) async fn write_outcomes(flow: Arc<Flow>) {
    let (node, processor) = (flow.member.id, flow.processor);
    let mut backoff = flow.member.backoff("writing outcomes");
    loop {
        while !flow.look(State::has_outcomes) {
            flow.wake_writer.notified().await;
        }
        let mut link = flow.member.writer_link(processor).await;
        let (mut batch, release) = flow.update(State::take_outcomes);
        let mut agreed = true;
        if !batch.is_empty() {
            // Writing twice is harmless: the second write finds no rows.
            agreed = loop {
                let settled =
                    link.call(async |link| outcomes::settle(link, node, processor, &batch).await).await;
                if let Some(agreed) = backoff.check(settled).await {
                    break agreed;
                }
            };
            batch.take_traced().for_each(|traced| flow.member.tracer.finish(*traced));
            if batch.failed.iter().any(|failed| failed.delay.is_some()) {
                flow.member.wake_promoter.notify_one();
            }
            flow.update(|state| {
                if !agreed {
                    state.reset();
                }
                state.is_writing = false;
                state.committed(batch);
            });
        }
        // A release that is skipped or fails is asked for again by the next heartbeat.
        if let Some(release) = release.filter(|_| agreed) {
            let released =
                link.call(async |link| outcomes::release_keys(link, node, processor, &release).await).await;
            let has_more = backoff.check(released).await.unwrap_or(false);
            flow.update(|state| {
                state.wants_release |= has_more;
                state.expect_more();
            });
        }
    }
}

//! Which partitions a node gives away, and to whom.

use std::collections::HashMap;

use super::{Item, Slots};
use crate::store::leases::{Gift, Peer};

/// Shares work with nodes that have free threads.
///
/// `crowded` is the slots whose work is waiting for this node's threads. `turn` rotates the choice
/// of peer, so that none is left out when there are fewer partitions than nodes.
pub(super) fn gifts(mine: Slots, crowded: Slots, partitions: u32, peers: &[Peer], turn: usize) -> Vec<Gift> {
    let mut takers: Vec<&Peer> = peers.iter().filter(|peer| peer.accepts && peer.has_room).collect();
    if takers.is_empty() {
        return Vec::new();
    }
    let held = mine.partitions(partitions);
    let waiting: Vec<Slots> = held.iter().copied().filter(|partition| partition.meets(crowded)).collect();
    if !waiting.is_empty() {
        let ways = takers.len() + 1;
        takers.rotate_left(turn % (ways - 1));
        // Dealt like cards, this node last: its threads are full, so it can spare even its only one.
        let deal = |(seat, peer): (usize, &&Peer)| Gift {
            node: peer.node_id,
            slots: waiting.iter().copied().skip(seat).step_by(ways).collect(),
        };
        return takers.iter().enumerate().map(deal).filter(|gift| !gift.slots.is_empty()).collect();
    }
    let poorest = takers.iter().map(|peer| (peer.slots.partitions(partitions).len(), peer.node_id)).min();
    let even_out = |(theirs, node): (usize, i64)| {
        let spare = held.len().saturating_sub(theirs) / 2;
        (spare > 0).then(|| Gift { node, slots: held.iter().rev().take(spare).copied().collect() })
    };
    poorest.and_then(even_out).into_iter().collect()
}

/// After the number of partitions has changed, each goes whole to the owner of its first slot.
pub(super) fn fragments(mine: Slots, partitions: u32, peers: &[Peer]) -> Vec<Gift> {
    let gift = |partition: Slots| {
        let owner = peers.iter().find(|peer| peer.accepts && peer.slots.meets(partition.lowest()))?;
        Some(Gift { node: owner.node_id, slots: partition & mine })
    };
    mine.whole_partitions(partitions).into_iter().filter_map(gift).collect()
}

/// Partitions with items that this node cannot run go to a node that can, busy or not.
pub(super) fn for_peers(
    items: &[Item],
    mine: Slots,
    partitions: u32,
    peers_for: &HashMap<String, i64>,
) -> Vec<Gift> {
    let gift = |slots: Slots| {
        let item = items.iter().find(|item| item.ticket.slot.meets(slots))?;
        Some(Gift { node: *peers_for.get(item.activity.as_deref()?)?, slots })
    };
    mine.partitions(partitions).into_iter().filter_map(gift).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALL: Slots = Slots::ALL;

    fn peer(node_id: i64, slots: Slots, has_room: bool) -> Peer {
        Peer { node_id, slots, accepts: true, has_room, handed_over: Vec::new(), activities: Vec::new() }
    }

    fn sizes(gifts: &[Gift], partitions: u32) -> Vec<(i64, usize)> {
        gifts.iter().map(|gift| (gift.node, gift.slots.partitions(partitions).len())).collect()
    }

    #[test]
    fn a_quiet_node_evens_out_and_then_stops() {
        let given = gifts(ALL, Slots::NONE, 21, &[peer(2, Slots::NONE, true)], 0);
        assert_eq!(sizes(&given, 21), [(2, 10)]);
        let theirs = given[0].slots;
        assert_eq!(gifts(ALL.without(theirs), Slots::NONE, 21, &[peer(2, theirs, true)], 0), []);
    }

    #[test]
    fn a_busy_node_shares_waiting_work_among_nodes_with_room() {
        let peers = [peer(2, Slots::NONE, true), peer(3, Slots::NONE, false), peer(4, Slots::NONE, true)];
        assert_eq!(sizes(&gifts(ALL, ALL, 21, &peers, 0), 21), [(2, 7), (4, 7)]);
    }

    #[test]
    fn a_single_partition_goes_to_each_peer_in_turn() {
        let peers = [peer(2, Slots::NONE, true), peer(3, Slots::NONE, true)];
        assert_eq!([0, 1].map(|turn| sizes(&gifts(ALL, ALL, 1, &peers, turn), 1)), [[(2, 1)], [(3, 1)]]);
    }
}

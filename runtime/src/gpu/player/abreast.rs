//! Submits the work of several players of one device side by side.
//!
//! Submissions run one after another, and wgpu puts a barrier before any dispatch that uses a written buffer again in
//! its pass. So each pass here has one dispatch of every player. Those share no buffer, and the device can start one
//! while the last workgroups of another are still running.

use std::time::Instant;

use super::Player;
use crate::engine::DeviceResult;

impl Player {
    /// Does what [`finish`](Self::finish) does, for players that have queued no copies.
    pub fn finish_abreast(mut players: Vec<&mut Player>) -> DeviceResult<()> {
        players.retain(|player| !player.queued.is_empty());
        let [first, _, ..] = &players[..] else { return players.into_iter().try_for_each(Player::finish) };
        let (gpu, mut encoder) = (first.gpu.clone(), first.gpu.encoder());
        let mut all = Vec::from_iter(players.into_iter().map(|player| (player.take_queued(), player)));
        for round in 0..all.iter().map(|(queued, _)| queued.len()).max().unwrap_or(0) {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            let mut busy = Vec::from_iter(all.iter_mut().filter(|(queued, _)| round < queued.len()));
            busy.iter().for_each(|(queued, player)| player.record(&queued[round], &mut pass));
            busy.iter_mut().for_each(|(_, player)| player.fence.signal(&mut pass));
        }
        let at = Instant::now();
        let index = gpu.submit(encoder)?;
        for (queued, player) in all {
            player.note_submitted(&queued, index.clone(), at)?;
            player.finish()?;
        }
        Ok(())
    }
}

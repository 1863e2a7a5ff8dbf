//! Gives a piece, or a run of small ones, its shader and its dispatch.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::Assembler;
use crate::gpu::piece::{LANES, Node, Piece};
use crate::gpu::wgsl::{Module, Written};
use crate::gpu::{ARGUMENTS, Command, Dispatch, MOST_GIVEN, PlanError, Shader, Work, grid};

/// Fewer workgroups than this leave most of a device idle, and cost as much time.
const FEWEST_WORKGROUPS: u64 = 512;

impl<'a> Assembler<'a> {
    fn module(&mut self) -> Module<'_, 'a> {
        Module::new(self.flow, &mut self.memory, self.target, self.guards.clone())
    }

    pub(super) fn piece(&mut self, piece: &Piece) -> Result<Vec<Command>, PlanError> {
        let written = self.module().piece_shader(piece)?;
        let limits = &self.target.limits;
        let fits = written.workgroup_bytes <= limits.workgroup_bytes
            && written.buffers.len() as u32 <= limits.storage_bindings;
        if !fits && !piece.tail.is_empty() {
            let apart = [&[Piece { tail: vec![], ..piece.clone() }], &piece.tail[..]].concat();
            return Ok(apart.iter().map(|piece| self.piece(piece)).collect::<Result<Vec<_>, _>>()?.concat());
        }
        let threads = written.threads;
        let operations = piece.cost(self.flow).operations.saturating_mul(threads.into()).max(1);
        let work = Work {
            description: piece.description(self.flow),
            origins: piece.origins.clone(),
            bytes: piece.bytes(self.flow),
            apart: piece.task.passes().first().and_then(|pass| pass.apart.clone()),
            guarded: !self.guards.is_empty(),
            cost: operations.saturating_mul(FEWEST_WORKGROUPS.max(piece.workgroups.into())),
        };
        (piece.workgroups > 0).then(|| self.dispatch(&written, 0..piece.workgroups, work)).into_iter().collect()
    }

    /// One dispatch for `body`, unless its pieces together need more workgroup memory than there is.
    pub(super) fn solo(&mut self, times: u32, body: &[Node]) -> Result<Vec<Command>, PlanError> {
        let written = self.module().solo_shader(times, body)?;
        if written.workgroup_bytes > self.target.limits.workgroup_bytes {
            return Ok(vec![Command::Repeat { count: times, body: self.nodes(body, &mut Default::default())? }]);
        }
        let mut pieces = Vec::new();
        collect_pieces(body, &mut pieces);
        let origins: BTreeSet<_> = pieces.iter().flat_map(|piece| piece.origins.iter().copied()).collect();
        let total =
            |measure: &dyn Fn(&Piece) -> u64| pieces.iter().map(|piece| measure(piece)).sum::<u64>() * u64::from(times);
        let work = Work {
            description: format!("{} small pieces, in one workgroup", pieces.len()),
            origins: origins.into_iter().collect(),
            bytes: total(&|piece| piece.bytes(self.flow)),
            apart: None,
            guarded: !self.guards.is_empty(),
            cost: total(&|piece| piece.cost(self.flow).operations).saturating_mul(FEWEST_WORKGROUPS * u64::from(LANES)),
        };
        Ok(vec![self.dispatch(&written, 0..1, work)?])
    }

    fn dispatch(
        &mut self,
        written: &Written,
        workgroups: std::ops::Range<u32>,
        work: Work,
    ) -> Result<Command, PlanError> {
        let (bindings, limits) = (written.buffers.len() as u32, &self.target.limits);
        if bindings > limits.storage_bindings {
            return Err(PlanError::TooManyBindings { bindings: limits.storage_bindings, bytes: limits.binding_bytes });
        }
        self.needs.storage_bindings = self.needs.storage_bindings.max(bindings);
        self.needs.workgroup_threads = self.needs.workgroup_threads.max(written.threads);
        self.needs.workgroup_bytes = self.needs.workgroup_bytes.max(written.workgroup_bytes);
        let shader = *self.sources.entry(written.source.clone()).or_insert_with(|| {
            let name = format!("shader_{}", self.shaders.len());
            self.shaders.push(Shader { name, source: written.source.clone(), writes: written.writes.clone() });
            self.shaders.len() as u32 - 1
        });
        let ([a, b], count) = (written.arguments, workgroups.len() as u32);
        let (number, mut arguments) =
            (self.dispatches.len() as u32, vec![0, 0, 0, workgroups.start, workgroups.end, a, b, 1]);
        if !written.given.is_empty() {
            let words: Vec<u32> = written.given.iter().map(|name| self.known.word(*name)).collect();
            arguments.resize(ARGUMENTS - MOST_GIVEN, 0);
            arguments.extend(&words);
            self.variants.insert(number, (written.given.clone(), FxHashMap::from_iter([(words, number)])));
        }
        self.dispatches.push(Dispatch {
            shader,
            buffers: written.buffers.clone(),
            arguments,
            workgroups: grid(count),
            guards: self.guards.iter().map(|flag| flag.0).collect(),
            work,
        });
        Ok(Command::Dispatch(number))
    }
}

fn collect_pieces<'n>(nodes: &'n [Node], pieces: &mut Vec<&'n Piece>) {
    for node in nodes {
        if let Node::Piece(piece) = node {
            pieces.push(piece);
        }
        collect_pieces(node.body(), pieces);
    }
}

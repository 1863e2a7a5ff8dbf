//! Compiles a simulation's file in the background, when it has loaded and whenever it changes.

use bevy::asset::AssetLoadFailedEvent;
use bevy::prelude::*;
use bevy::tasks::futures::check_ready;
use bevy::tasks::{AsyncComputeTaskPool, Task};
use lusine_runtime::internal::refused;
use lusine_runtime::{Compiler, Options, Program};

use crate::events::fail;
use crate::runner::{Hardware, Load, Order, lock};
use crate::{Simulation, Source};

pub(crate) struct Loading {
    source: Handle<Source>,
    pub compiler: Compiler,
    pub options: Options,
    /// Whether the source as it is now is still to be compiled.
    is_stale: bool,
    task: Option<Task<lusine_runtime::Result<Program>>>,
    pub has_loaded: bool,
    /// Whether a program was ordered to load in this frame.
    pub is_fresh: bool,
}

impl Loading {
    pub fn new(source: Handle<Source>) -> Self {
        let (compiler, options) = (Compiler::new(), Options::new());
        Self { source, compiler, options, is_stale: true, task: None, has_loaded: false, is_fresh: false }
    }

    /// The outcome of compiling, once for each version of the source.
    fn poll(&mut self, sources: &Assets<Source>) -> Option<lusine_runtime::Result<Program>> {
        if let Some(source) = sources.get(&self.source).filter(|_| self.is_stale) {
            let (source, compiler) = (source.clone(), self.compiler.clone());
            self.task = Some(AsyncComputeTaskPool::get().spawn(async move { source.compile(&compiler) }));
            self.is_stale = false;
        }
        let compiled = check_ready(self.task.as_mut()?)?;
        self.task = None;
        Some(compiled)
    }
}

pub(crate) fn load(
    mut commands: Commands,
    mut simulations: Query<(Entity, &mut Simulation)>,
    mut changes: MessageReader<AssetEvent<Source>>,
    mut failures: MessageReader<AssetLoadFailedEvent<Source>>,
    sources: Res<Assets<Source>>,
    hardware: Res<Hardware>,
) {
    let (changes, failures) = (Vec::from_iter(changes.read()), Vec::from_iter(failures.read()));
    for (entity, simulation) in &mut simulations {
        let Simulation { loading, orders, is_bound, .. } = simulation.into_inner();
        let id = loading.source.id();
        loading.is_stale |= changes.iter().any(|change| change.is_modified(id));
        loading.is_fresh = false;
        let unread = failures.iter().find(|failure| failure.id == id).map(|failure| refused(failure.error.to_string()));
        match unread.map(Err).or_else(|| loading.poll(&sources)) {
            None => {}
            Some(Err(error)) => commands.queue(move |world: &mut World| fail(world, entity, error)),
            Some(Ok(program)) => {
                program.warnings().iter().for_each(|warning| warn!("{warning}"));
                let load = Load { entity, program, options: loading.options.clone(), hardware: hardware.clone() };
                lock(orders).insert(0, Order::Load(load.into()));
                (loading.has_loaded, loading.is_fresh, *is_bound) = (true, true, false);
            }
        }
    }
}

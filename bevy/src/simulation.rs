//! The component, which gathers a frame's orders, and the systems that step it and hear back from it.

use std::sync::{Arc, Mutex};

use bevy::prelude::*;
use lusine_runtime::internal::usage;
use lusine_runtime::{self as runtime, Compiler, Options};
use serde::Serialize;

use crate::Source;
use crate::bindings::{Binding, Rows, Settings, to_value};
use crate::loading::Loading;
use crate::runner::{Link, Order, Runner, lock};

/// A running program. Once its file has loaded, it steps at the end of each tick of the fixed clock, and when the
/// file changes it goes on with its state kept.
#[derive(Component)]
pub struct Simulation {
    /// How many steps a tick takes, which is 1 at first. 0 pauses the simulation.
    pub steps_per_tick: u32,
    pub(crate) loading: Loading,
    pub(crate) link: Arc<Link>,
    pub(crate) orders: Mutex<Vec<Order>>,
    bindings: Vec<Box<dyn Binding>>,
    /// Whether the bindings have written to the program that is running.
    pub(crate) is_bound: bool,
}

impl Simulation {
    /// A simulation of a `.lus` file.
    pub fn new(source: Handle<Source>) -> Self {
        Self {
            steps_per_tick: 1,
            loading: Loading::new(source),
            link: Arc::default(),
            orders: Mutex::default(),
            bindings: Vec::new(),
            is_bound: false,
        }
    }

    /// Compiles with defines and sizes.
    #[must_use]
    pub fn with_compiler(mut self, compiler: Compiler) -> Self {
        self.loading.compiler = compiler;
        self
    }

    /// Runs with options.
    #[must_use]
    pub fn with_options(mut self, options: Options) -> Self {
        self.loading.options = options;
        self
    }

    /// Writes a resource to a place before the first step, and before each step at which it has changed. Its fields
    /// go to the fields of the same names, in their declared units.
    #[must_use]
    pub fn with_settings<R: Resource + Serialize>(mut self, place: &str) -> Self {
        self.bindings.push(Box::new(Settings::<R>::new(place)));
        self
    }

    /// Keeps a row in a table for each entity that has a component, and writes the component's fields to it whenever
    /// they change. The table's key is `integer entity`, which holds [`Entity::index_u32`].
    #[must_use]
    pub fn with_rows<C: Component + Serialize>(mut self, table: &str) -> Self {
        self.bindings.push(Box::new(Rows::<C>::new(table)));
        self
    }

    /// Whether its file has loaded and compiled, so that ticks step it.
    pub fn is_loaded(&self) -> bool {
        self.loading.has_loaded
    }

    /// Writes a place before the next step, as the runtime's [`set`](runtime::Simulation::set) does, without waiting.
    pub fn set(&mut self, place: &str, value: impl Serialize) {
        let (value, place) = (to_value(place, &value), place.to_owned());
        self.order(move |runner| runner.simulation.set(&place, value?));
    }

    /// Gives `work` the runtime's own simulation, after all the steps so far, to save it or to read it at once. This
    /// waits for the render thread, and a read waits for the GPU, so it is not for every frame.
    pub fn with_state<T>(
        &mut self,
        work: impl FnOnce(&mut runtime::Simulation) -> runtime::Result<T>,
    ) -> runtime::Result<T> {
        self.hand_over();
        let outcome = self.link.run(|runner| work(&mut runner.simulation));
        outcome.unwrap_or_else(|| Err(usage("the simulation has not loaded")))
    }

    pub(crate) fn order(&self, work: impl FnOnce(&mut Runner) -> runtime::Result<()> + Send + 'static) {
        lock(&self.orders).push(Order::Run(Box::new(work)));
    }

    /// Ends a frame. What is ordered before the program has loaded is kept for it.
    pub(crate) fn hand_over(&self) {
        if self.is_loaded() {
            self.link.hand_over(&mut lock(&self.orders));
        }
    }

    fn step(&self) {
        let mut orders = lock(&self.orders);
        match orders.last_mut() {
            _ if self.steps_per_tick == 0 => {}
            Some(Order::Step(steps)) => *steps = steps.saturating_add(self.steps_per_tick),
            _ => orders.push(Order::Step(self.steps_per_tick)),
        }
    }
}

/// Orders what the bindings write, and then the steps.
pub(crate) fn tick(world: &mut World, simulations: &mut QueryState<(Entity, &mut Simulation)>) {
    let loaded = simulations.iter_mut(world).filter(|(_, simulation)| simulation.is_loaded());
    let take = |(entity, mut simulation): (Entity, Mut<Simulation>)| {
        (entity, std::mem::take(&mut simulation.bindings), !std::mem::replace(&mut simulation.is_bound, true))
    };
    for (entity, mut bindings, is_afresh) in loaded.map(take).collect::<Vec<_>>() {
        let writes = Vec::from_iter(bindings.iter_mut().filter_map(|binding| binding.changes(world, is_afresh)));
        if let Some(mut simulation) = world.get_mut::<Simulation>(entity) {
            simulation.bindings = bindings;
            lock(&simulation.orders).extend(writes);
            simulation.step();
        }
    }
}

pub(crate) fn apply_reports(world: &mut World, simulations: &mut QueryState<&Simulation>) {
    let reports = Vec::from_iter(simulations.iter(world).flat_map(|simulation| simulation.link.take_reports()));
    reports.into_iter().for_each(|report| report(world));
}

/// Without a renderer, the main thread carries out the orders.
pub(crate) fn run_here(simulations: Query<&Simulation>) {
    for simulation in &simulations {
        simulation.hand_over();
        simulation.link.run(|_| ());
    }
}

//! Carries out a simulation's orders, on whichever thread drives the device, and sends reports back to the main world.

use std::collections::{HashSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use bevy::prelude::*;
use bevy::render::renderer::{RenderDevice, RenderQueue};
use lusine_runtime::{Device, Error, ErrorKind, Options, Program, Reading, Result, Simulation, wgpu};

use crate::events::{CheckFailed, Loaded, fail};

/// An error is not told again while it is among this many of the latest.
const REMEMBERED_ERRORS: usize = 64;

pub(crate) enum Order {
    Load(Box<Load>),
    Step(u32),
    Run(Work),
}

/// A program, and what opens it if it is the simulation's first.
pub(crate) struct Load {
    pub entity: Entity,
    pub program: Program,
    pub options: Options,
    pub hardware: Hardware,
}

type Work = Box<dyn FnOnce(&mut Runner) -> Result<()> + Send>;
type Report = Box<dyn FnOnce(&mut World) + Send>;

/// What the main world and the render world share of one simulation.
#[derive(Default)]
pub(crate) struct Link {
    /// The orders of frames that have ended.
    due: Mutex<Vec<Order>>,
    runner: Mutex<Option<Runner>>,
    reports: Mutex<Vec<Report>>,
}

pub(crate) struct Runner {
    pub simulation: Simulation,
    pub hardware: Hardware,
    /// Counts the programs that it has run.
    pub edition: u32,
    entity: Entity,
    has_stopped: bool,
    arrivals: VecDeque<Box<dyn Arrival>>,
    failed_checks: HashSet<String>,
    errors: VecDeque<String>,
    reports: Vec<Report>,
}

/// Bevy's device, if it has one. It is probed when the first simulation opens.
#[derive(Resource, Clone)]
pub(crate) struct Hardware {
    pub gpu: Option<(wgpu::Device, wgpu::Queue)>,
    opened: Arc<OnceLock<Result<Device>>>,
}

impl FromWorld for Hardware {
    fn from_world(world: &mut World) -> Self {
        let device = world.get_resource::<RenderDevice>().map(|device| device.wgpu_device().clone());
        let queue = world.get_resource::<RenderQueue>().map(|queue| wgpu::Queue::clone(queue));
        Self { gpu: device.zip(queue), opened: Arc::default() }
    }
}

impl Hardware {
    fn device(&self) -> Result<Device> {
        let open =
            || self.gpu.clone().map_or_else(|| Ok(Device::cpu()), |(device, queue)| Device::from_wgpu(device, queue));
        self.opened.get_or_init(open).clone()
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Link {
    pub fn hand_over(&self, orders: &mut Vec<Order>) {
        lock(&self.due).append(orders);
    }

    pub fn take_reports(&self) -> Vec<Report> {
        std::mem::take(&mut lock(&self.reports))
    }

    /// Carries out the orders that are due, and then does `work`, if a program has opened.
    pub fn run<T>(&self, work: impl FnOnce(&mut Runner) -> T) -> Option<T> {
        let mut slot = lock(&self.runner);
        let (orders, mut has_stepped) = (std::mem::take(&mut *lock(&self.due)), false);
        for order in orders {
            has_stepped |= matches!(order, Order::Step(_));
            match (order, slot.as_mut()) {
                (order, Some(runner)) => runner.attempt(|runner| runner.obey(order)),
                (Order::Load(load), None) => {
                    let Load { entity, program, options, hardware } = *load;
                    match hardware.device().and_then(|device| Simulation::with_options(&program, &device, &options)) {
                        Ok(simulation) => *slot = Some(Runner::new(entity, simulation, hardware)),
                        Err(error) => lock(&self.reports).push(Box::new(move |world| fail(world, entity, error))),
                    }
                }
                (Order::Step(_) | Order::Run(_), None) => {}
            }
        }
        let runner = slot.as_mut()?;
        if has_stepped && !runner.has_stopped {
            runner.attempt(Runner::watch_checks);
        }
        let result = work(runner);
        runner.collect(|arrival| arrival.is_ready());
        lock(&self.reports).append(&mut runner.reports);
        Some(result)
    }
}

impl Runner {
    fn new(entity: Entity, simulation: Simulation, hardware: Hardware) -> Self {
        Self {
            simulation,
            hardware,
            edition: 0,
            entity,
            has_stopped: false,
            arrivals: VecDeque::new(),
            failed_checks: HashSet::new(),
            errors: VecDeque::new(),
            reports: vec![Box::new(move |world: &mut World| world.trigger(Loaded { entity }))],
        }
    }

    /// Has something done in the main world, at the start of a later frame.
    pub fn report(&mut self, report: impl FnOnce(&mut World) + Send + 'static) {
        self.reports.push(Box::new(report));
    }

    /// Calls `then` with a reading's step and elements, once they have arrived.
    pub fn on_arrival<T: Send + 'static>(
        &mut self,
        reading: Reading<T>,
        then: impl FnOnce(&mut Self, u64, Vec<T>) + Send + 'static,
    ) {
        self.arrivals.push_back(Box::new((reading, then)));
    }

    /// Does `work`, and tells the game of an error that is news.
    pub fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) {
        if let Err(error) = work(self)
            && self.is_news(&error)
        {
            let entity = self.entity;
            self.report(move |world| fail(world, entity, error));
        }
    }

    fn is_news(&mut self, error: &Error) -> bool {
        let message = error.to_string();
        let is_news = !self.errors.contains(&message);
        if is_news {
            self.errors.push_front(message);
            self.errors.truncate(REMEMBERED_ERRORS);
        }
        is_news
    }

    fn obey(&mut self, order: Order) -> Result<()> {
        match order {
            Order::Load(load) => self.reload(&load.program),
            Order::Step(_) if self.has_stopped => Ok(()),
            Order::Step(steps) => self.simulation.queue(steps),
            Order::Run(work) => work(self),
        }
    }

    fn reload(&mut self, program: &Program) -> Result<()> {
        self.collect(|_| true);
        self.errors.clear();
        self.simulation.reload(program)?;
        let (entity, checks) = (self.entity, self.simulation.checks()?);
        self.failed_checks.retain(|name| checks.iter().any(|check| check.name == *name && check.failed_at.is_some()));
        (self.edition, self.has_stopped) = (self.edition + 1, false);
        self.report(move |world| world.trigger(Loaded { entity }));
        Ok(())
    }

    /// This is also how a fault is found.
    fn watch_checks(&mut self) -> Result<()> {
        let reading = self.simulation.checks_later()?;
        self.on_arrival(reading, |runner, _, checks| {
            for (name, step) in checks.into_iter().filter_map(|check| Some((check.name, check.failed_at_u64?))) {
                if runner.failed_checks.insert(name.clone()) {
                    let event = CheckFailed { entity: runner.entity, name, step };
                    runner.report(move |world| {
                        warn!("the check `{}` failed at step {}", event.name, event.step);
                        world.trigger(event);
                    });
                }
            }
        });
        Ok(())
    }

    /// Finishes the oldest readings, for as long as they are `wanted`.
    fn collect(&mut self, wanted: impl Fn(&dyn Arrival) -> bool) {
        while let Some(arrival) = self.arrivals.pop_front_if(|arrival| wanted(&**arrival)) {
            self.attempt(|runner| {
                let outcome = arrival.finish(runner);
                runner.has_stopped |= outcome.as_ref().is_err_and(|error| error.kind() != ErrorKind::Usage);
                outcome
            });
        }
    }
}

/// A reading, and what to do with it.
trait Arrival: Send {
    fn is_ready(&self) -> bool;
    fn finish(self: Box<Self>, runner: &mut Runner) -> Result<()>;
}

impl<T: Send, F: FnOnce(&mut Runner, u64, Vec<T>) + Send> Arrival for (Reading<T>, F) {
    fn is_ready(&self) -> bool {
        self.0.is_ready()
    }

    fn finish(self: Box<Self>, runner: &mut Runner) -> Result<()> {
        let (reading, then) = *self;
        let step = reading.step();
        reading.wait().map(|elements| then(runner, step, elements))
    }
}

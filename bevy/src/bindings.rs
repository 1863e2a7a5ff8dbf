//! Resources that write settings, and entities that are rows.

use std::collections::{HashMap, HashSet};
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use bevy::ecs::change_detection::Tick;
use bevy::prelude::*;
use lusine_runtime::internal::{integer_keys, usage};
use lusine_runtime::{Result, Simulation, Value};
use serde::Serialize;
use serde_json::Map;

use crate::runner::{Order, lock};

/// The field that holds a row's entity.
const KEY: &str = "entity";

pub(crate) trait Binding: Send + Sync {
    /// What to write, if anything has changed. `afresh`, the program is new, and may lack what was written before.
    fn changes(&mut self, world: &mut World, afresh: bool) -> Option<Order>;
}

pub(crate) fn to_value(place: &str, value: &impl Serialize) -> Result<Value> {
    serde_json::to_value(value).map_err(|error| usage(format!("`{place}`: {error}")))
}

pub(crate) struct Settings<R> {
    place: String,
    written: Option<Tick>,
    resource: PhantomData<R>,
}

impl<R> Settings<R> {
    pub fn new(place: &str) -> Self {
        Self { place: place.to_owned(), written: None, resource: PhantomData }
    }
}

impl<R: Resource + Serialize> Binding for Settings<R> {
    fn changes(&mut self, world: &mut World, afresh: bool) -> Option<Order> {
        let resource = world.get_resource_ref::<R>()?;
        if self.written.replace(resource.last_changed()) == Some(resource.last_changed()) && !afresh {
            return None;
        }
        let (value, place) = (to_value(&self.place, &*resource), self.place.clone());
        Some(Order::Run(Box::new(move |runner| runner.simulation.set(&place, value?))))
    }
}

pub(crate) struct Rows<C: Component> {
    table: String,
    query: Option<QueryState<(Entity, Ref<'static, C>)>>,
    /// When each entity's component had last changed, as it was last seen.
    written: HashMap<Entity, Tick>,
    backlog: Arc<Mutex<Backlog>>,
}

/// What a table has not taken yet. What a fault or a full table refuses stays here, and is tried with the next change.
#[derive(Default)]
struct Backlog {
    gone: HashSet<u32>,
    rows: Vec<Row>,
}

/// An entity's row, to be inserted if the table lacks it.
struct Row {
    key: u32,
    fields: Map<String, Value>,
    /// Whether a row that is there is to be written too.
    has_changed: bool,
}

impl<C: Component> Rows<C> {
    pub fn new(table: &str) -> Self {
        Self { table: table.to_owned(), query: None, written: HashMap::new(), backlog: Arc::default() }
    }
}

impl<C: Component + Serialize> Binding for Rows<C> {
    fn changes(&mut self, world: &mut World, afresh: bool) -> Option<Order> {
        let query = self.query.get_or_insert_with(|| world.query());
        let (mut rows, mut count) = (Vec::new(), 0);
        for (entity, component) in query.iter(world) {
            let has_changed = self.written.insert(entity, component.last_changed()) != Some(component.last_changed());
            if has_changed || afresh {
                let fields = to_fields(&self.table, &*component);
                rows.push(fields.map(|fields| Row { key: entity.index_u32(), fields, has_changed }));
            }
            count += 1;
        }
        let mut gone = HashSet::new();
        if count < self.written.len() {
            let left = self.written.extract_if(|entity, _| world.get::<C>(*entity).is_none());
            gone.extend(left.map(|(entity, _)| entity.index_u32()));
        }
        if !afresh && rows.is_empty() && gone.is_empty() {
            return None;
        }
        let (table, backlog) = (self.table.clone(), self.backlog.clone());
        Some(Order::Run(Box::new(move |runner| {
            let mut backlog = lock(&backlog);
            backlog.add(gone, rows.into_iter().collect::<Result<_>>()?);
            backlog.write(&mut runner.simulation, &table)
        })))
    }
}

fn to_fields(table: &str, component: &impl Serialize) -> Result<Map<String, Value>> {
    match to_value(table, component)? {
        Value::Object(fields) => Ok(fields),
        Value::Null => Ok(Map::new()),
        _ => Err(usage(format!("a row of `{table}` needs a component with named fields, or with none"))),
    }
}

impl Backlog {
    fn add(&mut self, gone: HashSet<u32>, mut rows: Vec<Row>) {
        if !self.rows.is_empty() {
            let mut newer = HashMap::<_, _>::from_iter(rows.iter_mut().map(|row| (row.key, row)));
            self.rows.retain(|old| {
                let is_replaced = newer.get_mut(&old.key).map(|new| new.has_changed |= old.has_changed).is_some();
                !is_replaced && !gone.contains(&old.key)
            });
        }
        self.gone.extend(gone);
        self.rows.extend(rows);
    }

    fn write(&mut self, simulation: &mut Simulation, table: &str) -> Result<()> {
        let mut keys = integer_keys(simulation, table, KEY)?;
        let erased = (0..).zip(&keys).filter(|(_, key)| self.gone.contains(key)).map(|(position, _)| position);
        simulation.erase(table, &Vec::from_iter(erased))?;
        keys.retain(|key| !self.gone.contains(key));
        self.gone.clear();

        let positions = HashMap::<u32, usize>::from_iter(keys.into_iter().zip(0..));
        let (mut changed, mut new): (Vec<_>, _) = self.rows.drain(..).partition(|row| positions.contains_key(&row.key));
        changed.retain(|row| row.has_changed);
        changed.sort_unstable_by_key(|row| positions[&row.key]);
        // Many rows at once take one write for each column. One at a time, a row that is refused holds up no other.
        if changed.len() == positions.len()
            && simulation.set(table, Vec::from_iter(changed.iter().map(Row::fields))).is_ok()
        {
            changed.clear();
        }
        if simulation.insert(table, &Vec::from_iter(new.iter().map(Row::fields_and_key))).is_ok() {
            new.clear();
        }
        let mut outcome = Ok(());
        for row in changed.into_iter().chain(new) {
            let written = match positions.contains_key(&row.key) {
                true => simulation.set(&format!("{table}[{}]", row.key), row.fields()),
                false => simulation.insert(table, &[row.fields_and_key()]).map(drop),
            };
            self.rows.extend(written.is_err().then_some(row));
            outcome = outcome.and(written);
        }
        outcome
    }
}

impl Row {
    fn fields(&self) -> Value {
        self.fields.clone().into()
    }

    fn fields_and_key(&self) -> Value {
        self.fields.clone().into_iter().chain([(KEY.to_owned(), self.key.into())]).collect()
    }
}

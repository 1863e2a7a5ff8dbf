//! Resources that write settings, and entities that are rows.

use std::collections::{HashMap, HashSet};
use std::marker::PhantomData;

use bevy::ecs::change_detection::Tick;
use bevy::prelude::*;
use lusine_runtime::internal::{integer_keys, usage};
use lusine_runtime::{Result, Simulation, Value};
use serde::Serialize;

use crate::runner::Order;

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
}

/// An entity's row, to be inserted if the table lacks it.
struct Row {
    key: u32,
    fields: Value,
    /// Whether a row that is there is to be written too.
    has_changed: bool,
}

impl<C: Component> Rows<C> {
    pub fn new(table: &str) -> Self {
        Self { table: table.to_owned(), query: None, written: HashMap::new() }
    }
}

impl<C: Component + Serialize> Binding for Rows<C> {
    fn changes(&mut self, world: &mut World, afresh: bool) -> Option<Order> {
        let query = self.query.get_or_insert_with(|| world.query());
        let (mut rows, mut count) = (Vec::new(), 0);
        for (entity, component) in query.iter(world) {
            let has_changed = self.written.insert(entity, component.last_changed()) != Some(component.last_changed());
            if has_changed || afresh {
                let fields = to_value(&self.table, &*component);
                rows.push(fields.map(|fields| Row { key: entity.index_u32(), fields, has_changed }));
            }
            count += 1;
        }
        let mut gone = HashSet::new();
        if count < self.written.len() {
            let left = self.written.extract_if(|entity, _| world.get::<C>(*entity).is_none());
            gone.extend(left.map(|(entity, _)| entity.index_u32()));
        }
        let table = (afresh || !rows.is_empty() || !gone.is_empty()).then(|| self.table.clone())?;
        Some(Order::Run(Box::new(move |runner| {
            write_rows(&mut runner.simulation, &table, &gone, rows.into_iter().collect::<Result<_>>()?)
        })))
    }
}

fn write_rows(simulation: &mut Simulation, table: &str, gone: &HashSet<u32>, rows: Vec<Row>) -> Result<()> {
    let mut keys = integer_keys(simulation, table, KEY)?;
    let erased = Vec::from_iter((0..).zip(&keys).filter(|(_, key)| gone.contains(key)).map(|(position, _)| position));
    simulation.erase(table, &erased)?;
    keys.retain(|key| !gone.contains(key));

    let positions: HashMap<u32, usize> = keys.iter().copied().zip(0..).collect();
    let (mut changed, mut new) = (Vec::new(), Vec::new());
    for Row { key, fields, has_changed } in rows {
        let mut fields = match fields {
            Value::Object(fields) => fields,
            Value::Null => serde_json::Map::new(),
            _ => return Err(usage(format!("a row of `{table}` needs a component with named fields, or with none"))),
        };
        match positions.get(&key) {
            Some(position) => changed.extend(has_changed.then_some((*position, Value::Object(fields)))),
            None => {
                fields.insert(KEY.to_owned(), key.into());
                new.push(Value::Object(fields));
            }
        }
    }
    if changed.len() == keys.len() {
        // One write for each column, rather than one for each field of each row.
        changed.sort_unstable_by_key(|(position, _)| *position);
        simulation.set(table, Vec::from_iter(changed.into_iter().map(|(_, fields)| fields)))?;
    } else {
        changed.into_iter().try_for_each(|(at, fields)| simulation.set(&format!("{table}[{}]", keys[at]), fields))?;
    }
    simulation.insert(table, &new).map(drop)
}

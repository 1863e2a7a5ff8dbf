//! The units in Astropy's description of a table: YAML, above an ECSV file or in a Parquet file's metadata.

use std::collections::HashMap;

use yaml_rust2::parser::{Event, Parser};

use crate::cell::Converted;

/// The unit of each column that has one, by name: from `datatype: [{name: speed, unit: km / s}, ...]`.
pub(crate) fn units(yaml: &str) -> Converted<HashMap<String, String>> {
    let (mut parser, mut units, mut column) = (Parser::new_from_str(yaml), HashMap::new(), HashMap::new());
    // Events are read one by one, since a tree would copy every alias. Each open collection has its waiting key.
    let mut keys: Vec<Option<String>> = Vec::new();
    loop {
        let (event, _) = parser.next_token().map_err(|error| format!("its description is not YAML ({error})"))?;
        let is_column = keys.len() == 3 && keys[0].as_deref() == Some("datatype");
        let value = match event {
            Event::StreamEnd => return Ok(units),
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                keys.push(None);
                continue;
            }
            Event::MappingEnd | Event::SequenceEnd => {
                if is_column {
                    units.extend(column.remove("name").zip(column.remove("unit")));
                }
                keys.pop();
                keys.last_mut().map(Option::take);
                continue;
            }
            Event::Scalar(text, ..) => text,
            Event::Alias(_) => String::new(),
            _ => continue,
        };
        let Some(waiting) = keys.last_mut() else { continue };
        match waiting.take() {
            Some(key) if is_column => drop(column.insert(key, value)),
            Some(_) => {}
            None => *waiting = Some(value),
        }
    }
}

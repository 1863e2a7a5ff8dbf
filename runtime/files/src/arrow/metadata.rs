//! What other libraries keep in a table's metadata: units, and an index that has no column.

use std::collections::HashMap;

use arrow_schema::{Field, Schema};
use serde_json::Value;

use super::UNIT;
use crate::cell::Converted;
use crate::ecsv;

/// The unit in a field's own metadata.
pub(super) fn unit(field: &Field) -> Option<&str> {
    let is_unit = |key: &str| key.eq_ignore_ascii_case(UNIT) || key.eq_ignore_ascii_case("units");
    field.metadata().iter().filter(|(key, _)| is_unit(key)).min().map(|(_, unit)| &unit[..])
}

/// The units that the table gives its columns: Astropy's, or those under `units` in a pandas frame's `attrs`.
pub(super) fn units(schema: &Schema) -> Converted<HashMap<String, String>> {
    if let Some(yaml) = schema.metadata().get("table_meta_yaml") {
        return ecsv::units(yaml);
    }
    let found =
        [&json(schema, "PANDAS_ATTRS")["units"], &json(schema, "pandas")["attributes"]["units"]].map(Value::clone);
    Ok(found.into_iter().find_map(|units| serde_json::from_value(units).ok()).unwrap_or_default())
}

/// A named index of evenly spaced integers, of which pandas keeps only the ends.
pub(super) struct Range {
    pub name: String,
    pub start: i64,
    pub step: i64,
    pub length: i64,
}

pub(super) fn range_index(schema: &Schema) -> Option<Range> {
    let pandas = json(schema, "pandas");
    let index = pandas.get("index_columns")?.get(0).filter(|index| index["kind"] == "range")?;
    let [start, stop, step] = ["start", "stop", "step"].map(|key| index[key].as_i64());
    let (start, step) = (start?, step.filter(|step| *step != 0)?);
    let length = stop?.checked_sub(start)?.checked_add(step - step.signum())?.checked_div(step)?.max(0);
    let name = index["name"].as_str().filter(|name| schema.field_with_name(name).is_err())?;
    Some(Range { name: name.to_owned(), start, step, length })
}

fn json(schema: &Schema, key: &str) -> Value {
    let parsed = schema.metadata().get(key).and_then(|text| serde_json::from_str(text).ok());
    parsed.filter(|value: &Value| value.is_object()).unwrap_or_default()
}

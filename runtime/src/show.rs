//! Values as people read them, with their units.

use std::io::{self, Write};

use lusine_compiler::program::{Program, Type, Unit};
use serde_json::Value;

/// The JSON of one value of type `ty`, written much as lusine source would write it.
pub(crate) fn show(program: &Program, ty: Type, value: &Value) -> String {
    with_unit(bare(program, ty, value), program, ty)
}

/// Takes the JSON of one row after another.
pub(crate) type TakeRow<'a> = &'a mut dyn FnMut(Value) -> io::Result<()>;

/// The JSON of a column or a table of so many `rows`: a list with its unit once, or a line for each row of structs.
pub(crate) fn write_rows(
    program: &Program,
    (ty, rows): (Type, usize),
    each_row: impl FnOnce(TakeRow) -> io::Result<()>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (has_lines, mut separator) = (matches!(ty, Type::Struct(_)) && rows > 0, "");
    let (open, between, close) = if has_lines { ("[\n  ", ",\n  ", ",\n]") } else { ("[", ", ", "]") };
    out.write_all(open.as_bytes())?;
    each_row(&mut |row| write!(out, "{}{}", std::mem::replace(&mut separator, between), bare(program, ty, &row)))?;
    out.write_all(with_unit(close.to_owned(), program, ty).as_bytes())
}

/// The unit of a float, or of a vector or matrix of floats.
pub(crate) fn unit_of(program: &Program, ty: Type) -> Option<&Unit> {
    program.shape_of(ty).0.floating().map(|(_, unit)| &program.units[unit])
}

fn with_unit(text: String, program: &Program, ty: Type) -> String {
    match unit_of(program, ty) {
        Some(unit) if !unit.name.is_empty() => format!("{text} {}", unit.name),
        _ => text,
    }
}

fn bare(program: &Program, ty: Type, value: &Value) -> String {
    let braces = |items: Vec<String>| format!("{{ {} }}", items.join(", "));
    match (ty, value) {
        (Type::Struct(id), _) => {
            let fields = program.structs[id].fields.iter();
            braces(fields.map(|it| format!("{} = {}", it.name, show(program, it.ty, &value[&it.name]))).collect())
        }
        (_, Value::Array(items)) => {
            braces(items.iter().map(|item| bare(program, program.shape_of(ty).0, item)).collect())
        }
        (_, Value::Null) => "none".to_owned(),
        (Type::Text | Type::Relation(_), Value::String(_)) => value.to_string(),
        (_, Value::String(name)) => name.clone(),
        _ => value.to_string().trim_end_matches(".0").to_owned(),
    }
}

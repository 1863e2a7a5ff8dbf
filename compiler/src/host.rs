//! Values as the host writes them, for `--set`, `--define` and the like.

use crate::nearest::nearest;
use crate::program::{Enum, Field, NONE, Precision, Program, StructId, TableId, Type, Unit, split_words};
use crate::units::{Case, read_typed_unit};

/// What reading a value needs from whoever holds the state.
pub trait Host {
    /// The word of a text, which is added if it is new.
    fn text(&mut self, text: &str) -> u32;
    /// The position of the row that a key, or a position if the table has no key, names. Quotes are already removed.
    fn row(&mut self, table: TableId, name: &str) -> Result<u32, String>;
}

/// Reads the words of a value of type `ty`: `12 km/h`, `-10`, `true`, `sand`, `none`, a text with or without quotes,
/// `{1 m, 2 m}` or `[1, 2]` or `1, 2`, a list of rows, or `{x = 1, y = 2}` with every field. A bare number is in the
/// declared unit. The error is a sentence for the user.
pub fn read_value(program: &Program, ty: Type, text: &str, host: &mut dyn Host) -> Result<Vec<u32>, String> {
    let trimmed = text.trim();
    let word = match ty {
        Type::Bool => read_bool(trimmed)?,
        Type::Integer => read_integer(trimmed)? as u32,
        Type::Float(unit) => read_float(program, &program.units[unit], Precision::Float, trimmed)? as u32,
        Type::Double(unit) => {
            return Ok(split_words(read_float(program, &program.units[unit], Precision::Double, trimmed)?).into());
        }
        Type::Text => host.text(&unquoted(text)),
        Type::Enum(id) => read_member(&program.enums[id], &unquoted(trimmed))?,
        Type::Relation(_) if matches!(trimmed, "none" | "null") => NONE,
        Type::Relation(table) | Type::Row(table) => host.row(table, &unquoted(trimmed))?,
        Type::Vector(..) | Type::List(..) | Type::Matrix { .. } => return read_list(program, ty, trimmed, host),
        Type::Struct(id) => return read_struct(program, id, trimmed, host),
    };
    Ok(vec![word])
}

fn read_bool(text: &str) -> Result<u32, String> {
    text.parse::<bool>().map(u32::from).map_err(|_| format!("expected `true` or `false`, found `{text}`"))
}

fn read_integer(text: &str) -> Result<i32, String> {
    let digits = text.replace('_', "");
    let (sign, size) = digits.strip_prefix('-').map_or((1, digits.as_str()), |size| (-1, size));
    let value = match size.strip_prefix("0x") {
        Some(hexadecimal) => u32::from_str_radix(hexadecimal, 16).ok().map(|bits| (bits as i32).wrapping_mul(sign)),
        None => digits.parse().ok(),
    };
    value.ok_or_else(|| format!("expected an integer from {} to {}, found `{text}`", i32::MIN, i32::MAX))
}

/// Reads the bits of a float or a double: a number in the `declared` unit, or a number and a unit of the same dimension.
pub fn read_float(program: &Program, declared: &Unit, precision: Precision, text: &str) -> Result<u64, String> {
    let (number, rest) = leading_number(text.trim()).ok_or_else(|| format!("expected a number, found `{text}`"))?;
    let written = if rest.is_empty() { None } else { Some(read_typed_unit(program, rest, declared, Case::Kept)?) };
    let unit = written.as_ref().unwrap_or(declared);
    if unit.dimension != declared.dimension {
        return Err(match declared.name.as_str() {
            "" => format!("expected a number without a unit, found `{text}`"),
            name => format!("expected a value in `{name}` or a unit like it, found one in `{}`", unit.name),
        });
    }
    let overflowed =
        number.is_infinite() && text.trim().trim_end_matches(rest).contains(|letter: char| letter.is_ascii_digit());
    unit.bits(number, precision)
        .filter(|_| !overflowed)
        .ok_or_else(|| format!("`{text}` is too large for a {}", precision.name()))
}

/// The longest start of `text` that is a number, and what follows it.
fn leading_number(text: &str) -> Option<(f64, &str)> {
    let first = text.split_whitespace().next()?;
    if let Ok(number) = first.parse() {
        return Some((number, text[first.len()..].trim_start()));
    }
    let numeric = |letter: char| letter.is_ascii_digit() || "+-._eE".contains(letter);
    let longest = first.find(|letter| !numeric(letter)).unwrap_or(first.len());
    // Only the `e` of `eV`, perhaps with a sign, can be taken for a part of the number.
    (longest.saturating_sub(2)..=longest)
        .rev()
        .find_map(|end| Some((text[..end].replace('_', "").parse().ok()?, text[end..].trim_start())))
}

fn read_member(declared: &Enum, text: &str) -> Result<u32, String> {
    let name = text.rsplit('.').next().unwrap_or(text);
    let position = declared.members.iter().position(|member| member == name);
    position.map(|position| position as u32).ok_or_else(|| {
        let problem = format!("`{text}` is not a member of `{}`", declared.name);
        match nearest(name, declared.members.iter().map(String::as_str)) {
            Some(near) => format!("{problem}; did you mean `{near}`?"),
            None => format!("{problem}, which has `{}`", declared.members.join("`, `")),
        }
    })
}

fn read_list(program: &Program, ty: Type, text: &str, host: &mut dyn Host) -> Result<Vec<u32>, String> {
    let (item, length) = program.element_of(ty).expect("a list has elements");
    let items = items(text);
    if items.len() != length as usize {
        return Err(format!("expected a list of {length} in braces, found {} in `{text}`", items.len()));
    }
    let values: Result<Vec<_>, _> = items.into_iter().map(|text| read_value(program, item, text, host)).collect();
    Ok(values?.concat())
}

fn read_struct(program: &Program, id: StructId, text: &str, host: &mut dyn Host) -> Result<Vec<u32>, String> {
    let fields = &program.structs[id].fields;
    let unwritten = |(position, field): (usize, &Field)| {
        program.is_added_field(Type::Struct(id), position).then(|| vec![0; program.width(field.ty) as usize])
    };
    let mut values: Vec<_> = fields.iter().enumerate().map(unwritten).collect();
    for item in items(text) {
        let (name, value) =
            item.split_once(['=', ':']).ok_or_else(|| format!("expected `field = value` in braces, found `{item}`"))?;
        let name = unquoted(name.trim());
        let position = fields.iter().position(|field| field.name == name);
        let position = position.ok_or_else(|| format!("there is no field `{name}`"))?;
        values[position] = Some(read_value(program, fields[position].ty, value.trim(), host)?);
    }
    let given = values.into_iter().zip(fields);
    let values: Result<Vec<_>, _> =
        given.map(|(value, field)| value.ok_or_else(|| format!("the field `{}` is not given", field.name))).collect();
    Ok(values?.concat())
}

/// The items of a list, with or without brackets around it.
fn items(text: &str) -> Vec<&str> {
    let outer = split_at_commas(text);
    let inside = |(open, close)| text.strip_prefix(open)?.strip_suffix(close);
    match [("{", "}"), ("[", "]"), ("(", ")"), ("vector(", ")")].into_iter().find_map(inside) {
        Some(inside) if outer.len() == 1 => split_at_commas(inside),
        _ => outer,
    }
}

/// Splits at the commas that stand outside brackets and quotes. The last may have nothing after it.
fn split_at_commas(text: &str) -> Vec<&str> {
    let (mut depth, mut quoted, mut escaped) = (0, false, false);
    let separates = |letter| {
        match letter {
            _ if escaped => escaped = false,
            '\\' if quoted => escaped = true,
            '"' => quoted = !quoted,
            '{' | '[' | '(' if !quoted => depth += 1,
            '}' | ']' | ')' if !quoted => depth -= 1,
            _ => {}
        }
        letter == ',' && depth == 0 && !quoted
    };
    let mut items: Vec<_> = text.split(separates).map(str::trim).collect();
    items.pop_if(|last| last.is_empty());
    items
}

/// Text in quotes, with its escapes replaced; any other text as it is.
fn unquoted(text: &str) -> String {
    let Some(inside) = text.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return text.to_owned();
    };
    let pieces =
        inside.split("\\\\").map(|piece| piece.replace("\\n", "\n").replace("\\t", "\t").replace("\\\"", "\""));
    pieces.collect::<Vec<_>>().join("\\")
}

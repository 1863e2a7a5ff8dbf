//! Places: the names by which the host reaches state.

use lusine_compiler::nearest::nearest;
use lusine_compiler::program::{ConstantId, GlobalId, Program, Shown, ShownRoot, TableId, Type};

use crate::{Error, Result};

/// A place that the program has. Whether a row that it names exists is found out each time it is used.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    /// As typed.
    pub name: String,
    pub root: Root,
    /// The relations that lead on from the root: where each lies among the words reached so far, and its table.
    pub through: Vec<(u32, TableId)>,
    /// Where the value starts among the words of the root, or of the last row reached.
    pub offset: u32,
    pub ty: Type,
}

#[derive(Clone, Debug)]
pub(crate) enum Root {
    /// `lusine.step`.
    Step,
    Constant(ConstantId),
    Global(GlobalId),
    /// Every row of a table.
    Table(TableId),
    /// The row with a key, or at a position or a cell's coordinates, as typed but without quotes.
    Row(TableId, String),
}

impl Place {
    pub fn parse(program: &Program, text: &str) -> Result<Self> {
        let place = Self::parse_vast_too(program, text)?;
        match place.root {
            Root::Table(table) if program.tables[table].is_vast() => Err(Error::usage(format!(
                "`{}` has more than 2³¹ - 1 cells, too many to hold at once; name a cell, or use a file",
                program.tables[table].name
            ))),
            _ => Ok(place),
        }
    }

    pub fn parse_vast_too(program: &Program, text: &str) -> Result<Self> {
        if crate::derivatives::split(text).is_some() {
            let ways = "`--print`, `--save` and `differentiate` give it";
            return Err(Error::usage(format!("`{text}` is no state, and is known only at the end of a run; {ways}")));
        }
        let (mut place, mut rest) = Self::start(program, text)?;
        while !rest.is_empty() {
            let reached = text.trim().strip_suffix(rest).unwrap_or(text);
            let step = if let Some(after) = rest.strip_prefix('.') {
                let (name, after) = after.split_at(after.find(['.', '[']).unwrap_or(after.len()));
                rest = after;
                place.enter_field(program, name.trim())
            } else if let Some((inside, after)) = subscript(rest) {
                rest = after;
                place.enter_element(program, inside)
            } else {
                Err(format!("is followed by `{rest}`, which is neither `.field` nor `[key]`"))
            };
            step.map_err(|problem| Error::usage(format!("`{reached}` {problem}")))?;
        }
        Ok(place)
    }

    /// The place that a widget follows.
    pub fn shown(program: &Program, shown: &Shown) -> Self {
        let (root, through) = match &shown.root {
            ShownRoot::Global(global) => (Root::Global(*global), Vec::new()),
            ShownRoot::Column { table, through } => {
                let follow = |table: &mut TableId, &offset: &u32| {
                    let scalars = program.scalars(Type::Struct(program.tables[*table].row));
                    let Type::Relation(target) = scalars[offset as usize] else { return None };
                    *table = target;
                    Some((offset, target))
                };
                (Root::Table(*table), through.iter().scan(*table, follow).collect())
            }
        };
        Self { name: shown.name.clone(), root, through, offset: shown.offset, ty: shown.ty }
    }

    /// The table that has a value of this place in each row, if it is a table or a column.
    pub fn table(&self) -> Option<TableId> {
        if let Root::Table(table) = self.root { Some(table) } else { None }
    }

    /// Whether it starts at state that only the host writes.
    pub fn is_host(&self, program: &Program) -> bool {
        match self.root {
            Root::Global(global) => program.globals[global].host,
            Root::Table(table) | Root::Row(table, _) => program.tables[table].host,
            Root::Step | Root::Constant(_) => false,
        }
    }

    /// The longest declared name that `text` starts with, since a namespace's dots look like a field's, and the rest.
    fn start<'t>(program: &Program, text: &'t str) -> Result<(Self, &'t str)> {
        let starting = roots(program).filter_map(|(name, root, ty)| Some((text.trim().strip_prefix(name)?, root, ty)));
        let whole_names = starting.filter(|(rest, ..)| rest.is_empty() || rest.starts_with(['.', '[']));
        let (rest, root, ty) = whole_names.min_by_key(|(rest, ..)| rest.len()).ok_or_else(|| {
            let names = || roots(program).map(|(name, ..)| name);
            let mut starts = text.match_indices(['.', '[']).map(|(end, _)| &text[..end]).chain([text]);
            let problem = format!("`{text}` is not a global, a constant or a table of this program");
            let in_struct = || field_named(program, text).map(|place| format!("{problem}; did you mean `{place}`?"));
            let near = starts.find_map(|start| nearest(start, names()));
            let suggestion = near.map(|near| format!("{problem}; did you mean `{near}`?")).or_else(in_struct);
            Error::usage(suggestion.unwrap_or(problem))
        })?;
        Ok((Self { name: text.to_owned(), root, through: Vec::new(), offset: 0, ty }, rest))
    }

    fn enter_field(&mut self, program: &Program, name: &str) -> std::result::Result<(), String> {
        if let Type::Relation(table) = self.ty {
            self.through.push((self.offset, table));
            (self.offset, self.ty) = (0, Type::Struct(program.tables[table].row));
        }
        let parts: Vec<(&str, u32, Type)> = match self.ty {
            Type::Struct(id) => program.structs[id].fields.iter().map(|it| (&*it.name, it.offset, it.ty)).collect(),
            Type::Vector(..) | Type::List(..) => {
                let (element, length) = program.element_of(self.ty).expect("a list has elements");
                let named = ["x", "y", "z", "w"].into_iter().zip(0..length);
                named.map(|(name, at)| (name, at * program.width(element), element)).collect()
            }
            _ => Vec::new(),
        };
        let names: Vec<_> = parts.iter().map(|part| part.0).collect();
        let &(_, offset, ty) = parts.iter().find(|part| part.0 == name).ok_or_else(|| no_field(name, &names))?;
        (self.offset, self.ty) = (self.offset + offset, ty);
        Ok(())
    }

    fn enter_element(&mut self, program: &Program, inside: String) -> std::result::Result<(), String> {
        let (element, count) = match (program.element_of(self.ty), &self.root) {
            (Some(indexed), _) => indexed,
            (None, &Root::Table(table))
                if self.through.is_empty() && self.ty == Type::Struct(program.tables[table].row) =>
            {
                self.root = Root::Row(table, inside);
                return Ok(());
            }
            _ => return Err("takes no `[...]`: name a row before its field, as in `table[3].field`".to_owned()),
        };
        let index = inside.parse::<u32>().ok().filter(|index| *index < count);
        let index = index.ok_or_else(|| format!("takes an index from 0 to {}, not `{inside}`", count - 1))?;
        (self.offset, self.ty) = (self.offset + index * program.width(element), element);
        Ok(())
    }
}

/// What to say of a struct that lacks a field.
pub(crate) fn no_field(name: &str, fields: &[&str]) -> String {
    match nearest(name, fields.iter().copied()) {
        Some(near) => format!("has no field `{name}`; did you mean `{near}`?"),
        None if fields.is_empty() => format!("has no field `{name}`"),
        None => format!("has no field `{name}`; it has `{}`", fields.join("`, `")),
    }
}

fn roots(program: &Program) -> impl Iterator<Item = (&str, Root, Type)> {
    let constants = program.constants.iter().map(|(id, constant)| (&*constant.name, Root::Constant(id), constant.ty));
    let globals = program.globals.iter().filter(|(_, global)| !global.hidden);
    let globals = globals.map(|(id, global)| (&*global.name, Root::Global(id), global.ty));
    let tables = program.tables.iter().map(|(id, table)| (&*table.name, Root::Table(id), Type::Struct(table.row)));
    constants.chain(globals).chain(tables).chain([("lusine.step", Root::Step, Type::Integer)])
}

/// A place whose last part is the field `name`, for someone who left out the rest.
fn field_named(program: &Program, name: &str) -> Option<String> {
    let has_field = |ty| matches!(ty, Type::Struct(id) if program.structs[id].fields.iter().any(|it| it.name == name));
    roots(program).find(|(_, _, ty)| has_field(*ty)).map(|(root, ..)| format!("{root}.{name}"))
}

/// What stands inside the `[...]` at the start of `text`, without its quotes, and what follows.
fn subscript(text: &str) -> Option<(String, &str)> {
    let inside = text.strip_prefix('[')?.trim_start();
    if !inside.starts_with('"') {
        return inside.split_once(']').map(|(inside, after)| (inside.trim().trim_matches('\'').to_owned(), after));
    }
    let mut strings = serde_json::Deserializer::from_str(inside).into_iter::<String>();
    let key = strings.next()?.ok()?;
    Some((key, inside[strings.byte_offset()..].trim_start().strip_prefix(']')?))
}

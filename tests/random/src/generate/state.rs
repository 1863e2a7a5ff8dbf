//! Declares a program's tables, lattices and globals, and fills them.

use super::types::{SOILS, TEXTS, Type};
use super::{Generator, Style, list};

#[derive(Clone)]
pub struct Field {
    /// Empty for the one value of a parameter such as `table<float>`.
    pub name: String,
    pub ty: Type,
}

/// A table, a lattice, or a kernel's whole parameter.
#[derive(Clone, Default)]
pub struct Table {
    pub name: String,
    pub fields: Vec<Field>,
    pub capacity: usize,
    /// The rows that it starts with.
    pub rows: usize,
    /// A lattice's dimensions; 0 for a table.
    pub axes: usize,
    /// The type of the first field, if that is a key.
    pub key: Option<Type>,
    /// Whether rows come and go.
    pub changes: bool,
    pub is_parameter: bool,
}

impl Table {
    /// The positions of the fields that a program may assign.
    pub fn assignable(&self) -> std::ops::Range<usize> {
        self.key.is_some().into()..self.fields.len()
    }
}

/// The first keys of a keyed table.
pub fn keys(ty: Type) -> [&'static str; 3] {
    match ty {
        Type::Text => TEXTS,
        Type::Enum => SOILS,
        _ => ["7", "(-3)", "2"],
    }
}

/// After those, an integer key is this many times its row's position.
pub const KEY_STRIDE: usize = 65_539;

fn key_of(ty: Type, row: usize) -> String {
    match keys(ty).get(row) {
        Some(key) => (*key).to_owned(),
        None if ty == Type::Text => format!("\"k{row}\""),
        None => (row * KEY_STRIDE).to_string(),
    }
}

/// Numbers of rows on both sides of the sizes of a run of a sum, a workgroup and a block.
const FEW_ROWS: [usize; 10] = [1, 2, 3, 4, 5, 7, 15, 16, 17, 33];
const MANY_ROWS: [usize; 12] = [63, 65, 255, 256, 257, 300, 1023, 1025, 2049, 4096, 4097, 5000];
const LONG_ROWS: [usize; 12] = [33, 255, 257, 300, 1025, 2049, 4096, 4097, 5000, 8193, 12_288, 16_385];
const HUGE_ROWS: [usize; 8] = [65_536, 65_536, 65_537, 65_537, 70_001, 98_304, 131_073, 262_145];
/// On both sides of the sizes at which keys are no longer compared or scanned, but hashed.
const KEYED_ROWS: [usize; 8] = [3, 3, 8, 9, 64, 65, 130, 300];
const SIDES: [usize; 18] = [1, 2, 3, 5, 8, 13, 16, 17, 31, 33, 40, 64, 67, 121, 130, 257, 300, 1030];

impl Generator {
    pub(super) fn declare_state(&mut self) -> String {
        let count = match self.style {
            Style::Tiny | Style::Large => self.number(1..=3),
            Style::Stencils => self.number(1..=2),
            Style::MacroSteps | Style::Rounds => 1,
            Style::Folds | Style::Huge => 3,
        };
        let mut source = String::new();
        for position in 0..count {
            let is_lattice = match position {
                _ if !self.folds_long_tables() => (self.steps_stencils() && position == 0) || self.chance(30),
                0 => self.chance(15),
                _ => position == 2,
            };
            let (mut table, declaration) = if is_lattice { self.lattice(position) } else { self.table(position) };
            let most_fields = if self.folds_long_tables() { 2 } else { 4 };
            let mut fields: Vec<_> = (0..self.number(1..=most_fields)).map(|_| self.field("f", count)).collect();
            if is_lattice || self.folds_long_tables() || self.chance(50) {
                fields[0].ty = Type::Float;
            }
            if self.folds_long_tables() && position == 0 {
                fields.extend([1, 2].map(|target| Field { name: self.name("f"), ty: Type::Relation(target) }));
            }
            let key: String = table.fields.iter().map(|key| format!("{} key;\n", key.ty)).collect();
            source += &format!(
                "struct s{position} {{\n{key}{}{}integer seen;\n}};\n{declaration};\n",
                self.declare_wide(),
                self.declare(&fields)
            );
            table.fields.extend(fields);
            self.tables.push(table);
        }
        self.globals = (0..self.number(1..=4)).map(|_| self.field("g", count)).collect();
        if self.chance(30) {
            self.globals.push(Field { name: crate::RECORDED.to_owned(), ty: Type::Float });
        }
        source += &(self.declare(&self.globals) + self.declare_wide() + "integer seen;\n");
        if self.chance(40) {
            source += "struct { bool holds = true; } checks;\n";
            self.globals.push(Field { name: "checks.holds".to_owned(), ty: Type::Bool });
        }
        source
    }

    fn field(&self, prefix: &str, tables: usize) -> Field {
        let plain = self.steps_stencils() && self.chance(60);
        Field { name: self.name(prefix), ty: if plain { Type::Float } else { self.some_type(tables) } }
    }

    fn declare(&self, fields: &[Field]) -> String {
        let declare = |Field { name, ty }: &Field| match ty {
            Type::Relation(table) => match self.first_row(*table).filter(|_| self.chance(60)) {
                Some(row) => format!("{ty} {name} = {row};\n"),
                None => format!("{ty} {name};\n"),
            },
            _ if matches!(ty, Type::Relations(_)) || self.chance(30) => format!("{ty} {name};\n"),
            _ => format!("{ty} {name} = {};\n", self.literal(*ty)),
        };
        fields.iter().map(declare).collect()
    }

    /// Names one of the rows that a table starts with, if it has been declared and has any.
    fn first_row(&self, table: usize) -> Option<String> {
        let Table { name, rows, key, .. } = self.tables.get(table)?;
        let row = self.number(0..=rows.checked_sub(1)?);
        Some(match key {
            Some(key) if self.chance(70) => format!("{name}[{}]", key_of(*key, row)),
            _ => format!("row({name}, {row})"),
        })
    }

    fn table(&self, position: usize) -> (Table, String) {
        let sizes: &[usize] = match (self.style, position) {
            (Style::Huge, 0) => &HUGE_ROWS,
            (Style::Folds, 0) => &LONG_ROWS,
            (Style::Large, 0) => &MANY_ROWS,
            (Style::Large | Style::Folds | Style::Huge, _) if self.chance(35) => &MANY_ROWS,
            _ => &FEW_ROWS,
        };
        let many = sizes != FEW_ROWS;
        let changes = self.chance(if self.folds_long_tables() { 25 } else { 45 });
        let key = (!many && self.chance(25)).then(|| self.one_of(&[Type::Integer, Type::Text, Type::Enum]));
        let rows = match key {
            Some(Type::Enum) => 3,
            Some(_) => self.one_of(&KEYED_ROWS),
            None if self.chance(if changes { 12 } else { 3 }) => 0,
            None => self.one_of(sizes),
        };
        let spare = if changes || rows == 0 { self.number(1..=if many { 1500 } else { 12 }) } else { 0 };
        let mut options = format!("capacity = {}", rows + spare);
        if changes && !self.dares() {
            options += ", full = drop";
        }
        let rest = match key {
            Some(key) => {
                format!(", key = key) = {{ {} }}", list(rows, |row| format!("{{ key = {} }}", key_of(key, row))))
            }
            None if rows == 0 => ")".to_owned(),
            None => format!(", rows = {rows})"),
        };
        let fields = key.iter().map(|&ty| Field { name: "key".to_owned(), ty }).collect();
        let name = format!("t{position}");
        let declaration = format!("table<s{position}> {name}({options}{rest}");
        (Table { name, fields, capacity: rows + spare, rows, key, changes, ..Table::default() }, declaration)
    }

    fn lattice(&self, position: usize) -> (Table, String) {
        let axes = self.one_of(match self.style {
            Style::Stencils | Style::MacroSteps => &[1, 2, 2, 2, 2, 2, 3, 3, 3][..],
            Style::Huge if position == 0 => &[2, 3],
            Style::Tiny | Style::Large | Style::Folds | Style::Huge | Style::Rounds => &[1, 2, 2, 3],
        });
        let cells = match self.style {
            Style::Stencils if position == 0 && self.chance(80) => 250..=9000,
            Style::MacroSteps => 1025..=6000,
            Style::Huge if position == 0 => 65_536..=150_000,
            Style::Folds if position == 0 => 250..=17_000,
            Style::Large | Style::Huge => 30..=3000,
            Style::Folds => 8..=1100,
            Style::Tiny | Style::Stencils | Style::Rounds => 1..=60,
        };
        let draw = || Some((0..axes).map(|_| self.one_of(&SIDES)).collect::<Vec<_>>());
        let size = std::iter::from_fn(draw)
            .find(|size| cells.contains(&size.iter().product::<usize>()))
            .expect("some size fits");
        let boundaries = ["wall", "wrap", "fixed", "{ wall, fixed }", "{ fixed, wall }"];
        let boundary = match self.chance(50) {
            true => self.one_of(&boundaries[..3]).to_owned(),
            false => format!("{{ {} }}", list(axes, |_| self.one_of(&boundaries).to_owned())),
        };
        let declaration = format!(
            "lattice<s{position}, {axes}> t{position}(size = {{ {} }}, spacing = {}, boundary = {boundary})",
            list(axes, |axis| size[axis].to_string()),
            self.one_of(&["1 m", "50 cm", "0.3 m", "2 m"]),
        );
        let rows = size.iter().product();
        (Table { name: format!("t{position}"), capacity: rows, rows, axes, ..Table::default() }, declaration)
    }

    /// Statements that give nearly every column varied values.
    pub(super) fn fill_tables(&self) -> String {
        let mut source = String::new();
        for table in &self.tables {
            // Relations are left more often, since their defaults may name rows.
            let is_filled = |field: &&Field| self.chance(if matches!(field.ty, Type::Relation(_)) { 85 } else { 93 });
            for Field { name, ty } in table.fields[table.assignable()].iter().filter(is_filled) {
                source +=
                    &format!("{}.{name} = {};\n", table.name, self.scattered(*ty, &format!("index({})", table.name)));
            }
        }
        source
    }

    /// The number of tables that are state, which come before any whole parameter.
    pub(super) fn state_tables(&self) -> usize {
        self.tables.iter().filter(|table| !table.is_parameter).count()
    }

    pub(super) fn some_table(&self, suits: impl Fn(&Table) -> bool) -> Option<usize> {
        self.any((0..self.tables.len()).filter(|&table| suits(&self.tables[table])))
    }
}

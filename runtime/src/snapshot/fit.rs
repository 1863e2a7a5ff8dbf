//! Fits a snapshot's words to a program, by name. What comes out is valid state, whatever the file held.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use lusine_compiler::interpret::{Columns, State};
use lusine_compiler::program::{DefaultWord, Initial, NONE, Precision, Program, TableId, Type, split_words};

use super::contents::{Contents, Kind, Stored, StoredTable, fields, sides};
use crate::json::{Decoder, key_field};
use crate::texts::Texts;

/// The error is the cause, for the user.
type Fitted<T> = Result<T, String>;

pub(super) struct Fitter<'a> {
    program: &'a Program,
    contents: &'a Contents,
    stored: HashMap<&'a str, (&'a Stored, &'a [u32])>,
    /// Whether the lattices' words are among those. If not, the state has empty columns for them.
    has_cells: bool,
    /// The simulation's word for each of the snapshot's texts.
    text_words: Rc<[u32]>,
    rows: Rc<HashMap<TableId, Rows>>,
    /// The places that the snapshot lacks, once the state has been made.
    pub gained: Vec<String>,
}

struct Rows {
    count: u32,
    /// Where each row that the program starts with is now, or `NONE`, if rows are found by key.
    by_key: Option<Vec<u32>>,
}

impl Rows {
    /// Where a row that the program starts with is now, or `NONE`.
    fn of_initial(&self, row: u32) -> u32 {
        match &self.by_key {
            Some(rows) => rows.get(row as usize).copied().unwrap_or(NONE),
            None if row < self.count => row,
            None => NONE,
        }
    }
}

/// Hidden globals are named for the row that they follow or the expression that they hold, and come and go with it.
fn is_hidden(place: &str) -> bool {
    place.starts_with("row(") || place.starts_with("watched(")
}

fn check_nothing_is_lost(program: &Program, contents: &Contents) -> Fitted<()> {
    let globals = program.globals.values().map(|global| (&global.name, global.ty));
    let all = globals.chain(program.tables.values().map(|table| (&table.name, Type::Struct(table.row))));
    let known: HashSet<_> = all.flat_map(|(name, ty)| fields(program, name, ty)).map(|field| field.place).collect();
    let places = contents.fields().map(|(field, _)| field.place.as_str());
    let lost: Vec<_> = places.filter(|place| !known.contains(*place) && !is_hidden(place)).collect();
    match lost.split_at(lost.len().min(5)) {
        ([], _) => Ok(()),
        (named, []) => Err(format!("it holds `{}`, which this program lacks", named.join("`, `"))),
        (named, more) => {
            Err(format!("it holds `{}` and {} more, which this program lacks", named.join("`, `"), more.len()))
        }
    }
}

fn check_table(program: &Program, id: TableId, stored: &StoredTable) -> Fitted<()> {
    let (table, name) = (&program.tables[id], &stored.name);
    let shape = |sides: &[u32]| match sides {
        [] => "a table".to_owned(),
        _ => format!("a lattice of {}", Vec::from_iter(sides.iter().map(u32::to_string)).join("x")),
    };
    let keyed = |key: Option<&str>| key.map_or("no key".to_owned(), |key| format!("the key `{key}`"));
    let (old_key, key) = (stored.key.as_deref(), key_field(program, id).map(|key| key.name.as_str()));
    if stored.size != sides(table) {
        Err(format!("`{name}` is {} there and {} in this program", shape(&stored.size), shape(&sides(table))))
    } else if stored.rows > table.cells_or(table.capacity) || stored.rows < table.cells_or(0) {
        Err(format!("`{name}` has {} rows there and a capacity of {} in this program", stored.rows, table.capacity))
    } else if old_key != key {
        Err(format!("`{name}` has {} there and {} in this program", keyed(old_key), keyed(key)))
    } else {
        Ok(())
    }
}

impl<'a> Fitter<'a> {
    pub fn new(
        program: &'a Program,
        texts: &mut Texts,
        contents: &'a Contents,
        words: &'a [u32],
        has_cells: bool,
    ) -> Fitted<Self> {
        let absent: HashSet<_> =
            contents.cells().filter(|_| !has_cells).map(|(_, field, _)| std::ptr::from_ref(field)).collect();
        let (mut stored, mut rest) = (HashMap::new(), words);
        for (field, rows) in contents.fields() {
            let rows = if absent.contains(&std::ptr::from_ref(field)) { 0 } else { rows };
            let (words, after) = rest.split_at(field.words(rows).unwrap_or_default() as usize);
            if stored.insert(field.place.as_str(), (field, words)).is_some() {
                return Err(format!("it is damaged: it lists `{}` twice", field.place));
            }
            rest = after;
        }
        check_nothing_is_lost(program, contents)?;
        let text_words = contents.texts.iter().map(|text| texts.word(text)).collect();
        let fitter =
            Fitter { program, contents, stored, has_cells, text_words, rows: Rc::default(), gained: Vec::new() };
        let rows = program.tables.handles().map(|table| Ok((table, fitter.match_rows(table, texts)?)));
        Ok(Fitter { rows: Rc::new(rows.collect::<Fitted<_>>()?), ..fitter })
    }

    fn match_rows(&self, id: TableId, texts: &Texts) -> Fitted<Rows> {
        let table = &self.program.tables[id];
        let Some(stored) = self.contents.tables.iter().find(|stored| stored.name == table.name) else {
            return Ok(Rows { count: table.rows, by_key: None });
        };
        check_table(self.program, id, stored)?;
        let count = stored.rows.min(table.capacity.into()) as u32;
        let Some(key) = key_field(self.program, id) else {
            return Ok(Rows { count, by_key: None });
        };
        let field = fields(self.program, &format!("{}.{}", table.name, key.name), key.ty).remove(0);
        let keys = self.translate(&field, key.ty, count)?.ok_or("it is damaged: a table lacks its key")?;
        let mut positions = HashMap::new();
        for (&word, position) in keys[0].iter().zip(0..) {
            if positions.insert(word, position).is_some() {
                let key = Decoder::without_keys(self.program, texts.list()).value(key.ty, &[word]);
                return Err(format!("it is damaged: `{}` has the key {key} twice", table.name));
            }
        }
        let now = |key| positions.get(key).copied().unwrap_or(NONE);
        let initial = match self.program.initial(table, key.offset as usize) {
            Initial::Rows(keys) => keys,
            Initial::Fill { word, rows } => vec![word; rows as usize],
        };
        Ok(Rows { count, by_key: Some(initial.iter().map(now).collect()) })
    }

    pub fn state(&mut self) -> Fitted<State> {
        let program = self.program;
        let failed_checks = program.checks.iter().map(|check| self.contents.failed_checks.get(&check.name).copied());
        let mut state =
            State { steps: self.contents.steps, failed_checks: failed_checks.collect(), ..State::default() };
        for global in program.globals.values() {
            let initial = |fitter: &Self, scalar, offset: usize| vec![fitter.follow(scalar, global.initial[offset])];
            state.globals.push(self.columns(&global.name, global.ty, 1, initial)?.concat());
        }
        for (id, table) in program.tables.iter() {
            let rows = self.rows[&id].count;
            let columns =
                self.table(id, 0..if self.has_cells || table.lattice.is_none() { rows.into() } else { 0 }, &state)?;
            state.tables.push(Columns::new(rows, columns));
        }
        Ok(state)
    }

    /// Some rows of a lattice, from the same rows of its stored fields.
    pub fn piece(
        &self,
        id: TableId,
        rows: Range<u64>,
        stored: &[(&Stored, Vec<u32>)],
        state: &State,
    ) -> Fitted<Vec<Vec<u32>>> {
        let stored = stored.iter().map(|(field, words)| (field.place.as_str(), (*field, &words[..]))).collect();
        let (text_words, all_rows) = (self.text_words.clone(), self.rows.clone());
        Fitter { stored, text_words, rows: all_rows, gained: Vec::new(), ..*self }.table(id, rows, state)
    }

    /// The columns of the rows whose words are at hand. `state` has the globals.
    fn table(&mut self, id: TableId, rows: Range<u64>, state: &State) -> Fitted<Vec<Vec<u32>>> {
        let (table, count) = (&self.program.tables[id], (rows.end - rows.start) as usize);
        let initial = |fitter: &Self, scalar, offset: usize| {
            let default = match table.defaults[offset] {
                DefaultWord::Constant(word) => fitter.follow(scalar, word),
                DefaultWord::Row(global) => state.globals[global][0],
            };
            let mut column = vec![default; count];
            let written = table.written.iter().skip(offset).step_by(table.defaults.len());
            let now = (0..).map(|row| u64::from(fitter.rows[&id].of_initial(row)));
            for (&word, row) in written.zip(now).filter(|(_, row)| rows.contains(row)) {
                column[(row - rows.start) as usize] = fitter.follow(scalar, word);
            }
            column
        };
        self.columns(&table.name, Type::Struct(table.row), count as u32, initial)
    }

    /// One column for each word of `ty`. `initial` makes those that the snapshot lacks, from a scalar and an offset.
    fn columns(
        &mut self,
        name: &str,
        ty: Type,
        rows: u32,
        initial: impl Fn(&Self, Type, usize) -> Vec<u32>,
    ) -> Fitted<Vec<Vec<u32>>> {
        let (scalars, mut columns) = (self.program.scalars(ty), Vec::new());
        for field in fields(self.program, name, ty) {
            let (first, scalar) = (columns.len(), scalars[columns.len()]);
            if let Some(translated) = self.translate(&field, scalar, rows)? {
                columns.extend(translated);
                continue;
            }
            let width = field.words(1).unwrap_or_default() as usize;
            columns.extend((first..first + width).map(|offset| initial(self, scalar, offset)));
            self.gained.extend((!is_hidden(&field.place)).then_some(field.place));
        }
        Ok(columns)
    }

    /// A word of the program's initial state, with a relation moved to where its row is now.
    fn follow(&self, scalar: Type, word: u32) -> u32 {
        let Type::Relation(table) = scalar else { return word };
        self.rows[&table].of_initial(word)
    }

    /// The columns of a field, if the snapshot has it.
    fn translate(&self, field: &Stored, scalar: Type, rows: u32) -> Fitted<Option<Vec<Vec<u32>>>> {
        let Some(&(old, words)) = self.stored.get(field.place.as_str()) else { return Ok(None) };
        let place = &field.place;
        let members: Vec<_> = match (&old.kind, &field.kind) {
            (Kind::Enum { members: were }, Kind::Enum { members }) if old.shape == field.shape => {
                were.iter().map(|name| members.iter().position(|member| member == name).ok_or(name)).collect()
            }
            (Kind::Float { dimension: was }, Kind::Double { dimension })
                if was == dimension && old.shape == field.shape =>
            {
                Vec::new()
            }
            (was, is) if was == is && old.shape == field.shape => Vec::new(),
            (Kind::Double { .. }, Kind::Float { .. }) => {
                let advice = "nothing loses digits by itself: declare it `double`, or give `--precision double`";
                return Err(format!("`{place}` is `{old}` there and `{field}` in this program; {advice}"));
            }
            _ => return Err(format!("`{place}` is `{old}` there and `{field}` in this program")),
        };
        let damaged = || format!("it is damaged: `{place}` holds a value that its type cannot");
        if old.words(rows.into()) != Some(words.len() as u64) {
            return Err(damaged());
        }
        let elements = field.shape.iter().product::<u32>() as usize;
        if let Some(precision) = scalar.precision() {
            let stored = if let Kind::Double { .. } = old.kind { Precision::Double } else { Precision::Float };
            let element =
                |index| float_columns(&words[index * words.len() / elements..], rows as usize, stored, precision);
            return Ok(Some((0..elements).flat_map(element).collect()));
        }
        let targets = if let Type::Relation(table) = scalar { self.rows[&table].count } else { 0 };
        let word = |&word: &u32| match scalar {
            Type::Text => self.text_words.get(word as usize).copied().ok_or_else(damaged),
            Type::Enum(_) => match members.get(word as usize).ok_or_else(damaged)? {
                Ok(position) => Ok(*position as u32),
                Err(name) => Err(format!("`{place}` holds the member `{name}`, which this program's enum lacks")),
            },
            Type::Bool if word > 1 => Err(damaged()),
            Type::Relation(_) if word != NONE && word >= targets => Err(damaged()),
            _ => Ok(word),
        };
        let column =
            |index: usize| words[index * rows as usize..][..rows as usize].iter().map(word).collect::<Fitted<Vec<_>>>();
        (0..elements).map(column).collect::<Fitted<_>>().map(Some)
    }
}

/// The columns of one float or double in each row, from those at the start of `words`, which may be narrower.
fn float_columns(words: &[u32], rows: usize, stored: Precision, precision: Precision) -> Vec<Vec<u32>> {
    let high = (stored.width() as usize - 1) * rows;
    let bits = |row: usize| precision.bits(stored.round(stored.value(&[words[row], words[high + row]])));
    (0..precision.width() as usize).map(|part| (0..rows).map(|row| split_words(bits(row))[part]).collect()).collect()
}

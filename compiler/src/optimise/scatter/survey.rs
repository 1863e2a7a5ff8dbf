//! Finds the indexes that change in every step, and that one pass reads only by folding or counting whole groups.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::deep;
use crate::flow::{
    Binary, Block, Each, Effects, Flow, Fold, Index, IndexPart, Location, Op, Statement, Value, free_values, visit,
    visit_mut,
};
use crate::optimise::group::{GroupBounds, group_bounds};
use crate::optimise::sharing::{Descriptions, Routine};
use crate::settings::Scatters;

/// Fewer rows than this are sorted in no time.
const FEWEST_ROWS: u32 = 256;
/// Threads share ordered sums by their groups, so there must be many.
const FEWEST_ORDERED_GROUPS: u32 = 256;
/// The totals must not take much more memory than the rows do.
const MOST_GROUPS_A_ROW: u32 = 4;
/// Moving more words than this for each row costs more than sorting the rows.
const MOST_WORDS: usize = 16;

pub(super) type Definitions = FxHashMap<Value, Op>;

/// The positions of one group in an index, or none unless `condition` holds.
#[derive(Clone, Copy)]
pub(super) struct Group {
    pub handle: Value,
    pub number: Value,
    pub condition: Value,
}

impl Group {
    /// The group that a statement folds or counts.
    pub fn of(statement: &Statement, definitions: &Definitions) -> Option<Group> {
        let (Statement::Fold(Each { from, to, .. }) | Statement::Let(_, Op::Binary(Binary::Subtract, to, from))) =
            *statement
        else {
            return None;
        };
        let start = |op| match op {
            Op::Indexed { handle, part: IndexPart::Starts, position } => Some((handle, position)),
            _ => None,
        };
        let GroupBounds { starts: handle, number, conditions } = group_bounds((from, to), definitions, start)?;
        let condition = conditions.first().copied().unwrap_or(Value::TRUE);
        (conditions.len() <= 1).then_some(Group { handle, number, condition })
    }
}

/// Gives the description of each index that is to be scattered, by its handle. Those that share one share a sort, so
/// either all go or none.
pub(super) fn choose(flow: &Flow, step: &Block, able: Scatters) -> (FxHashMap<Value, usize>, Definitions) {
    let (routine, descriptions) = (Routine::new(flow, step), Descriptions::default());
    let (changing, mentions, words) = Default::default();
    let mut survey = Survey { flow, able, routine, descriptions, changing, mentions, words };
    let mut indexes = FxHashMap::default();
    visit(&step.statements, &mut |statement| match statement {
        Statement::Let(_, Op::Indexed { handle, .. }) => *survey.mentions.entry(*handle).or_default() += 1,
        Statement::Index(index) => {
            _ = indexes.insert(index.handle, survey.routine.describe(index, &mut survey.descriptions))
        }
        _ => {}
    });
    if !indexes.is_empty() {
        survey.note_changes(&step.statements);
        survey.list(&step.statements);
    }
    let mut words = FxHashMap::<usize, usize>::default();
    for (handle, description) in &indexes {
        *words.entry(*description).or_default() += survey.words.get(handle).copied().unwrap_or(MOST_WORDS + 1);
    }
    indexes.retain(|_, description| words[description] <= MOST_WORDS);
    (indexes, survey.routine.definitions)
}

struct Survey<'a> {
    flow: &'a Flow,
    able: Scatters,
    routine: Routine,
    descriptions: Descriptions,
    /// What is written outside any branch.
    changing: BTreeSet<Location>,
    /// How many statements read each index.
    mentions: FxHashMap<Value, usize>,
    /// The words of totals that each index would need, if it can be scattered.
    words: FxHashMap<Value, usize>,
}

/// How a pass reads an index.
#[derive(Default)]
struct Reading {
    mentions: usize,
    words: usize,
    ordered: bool,
    /// Whether it needs the sort itself.
    sorted: bool,
}

impl Survey<'_> {
    fn note_changes(&mut self, statements: &[Statement]) {
        for statement in statements {
            match statement {
                Statement::If { .. } => {}
                Statement::Loop(repeated) => deep(|| self.note_changes(&repeated.body.statements)),
                _ => self.changing.extend(Effects::of(self.flow, std::slice::from_ref(statement)).writes),
            }
        }
    }

    fn list(&mut self, statements: &[Statement]) {
        // The indexes so far whose keys would still be the same, with what those read.
        let mut fresh: Vec<(&Index, BTreeSet<Location>)> = Vec::new();
        for statement in statements {
            match statement {
                Statement::Index(index) => {
                    let reads = Effects::of(self.flow, &index.each.body).reads;
                    fresh.extend(self.is_worth_trying(index, &reads).then_some((index, reads)));
                }
                Statement::Pass(pass) if !fresh.is_empty() => {
                    let readings = readings(pass, &self.routine.definitions);
                    for (index, _) in fresh.extract_if(.., |(index, _)| readings.contains_key(&index.handle)) {
                        self.judge(index, &readings[&index.handle]);
                    }
                }
                Statement::If { .. } | Statement::Loop(_) => {
                    statement.children().into_iter().for_each(|inner| deep(|| self.list(inner)));
                }
                _ => {}
            }
            if !fresh.is_empty() {
                let writes = Effects::of(self.flow, std::slice::from_ref(statement)).writes;
                fresh.retain(|(_, reads)| reads.is_disjoint(&writes));
            }
        }
    }

    fn is_worth_trying(&mut self, index: &Index, reads: &BTreeSet<Location>) -> bool {
        let Index { each, groups, near, .. } = index;
        let awkward = |inner: &Statement| inner.is_while() || matches!(inner, Statement::Let(_, Op::Indexed { .. }));
        if *near || each.most < FEWEST_ROWS || groups / MOST_GROUPS_A_ROW > each.most || each.holds(awkward) {
            return false;
        }
        let mut uniform = free_values(&[Statement::Index(index.clone())]).into_iter();
        reads.iter().any(|place| matches!(place, Location::Column(_)) && self.changing.contains(place))
            || uniform.any(|value| value != each.to && self.routine.steady(value, &mut self.descriptions).is_none())
    }

    fn judge(&mut self, index: &Index, reading: &Reading) {
        let in_order = self.able == Scatters::All && index.groups >= FEWEST_ORDERED_GROUPS;
        let alone = reading.mentions == self.mentions[&index.handle];
        if alone && reading.words > 0 && !reading.sorted && (in_order || !reading.ordered) {
            self.words.insert(index.handle, reading.words);
        }
    }
}

fn readings(pass: &Each, definitions: &Definitions) -> FxHashMap<Value, Reading> {
    let mut given = FxHashSet::from_iter([pass.row]);
    visit(&pass.body, &mut |statement| {
        given.extend(statement.outputs().into_iter().copied().chain(statement.binders()))
    });
    let mut readings = FxHashMap::<Value, Reading>::default();
    // The handle of each position in an index, and the operands that are put to any use but a scatter's.
    let (mut positions, mut used) = (FxHashMap::default(), pass.operands());
    visit(&pass.body, &mut |statement| match (statement, Group::of(statement, definitions)) {
        (Statement::Let(name, Op::Indexed { handle, part, position }), _) => {
            let reading = readings.entry(*handle).or_default();
            reading.mentions += 1;
            match part {
                IndexPart::Order => reading.sorted |= positions.get(position) != Some(&(*handle, IndexPart::Order)),
                IndexPart::Starts => {
                    positions.insert(*name, (*handle, IndexPart::Starts));
                    used.push(position);
                }
            }
        }
        (Statement::Let(name, Op::Select(_, then, otherwise)), _)
            if positions.contains_key(then) && positions.get(then) == positions.get(otherwise) =>
        {
            positions.insert(*name, (positions[then].0, IndexPart::Starts));
        }
        (Statement::Let(..), Some(group)) => readings.entry(group.handle).or_default().words += 1,
        (Statement::Fold(each), Some(group)) if can_leave(each, group.handle, &given) => {
            let reading = readings.entry(group.handle).or_default();
            reading.words += each.outputs().len();
            reading.ordered |= each.folds.iter().any(Fold::is_ordered);
            positions.insert(each.row, (group.handle, IndexPart::Order));
            used.extend(each.folds.iter().flat_map(|fold| &fold.values));
        }
        _ => used.extend(statement.operands()),
    });
    for (handle, _) in used.into_iter().filter_map(|value| positions.get(value)) {
        readings.entry(*handle).or_default().sorted = true;
    }
    readings
}

/// Whether a fold is sure to end, and takes nothing that is `given` in its pass but its bounds and one row to blame.
fn can_leave(fold: &Each, handle: Value, given: &FxHashSet<Value>) -> bool {
    let mut whole = [Statement::Fold(Each { from: Value::ZERO, to: Value::ZERO, ..fold.clone() })];
    let (mut blamed, mut inner, mut plain) = (FxHashSet::default(), FxHashSet::default(), true);
    visit_mut(whole[0].children_mut().remove(0), &mut |statement| {
        inner.extend(statement.outputs().into_iter().copied());
        match statement {
            Statement::Let(_, Op::Indexed { handle: its, part, .. }) => {
                plain &= (*its, *part) == (handle, IndexPart::Order);
            }
            Statement::Check { row, fault_register, .. } => {
                _ = blamed.insert((std::mem::replace(row, Value::NONE), *fault_register))
            }
            Statement::Let(..) | Statement::If { .. } => {}
            _ => plain = false,
        }
    });
    plain
        && blamed.len() <= 1
        && blamed.iter().all(|(row, _)| !inner.contains(row) && *row != fold.row)
        && free_values(&whole).iter().all(|value| !given.contains(value))
}

//! Writes one delivery: a sort of the senders, and a pass in which each target adds up its groups.
//!
//! Parcels that share a sort give the language's sums only if each group lists exactly the rows that sent it. A target
//! that a wall has mirrored breaks that. So does a row that skips one parcel and sends another, in a group of more than
//! one run, since the 0 that it adds moves the rows after it into other runs. Where either can happen, the sort and the
//! gather stand in a loop. Its first turn looks for such a row, and delivers everything if there is none. Otherwise
//! each further turn sorts by the true targets of one parcel, and delivers that alone.

use std::collections::BTreeMap;

use super::Expander;
use super::deliveries::{Delivery, Parcel};
use super::footprint::Footprint;
use super::recall::{Cut, Recall};
use super::writer::body_of;
use crate::flow::{
    Binary, Block, ColumnId, Each, Fold, FoldKind, Index, IndexPart, Kind, Loop, MAIN_FAULT_REGISTER, Op, RUN, Rounds,
    Send, Statement, Value, Writer, int,
};

/// The turn in which all parcels are delivered together.
const FIRST_TURN: Value = Value::integer(-1);

/// A delivery, with how its values are recalled.
struct Route<'r> {
    delivery: &'r Delivery,
    recall: &'r Recall<'r>,
    /// Only parcels that share a sort have one.
    footprint: Option<&'r Footprint>,
    /// What keys are made of.
    keyed_by: Vec<Value>,
    keys: Cut,
    values: Cut,
}

impl Expander<'_> {
    pub(super) fn deliver(&mut self, delivery: &Delivery, recall: &mut Recall, out: &mut Vec<Statement>) {
        let (footprint, parcels) = (delivery.footprint(self.flow), &delivery.parcels);
        let in_turns = footprint.as_ref().is_some_and(|it| it.can_stray() || delivery.one_condition().is_none());
        let mut bases = if footprint.is_some() { delivery.base.clone() } else { vec![parcels[0].target] };
        bases.extend(parcels.iter().map(|parcel| parcel.when));
        let targets = parcels.iter().map(|parcel| parcel.target).filter(|_| in_turns);
        let keyed_by: Vec<Value> = bases.iter().copied().chain(targets).collect();
        let keys = self.cut_for_keys(recall, &keyed_by, &bases);
        let values = self.cut_for_values(recall, &Vec::from_iter(parcels.iter().map(|it| contents(delivery, it))));
        let route = Route { delivery, recall, footprint: footprint.as_ref(), keyed_by, keys, values };
        match route.footprint.filter(|_| in_turns) {
            Some(footprint) => self.take_turns(&route, footprint, out),
            None => {
                let handle = self.sort(&route, FIRST_TURN, out);
                self.gather(&route, handle, &vec![Value::TRUE; delivery.parcels.len()], out);
            }
        }
    }

    fn take_turns(&mut self, route: &Route, footprint: &Footprint, out: &mut Vec<Statement>) {
        let ([turn, last], mut body) = ([(); 2].map(|()| self.flow.name(Kind::Integer)), Vec::new());
        let handle = self.sort(route, turn, &mut body);
        let inexact = self.is_inexact(route, footprint, handle, &mut body);
        let (mut code, parcels) = (Writer::new(self.flow, &mut body), route.delivery.parcels.len() as u32);
        let (is_first, exact) = (code.binary(Binary::Equal, turn, FIRST_TURN), code.not(inexact));
        let delivered = |parcel| {
            let is_its_turn = code.binary(Binary::Equal, turn, int(parcel));
            code.select(is_first, exact, is_its_turn)
        };
        let delivered: Vec<Value> = (0..parcels).map(delivered).collect();
        let next = code.binary(Binary::Add, turn, int(1));
        let more = code.binary(Binary::Less, next, int(parcels));
        let rounds = Rounds::While { again: code.select(is_first, inexact, more) };
        self.gather(route, handle, &delivered, &mut body);
        let (parameters, body) = (vec![turn], Block { statements: body, results: vec![next] });
        out.push(Statement::Loop(Loop { rounds, parameters, initial: vec![FIRST_TURN], body, results: vec![last] }));
    }

    /// A pass over the senders, in which what their keys are made of has been recalled.
    fn keying(route: &Route) -> Each {
        let mut each = route.recall.senders().clone();
        route.recall.write(&route.keyed_by, &route.keys, &mut each.body);
        each
    }

    /// Gives the handle of the senders' index for one turn.
    fn sort(&mut self, route: &Route, turn: Value, out: &mut Vec<Statement>) -> Value {
        let (mut each, delivery) = (Self::keying(route), route.delivery);
        let capacity = self.flow.tables[delivery.table].capacity;
        let mut code = body_of(self.flow, &mut each);
        let (key, groups) = match route.footprint {
            Some(footprint) => (shared_key(&mut code, delivery, footprint, turn), footprint.groups()),
            None => {
                let Parcel { when, target, .. } = delivery.parcels[0];
                let exists = code.binary(Binary::Below, target, int(capacity));
                let sent = code.binary(Binary::And, when, exists);
                (code.select(sent, target, int(capacity)), capacity)
            }
        };
        let [handle, site, row] = [(); 3].map(|()| self.flow.name(Kind::Integer));
        out.push(Statement::Index(Index { each, key, groups, near: false, handle, site, row }));
        handle
    }

    /// Whether the first turn's groups would give other sums than the language's.
    fn is_inexact(&mut self, route: &Route, footprint: &Footprint, handle: Value, out: &mut Vec<Statement>) -> Value {
        let (mut each, delivery) = (Self::keying(route), route.delivery);
        let mut code = body_of(self.flow, &mut each);
        let (mut strays, mut skips) = (Vec::new(), Vec::new());
        for parcel in &delivery.parcels {
            let ((astray, sought), unsent) =
                (footprint.judge(&mut code, &delivery.base, &parcel.offset), code.not(parcel.when));
            strays.push(code.binary(Binary::And, parcel.when, astray));
            if parcel.values().any(|(_, value)| value.kind() != Kind::Integer) && delivery.one_condition().is_none() {
                skips.push(code.binary(Binary::And, unsent, sought));
            }
        }
        let key = shared_key(&mut code, delivery, footprint, FIRST_TURN);
        let [from, to] = code.bounds(handle, key);
        let (members, grouped) =
            (code.binary(Binary::Subtract, to, from), code.binary(Binary::Less, key, int(footprint.groups())));
        let (many, skips) = (code.binary(Binary::Less, int(RUN), members), code.any(skips));
        let crowded = code.binary(Binary::And, grouped, many);
        strays.push(code.binary(Binary::And, skips, crowded));
        let inexact = code.any(strays);
        let any = code.any_row(inexact);
        let found = Op::Binary(Binary::Less, Value::ZERO, any.results[0]);
        out.push(Statement::Pass(Each { folds: vec![any], ..each }));
        self.flow.compute(found, out)
    }

    /// Adds the pass in which each target takes the parcels that are `delivered`.
    fn gather(&mut self, route: &Route, handle: Value, delivered: &[Value], out: &mut Vec<Statement>) {
        let mut pass = self.rows_of(route.delivery.table, &route.recall.senders().origins, out);
        let (row, mut held) = (pass.row, BTreeMap::<ColumnId, Value>::new());
        let mut code = body_of(self.flow, &mut pass);
        let cell = route.footprint.map(|it| (it, it.coordinates(&mut code, route.delivery.table, row)));
        for (parcel, delivered) in route.delivery.parcels.iter().zip(delivered) {
            let group = cell.as_ref().map_or(row, |(footprint, cell)| footprint.group(&mut code, cell, &parcel.offset));
            let [from, to] = code.bounds(handle, group);
            let to = code.select(*delivered, to, from);
            let mut totals = add_up(&mut code, route, parcel, handle, [from, to]).into_iter();
            for send in &parcel.sends {
                for (number, total) in send.numbers().zip(&mut totals) {
                    let columns = number.iter().map(|(column, _)| *column);
                    let load = |column| *held.entry(column).or_insert_with(|| code.op(Op::Load(column, row)));
                    let before: Vec<Value> = columns.clone().map(load).collect();
                    let after = code.add_numbers(&before, &total);
                    if let Some(site) = send.overflow.filter(|_| after[0].kind() != Kind::Integer) {
                        check_overflow(&mut code, [&before, &after], site);
                    }
                    held.extend(columns.zip(after));
                }
            }
        }
        out.push(Statement::Pass(Each { stores: held.into_iter().collect(), ..pass }));
    }
}

/// What a gather needs of each sender of a parcel.
fn contents(delivery: &Delivery, parcel: &Parcel) -> Vec<Value> {
    let condition = delivery.one_condition().is_none().then_some(parcel.when);
    parcel.values().map(|(_, value)| value).chain(condition).collect()
}

/// In the first turn, a sender's key comes from its base. In a parcel's own, it comes from the base that would put the
/// parcel's target where it truly is.
fn shared_key(code: &mut Writer, delivery: &Delivery, footprint: &Footprint, turn: Value) -> Value {
    let sends = delivery.one_condition().unwrap_or_else(|| code.any(delivery.parcels.iter().map(|it| it.when)));
    if turn == FIRST_TURN {
        return footprint.key(code, &delivery.base, sends);
    }
    // The condition, the target and the offset of this turn's parcel.
    let mut chosen = [vec![sends, Value::ZERO], vec![Value::ZERO; delivery.base.len()]].concat();
    for (number, parcel) in (0..).zip(&delivery.parcels) {
        let is_its_turn = code.binary(Binary::Equal, turn, int(number));
        let own = [parcel.when, parcel.target].into_iter().chain(parcel.offset.iter().copied().map(Value::integer));
        chosen.iter_mut().zip(own).for_each(|(chosen, own)| *chosen = code.select(is_its_turn, own, *chosen));
    }
    let (is_first, cell) =
        (code.binary(Binary::Equal, turn, FIRST_TURN), footprint.coordinates(code, delivery.table, chosen[1]));
    let along = |((coordinate, offset), base): ((Value, &Value), &Value)| {
        let true_base = code.binary(Binary::Subtract, coordinate, *offset);
        code.select(is_first, *base, true_base)
    };
    let base: Vec<Value> = cell.into_iter().zip(&chosen[2..]).zip(&delivery.base).map(along).collect();
    footprint.key(code, &base, chosen[0])
}

/// Gives the words of the sum of each of a parcel's numbers over the senders between two positions of an index.
fn add_up(code: &mut Writer, route: &Route, parcel: &Parcel, handle: Value, [from, to]: [Value; 2]) -> Vec<Vec<Value>> {
    let (senders, position) = (route.recall.senders(), code.flow.name(Kind::Integer));
    let mut each = Each { from, origins: senders.origins.clone(), ..Each::new(position, to, senders.most) };
    each.body.push(Statement::Let(senders.row, Op::Indexed { handle, part: IndexPart::Order, position }));
    route.recall.write(&contents(route.delivery, parcel), &route.values, &mut each.body);
    let sent = if route.delivery.one_condition().is_some() { Value::TRUE } else { parcel.when };
    for number in parcel.sends.iter().flat_map(Send::numbers) {
        let word = |&(_, value): &(ColumnId, Value)| {
            let term = code.flow.compute(Op::Select(sent, value, Value::Constant(value.kind(), 0)), &mut each.body);
            (term, code.flow.name(value.kind()))
        };
        let (values, results) = number.iter().map(word).unzip();
        each.folds.push(Fold { kind: FoldKind::Sum, values, results });
    }
    let totals = each.folds.iter().map(|fold| fold.results.clone()).collect();
    code.statements.push(Statement::Fold(each));
    totals
}

/// Faults if a float or a double that was finite no longer is.
fn check_overflow(code: &mut Writer, before_and_after: [&[Value]; 2], site: u32) {
    let [was_finite, is_finite] = before_and_after.map(|number| code.is_finite(number));
    let holds = code.select(was_finite, is_finite, Value::TRUE);
    code.statements.push(Statement::Check {
        holds,
        site: int(site),
        row: Value::NONE,
        fault_register: MAIN_FAULT_REGISTER,
    });
}

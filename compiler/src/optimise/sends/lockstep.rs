//! Runs a loop round a send in lockstep: all rows take one round, its sends are delivered, and so on until no row goes
//! round again.
//!
//! Only what the loop carries is kept between rounds, in columns, with one more that says which rows are still in it.
//! The code before the loop is run again in every round that needs it.

use super::Expander;
use super::stage::Stage;
use crate::flow::{Binary, Block, ColumnId, Kind, Loop, Op, Rounds, Statement, Value, Writer, int};

impl Expander<'_> {
    /// Ends `stage` before the loop, and leaves it ready to go on after.
    pub(super) fn lockstep(&mut self, mut repeated: Loop, reached: Value, stage: &mut Stage, out: &mut Vec<Statement>) {
        let (enters, again, count) = self.carry_counter(&mut repeated, stage);
        let mut column = |kind| self.column(kind, &stage.senders);
        let carried: Vec<ColumnId> = repeated.parameters.iter().map(|parameter| column(parameter.kind())).collect();
        let running = column(Kind::Bool);

        let enters = stage.both(self.flow, reached, enters);
        let first = carried.iter().copied().zip(repeated.initial).chain([(running, enters)]).collect();
        self.end_stage(stage.clone(), first, vec![], out);
        stage.sends.clear();

        let (mut round, mut body, row) = (stage.clone(), Vec::new(), stage.senders.row);
        for (parameter, column) in repeated.parameters.iter().zip(&carried) {
            round.add(*parameter, Op::Load(*column, row));
        }
        let runs = round.compute(self.flow, Op::Load(running, row));
        self.flatten(repeated.body.statements, runs, &mut round, &mut body);
        let goes_on = round.both(self.flow, runs, again);
        let mut next = vec![(running, goes_on)];
        for (column, (result, held)) in carried.iter().zip(repeated.body.results.into_iter().zip(repeated.parameters)) {
            next.push((*column, round.compute(self.flow, Op::Select(runs, result, held))));
        }
        let any = Writer::new(self.flow, &mut round.code).any_row(goes_on);
        let anyone = Op::Binary(Binary::Less, Value::ZERO, any.results[0]);
        self.end_stage(round, next, vec![any], &mut body);
        let again = self.flow.compute(anyone, &mut body);

        let (rounds, body) = (self.rounds(count, again), Block { statements: body, results: vec![] });
        out.push(Statement::Loop(Loop { rounds, parameters: vec![], initial: vec![], body, results: vec![] }));
        for (result, column) in repeated.results.into_iter().zip(carried) {
            stage.add(result, Op::Load(column, row));
        }
    }

    /// Makes a loop's counter the last of what it carries. Gives whether a row takes a first round, whether it takes
    /// another, and the number of rounds if that is constant.
    fn carry_counter(&mut self, repeated: &mut Loop, stage: &mut Stage) -> (Value, Value, Option<u32>) {
        match repeated.rounds {
            Rounds::While { again } => (Value::TRUE, again, None),
            Rounds::Counted { counter, from, to } => {
                let mut code = Writer::new(self.flow, &mut repeated.body.statements);
                let next = code.binary(Binary::Add, counter, int(1));
                let again = code.binary(Binary::Less, next, to);
                repeated.parameters.push(counter);
                repeated.initial.push(from);
                repeated.body.results.push(next);
                let count = from.constant().zip(to.constant()).map(|(from, to)| to.wrapping_sub(from));
                (stage.compute(self.flow, Op::Binary(Binary::Less, from, to)), again, count)
            }
        }
    }
}

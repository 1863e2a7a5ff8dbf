//! Steps that are loops of passes over one middling table or lattice: solvers, sweeps and butterflies.

use super::Generator;

/// Mostly past what one workgroup takes, and with lines on both sides of a block of a sum.
const SHAPES: [&[usize]; 10] =
    [&[700], &[4097], &[5000], &[8192], &[40, 40], &[64, 65], &[130, 33], &[250, 17], &[32, 12, 11], &[17, 16, 16]];
const COLUMNS: [&str; 3] = ["t.a", "t.b", "t.c"];

/// What the statements of one round may use.
#[derive(Clone)]
struct Round<'a> {
    shape: &'a [usize],
    /// The counters of the loops around it, innermost last.
    counters: Vec<String>,
    /// How often a step reaches it.
    runs: usize,
}

impl Generator {
    pub(super) fn looping_program(&self) -> String {
        let shape = self.one_of(&SHAPES);
        let sizes = super::list(shape.len(), |axis| shape[axis].to_string());
        let boundary = self.one_of(&["wall", "wrap", "fixed"]);
        let table = match shape.len() {
            1 => format!("table<site> t(rows = {sizes})"),
            axes => format!("lattice<site, {axes}> t(size = {{ {sizes} }}, boundary = {boundary})"),
        };
        let outside = Round { shape, counters: vec!["lusine.step".into()], runs: 1 };
        let main = if self.chance(15) {
            self.round(&outside)
        } else {
            self.looped(&outside) + &self.perhaps_scalars(&outside)
        };
        format!(
            "struct site {{\nfloat a;\nfloat b;\nfloat c;\n}};\n{table};\nfloat g;\nfloat h = 1.0;\ninteger limit = {};\n\
             integer seen;\nvoid start() {{\nt.a = noise(index(t), 1);\nt.b = noise(index(t), 2);\n}}\n\
             void main() {{\nfloat x = 0.5;\n{main}g += x;\n}}\n",
            self.number(0..=4)
        )
    }

    fn looped(&self, outside: &Round) -> String {
        let (i, rounds) = (self.name("i"), self.number(2..=5));
        let outer = outside.counters.last().expect("the step counts");
        let opening = match self.number(0..=7) {
            0 => format!("for (integer {i} = 0; ({i} < limit); {i}++) {{\n"),
            1 => format!("for (integer {i} = 1; ({i} < {}); {i} *= 2) {{\n", 1 << rounds),
            2 => format!("for (integer {i} = ({outer} % 4); ({i} > 0); {i}--) {{\n"),
            3 => format!("integer {i} = 1;\nwhile (({i} < {})) {{\n{i} = (({i} * 2) + 1);\n", 1 << rounds),
            4 => format!("integer {i} = 0;\nwhile ((({i} < {rounds}) && {})) {{\n{i}++;\n", self.lively_test(outside)),
            _ => format!("for (integer {i} = 0; ({i} < {rounds}); {i}++) {{\n"),
        };
        let mut inside = Round { runs: outside.runs * rounds, ..outside.clone() };
        inside.counters.push(i);
        let body = match self.number(0..=9) {
            0..=1 if inside.counters.len() < 3 => self.perhaps_scalars(&inside) + &self.looped(&inside),
            0..=4 => self.butterfly(&inside),
            _ => self.round(&inside),
        };
        let whole = format!("{opening}{body}}}\n");
        if self.chance(15) { format!("if ({}) {{\n{whole}}}\n", self.scalar_test(outside)) } else { whole }
    }

    /// Passes that each need a fold from the one before.
    fn round(&self, round: &Round) -> String {
        let mut source = self.perhaps_scalars(round);
        for _ in 0..self.number(1..=2) {
            if self.chance(50) {
                source += &self.sweep(round);
            }
            source += &format!("x = tame({});\n{}", self.whole_fold(round), self.perhaps_scalars(round));
        }
        if round.runs > 1 && self.chance(35) {
            source += &format!(
                "if ({}) {{\n{};\n}}\n",
                self.scalar_test(round),
                self.one_of(&["break", "break", "continue"])
            );
        }
        match self.number(0..=9) {
            0 => source,
            1 => format!("{source}if ({}) {{\n{}}}\n", self.scalar_test(round), self.sweep(round)),
            _ => source + &self.sweep(round) + &self.perhaps_scalars(round),
        }
    }

    fn sweep(&self, round: &Round) -> String {
        let (column, scale) = (self.one_of(&COLUMNS), self.one_of(&["x", "x", "g", "0.25"]));
        format!("{column} = (({} * 0.5) + ({} * ({scale} * 0.004)));\n", self.term(round), self.term(round))
    }

    fn butterfly(&self, round: &Round) -> String {
        let (column, counter) = (self.one_of(&COLUMNS), self.any(&round.counters[1..]).expect("a loop is open"));
        let rows: usize = round.shape.iter().product();
        let partner = match self.number(0..=2) {
            _ if self.dares() => format!("(index(t) + ({counter} / 4))"),
            0 => format!("((index(t) ^ {counter}) % {rows})"),
            1 => format!("max((index(t) - {counter}), 0)"),
            _ => format!("(((index(t) * 2) + {counter}) % {rows})"),
        };
        let (own, other) = (self.one_of(&[column, column, "t.a"]), &column[2..]);
        self.work.set(self.work.get() + round.runs * rows * 12);
        format!("{column} = (({own} * 0.75) - (row(t, {partner}).{other} * 0.5));\n")
    }

    /// A column, at the row or next to it.
    fn term(&self, round: &Round) -> String {
        let (column, axes) = (self.one_of(&COLUMNS), round.shape.len());
        self.work.set(self.work.get() + round.runs * round.shape.iter().product::<usize>() * 5);
        match axes > 1 && self.chance(40) {
            true => format!("at({column}, {})", super::list(axes, |_| self.one_of(&["0", "1", "(-1)"]).into())),
            false => column.to_owned(),
        }
    }

    fn whole_fold(&self, round: &Round) -> String {
        match self.number(0..=5) {
            0 => format!("(max({}) - min({}))", self.term(round), self.term(round)),
            1 => format!("(mean({}) + float(index(argmax({}))))", self.term(round), self.term(round)),
            2 => format!("(sum({}) + row(t, 77).a)", self.term(round)),
            _ => format!("sum(({} * {}))", self.term(round), self.term(round)),
        }
    }

    fn lively_test(&self, round: &Round) -> String {
        format!("((bits({}) % 5) != 0)", self.whole_fold(round))
    }

    fn scalar_test(&self, round: &Round) -> String {
        match self.number(0..=2) {
            0 => "((bits(x) % 3) == 0)".into(),
            _ => format!("(({} % 3) == {})", self.any(&round.counters).expect("the step counts"), self.number(0..=2)),
        }
    }

    fn perhaps_scalars(&self, round: &Round) -> String {
        let counter = self.any(&round.counters).expect("the step counts");
        match self.number(0..=11) {
            0 => format!("g = tame((g + (x * sin(float({counter})))));\n"),
            1 => format!("seen = hash(seen, {counter});\n"),
            2 => "h = tame((h + row(t, 99).b));\n".into(),
            3 if self.risky => format!("assert(((lusine.step < 2) || ({counter} != 3)));\n"),
            _ => String::new(),
        }
    }
}

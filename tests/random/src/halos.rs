//! Writes short random programs that try every way in which the parts of a lattice depend on one another.
//!
//! Their values are integers that wrap, so that one wrong cell stays wrong.

use fastrand::Rng;

use crate::Trial;

/// The most cells times steps, which keeps the interpreter quick.
const MOST_WORK: u32 = 6000;
const BOUNDARIES: [&str; 6] = ["wall", "wrap", "wrap", "fixed", "{ wall, fixed }", "{ fixed, wall }"];
const HEAD: &str = "struct site { integer a = 3; integer b; integer c = 1; };
struct probe { integer x; };
table<probe> probes(rows = 5);
integer g;
float total;
integer slow(integer n) { integer t; for (; n > 0; n--) t += n; return t; }
";

/// The program of a seed.
pub fn halo_program(seed: u64) -> Trial {
    let mut random = Rng::with_seed(seed);
    let axes = random.usize(1..=3);
    let planes = random.choice([5, 6, 7, 11, 23, 40, 67, 150, if axes == 1 { 5000 } else { 300 }]).unwrap_or(5);
    let sides =
        (1..axes).filter_map(|_| random.choice([1, 2, 3, 5, if axes == 2 { 17 } else { 1 }])).chain([planes]).collect();
    let mut writer = Writer { wild: random.bool(), random, sides, names: 0 };
    let (size, boundary) = (writer.list(|_, side| side.to_string()), writer.list(|it, _| it.one_of(&BOUNDARIES)));
    let (start, main) = (writer.block(2), [writer.block(0), writer.block(0)].concat());
    let source = format!(
        "{HEAD}lattice<site, {axes}> cells(size = {{ {size} }}, boundary = {{ {boundary} }});\n\
         void start()\n{{\nprobes.x = index(probes) * 13;\ncells.a = index(cells) * 77;\n{start}}}\nvoid main()\n{{\n{main}}}\n"
    );
    let most_steps = MOST_WORK / writer.sides.iter().product::<i32>() as u32;
    let steps = writer.random.choice([2, 5, 13, 37]).unwrap_or(2).min(most_steps).max(2);
    Trial { host_writes: seed % 4 == 1, resumes: seed % 4 == 2, ..Trial::new(format!("halos-{seed}"), source, steps) }
}

struct Writer {
    random: Rng,
    sides: Vec<i32>,
    /// Whether it uses more than stencils, so that parts must trade within a step.
    wild: bool,
    names: usize,
}

impl Writer {
    fn one_of(&mut self, texts: &[&str]) -> String {
        texts[self.random.usize(..texts.len())].to_owned()
    }

    /// One item for each side.
    fn list(&mut self, item: impl Fn(&mut Self, i32) -> String) -> String {
        Vec::from_iter(self.sides.clone().into_iter().map(|side| item(self, side))).join(", ")
    }

    fn column(&mut self) -> String {
        self.one_of(&["cells.a", "cells.b", "cells.c"])
    }

    fn offset(&mut self) -> String {
        self.list(|it, side| {
            if it.random.u8(..50) == 0 { it.random.i32(-side - 1..=side + 1) } else { it.random.i32(-2..=2) }
                .to_string()
        })
    }

    fn cell(&mut self) -> String {
        let coordinate = |it: &mut Self, side| format!("({} + lusine.step) % {side}", it.random.i32(0..side));
        format!("cells[{}].{}", self.list(coordinate), self.one_of(&["a", "b", "c"]))
    }

    fn term(&mut self) -> String {
        let column = self.column();
        match self.random.u8(..if self.wild { 20 } else { 15 }) {
            0..8 => format!("at({column}, {})", self.offset()),
            8..11 => column,
            11 => "index(cells)".to_owned(),
            12 => format!("at(coordinates(cells)[{}], {})", self.sides.len() - 1, self.offset()),
            13 | 14 => self.one_of(&["g", "lusine.step"]),
            15 => format!("at({column}, {})", self.list(|it, _| format!("{} % {}", it.column(), it.random.u8(2..10)))),
            16 => format!("(1000 / (1 + ({column} & 7)))"),
            17 => self.cell(),
            18 => format!("slow({column} & 7)"),
            _ => format!("({column} & 1) * (1000 / (1 + (sum({} / (1 + (g & 1))) & 15)))", self.column()),
        }
    }

    fn value(&mut self) -> String {
        let terms =
            (0..self.random.u8(1..=3)).map(|_| format!("{} * {}", self.one_of(&["1", "3", "5", "7"]), self.term()));
        Vec::from_iter(terms).join(" - ")
    }

    fn block(&mut self, depth: u8) -> String {
        (0..self.random.u8(1..=2)).map(|_| self.statement(depth + 1) + "\n").collect()
    }

    fn statement(&mut self, depth: u8) -> String {
        self.names += 1;
        let (name, column, assign) = (format!("v{}", self.names), self.column(), self.one_of(&["=", "+="]));
        match self.random.u8(..if depth > 3 {
            10
        } else if self.wild {
            22
        } else {
            17
        }) {
            0..8 => format!("{column} {assign} {};", self.value()),
            8 | 9 => format!("{} {assign} g + 3;", self.cell()),
            10 => format!("if (lusine.step % 3 == 1) {{\n{}}}", self.block(depth)),
            11 => format!("if ((g & 2) == 0) {{\n{}}} else {{\n{}}}", self.block(depth), self.block(depth)),
            12 | 13 => {
                let rounds = self.one_of(&["2", "3", "11", "(g & 3)"]);
                format!(
                    "for (integer {name} = 0; {name} < {rounds}; {name}++) {{\n{}g += {name};\n}}",
                    self.block(depth + 1)
                )
            }
            14 | 15 => {
                let (value, block, offset) = (self.value(), self.block(depth), self.offset());
                format!("{{\ncolumn {name} = 0 * {column} + {value};\n{block}{column} += at({name}, {offset});\n}}")
            }
            16 => "g = g * 5 + 1;".to_owned(),
            17 => format!("g += sum({column} + {});", self.value()),
            18 => format!("total += sum(float({column}) * 0.37);"),
            19 => format!("g += index(argmin({column}));"),
            20 => format!("g += {};", self.cell()),
            _ => format!(
                "for (p in probes) p.x += at({column}, coordinates = vector({}));",
                self.list(|_, side| format!("p.x % {side}"))
            ),
        }
    }
}

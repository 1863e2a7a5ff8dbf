//! The pieces of a sort.

use super::code::Code;
use super::values::unsigned;
use crate::flow::{ColumnId, Value};
use crate::gpu::piece::{DIGITS_AT_ONCE, Digit, LANES, searches};

/// The teams of 32 lanes in a workgroup.
const TEAMS: u32 = LANES / 32;

/// What the lane's team has counted of the digit of its key in `turn`.
fn team_tally(turn: u32) -> String {
    format!("((atomicLoad(&digits[tally + digit{turn}]) >> side) & 0xffffu)")
}

impl Code<'_, '_, '_> {
    pub fn rank(&mut self, count: Value, keys: ColumnId, order: ColumnId) {
        self.module.reserve("pool", LANES);
        line!(self, "let count = {}; let key = {};", unsigned(count), self.module.word(keys, "lane", false));
        self.line("pool[lane] = key;");
        self.barrier();
        self.line("if (lane < count) {");
        self.line("var place = 0u;");
        open_for!(self, "var other = 0u; other < count; other++");
        self.line("place += u32(pool[other] < key + u32(other < lane));");
        self.line("}");
        line!(
            self,
            "{} = key; {} = lane;",
            self.module.word(keys, "place", true),
            self.module.word(order, "place", true)
        );
        self.line("}");
    }

    /// Names the `count` of keys, and the `shift` and `mask` of their digit.
    fn digit(&mut self, digit: &Digit) {
        self.module.reserve_atomic("digits", digit.turns.max(TEAMS + TEAMS / 2) * LANES);
        line!(self, "let count = {};", self.module.agree(&unsigned(digit.count)));
        line!(self, "let shift = {}; let mask = {}u;", self.module.argument(digit.shift), digit.mask);
    }

    /// The lane's digit's count in one row of the `counts`.
    fn digit_count(&mut self, digit: &Digit, row: &str, writes: bool) -> String {
        self.module.word(digit.counts, &format!("({row}) * 256u + lane"), writes)
    }

    /// A key past the end has the greatest digit, and so stays last. Nothing then needs a branch, into which a driver
    /// would move the load, to wait there by itself.
    fn load_key(&mut self, digit: &Digit, turn: u32) {
        let key = self.module.word(digit.keys[0], &format!("at{turn}"), false);
        line!(self, "let key{turn} = {key} | select(0xffffffffu, 0u, at{turn} < count);");
    }

    pub fn histogram(&mut self, digit: &Digit) {
        self.digit(digit);
        let (turns, tile) = (digit.turns, digit.turns * LANES);
        self.line("atomicStore(&digits[lane], 0u); var seen = 0u;");
        line!(self, "let end = min((group + 1u) * {}u, (count + {}u) / {tile}u);", digit.chunk_tiles, tile - 1);
        open_for!(self, "var tile = group * {}u; tile < end; tile++", digit.chunk_tiles);
        for turn in 0..turns {
            line!(self, "let at{turn} = tile * {tile}u + {}u + lane;", turn * LANES);
            self.load_key(digit, turn);
        }
        if digit.chunk_tiles > 1 {
            line!(self, "{} = seen;", self.digit_count(digit, &format!("{}u + tile", digit.chunks + 1), true));
        }
        self.barrier();
        for turn in 0..turns {
            line!(self, "atomicAdd(&digits[(key{turn} >> shift) & mask], 1u);");
        }
        self.barrier();
        self.line("seen = atomicLoad(&digits[lane]);");
        self.line("}");
        line!(self, "{} = seen;", self.digit_count(digit, "group", true));
    }

    /// Each workgroup takes a few neighbouring digits, and each lane a part of the chunks for one of them.
    pub fn offsets(&mut self, &Digit { chunks, counts, .. }: &Digit) {
        self.module.reserve("pool", LANES);
        let each = chunks.div_ceil(LANES / DIGITS_AT_ONCE);
        line!(self, "let place = lane % {DIGITS_AT_ONCE}u; let first = lane / {DIGITS_AT_ONCE}u * {each}u;");
        let mut count = |chunk: &str| {
            self.module.word(counts, &format!("({chunk}) * 256u + group * {DIGITS_AT_ONCE}u + place"), true)
        };
        let (all, own) = (count(&format!("{chunks}u")), (0..each).map(|turn| count(&format!("first + {turn}u"))));
        let own: Vec<String> = own.collect();
        self.line("let before0 = 0u;");
        for (turn, count) in own.iter().enumerate() {
            line!(self, "let before{} = before{turn} + select(0u, {count}, first + {turn}u < {chunks}u);", turn + 1);
        }
        line!(self, "pool[lane] = before{each}; var earlier = 0u;");
        self.barrier();
        open_for!(self, "var other = place; other < lane; other += {DIGITS_AT_ONCE}u");
        self.line("earlier += pool[other];");
        self.line("}");
        for (turn, count) in own.iter().enumerate() {
            line!(self, "if (first + {turn}u < {chunks}u) {{ {count} = earlier + before{turn}; }}");
        }
        line!(self, "if (lane >= {}u) {{ {all} = earlier + before{each}; }}", LANES - DIGITS_AT_ONCE);
    }

    /// Moves each key of a tile, and its row, to their place. The tile is sorted in workgroup memory first, so that
    /// neighbouring lanes write neighbouring words.
    pub fn scatter(&mut self, digit: &Digit) {
        self.digit(digit);
        let (turns, tile) = (digit.turns, digit.turns * LANES);
        self.module.reserve("pool", LANES);
        line!(self, "let first = group * {tile}u; if (first >= count) {{ return; }}");
        self.line("let word = (lane >> 5u) * 256u; let bit = 1u << (lane & 31u);");
        for turn in 0..turns {
            line!(self, "let at{turn} = first + (lane >> 5u) * {}u + {}u + (lane & 31u);", turns * 32, turn * 32);
            self.load_key(digit, turn);
        }
        let moved: Vec<[ColumnId; 2]> = digit.rows.into_iter().chain(digit.carried.into_iter().flatten()).collect();
        if !moved.is_empty() {
            self.load_moved(digit, &moved, 0);
        }
        (0..TEAMS + TEAMS / 2).for_each(|turn| line!(self, "atomicStore(&digits[{}u + lane], 0u);", turn * LANES));
        self.first_place(digit);
        self.rank_tile(turns);
        self.pass_through_memory(turns, "key", |this, turn| {
            line!(this, "let place{turn} = pool[(sorted_key{turn} >> shift) & mask] + {}u + lane;", turn * LANES);
            this.module.word(digit.keys[1], &format!("place{turn}"), true)
        });
        for (number, [_, to]) in moved.iter().enumerate() {
            if number + 1 < moved.len() {
                self.load_moved(digit, &moved, number + 1);
            }
            self.barrier();
            let target = |this: &mut Self, turn| this.module.word(*to, &format!("place{turn}"), true);
            self.pass_through_memory(turns, &format!("moved{number}_"), target);
        }
    }

    /// Loads the lane's words of one of the columns that move with the keys.
    fn load_moved(&mut self, digit: &Digit, moved: &[[ColumnId; 2]], number: usize) {
        for turn in 0..digit.turns {
            let word = self.module.word(moved[number][0], &format!("at{turn}"), false);
            let is_row = number == 0 && digit.rows.is_some();
            let word = if is_row { format!("select({word}, at{turn}, shift == 0u)") } else { word };
            line!(self, "let moved{number}_{turn} = {word};");
        }
    }

    /// Names the `next` place for the tile's keys that have the lane's digit.
    fn first_place(&mut self, digit: &Digit) {
        line!(self, "let chunk = group / {}u; var before = 0u; var total = 0u;", digit.chunk_tiles);
        if digit.has_offsets() {
            let [own, all] = ["chunk", &format!("{}u", digit.chunks)].map(|row| self.digit_count(digit, row, false));
            line!(self, "before = {own}; total = {all};");
        } else {
            open_for!(self, "var other = 0u; other < {}u; other++", digit.chunks);
            line!(self, "let counted = {};", self.digit_count(digit, "other", false));
            self.line("total += counted; before += select(0u, counted, other < chunk);");
            self.line("}");
        }
        if digit.chunk_tiles > 1 {
            line!(self, "before += {};", self.digit_count(digit, &format!("{}u + group", digit.chunks + 1), false));
        }
        line!(self, "let next = {}.x + before;", self.module.scan("total"));
    }

    /// Gives each key its `rank` in the tile. Each team of 32 lanes ranks its own keys, and the teams' tallies of
    /// each digit are then added up. Two teams keep theirs in the halves of one word.
    fn rank_tile(&mut self, turns: u32) {
        let tallies = |pair: u32| format!("&digits[{}u + lane]", (TEAMS + pair) * LANES);
        line!(self, "let tally = {}u + (lane >> 6u) * 256u; let side = (lane >> 1u) & 16u;", TEAMS * LANES);
        (0..turns).for_each(|turn| self.rank_in_team(turn));
        self.barrier();
        (0..4).for_each(|pair| line!(self, "let pair{pair} = atomicLoad({});", tallies(pair)));
        self.line("let both = pair0 + pair1 + pair2 + pair3; let seen = (both & 0xffffu) + (both >> 16u);");
        line!(self, "var smaller = {}.x;", self.module.scan("seen"));
        self.line("pool[lane] = next - smaller;");
        for pair in 0..4 {
            line!(self, "atomicStore({}, smaller * 0x10001u + (pair{pair} << 16u));", tallies(pair));
            line!(self, "smaller += (pair{pair} & 0xffffu) + (pair{pair} >> 16u);");
        }
        self.barrier();
        (0..turns).for_each(|turn| line!(self, "rank{turn} += {};", team_tally(turn)));
        if turns > TEAMS {
            // The sorted keys will reach as far as the tallies.
            self.barrier();
        }
    }

    /// Each lane flips its bit among its digit's, and the bits before its own are the keys of this turn that it must
    /// follow. The first of them flips them all back, which may overlap the next turn.
    fn rank_in_team(&mut self, turn: u32) {
        let bits = format!("&digits[word + digit{turn}]");
        line!(self, "let digit{turn} = (key{turn} >> shift) & mask;");
        line!(self, "atomicXor({bits}, bit);");
        self.barrier();
        line!(self, "let alike{turn} = atomicLoad({bits});");
        line!(self, "var rank{turn} = {} + countOneBits(alike{turn} & (bit - 1u));", team_tally(turn));
        self.barrier();
        line!(self, "if ((alike{turn} & (2u * bit - 1u)) == bit) {{");
        line!(self, "atomicXor({bits}, alike{turn});");
        line!(self, "atomicAdd(&digits[tally + digit{turn}], countOneBits(alike{turn}) << side);");
        self.line("}");
    }

    /// Sorts the tile's keys or rows by their ranks, and writes each turn of them where `target` says.
    fn pass_through_memory(&mut self, turns: u32, what: &str, mut target: impl FnMut(&mut Self, u32) -> String) {
        (0..turns).for_each(|turn| line!(self, "atomicStore(&digits[rank{turn}], {what}{turn});"));
        self.barrier();
        for turn in 0..turns {
            let own = format!("{}u + lane", turn * LANES);
            line!(self, "let sorted_{what}{turn} = atomicLoad(&digits[{own}]);");
            line!(self, "if (first + {own} < count) {{ {} = sorted_{what}{turn}; }}", target(self, turn));
        }
    }

    /// Each lane's searches go in step, through as many rounds as the longest list needs.
    pub fn starts(&mut self, count: Value, keys: ColumnId, starts: ColumnId) {
        let [length, most] = [starts, keys].map(|column| self.module.flow.columns[column].length);
        let searches = searches(length);
        line!(self, "let count = {};", unsigned(count));
        for turn in 0..searches {
            line!(self, "let key{turn} = (group * {searches}u + {turn}u) * {LANES}u + lane; var low{turn} = 0u;");
        }
        open_for!(self, "var reach = {}u; reach != 0u; reach >>= 1u", 1u32 << most.max(1).ilog2());
        for turn in 0..searches {
            line!(self, "let further{turn} = min(low{turn} + reach, count);");
            let last = self.module.word(keys, &format!("max(further{turn}, 1u) - 1u"), false);
            line!(self, "low{turn} = select(low{turn}, further{turn}, {last} < key{turn});");
        }
        self.line("}");
        for turn in 0..searches {
            let start = self.module.word(starts, &format!("key{turn}"), true);
            line!(self, "if (key{turn} < {length}u) {{ {start} = low{turn}; }}");
        }
    }
}

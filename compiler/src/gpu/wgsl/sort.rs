//! The pieces of a sort.

use super::Helper;
use super::code::Code;
use super::operations::unsigned;
use crate::flow::{ColumnId, Value};
use crate::gpu::piece::{Digit, LANES};
use crate::gpu::sort::TURNS;

impl Code<'_, '_, '_> {
    pub fn rank(&mut self, count: Value, keys: ColumnId, order: ColumnId) {
        self.module.reserve("pool", LANES);
        line!(self, "let count = {}; let key = {};", unsigned(count), self.module.word(keys, "lane", false));
        self.line("pool[lane] = key;");
        self.line("workgroupBarrier();");
        self.line("if (lane < count) {");
        self.line("var place = 0u;");
        self.line("for (var other = 0u; other < count; other++) {");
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

    /// Names the workgroup's `chunk` of the keys, and the `shift` and `mask` of their digit.
    fn digit(&mut self, digit: &Digit) {
        self.module.helpers.extend([Helper::Scan, Helper::Digits]);
        line!(self, "let chunk = chunk_of(group, {}u, {});", digit.chunks, self.module.agree(&unsigned(digit.count)));
        line!(self, "let shift = {}; let mask = {}u;", self.module.argument(digit.shift), digit.mask);
    }

    pub fn histogram(&mut self, digit: &Digit) {
        self.digit(digit);
        self.line("atomicStore(&digits[lane], 0u);");
        self.line("workgroupBarrier();");
        line!(self, "for (var at = chunk.x + lane; at < chunk.y; at += {}u) {{", 4 * LANES);
        for turn in 0..4 {
            line!(
                self,
                "let key{turn} = {};",
                self.module.word(digit.keys[0], &format!("at + {}u", turn * LANES), false)
            );
        }
        for turn in 0..4 {
            line!(
                self,
                "if (at + {}u < chunk.y) {{ atomicAdd(&digits[(key{turn} >> shift) & mask], 1u); }}",
                turn * LANES
            );
        }
        self.line("}");
        self.line("workgroupBarrier();");
        line!(self, "{} = atomicLoad(&digits[lane]);", self.module.word(digit.counts, "group * 256u + lane", true));
    }

    /// Each workgroup takes one digit, and each lane a few chunks.
    pub fn offsets(&mut self, Digit { chunks, counts, .. }: &Digit) {
        self.module.helpers.insert(Helper::Scan);
        let (each, count) = (chunks.div_ceil(LANES), self.module.word(*counts, "chunk * 256u + group", true));
        let own_chunks =
            format!("for (var chunk = lane * {each}u; chunk < min(lane * {each}u + {each}u, {chunks}u); chunk++) {{");
        self.line("var total = 0u;");
        self.line(&own_chunks);
        line!(self, "total += {count};");
        self.line("}");
        self.line("var totals = scan(lane, total);");
        self.line(&own_chunks);
        line!(self, "let own = {count}; {count} = totals.x; totals.x += own;");
        self.line("}");
        line!(self, "if (lane == 0u) {{ let chunk = {chunks}u; {count} = totals.y; }}");
    }

    /// Moves each key and its row to their place. A tile of them is sorted in workgroup memory first, so that
    /// neighbouring lanes write neighbouring words.
    pub fn scatter(&mut self, digit: &Digit) {
        self.digit(digit);
        self.first_places(digit);
        line!(self, "for (var tile = chunk.x; tile < chunk.y; tile += {}u) {{", TURNS * LANES);
        for turn in 0..TURNS {
            let at = format!("at{turn}");
            line!(self, "let {at} = tile + {}u + lane; let live{turn} = {at} < chunk.y;", turn * LANES);
            line!(self, "let key{turn} = {}; var row{turn} = {at};", self.module.word(digit.keys[0], &at, false));
            line!(self, "if (shift != 0u) {{ row{turn} = {}; }}", self.module.word(digit.rows[0], &at, false));
        }
        self.line("var seen = 0u; pool[lane] = 0u;");
        (0..TURNS).for_each(|turn| self.rank_among_digit(turn));
        self.line("let smaller = scan(lane, seen).x;");
        self.line("pool[lane] = smaller; pool[256u + lane] = next - smaller; next += seen;");
        self.line("workgroupBarrier();");
        (0..TURNS).for_each(|turn| line!(self, "rank{turn} += pool[digit{turn}];"));
        self.pass_through_memory("key", |this, turn| {
            line!(
                this,
                "let place{turn} = pool[256u + ((sorted_key{turn} >> shift) & mask)] + {}u + lane;",
                turn * LANES
            );
            this.module.word(digit.keys[1], &format!("place{turn}"), true)
        });
        self.pass_through_memory("row", |this, turn| this.module.word(digit.rows[1], &format!("place{turn}"), true));
        self.line("}");
    }

    /// Counts the tile's earlier keys with the same digit. Each lane sets its bit among its digit's, and the bits
    /// before its own are the keys of this turn that it must follow.
    fn rank_among_digit(&mut self, turn: u32) {
        line!(self, "let digit{turn} = (key{turn} >> shift) & mask;");
        line!(self, "if (live{turn}) {{ atomicOr(&digits[word + digit{turn}], bit); }}");
        self.line("workgroupBarrier();");
        line!(
            self,
            "var rank{turn} = pool[digit{turn}] + countOneBits(atomicLoad(&digits[word + digit{turn}]) & (bit - 1u));"
        );
        self.line("for (var earlier = 0u; earlier < word; earlier += 256u) {");
        line!(self, "rank{turn} += countOneBits(atomicLoad(&digits[earlier + digit{turn}]));");
        self.line("}");
        self.line("workgroupBarrier();");
        for word in (0..8).map(|word| format!("&digits[{}u + lane]", word * LANES)) {
            line!(self, "seen += countOneBits(atomicLoad({word})); atomicStore({word}, 0u);");
        }
        self.line("pool[lane] = seen;");
        self.line("workgroupBarrier();");
    }

    /// Sorts the tile's keys or rows by their ranks, and writes each turn of them where `target` says.
    fn pass_through_memory(&mut self, what: &str, mut target: impl FnMut(&mut Self, u32) -> String) {
        (0..TURNS)
            .for_each(|turn| line!(self, "if (live{turn}) {{ atomicStore(&digits[rank{turn}], {what}{turn}); }}"));
        self.line("workgroupBarrier();");
        for turn in 0..TURNS {
            let own = format!("&digits[{}u + lane]", turn * LANES);
            line!(self, "let sorted_{what}{turn} = atomicLoad({own});");
            if what == "row" {
                line!(self, "atomicStore({own}, 0u);");
            }
            line!(self, "if (live{turn}) {{ {} = sorted_{what}{turn}; }}", target(self, turn));
        }
        self.line("workgroupBarrier();");
    }

    /// Names the `next` place for the lane's digit, and clears the digits' bits.
    fn first_places(&mut self, digit: &Digit) {
        self.module.reserve("pool", 2 * LANES);
        let mut count = |chunk: &str| self.module.word(digit.counts, &format!("{chunk} * 256u + lane"), false);
        let (own, all, other) = (count("group"), count(&format!("{}u", digit.chunks)), count("other"));
        if digit.has_offsets() {
            line!(self, "let before = {own}; let total = {all};");
        } else {
            self.line("var before = 0u; var total = 0u;");
            line!(self, "for (var other = 0u; other < {}u; other++) {{", digit.chunks);
            line!(self, "total += {other}; before += select(0u, {other}, other < group);");
            self.line("}");
        }
        (0..TURNS).for_each(|turn| line!(self, "atomicStore(&digits[{}u + lane], 0u);", turn * LANES));
        self.line("var next = scan(lane, total).x + before;");
        self.line("let word = (lane >> 5u) * 256u; let bit = 1u << (lane & 31u);");
    }

    pub fn starts(&mut self, count: Value, keys: ColumnId, starts: ColumnId) {
        line!(self, "let key = group * {LANES}u + lane;");
        line!(self, "if (key < {}u) {{", self.module.flow.columns[starts].length);
        line!(self, "var low = 0u; var high = {};", unsigned(count));
        self.line("for (; low < high;) {");
        self.line("let middle = (low + high) >> 1u;");
        line!(
            self,
            "if ({} < key) {{ low = middle + 1u; }} else {{ high = middle; }}",
            self.module.word(keys, "middle", false)
        );
        self.line("}");
        line!(self, "{} = low;", self.module.word(starts, "key", true));
        self.line("}");
    }
}

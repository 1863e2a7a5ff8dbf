//! The pieces of a sort.

use super::Helper;
use super::code::Code;
use super::operations::unsigned;
use crate::flow::{ColumnId, Value};
use crate::gpu::piece::{Digit, LANES};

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

    /// Moves each key and its row to their place, 256 at a time. Each sets its lane's bit among its digit's, and the
    /// bits before its own are the keys that it must follow.
    pub fn scatter(&mut self, digit: &Digit) {
        self.digit(digit);
        self.first_places(digit);
        let (key, row) =
            (self.module.word(digit.keys[0], "next", false), self.module.word(digit.rows[0], "next", false));
        let fetch = format!("next_key = {key}; next_row = next; if (shift != 0u) {{ next_row = {row}; }}");
        line!(self, "var next = chunk.x + lane; var next_key: u32; var next_row: u32; {fetch}");
        line!(self, "for (var tile = chunk.x; tile < chunk.y; tile += {LANES}u) {{");
        self.line("let live = next < chunk.y; let key = next_key; let row = next_row;");
        line!(self, "next += {LANES}u; {fetch}");
        self.line(
            "let digit = (key >> shift) & mask; let own = (lane >> 5u) * 256u + digit; let bit = 1u << (lane & 31u);",
        );
        self.line("if (live) { atomicOr(&digits[own], bit); }");
        self.line("workgroupBarrier();");
        self.line("if (live) {");
        self.line("var place = pool[digit] + countOneBits(atomicLoad(&digits[own]) & (bit - 1u));");
        self.line("for (var at = digit; at < own; at += 256u) { place += countOneBits(atomicLoad(&digits[at])); }");
        let (key, row) =
            (self.module.word(digit.keys[1], "place", true), self.module.word(digit.rows[1], "place", true));
        line!(self, "{key} = key; {row} = row;");
        self.line("}");
        self.line("workgroupBarrier();");
        self.line("var placed = 0u;");
        for word in (0..8).map(|word| format!("&digits[{}u + lane]", word * LANES)) {
            line!(self, "placed += countOneBits(atomicLoad({word})); atomicStore({word}, 0u);");
        }
        self.line("pool[lane] += placed;");
        self.line("workgroupBarrier();");
        self.line("}");
    }

    /// Puts in the pool the place of the chunk's first key with each digit, and clears the digits' bits.
    fn first_places(&mut self, digit: &Digit) {
        self.module.reserve("pool", LANES);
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
        self.line("let smaller = scan(lane, total).x;");
        self.line("pool[lane] = smaller + before;");
        (0..8).for_each(|word| line!(self, "atomicStore(&digits[{}u + lane], 0u);", word * LANES));
        self.line("workgroupBarrier();");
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

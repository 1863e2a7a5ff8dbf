//! Programs whose source is long or deep. Each asserts its own answer, so a wrong one shows as a fault.

use crate::Trial;

const TERMS: usize = 10_000;
const WRITTEN_ROWS: usize = 100_000;
const BRANCHES: usize = 1000;
/// With the function and the statement around them, these come to the language's limit of 256.
const LEVELS: usize = 250;

/// A long sum, many written rows, a long `else if`, and deep brackets, conditions, blocks and calls.
pub fn long_programs() -> Vec<Trial> {
    let programs = [
        ("sum", long_sum()),
        ("rows", written_rows()),
        ("else-if", else_if()),
        ("brackets", nested("(items.x + ", ")", "items.y", &format!("items.y == {LEVELS} * items.x + 1"))),
        ("conditions", nested("items.x < 0 ? 0 : ", "", "items.x", "items.y == items.x")),
        ("blocks", deep_blocks()),
        ("calls", deep_calls()),
    ];
    programs.map(|(name, source)| Trial::new(format!("long-{name}"), source, 1)).into()
}

/// A program that runs `body` over rows whose `x` is their position and whose `y` is 1, and asserts `holds` of each.
fn over_items(rows: usize, body: &str, holds: &str) -> String {
    format!(
        "struct item {{ integer x; integer y = 1; float z; }};\ntable<item> items(rows = {rows});\n\
         void start() {{ items.x = index(items); }}\nvoid main() {{\n{body}\nassert(all({holds}));\n}}\n"
    )
}

fn long_sum() -> String {
    let terms: String = (1..TERMS).map(|term| format!(" + {}.0", term % 5)).collect();
    over_items(9, &format!("items.z = float(items.x){terms};"), &format!("items.z == float(items.x + {})", 2 * TERMS))
}

fn written_rows() -> String {
    let rows: String = (0..WRITTEN_ROWS).map(|row| format!("{{ x = {} }}, ", 3 * row)).collect();
    format!(
        "struct item {{ integer x; }};\ntable<item> items = {{ {rows}}};\nvoid main() {{\n\
         assert((count(items) where items.x == 3 * index(items)) == {WRITTEN_ROWS});\n}}\n"
    )
}

fn else_if() -> String {
    let branches: String =
        (0..BRANCHES).map(|branch| format!("if (r.x == {branch}) r.y = {}; else ", 7 * branch)).collect();
    let holds = format!("items.y == (items.x < {BRANCHES} ? 7 * items.x : -1)");
    over_items(BRANCHES + 2, &format!("for (r in items) {{ {branches}r.y = -1; }}"), &holds)
}

fn nested(open: &str, close: &str, innermost: &str, holds: &str) -> String {
    over_items(9, &format!("items.y = {}{innermost}{};", open.repeat(LEVELS), close.repeat(LEVELS)), holds)
}

fn deep_blocks() -> String {
    let opened: String = (0..LEVELS).map(|level| format!("if (r.x > {level}) {{ r.y++; ")).collect();
    let body = format!("for (r in items) {{ {opened}{} }}", "}".repeat(LEVELS));
    over_items(LEVELS + 5, &body, &format!("items.y == 1 + min(items.x, {LEVELS})"))
}

fn deep_calls() -> String {
    let kernel = |level| format!("integer k{level}(integer x) {{ return k{}(x + 1) + 1; }}\n", level + 1);
    let kernels: String = (0..LEVELS).map(kernel).collect();
    let main = over_items(9, "items.y = k0(items.x);", &format!("items.y == items.x + {}", 2 * LEVELS));
    format!("{kernels}integer k{LEVELS}(integer x) {{ return x; }}\n{main}")
}

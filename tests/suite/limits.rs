//! Past each limit comes an error that names it, and large programs within the limits compile.

use lusine_compiler::{Options, Settings, gpu};

use crate::checking::{compile_files, compile_text, refusal};

#[track_caller]
fn assert_refused(text: &str, words: &str) {
    let (_, diagnostics) = refusal(compile_text(text));
    let messages: Vec<_> = diagnostics.iter().map(|diagnostic| diagnostic.message.as_str()).collect();
    assert!(matches!(messages[..], [only] if only.contains(words)), "{messages:?}");
}

/// One line for each number from 1 to `count`, in which `#` is the number and `@` the one before.
fn numbered(count: usize, line: &str) -> String {
    (1..=count).map(|n| line.replace('#', &n.to_string()).replace('@', &(n - 1).to_string()) + "\n").collect()
}

#[test]
fn imports_count_toward_the_source() {
    let half = format!("//{}\n", "x".repeat(9 << 20));
    let files = [("a.lus", &format!("import \"b.lus\";{half}")[..]), ("b.lus", &half)];
    assert!(refusal(compile_files(&files, &Options::default())).1[0].message.contains("16 MiB"));
}

#[test]
fn nesting_ends_at_256_levels() {
    let nested = |depth| format!("float x; void main() {{ x = {}x{}; }}", "abs(".repeat(depth), ")".repeat(depth));
    assert!(compile_text(&nested(250)).is_ok());
    assert_refused(&nested(300), "256");
    assert_refused(&format!("struct s0 {{ float x; }};{}", numbered(300, "struct s# { s@ inner; };")), "256");
}

#[test]
fn kernels_count_each_time_they_are_called() {
    let doubling = |depth| {
        format!("float f0(float x) {{ return x; }}{}", numbered(depth, "float f#(float x) { return f@(x) + f@(x); }"))
    };
    assert!(compile_text(&doubling(15)).is_ok());
    assert_refused(&doubling(100), "a million operations");
}

#[test]
fn procedures_count_each_time_they_are_called() {
    assert_refused(
        &format!("void p0() {{}}{}", numbered(100, "void p#() { if (true) { p@(); p@(); } }")),
        "a million operations",
    );
}

#[test]
fn whole_arguments_count_each_time_they_are_used() {
    let program = |depth| {
        format!(
            "struct c {{ float h; }}; lattice<c, 1> rod; float blur(lattice<float, 1> f) {{ return at(f, -1) + at(f, 1); }}\
             void main() {{ rod.h = {}rod.h{}; }}",
            "blur(".repeat(depth),
            ")".repeat(depth)
        )
    };
    assert!(compile_text(&program(10)).is_ok());
    assert_refused(&program(100), "a million operations");
}

#[test]
fn a_table_holds_under_two_to_the_31_rows() {
    assert!(compile_text("struct c { float x; }; table<c> t(rows = 2147483647);").is_ok());
    assert_refused("struct c { float x; }; table<c> t(rows = 2147483648);", "2147483647 rows");
    assert_refused("struct c { float x; }; lattice<c, 3> t(size = 2000000000);", "2147483647 rows");
}

#[test]
fn unit_powers_end_at_64() {
    assert!(compile_text("float<m^64/s^64> x;").is_ok());
    assert_refused("float<m^64*m> x;", "64");
    assert_refused("float<m99999999999999999999> x;", "64");
    assert_refused(&format!("const auto x = {}1 m{};", "sqrt(".repeat(100), ")".repeat(100)), "limit");
}

#[test]
fn a_struct_cannot_double_without_end() {
    assert_refused(&format!("struct s0 {{ float x; }};{}", numbered(100, "struct s# { s@ a; s@ b; };")), "65536");
}

#[test]
fn a_constant_cannot_hang_the_compiler() {
    assert_refused("integer spin() { while (true) {} } const integer n = spin();", "1,048,576");
}

#[test]
fn nested_choices_of_table_and_exponent_are_not_tried_over_and_over() {
    let depth = 60;
    let tables = numbered(depth, "table<c> t#(rows = 1);");
    let folds = numbered(depth, "sum(t#.x * t@.x + ");
    let program = format!(
        "struct c {{ float x; }}; table<c> t0(rows = 1); {tables} void main() {{ t0.x = {folds} {} 1.5 {} {}; }}",
        "pow(1.5, ".repeat(depth),
        ")".repeat(depth),
        ")".repeat(depth)
    );
    assert!(compile_text(&program).is_ok());
}

#[test]
fn long_flat_programs_compile() {
    let sum = format!("float x; void main() {{ x = x{}; }}", " + x".repeat(10_000));
    assert!(compile_text(&sum).is_ok());
    let choices = format!(
        "integer n; void main() {{ {} n = {} 0; }}",
        numbered(3000, "if (n == #) n++; else"),
        numbered(3000, "n == # ? # :")
    );
    assert!(compile_text(&choices).is_ok());
    let backwards = format!("{} const integer c5000 = 0;", numbered(5000, "const integer c@ = c# + 1;"));
    assert_eq!(compile_text(&backwards).unwrap().program.constants.values().next().unwrap().words, [5000]);
}

#[test]
fn many_written_rows_compile() {
    let rows = numbered(20_000, "{ id = #, next = t[@], mass = # g },");
    let text =
        format!("struct c {{ integer id; relation<t> next; float<kg> mass; }}; table<c> t(key = id) = {{ {rows} }};");
    let program = compile_text(&text).unwrap().program;
    let written = &program.tables.values().next().unwrap().written;
    assert_eq!(written[written.len() - 3..], [20_000, 19_998, 20.0_f32.to_bits()]);
}

#[test]
fn loops_that_nest_too_deeply_for_a_gpu_are_located() {
    let loops = numbered(40, "for (integer i# = 0; i# < n; i#++)");
    let kernel = format!("integer nested(integer n) {{ integer total;\n{loops} total++; return total; }}");
    let text =
        format!("{kernel} struct s {{ integer n; }}; table<s> t(rows = 9); void main() {{ t.n = nested(t.n); }}");
    let program = compile_text(&text).unwrap().program;
    let error = gpu::plan(&program, &Settings::default(), &gpu::Target::web()).unwrap_err().to_string();
    assert!(error.contains("nest more deeply") && error.contains(".lus:41:1"), "{error}");
}

/// Each name that lowering gives is work done, so their number shows the cost without a clock.
#[test]
fn compiling_costs_no_more_than_the_source() {
    let wide = |count| {
        let (fields, statements) = (numbered(count, "float f#;"), numbered(count, "t.f# += t.f@;"));
        format!("struct s {{ float f0; {fields} }}; table<s> t(rows = 9); void main() {{ {statements} }}")
    };
    let grouped = |count| {
        let statements = numbered(count, "t.k += 1; t.v = sum(q in t: q.k) by row(t, q.k + #);");
        format!("struct s {{ integer k; integer v; }}; table<s> t(rows = 9); void main() {{ {statements} }}")
    };
    let cost = |text: String| {
        let flow = lusine_compiler::flow(&compile_text(&text).unwrap().program, &Settings::default()).unwrap();
        [flow.names as usize, flow.routines.values().map(|block| lusine_compiler::flow::size(&block.statements)).sum()]
    };
    for [small, large] in [[100, 400].map(wide).map(cost), [25, 100].map(grouped).map(cost)] {
        assert!((0..2).all(|measure| 2 * large[measure] < 9 * small[measure]), "{small:?} grows to {large:?}");
    }
}

#[test]
fn procedures_chained_under_conditions_are_planned_flat() {
    let chain = numbered(300, "void p#() { t.v += 1; n++; if (n % # != 7) p@(); }");
    let text = format!(
        "struct s {{ float v; }}; table<s> t(rows = 99999); integer n; void p0() {{}} {chain} void main() {{ p300(); }}"
    );
    let plan = gpu::plan(&compile_text(&text).unwrap().program, &Settings::default(), &gpu::Target::web()).unwrap();
    assert!(plan.dispatches.len() >= 300 && plan.dispatches.iter().all(|dispatch| dispatch.guards.len() <= 17));
}

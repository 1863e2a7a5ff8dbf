//! Pins each optimisation by the structure of the plan that it gives. No device is needed.

use lusine_compiler::gpu::{Command, Limits, Plan, PlanError, Target, plan, validate};
use lusine_compiler::{Settings, flow};
use lusine_runtime::{Program, internal};

use crate::support::{files_under, folder_with, lusine, root};

const POND: &str = "
    struct water { float<m> height; float<m/s> velocity; };
    lattice<water, 2> cells(size = { 700, 333 }, boundary = { wall, fixed });
    struct { bool calm = true; } checks;
    void ripple()
    {
      cells.velocity += 0.1 m2/s * lusine.lattices.laplacian(cells.height);
      cells.height += 1 s * cells.velocity;
    }";

const TEAMS: &str = "
    struct team { float total; float best; };
    table<team> teams(rows = 50000);
    struct player { relation<teams> team; float score; };
    table<player> players(rows = 400000);
    void tally()
    {
      teams.total = sum(players.score) by players.team;
      teams.best = max(players.score) by players.team;
    }";

fn settings(without: &str) -> Settings {
    Settings { disabled: without.split_terminator(',').map(String::from).collect(), ..Settings::default() }
}

fn planned_for(source: &str, without: &str, target: Target) -> Result<Plan, PlanError> {
    plan(internal::checked(&Program::from_text(source).unwrap()), &settings(without), &target)
}

fn planned(declarations: &str, main: &str, without: &str) -> Plan {
    planned_for(&format!("{declarations} void main() {{ {main} }}"), without, Target::desktop()).unwrap()
}

/// What each dispatch of `commands` does.
fn work(plan: &Plan, commands: &[Command]) -> Vec<String> {
    let of = |command: &Command| match command {
        Command::Dispatch(dispatch) => vec![plan.dispatches[*dispatch as usize].work.description.clone()],
        Command::Swap(..) => vec![],
        Command::Repeat { count, body } => vec![work(plan, body); *count as usize].concat(),
        Command::While { body, .. } => work(plan, body),
    };
    commands.iter().flat_map(of).collect()
}

/// How many dispatches of a single step are described with `words`.
fn in_a_step(plan: &Plan, words: &str) -> usize {
    work(plan, &plan.macro_steps.last().unwrap().commands).iter().filter(|done| done.contains(words)).count()
}

/// The steps in the longest macro step, and its dispatches over `cells`.
fn longest_macro_step(plan: &Plan) -> (u32, usize) {
    let macro_step = &plan.macro_steps[0];
    (macro_step.steps, work(plan, &macro_step.commands).iter().filter(|done| done.contains("`cells`")).count())
}

#[test]
fn column_assignments_and_their_folds_are_one_pass() {
    let main = "ripple(); checks.calm = max(abs(cells.height)) < 1 s * sum(cells.velocity);";
    assert_eq!(in_a_step(&planned(POND, main, ""), "`cells`"), 1);
    assert_eq!(in_a_step(&planned(POND, main, "fuse,tile"), "`cells`"), 4);
}

#[test]
fn a_pass_joins_an_earlier_one_past_those_that_it_does_not_depend_on() {
    let passes = |main: &str| in_a_step(&planned(TEAMS, main, ""), "a pass over");
    assert_eq!(passes("teams.total += 1; players.score *= 2; teams.best += teams.total; players.score += 1;"), 2);
    assert_eq!(passes("teams.total += 1; players.score += players.team.best; teams.best += 1;"), 3);
}

#[test]
fn only_a_column_that_is_read_at_other_rows_has_a_second_buffer() {
    let long = |plan: Plan| plan.buffers.iter().filter(|buffer| buffer.words == 700 * 333).count();
    assert_eq!(long(planned(POND, "ripple();", "tile")), 3);
    assert_eq!(long(planned(POND, "cells.height += 1 s * cells.velocity;", "")), 2);
}

#[test]
fn a_stencil_takes_eight_steps_in_one_dispatch() {
    assert_eq!(longest_macro_step(&planned(POND, "ripple();", "")), (8, 1));
    assert_eq!(longest_macro_step(&planned(POND, "ripple();", "tile")), (1, 1));
    assert_eq!(longest_macro_step(&planned(POND, "ripple();", "stride")), (1, 1));
}

#[test]
fn a_check_at_every_step_does_not_stop_tiling() {
    for check in ["max(abs(cells.height)) < 1 m", "sum(cells.height) < 1 m"] {
        let (steps, passes) = longest_macro_step(&planned(POND, &format!("ripple(); checks.calm = {check};"), ""));
        assert!(steps >= 4 && passes == 1, "{check}: {steps} steps in {passes} passes");
    }
}

/// How many steps of a long run share each trip to `cells`.
fn steps_in_a_trip(plan: &Plan) -> u32 {
    let (steps, trips) = longest_macro_step(plan);
    (steps as f32 / trips as f32).round() as u32
}

#[test]
fn sources_probes_and_conditions_do_not_stop_tiling() {
    let declarations = format!("{POND} host bool measure; float<m> seen;");
    for light in [
        "if (measure) seen = sum(cells.height);",
        "if (lusine.step % 10 == 0) seen = max(cells.height);",
        "cells[5, 7].height += 1 mm;",
        "seen += cells[5, 7].height;",
    ] {
        assert!(steps_in_a_trip(&planned(&declarations, &format!("ripple(); {light}"), "")) >= 7, "{light}");
    }
}

#[test]
fn stencils_share_trips_in_any_style_and_dimension() {
    let shared = |lattice: &str, main: &str| {
        let state = format!("struct site {{ vector<float, 10> f; float e; float h; }}; lattice<site, {lattice};");
        steps_in_a_trip(&planned(&state, main, ""))
    };
    let (line, plane, box_) =
        ("1> cells(size = 90000)", "2> cells(size = 300)", "3> cells(size = 90, boundary = wrap)");
    assert_eq!(shared(line, "cells.e += at(cells.e, cells.e > 0 ? -1 : 1);"), 8);
    assert_eq!(shared(plane, "cells.e += cells[coordinates(cells) + vector(1, -1)].e;"), 8);
    assert_eq!(shared(box_, "cells.h += at(cells.e, 1, 1, 0); cells.e += at(cells.h, -1, -1, 0);"), 2);
    let listed = "for (c in cells) {
                    vector<float, 10> f;
                    for (integer q = 9; q >= 0; q--) f[q] = at(cells.f[9 - q], q % 3 - 1, 0);
                    c.f = f;
                  }";
    assert_eq!(shared(plane, listed), 2);
}

#[test]
fn substeps_share_dispatches() {
    let main = "for (integer i = 0; i < 20; i++) ripple();";
    assert_eq!(in_a_step(&planned(POND, main, ""), "`cells`"), 3);
    assert_eq!(in_a_step(&planned(POND, main, "stride"), "`cells`"), 20);
}

#[test]
fn a_fold_that_no_row_changes_runs_once() {
    let plan = planned(TEAMS, "teams.total = teams.best / sum(players.score);", "");
    assert_eq!((in_a_step(&plan, "`players`"), in_a_step(&plan, "`teams`")), (1, 1));
}

#[test]
fn an_index_that_no_step_changes_is_built_ahead_and_shared() {
    let plan = planned(TEAMS, "tally();", "");
    assert_eq!((in_a_step(&plan, "index"), in_a_step(&plan, "`teams`")), (0, 1));
    assert_eq!(work(&plan, &plan.prepare).iter().filter(|done| done.contains("finding the groups")).count(), 1);
    assert_eq!(in_a_step(&planned(TEAMS, "tally();", "cache"), "finding the groups"), 2);
}

#[test]
fn an_index_that_changes_is_built_once_for_all_its_folds() {
    let plan = planned(TEAMS, "players.team = row(teams, lusine.step); tally();", "");
    assert_eq!(in_a_step(&plan, "finding the groups"), 1);
}

#[test]
fn sends_at_constant_offsets_share_a_sort() {
    let grid = "struct site { float mass; float heat; }; lattice<site, 3> cells(size = 32, boundary = fixed);
                struct grain { vector<integer, 3> home; float mass; }; table<grain> grains(rows = 50000);";
    let main = "for (p in grains) {
                  p.home.x = lusine.step % 8;
                  for (integer k = 0; k < 27; k++) {
                    auto there = cells[p.home + vector(k % 3, k / 3 % 3, k / 9)];
                    there.mass += p.mass * float(k);
                    there.heat -= p.mass;
                  }
                }";
    assert_eq!(in_a_step(&planned(grid, main, ""), "finding the groups"), 1);
    assert_eq!(in_a_step(&planned(grid, main, "unroll"), "finding the groups"), 27);
}

#[test]
fn sends_through_a_relation_that_no_step_changes_are_sorted_ahead() {
    assert_eq!(in_a_step(&planned(TEAMS, "players.team.total += players.score;", ""), "index"), 0);
}

#[test]
fn unchanging_columns_are_copied_into_group_order() {
    let long = |without| planned(TEAMS, "tally();", without).buffers.iter().filter(|b| b.words == 400_000).count();
    assert_eq!(long(""), long("reorder") + 1);
}

#[test]
fn a_column_that_only_groups_read_is_stored_only_at_the_ends_of_a_run() {
    let net = "struct knot { float x; }; table<knot> knots(rows = 50000); float total; integer gap;
               struct link { relation<knots> a; relation<knots> b; float pull; }; table<link> links(rows = 100000);
               void pull() { links.pull = links.b.x - links.a.x; }
               void move() { knots.x += sum(links.pull) by links.a - sum(links.pull) by links.b; }";
    let passes = |main: &str, without| {
        let plan = planned(net, main, without);
        let (macro_step, is_pass) = (&plan.macro_steps[0], |done: &&String| done.starts_with("a pass over `links`"));
        work(&plan, &macro_step.commands).iter().filter(is_pass).count() as f32 / macro_step.steps as f32
    };
    assert_eq!(passes("pull(); move();", ""), 2.0 / 64.0);
    assert_eq!(passes("for (integer i = 0; i < 20; i++) { pull(); move(); }", ""), 40.0 / 64.0);
    assert_eq!(passes("links.pull = sin(links.b.x - links.a.x); move();", ""), 2.0 / 64.0);
    assert_eq!(passes("pull(); move(); knots.x += max(links.pull) by links.a;", ""), 1.0);
    assert_eq!(
        passes(
            "pull(); knots.x += sum(links.pull) by links.a * max(links.pull) by links.a
                               + min(links.pull) by links.b;",
            ""
        ),
        2.0 / 64.0
    );
    assert_eq!(passes("pull(); move();", "recompute"), 1.0);
    for needed in [
        "pull();",
        "pull(); move(); total = row(links, 7).pull;",
        "move(); pull();",
        "pull(); knots.x *= 0.5; move();",
        "if (total > 0) { pull(); move(); }",
        "gap -= 1; links.pull = links.a.x * float(index(links) / gap); move();",
    ] {
        assert!(passes(needed, "") >= 1.0, "{needed}");
    }
}

#[test]
fn unchanging_columns_are_interleaved_for_an_index_that_changes() {
    let source = "struct bin { vector<float, 3> total; }; table<bin> bins(rows = 5000);
                  struct part { relation<bins> bin; vector<float, 3> mass; }; table<part> parts(rows = ROWS);
                  void main() { parts.bin = row(bins, lusine.step); bins.total = sum(parts.mass) by parts.bin; }";
    let longest = |rows: u32, without| {
        let limits = Limits { binding_bytes: 1 << 27, ..Target::desktop().limits };
        let target = Target { limits, ..Target::desktop() };
        let plan = planned_for(&source.replace("ROWS", &rows.to_string()), without, target).unwrap();
        plan.buffers.iter().map(|buffer| buffer.words).max().unwrap()
    };
    assert_eq!((longest(400_000, ""), longest(400_000, "reorder")), (1_200_000, 400_000));
    assert_eq!(longest(20_000_000, ""), 20_000_000, "an interleaved column would not fit a buffer");
}

#[test]
fn fast_arithmetic_divides_by_a_root_in_one_operation() {
    let source = "struct bead { float x; }; table<bead> beads(rows = 100000);
                  void main() { beads.x = 3 / (beads.x * sqrt(beads.x)); }";
    let inverts = |fast_math| {
        let plan = planned_for(source, "", Target { fast_math, ..Target::desktop() }).unwrap();
        plan.shaders.iter().any(|shader| shader.source.contains(") * inverseSqrt(v"))
    };
    assert!(inverts(true) && !inverts(false));
}

#[test]
fn a_small_program_takes_many_steps_in_one_dispatch() {
    let small = "struct bead { float x; }; table<bead> beads(rows = 200); float total;";
    let main = "beads.x += total + 1; total = mean(beads.x); beads.x -= total;";
    let plan = planned(small, main, "");
    assert_eq!((plan.macro_steps[0].steps, work(&plan, &plan.macro_steps[0].commands).len()), (256, 1));
    assert!(in_a_step(&planned(small, main, "solo"), "") >= 4);
}

const SHEET: &str =
    "struct site { float x; float r; float p; float q; }; lattice<site, 2> cells(size = 1024); float total;";

/// What the dispatches of a single step's `while` do in one round.
fn in_a_round(plan: &Plan) -> Vec<String> {
    let round = plan.macro_steps.last().unwrap().commands.iter().find_map(|command| match command {
        Command::While { body, rounds, .. } => Some((work(plan, body), *rounds as usize)),
        _ => None,
    });
    let (played, rounds) = round.expect("the host waits for a loop");
    played[..played.len() / rounds].to_vec()
}

#[test]
fn a_round_of_conjugate_gradients_is_two_dispatches() {
    let main = "float left = sum(cells.r * cells.r);
                while (left > 1e-9) {
                  cells.q = 3 * cells.p - at(cells.p, 1, 0) - at(cells.p, -1, 0);
                  float along = left / sum(cells.p * cells.q);
                  cells.x += along * cells.p;
                  cells.r -= along * cells.q;
                  float now = sum(cells.r * cells.r);
                  cells.p = cells.r + now / left * cells.p;
                  left = now;
                }";
    assert_eq!(in_a_round(&planned(SHEET, main, "")).len(), 2);
    assert_eq!(in_a_round(&planned(SHEET, main, "stride")).len(), 3);
    let in_a_browser = planned_for(&format!("{SHEET} void main() {{ {main} }}"), "", Target::web()).unwrap();
    assert_eq!(in_a_round(&in_a_browser).len(), 4);
}

#[test]
fn a_loop_tests_its_condition_in_its_last_pass_and_copies_nothing() {
    let main = "while (max(abs(cells.x)) > 0.1) cells.x = (at(cells.x, 1, 0) + at(cells.x, 0, 1)) / 3;";
    assert_eq!(in_a_round(&planned(SHEET, main, "")), ["a pass over `cells`, and the scalars after it"]);
}

#[test]
fn scalars_that_read_what_a_pass_stored_wait_for_it_to_end() {
    let tails = |main| in_a_step(&planned(SHEET, main, ""), "scalars after it");
    assert_eq!(tails("cells.x += 1; total = sum(cells.x) + cells[3, 4].p;"), 1);
    assert_eq!(tails("cells.x += 1; total = sum(cells.x) + cells[3, 4].x;"), 0);
    assert_eq!(tails("total = sum(cells.x); for (integer i = 0; i < 3; i++) total *= total;"), 1);
    assert_eq!(tails("total = sum(cells.x); while (total > 1) total /= 2;"), 0);
}

#[test]
fn a_loop_whose_rounds_are_known_has_no_scalars_and_no_wait() {
    let butterflies = "integer run = 2;
                       while (run <= 64) {
                         for (integer gap = run / 2; gap > 0; gap /= 2)
                           cells.x = sum(c in line: c.x * row(cells, index(cells) ^ gap ^ run).x);
                         run *= 2;
                       }";
    let declarations = format!("{SHEET} table<site> line(rows = 40);");
    let plan = planned(&declarations, butterflies, "");
    assert_eq!((in_a_step(&plan, "`cells`"), in_a_step(&plan, "scalars") <= 2), (21, true));
    let waits = |plan: &Plan| plan.macro_steps.last().unwrap().commands.iter().any(Command::has_while);
    assert!(!waits(&plan) && waits(&planned(&declarations, butterflies, "unroll")));
}

#[test]
fn the_pass_after_a_break_needs_no_branch() {
    let main = "while (true) { total = sum(cells.x); if (total < 1) break; cells.x /= total; }";
    assert_eq!(in_a_round(&planned(SHEET, main, "")).len(), 1);
}

#[test]
fn a_step_that_begins_with_a_fold_ends_in_the_next_one() {
    assert_eq!(longest_macro_step(&planned(SHEET, "cells.x /= sum(cells.x);", "")), (16, 17));
}

#[test]
fn rounds_of_a_scan_are_paired() {
    let main =
        "for (integer reach = 1; reach < 2000; reach *= 2) cells.x += row(cells, max(index(cells) - reach, 0)).x;";
    assert_eq!(["", "stride"].map(|without| in_a_step(&planned(SHEET, main, without), "`cells`")), [6, 11]);
}

#[test]
fn a_loop_is_steady_if_no_step_changes_what_it_counts_to() {
    let is_steady = |before: &str| {
        let main = format!("{before} for (integer i = 0; float(i) < total; i++) cells.x /= sum(cells.x);");
        let plan = planned(SHEET, &main, "");
        plan.macro_steps
            .last()
            .unwrap()
            .commands
            .iter()
            .any(|command| matches!(command, Command::While { steady: true, .. }))
    };
    assert_eq!(["", "total += 1;", "if (lusine.step > 3)"].map(is_steady), [true, false, false]);
}

#[test]
fn a_fourier_transform_takes_four_bits_in_a_pass() {
    let source = "struct site { vector<float, 2> z; }; lattice<site, 2> cells(size = 256);";
    let plan = planned(source, "lusine.spectral.fft(cells.z);", "");
    assert_eq!((in_a_step(&plan, "`next`"), in_a_step(&plan, "`cells`")), (4, 1));
}

#[test]
fn a_long_loop_is_not_written_out() {
    let main = "for (integer i = 0; i < 900000; i++) cells.x += float(i) * sum(cells.x);";
    assert!(planned(SHEET, main, "").dispatches.len() < 20);
}

#[test]
fn short_loops_in_rows_give_constant_offsets() {
    let main = "for (c in cells) { float<m> near; for (integer x = -1; x <= 1; x++) near += at(cells.height, x, 0);
                c.height = near / 3; }";
    assert_eq!(longest_macro_step(&planned(POND, main, "")), (8, 1));
    assert_eq!(longest_macro_step(&planned(POND, main, "unroll")).0, 1);
}

#[test]
fn columns_share_buffers_only_when_bindings_run_out() {
    let source = "struct wide { vector<float, 20> v; }; table<wide> wides(rows = 100000);
                  void main() { wides.v += row(wides, 0).v; }";
    let (desktop, web) =
        [Target::desktop(), Target::web()].map(|target| planned_for(source, "", target).unwrap()).into();
    assert!(desktop.limits.storage_bindings >= 20);
    assert!(web.limits.storage_bindings <= Limits::WEB.storage_bindings);
}

#[test]
fn a_column_too_long_for_the_device_is_named() {
    let source = "struct grain { float x; }; table<grain> grains(rows = 600000000); void main() { grains.x += 1; }";
    let error = planned_for(source, "", Target::web()).unwrap_err().to_string();
    assert!(error.contains("`grains`") && error.contains("2400000000 bytes"), "{error}");
}

#[test]
fn small_work_that_needs_too_much_workgroup_memory_together_runs_apart() {
    let source = "struct bead { float x; integer bin; }; table<bead> beads(rows = 600);
                  struct cup { float total; vector<float, 3> kept; }; table<cup> cups(rows = 200);
                  void main() {
                    beads.bin = (index(beads) + lusine.step) % 8;
                    cups.total = sum(beads.x) by row(cups, beads.bin);
                  }";
    let needs = |target| planned_for(source, "", target).unwrap().limits.workgroup_bytes;
    assert!(needs(Target::desktop()) > Limits::WEB.workgroup_bytes);
    assert!(needs(Target::web()) <= Limits::WEB.workgroup_bytes);
}

#[test]
fn a_software_device_gets_one_round_of_a_sort_in_a_shader() {
    let source = "struct bead { vector<float, 2> at; integer near; }; table<bead> beads(rows = 300);
                  void main() { beads.at.x += 1; for (b in beads) b.near = count(beads) within(beads.at, b.at, 1); }";
    let most_rounds = |capped| {
        let plan = planned_for(source, "", Target { capped, ..Target::desktop() }).unwrap();
        plan.shaders.iter().map(|shader| shader.source.matches("let next = scan").count()).max().unwrap()
    };
    assert_eq!((most_rounds(false), most_rounds(true)), (2, 1));
}

fn has_barrier(wgsl: &str) -> bool {
    ["Barrier(", "scan(lane", "agree(lane"].iter().any(|call| wgsl.contains(call))
}

/// For each dispatch of a step over `table`, whether its shader has a barrier.
fn barriers_over(plan: &Plan, table: &str) -> Vec<bool> {
    let step = &plan.macro_steps.last().unwrap().commands;
    let dispatches = step.iter().filter_map(|command| match command {
        Command::Dispatch(number) => Some(&plan.dispatches[*number as usize]),
        Command::Swap(..) | Command::Repeat { .. } | Command::While { .. } => None,
    });
    let over = dispatches.filter(|dispatch| dispatch.work.description.contains(table));
    let sources = over.map(|dispatch| &plan.shaders[dispatch.shader as usize].source);
    sources.inspect(|source| validate(source).unwrap()).map(|source| has_barrier(source)).collect()
}

/// Branches on `c.v`, one inside another.
fn nest(depth: usize) -> String {
    let opening = (0..depth).map(|level| format!("if (c.v > {level}) {{ c.v = 9 * sqrt(c.v);"));
    opening.collect::<String>() + &"}".repeat(depth)
}

#[test]
fn no_barrier_follows_a_deep_pass_that_inserts_or_erases() {
    let table = "struct item { float v; }; table<item> items(capacity = 100000);";
    for change in ["erase(c);", "insert(items, { v = 1 });"] {
        let plan =
            |depth| planned(table, &format!("for (c in items) {{ {} if (c.v > 70) {change} }}", nest(depth)), "");
        let (shallow, deep) = (plan(3), plan(12));
        assert_eq!((barriers_over(&shallow, "`items`"), in_a_step(&shallow, "where rows go")), (vec![true; 2], 0));
        assert_eq!((barriers_over(&deep, "`items`"), in_a_step(&deep, "where rows go")), (vec![false; 2], 1));
    }
}

#[test]
fn a_deep_pass_is_not_tiled() {
    let lattice = "struct cell { float u; float v; }; lattice<cell, 2> cells(size = { 700, 333 }, boundary = wrap);";
    let barriers = |depth| {
        let deep = format!("for (c in cells) {{ c.v = at(cells.u, 1, 0); {} }}", nest(depth));
        barriers_over(&planned(lattice, &format!("{deep} cells.u = at(cells.v, 0, 1);"), ""), "`cells`")
    };
    assert_eq!(barriers(3), [true]);
    assert_eq!(barriers(12)[..1], [false]);
}

#[test]
fn every_workload_gives_valid_shaders_within_a_browsers_limits() {
    let workloads = files_under(&root().join("benches/workloads"), "lus");
    let programs = workloads.iter().map(|path| Program::from_path(path).unwrap());
    let mut shaders = 0;
    for program in programs.filter(|program| internal::require_main(program).is_ok()) {
        let plan = plan(internal::checked(&program), &settings(""), &Target::web()).unwrap();
        assert!(plan.limits.workgroup_bytes <= Limits::WEB.workgroup_bytes && plan.limits.workgroup_threads <= 256);
        for shader in &plan.shaders {
            validate(&shader.source).unwrap();
            // The writer must have been told of every loop and barrier in the code that follows its helpers.
            let code = &shader.source[shader.source.find("fn piece0").unwrap()..];
            assert_eq!(code.contains("for ("), code.contains("loops_are_cut()"), "{code}");
            assert!(!(has_barrier(code) && code.contains("if (reached == 0u)")), "{code}");
            shaders += 1;
        }
    }
    assert!(shaders > 20);
}

#[test]
fn flow_reads_as_it_runs() {
    let source = "struct part { relation<bins> bin; float mass; }; table<part> parts(rows = 100);
struct bin { float share; }; table<bin> bins(rows = 50);
void main() { bins.share = (sum(parts.mass) by parts.bin) / sum(parts.mass); parts.mass *= 2; }";
    let flow = flow(internal::checked(&Program::from_text(source).unwrap()), &settings("")).unwrap();
    insta::assert_snapshot!(format!("{source}\n\n{flow}"));
}

#[test]
fn explain_says_why_a_pass_stands_alone() {
    let source = "struct bead { float x; float y; };\ntable<bead> beads(rows = 1000000);\nvoid main()\n{\n  \
                  beads.x += 1;\n  beads.y = row(beads, index(beads) / 2).x;\n  beads.y *= 2;\n}\n";
    let ran = lusine(folder_with(&[("beads.lus", source)]).path(), &["explain", "beads.lus"]);
    insta::assert_snapshot!(format!("{source}\n{}", ran.out));
}

/// The workgroups of the widest dispatch among `commands`.
fn widest(plan: &Plan, commands: &[Command]) -> u32 {
    let of = |command: &Command| match command {
        Command::Dispatch(dispatch) => plan.dispatches[*dispatch as usize].workgroups.iter().product(),
        _ => 0,
    };
    commands.iter().map(of).max().unwrap()
}

#[test]
fn a_long_fold_in_a_few_rows_is_spread_over_many_threads() {
    let tables = "struct item { float x; }; table<item> items(rows = 1000000); table<item> probes(rows = 20);";
    let widest = |without| {
        let plan = planned(tables, "for (p in probes) p.x = sum(abs(items.x - p.x));", without);
        widest(&plan, &plan.macro_steps.last().unwrap().commands)
    };
    assert!(widest("") >= 1000);
    assert_eq!(widest("spread"), 1);
}

#[test]
fn threads_go_along_a_matrix_as_its_words_do() {
    let tables = "struct entry { float x; }; lattice<entry, 2> a(size = 16384); table<entry> v(rows = 16384);";
    let threads = |cell| {
        let plan = planned(tables, &format!("for (i in v) i.x = sum(j in v: a[{cell}].x * j.x);"), "");
        widest(&plan, &plan.macro_steps.last().unwrap().commands) * 256
    };
    // Four entries of a row each, or a block of 256 down a column.
    assert_eq!(threads("index(j), index(i)"), 16384 * 16384 / 4);
    assert_eq!(threads("index(i), index(j)"), 16384 * 16384 / 256);
}

#[test]
fn small_groups_are_spread_only_in_the_macro_steps_for_uneven_ones() {
    let plan = planned(TEAMS, "tally();", "");
    assert_eq!(widest(&plan, &plan.macro_steps.last().unwrap().commands), 50_000u32.div_ceil(256));
    let uneven = plan.uneven.as_ref().unwrap();
    assert_eq!(widest(&plan, &uneven.macro_steps.last().unwrap().commands), 400_000u32.div_ceil(4 * 256));
    assert!(planned(TEAMS, "tally();", "spread").uneven.is_none());
}

#[test]
fn folds_that_need_no_order_need_no_sort() {
    let moving = "players.team = row(teams, (index(players) + lusine.step) % 50000);";
    let best = planned(TEAMS, &format!("{moving} teams.best = max(players.score) by players.team;"), "");
    assert_eq!((in_a_step(&best, "sorting"), in_a_step(&best, "`players`")), (0, 1));
    assert_ne!(in_a_step(&planned(TEAMS, &format!("{moving} tally();"), ""), "sorting"), 0);
}

#[test]
fn a_round_of_the_librarys_conjugate_gradients_has_as_many_dispatches_as_one_spelled_out() {
    fn innermost(commands: &[Command]) -> Option<&[Command]> {
        commands.iter().find_map(|command| match command {
            Command::While { body, .. } => innermost(body).or(Some(body)),
            Command::Repeat { body, .. } => innermost(body),
            Command::Dispatch(_) | Command::Swap(..) => None,
        })
    }
    let [library, spelled] = ["diffusion", "gradients"].map(|name| {
        let program = Program::from_path(root().join(format!("benches/workloads/{name}.lus"))).unwrap();
        let plan = plan(internal::checked(&program), &settings(""), &Target::desktop()).unwrap();
        work(&plan, innermost(&plan.macro_steps.last().unwrap().commands).unwrap()).len()
    });
    assert!(spelled > 0);
    assert_eq!(library, spelled);
}

#[test]
fn the_end_of_a_fold_is_credited_to_the_fold() {
    let text = "struct s { float v; }; table<s> before(rows = 70000); table<s> long(rows = 30000000);
        table<s> after(rows = 80000); float total;
        void main() { before.v += 1; total = sum(long.v); after.v += total; }";
    let program = crate::checking::compile_text(text).unwrap().program;
    for target in [Target::web(), Target::desktop()] {
        let plan = plan(&program, &Settings::default(), &target).unwrap();
        for work in plan.dispatches.iter().map(|dispatch| &dispatch.work) {
            for line in work.origins.iter().map(|span| program.sources.text(*span)) {
                let table = ["before", "after"].into_iter().find(|table| line.starts_with(table));
                let is_own =
                    table.is_none_or(|table| work.description.contains(table) || work.description.contains("small"));
                assert!(is_own, "{} is credited to {line}", work.description);
            }
        }
    }
}

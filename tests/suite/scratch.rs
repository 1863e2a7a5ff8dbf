//! The memory of column locals, and the forms that `lusine explain --show` prints.

use lusine_compiler::program::StatementKind;
use lusine_compiler::{Settings, flow};
use lusine_runtime::{Program, internal};

use crate::support::{folder_with, lusine};

const ROD: &str = "
struct site { float x; float y; };
lattice<site, 1> rod(size = 5000, boundary = fixed);
void smooth(inout lattice<float, 1> x)
{
  column a = at(x, 1);
  column b = at(a, 1);
  column c = at(b, -1);
  x = at(c, -1);
}
";

/// The words of scratch memory that a step needs.
fn scratch(main: &str) -> u32 {
    let program = Program::from_text(&format!("{ROD} void main() {{ {main} }}")).unwrap();
    let flow = flow(internal::checked(&program), &Settings::default()).unwrap();
    flow.columns.values().filter(|column| column.local).map(|column| column.length).sum()
}

#[test]
fn scratch_is_the_most_columns_that_are_live_at_once() {
    assert_eq!(scratch("smooth(rod.x);"), 2 * 5000);
    assert_eq!(scratch("while (max(rod.x) > 1) smooth(rod.x); if (lusine.step > 2) smooth(rod.y);"), 2 * 5000);
    assert_eq!(scratch("column kept = rod.x; smooth(rod.x); rod.y = at(kept, 1);"), 3 * 5000);
}

#[test]
fn a_column_local_that_only_its_own_pass_reads_takes_no_memory() {
    assert_eq!(scratch("column slope = at(rod.x, 1) - rod.x; rod.y = slope * slope;"), 0);
}

#[test]
fn explain_shows_the_program_and_its_flow() {
    let source = format!(
        "{ROD}integer calls;\nvoid count_up(inout integer n) {{ n++; }}\n\
         void main() {{ if (sum(rod.x) > 0) smooth(rod.y); else count_up(calls); }}\n"
    );
    let folder = folder_with(&[("rod.lus", &source)]);
    let show = |form| lusine(folder.path(), &["explain", "rod.lus", "--show", form]).out;
    insta::assert_snapshot!(format!("{source}\n{}", show("program")));
    assert!(show("flow").contains("column rod.y: 5000 of float"));
}

#[test]
fn a_column_that_is_used_but_never_declared_is_invalid() {
    let program = Program::from_text(&format!("{ROD} void main() {{ smooth(rod.x); }}")).unwrap();
    let mut checked = (**internal::checked(&program)).clone();
    assert_eq!(checked.validate(), Ok(()));
    for function in checked.functions.values_mut() {
        function.body.retain(|statement| !matches!(statement.kind, StatementKind::Column(_)));
    }
    assert_eq!(checked.validate().unwrap_err(), "`main` needs something of a caller, but has none");
}

//! Pins: hidden relations that follow the row being edited on a page, while steps erase or move the rows around it.

use lusine_compiler::program::{self, Global, GlobalId, NONE, TableId, Type};

use super::layout::Layout;
use crate::Program;
use crate::internal::with_code;

/// `program` with a pin for each table whose rows the page lists, if its steps can move them.
pub(super) fn with_pins(program: &Program) -> Program {
    let mut checked = program::Program::clone(&program.checked);
    for id in Layout::of(&program.checked).listed {
        let table = &program.checked.tables[id];
        if table.lattice.is_none() && !table.host && pin_of(&checked, id).is_none() {
            let (name, ty, span) = (name(table), Type::Relation(id), table.span);
            checked.globals.push(Global {
                name,
                ty,
                initial: vec![NONE],
                host: false,
                output: false,
                hidden: true,
                span,
            });
        }
    }
    with_code(program, checked)
}

pub(super) fn pin_of(program: &program::Program, table: TableId) -> Option<GlobalId> {
    let name = name(&program.tables[table]);
    program.globals.iter().find_map(|(id, global)| (global.name == name).then_some(id))
}

/// A snapshot may have or lack a global whose name starts so.
fn name(table: &program::Table) -> String {
    format!("row(being edited in {})", table.name)
}

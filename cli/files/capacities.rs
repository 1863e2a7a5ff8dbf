//! `capacity = loaded`: a program is compiled once to learn its tables, and again when their files have been counted.

use std::path::Path;

use lusine_runtime::internal::{self, checked, usage};
use lusine_runtime::{Program, Result};

use super::Inputs;
use crate::console;
use crate::options::CompileOptions;

impl Inputs {
    /// Compiles a file for these inputs, and shows its warnings. With `needs_rows`, a table that nothing sizes is wrong
    /// usage.
    pub fn compile(&self, options: &CompileOptions, file: &Path, needs_rows: bool) -> Result<Program> {
        let program = self.compile_quietly(options, file, needs_rows)?;
        if internal::World::get().is_leader() {
            console::diagnostics(&internal::render_warnings(&program, console::colour()));
        }
        Ok(program)
    }

    pub fn compile_quietly(&self, options: &CompileOptions, file: &Path, needs_rows: bool) -> Result<Program> {
        let (mut compiler, mut is_sized) = (options.compiler(), false);
        let program = compiler.compile_path(file)?;
        let is_given = |name: &str| options.size.iter().any(|(sized, _)| sized == name);
        for table in checked(&program).tables.values().filter(|table| table.is_loaded && !is_given(&table.name)) {
            let name = &table.name;
            let rows =
                match (lusine_files::count_rows(&program, name, &self.loads.load, &self.loads.unit)?, &self.resume) {
                    (None, Some(snapshot)) => internal::capacity_in(snapshot, name)?,
                    (rows, _) => rows,
                };
            match rows {
                Some(rows) => (compiler, is_sized) = (compiler.size(name, &[rows]), true),
                None if needs_rows && table.rows == 0 => {
                    return Err(usage(format!("`{name}` has `capacity = loaded`, so it needs `--load {name}=FILE`")));
                }
                None => {}
            }
        }
        if is_sized { compiler.compile_path(file) } else { Ok(program) }
    }
}

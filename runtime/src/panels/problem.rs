//! Faults and refusals as the page shows them.

use lusine_compiler::fault::{Fault, Site};
use lusine_compiler::interpret::describe;
use lusine_compiler::program::Program;
use serde::Serialize;

use super::description::own_file;
use crate::Error;

#[derive(Clone, Debug, Serialize)]
pub(super) struct Problem {
    title: String,
    detail: String,
    /// The line of the program's own file to mark.
    line: Option<usize>,
}

impl Problem {
    /// The cause, with the source line under it.
    pub fn of_site(site: &Site, program: &Program) -> Self {
        let location = program.sources.location(site.span);
        let (before, after) = program.sources.file(site.span.file).text.split_at(site.span.start as usize);
        let is_line_end = |letter| letter == '\n' || letter == '\r';
        let (start, end) = (before.rsplit(is_line_end).next(), after.split(is_line_end).next());
        let text = format!("{}{}", start.unwrap_or_default(), end.unwrap_or_default());
        // A built page is published, so it does not tell where its source was kept.
        let file = location.file.rsplit(['/', '\\']).next().unwrap_or_default();
        Self {
            title: describe(&site.cause, program),
            detail: format!("{file}:{}:{}\n{}", location.line, location.column, text.trim()),
            line: (site.span.file == own_file(program)).then_some(location.line),
        }
    }

    pub fn of_fault(fault: &Fault, program: &Program) -> Self {
        let site = Self::of_site(&fault.site, program);
        let row = fault.row.map(|row| format!(", row {row}")).unwrap_or_default();
        Self { title: format!("Stopped at step {}{row}: {}", fault.step, site.title), ..site }
    }

    pub fn of_refusal(error: &Error) -> Self {
        Self { title: "The last working program goes on".to_owned(), detail: error.to_string(), line: None }
    }
}

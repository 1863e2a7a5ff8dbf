//! The proof page: one HTML file with no scripts, which fetches nothing.

use lusine_runtime::internal;

use super::derivatives::Finding;
use super::differ::{SAMPLED_ROWS, Sample};
use super::verdict::{Judged, Verdict};
use super::{Proof, source_line};
use crate::options::Math;
use crate::trial::counted;

pub(super) fn page(proof: &Proof) -> String {
    let (file, version) = (escape(&proof.file.display().to_string()), env!("CARGO_PKG_VERSION"));
    let sections = [
        verdict(proof),
        command(proof),
        back_ends(proof),
        checks(proof),
        derivatives(proof),
        precision(proof),
        planted(proof),
        last_state(proof),
        source(proof),
    ]
    .concat();
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>Proof of {file}</title>\n<style>\n{}</style>\n\
         <h1>Proof of <code>{file}</code></h1>\n{sections}\
         <footer>Written by <code>lusine prove</code> {version}. It covers these runs on these devices.</footer>\n</html>\n",
        include_str!("page.css"),
    )
}

/// The worst of what was found.
fn verdict(proof: &Proof) -> String {
    let survivors = proof.planted.iter().filter(|judged| !matches!(judged.verdict, Verdict::Caught(_))).count();
    let differing = proof.comparisons.iter().find(|comparison| comparison.difference.is_some());
    let (class, title, why) = match (differing, &proof.failure) {
        (Some(differing), _) => ("bad", "✗ Not proved", format!("{} differs from the reference.", differing.name())),
        (None, Some((_, failure))) => ("bad", "✗ Not proved", format!("The program fails as it is: {failure}.")),
        (None, None) if proof.derivatives.iter().any(Finding::is_wrong) => {
            ("bad", "✗ Not proved", "A derivative differs from central differences.".to_owned())
        }
        (None, None) if proof.precision.iter().flatten().any(|cost| cost.loss.is_some()) => {
            ("partial", "△ Partly proved", "The back ends agree, but a float overflows or loses a value.".to_owned())
        }
        (None, None) if survivors == 0 && !proof.planted.is_empty() => {
            ("good", "✓ Proved", format!("The back ends agree, and nothing fails. {}", proof.planted_summary()))
        }
        (None, None) => (
            "partial",
            "△ Partly proved",
            format!("The back ends agree, and nothing fails. {}", proof.planted_summary()),
        ),
    };
    format!("<p class=\"verdict\"><b class=\"{class}\">{title}.</b> {}</p>\n", prose(&why))
}

/// The whole command, since its options can change the program, its state and its arithmetic.
fn command(proof: &Proof) -> String {
    let arguments: Vec<_> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let line = shlex::Quoter::new().allow_nul(true).join(arguments.iter().map(String::as_str)).unwrap_or_default();
    let math = if proof.options.code.math == Math::Fast { "fast" } else { "exact" };
    let introduction = format!("All of this page is of the program as this command ran it, with `--math {math}`.");
    section("What was proved", &introduction, &format!("<pre>lusine {}</pre>\n", escape(&line)))
}

fn checks(proof: &Proof) -> String {
    let program = internal::checked(proof.program);
    let own = format!("{} and {}", counted(program.checks.len(), "check"), counted(program.tests.len(), "test"));
    let outcome = match &proof.failure {
        Some((_, failure)) => format!("{} {}", badge(false, "fails"), prose(failure)),
        None if program.checks.is_empty() && program.tests.is_empty() => {
            "Only a fault could have stopped it.".to_owned()
        }
        None => format!("{} on the reference interpreter", badge(true, "holds")),
    };
    section("Checks and tests", &format!("The program has {own}."), &format!("<p>{outcome}</p>\n"))
}

fn back_ends(proof: &Proof) -> String {
    let rows = proof.comparisons.iter().map(|comparison| {
        let verdict = if comparison.difference.is_none() { badge(true, "same") } else { badge(false, "differs") };
        vec![verdict, escape(&comparison.name()), prose(&proof.finding(comparison))]
    });
    let introduction =
        "Each back end ran beside the reference interpreter, and all their state was compared bit for bit.";
    section("Back ends", introduction, &table(&["Verdict", "Back end", "Finding"], rows))
}

fn derivatives(proof: &Proof) -> String {
    let sources = &internal::checked(proof.program).sources;
    let rows = proof.derivatives.iter().map(|finding| {
        vec![badge(finding.matches(), finding.verdict()), marked_line(sources, finding.span), finding.describe()]
    });
    let introduction = "Each expression that takes a derivative was held to central differences, in double precision.";
    match proof.derivatives.is_empty() {
        true => String::new(),
        false => section("Derivatives", introduction, &table(&["Verdict", "Expression", "Finding"], rows)),
    }
}

fn precision(proof: &Proof) -> String {
    let body = match &proof.precision {
        None => return String::new(),
        Some(Err(_)) => String::new(),
        Some(Ok(cost)) => {
            let sources = &internal::checked(proof.program).sources;
            let rows = cost.places.iter().map(|place| vec![prose(&format!("`{}`", place.name)), prose(&place.finding)]);
            let loss = cost.loss.iter().map(|loss| {
                format!("<p>{} {}</p>{}\n", badge(false, "lost"), prose(&loss.what), marked_line(sources, loss.span))
            });
            loss.chain([table(&["Place", "Survives"], rows)]).collect()
        }
    };
    section("Precision", &proof.precision_summary(), &body)
}

/// The line in which `span` starts, with it marked, and where that is.
fn marked_line(sources: &lusine_syntax::Sources, span: lusine_syntax::Span) -> String {
    let [before, inside, after] = source_line(sources, span).map(escape);
    let location = escape(&sources.location(span).to_string());
    format!("<pre>{}<mark>{inside}</mark>{after}</pre><small>{location}</small>", before.trim_start())
}

fn planted(proof: &Proof) -> String {
    let sources = &internal::checked(proof.program).sources;
    let is_caught = |judged: &&Judged| matches!(judged.verdict, Verdict::Caught(_));
    let (caught, survivors): (Vec<_>, Vec<_>) = proof.planted.iter().partition(is_caught);
    let rows = survivors.into_iter().chain(caught).map(|judged| {
        let fault = prose(&judged.fault.change) + &marked_line(sources, judged.fault.span);
        vec![badge(is_caught(&judged), judged.verdict.word()), fault, prose(judged.verdict.reason())]
    });
    let introduction = format!(
        "{} Each is one mistake in a kernel, tried alone. One that survives shows a gap in the checks and tests, unless \
         it can change no result.",
        proof.planted_summary(),
    );
    match proof.planted.is_empty() {
        true => section("Planted faults", &proof.planted_summary(), ""),
        false => section("Planted faults", &introduction, &table(&["Verdict", "Fault", "Outcome"], rows)),
    }
}

fn last_state(proof: &Proof) -> String {
    let compared: Vec<_> = proof.comparisons.iter().filter(|comparison| !comparison.samples.is_empty()).collect();
    let mut tables = String::new();
    for comparison in compared {
        let (columns, globals): (Vec<_>, Vec<_>) = comparison.samples.iter().partition(|sample| sample.is_column);
        let heads = ["Place", "Value", "Reference", "This back end", ""];
        let table = table(&heads, globals.into_iter().chain(columns).flat_map(sample_rows));
        tables += &format!("<details><summary>{}</summary>\n{table}</details>\n", escape(&comparison.name()));
    }
    let introduction =
        format!("The words after the last step compared, with the first {SAMPLED_ROWS} rows of each column.");
    if tables.is_empty() { tables } else { section("Last state", &introduction, &tables) }
}

fn sample_rows(sample: &Sample) -> impl Iterator<Item = Vec<String>> {
    sample.values.iter().enumerate().map(|(position, (value, expected, found))| {
        let of_rows =
            if sample.is_column { format!(" <small>row {position} of {}</small>", sample.rows) } else { String::new() };
        let bits = |bits: Option<&String>| bits.map(|bits| format!("<code>{bits}</code>")).unwrap_or_default();
        let verdict = if found.as_ref() == Some(expected) { badge(true, "same") } else { badge(false, "differs") };
        let place = format!("<code>{}</code>{of_rows}", escape(&sample.name));
        vec![place, escape(value), bits(Some(expected)), bits(found.as_ref()), verdict]
    })
}

fn source(proof: &Proof) -> String {
    let files = internal::checked(proof.program).sources.files.iter().filter(|file| !file.library);
    let listing = |file: &lusine_syntax::SourceFile| {
        let lines: String = file.text.lines().map(|line| format!("<span>{}</span>\n", escape(line))).collect();
        format!("<details><summary>{}</summary><pre class=\"listing\">{lines}</pre></details>\n", escape(&file.name))
    };
    let options = [("--define", &proof.options.compile.define), ("--set", &proof.options.set)];
    let changes: String = (options.iter())
        .flat_map(|(option, given)| {
            given.iter().map(move |(name, value)| format!(" `{option}` made `{name}` `{value}`."))
        })
        .collect();
    section(
        "Source",
        &format!("The program as it is written, before the command's options.{changes}"),
        &files.map(listing).collect::<String>(),
    )
}

fn section(title: &str, introduction: &str, body: &str) -> String {
    format!("<h2>{title}</h2>\n<p>{}</p>\n{body}", prose(introduction))
}

/// Each cell has its column's head too, for screens on which the cells stand under one another.
fn table(heads: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let cell = |(head, cell)| format!("<td data-head=\"{head}\">{cell}</td>");
    let row = |cells: Vec<String>| format!("<tr>{}</tr>\n", heads.iter().zip(cells).map(cell).collect::<String>());
    let (head, body) = (heads.join("</th><th>"), rows.map(row).collect::<String>());
    format!("<table>\n<thead><tr><th>{head}</th></tr></thead>\n<tbody>\n{body}</tbody></table>\n")
}

fn badge(good: bool, word: &str) -> String {
    let (class, sign) = if good { ("good", '✓') } else { ("bad", '✗') };
    format!("<b class=\"{class}\">{sign} {word}</b>")
}

/// A message, with what it has in backticks as code.
fn prose(message: &str) -> String {
    let piece = |(index, text)| if index % 2 == 1 { format!("<code>{}</code>", escape(text)) } else { escape(text) };
    message.split('`').enumerate().map(piece).collect()
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

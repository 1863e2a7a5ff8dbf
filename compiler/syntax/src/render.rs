//! Draws diagnostics with the source lines that they point at.
//!
//! ariadne is given an excerpt of each file: only the lines with labels, and of a long line only the parts near them. So
//! the time and the output stay small whatever the source.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::ops::Range;

use ariadne::{Color, Config, Fmt, IndexType, Report, ReportKind};

use crate::{Diagnostic, FileId, Lines, Sources, Span};

/// The most diagnostics drawn, labels on each, and characters in a message.
const MOST_DIAGNOSTICS: usize = 20;
const MOST_LABELS: usize = 12;
const MOST_CHARACTERS: usize = 500;
/// A line of more bytes than this is cut down to what lies within `CONTEXT` bytes of either end of a label.
const LONG_LINE: usize = 200;
const CONTEXT: usize = 40;

/// Draws diagnostics for a terminal or a log. If there are many, it draws the first, errors before warnings.
pub fn render(diagnostics: &[Diagnostic], sources: &Sources, colour: bool) -> String {
    let mut shown: Vec<&Diagnostic> = diagnostics.iter().collect();
    if shown.len() > MOST_DIAGNOSTICS {
        shown.sort_by_key(|diagnostic| !diagnostic.is_error());
    }
    let hidden = shown.split_off(shown.len().min(MOST_DIAGNOSTICS));
    let mut painter = Painter { sources, lines: HashMap::new(), colour };
    let mut drawn: Vec<String> = shown.into_iter().map(|diagnostic| painter.draw(diagnostic)).collect();
    if !hidden.is_empty() {
        let errors = hidden.iter().filter(|diagnostic| diagnostic.is_error()).count();
        drawn.push(format!("and {} more, of which errors: {errors}\n", hidden.len()));
    }
    drawn.join("\n")
}

struct Painter<'a> {
    sources: &'a Sources,
    lines: HashMap<FileId, Lines<'a>>,
    colour: bool,
}

impl Painter<'_> {
    fn draw(&mut self, diagnostic: &Diagnostic) -> String {
        let (word, colour) = if diagnostic.is_error() { ("error", Color::Red) } else { ("warning", Color::Yellow) };
        let heading = format!("{word}:").fg(self.colour.then_some(colour));
        let mut drawn = format!("{heading} {}\n", plain(&diagnostic.message));
        let mut marks: Vec<Mark> = (diagnostic.labels.iter().take(MOST_LABELS))
            .map(|label| Mark { span: label.span, message: plain(&label.message), colour: Color::Cyan })
            .collect();
        let own = marks.iter().position(|mark| mark.span == diagnostic.span).map(|own| marks.remove(own).message);
        marks.insert(0, Mark { span: diagnostic.span, message: own.unwrap_or_else(|| "here".into()), colour });
        while let Some(file) = marks.first().map(|mark| mark.span.file) {
            let in_file: Vec<Mark> = marks.extract_if(.., |mark| mark.span.file == file).collect();
            drawn += &self.frame(file, &in_file).unwrap_or_default();
        }
        for hint in diagnostic.hints.iter().map(|hint| &hint.text) {
            let _ = writeln!(drawn, "  {} {}", "hint:".fg(self.colour.then_some(Color::Green)), plain(hint));
        }
        drawn
    }

    /// The marked lines of one file, headed by the place of the first mark.
    fn frame(&mut self, file: FileId, marks: &[Mark]) -> Option<String> {
        let source = self.sources.files.get(file.0 as usize)?;
        let lines = self.lines.entry(file).or_insert_with(|| Lines::new(&source.text));
        let excerpt = Excerpt::new(&source.text, lines, marks);
        let config = Config::new().with_color(self.colour).with_index_type(IndexType::Byte);
        let mut in_order: Vec<_> = marks.iter().zip(&excerpt.ranges).collect();
        in_order.sort_by_key(|(_, range)| range.start);
        let labels = in_order.into_iter().map(|(mark, range)| {
            ariadne::Label::new(range.clone()).with_message(&mark.message).with_color(mark.colour)
        });
        let report =
            Report::build(ReportKind::Error, excerpt.ranges[0].clone()).with_config(config).with_labels(labels);
        let mut bytes = Vec::new();
        report.finish().write(ariadne::Source::from(excerpt.text), &mut bytes).ok()?;
        let (line, before) = lines.locate(marks[0].span.start as usize);
        let place = format!("{}:{}:{}", plain(&source.name), line + 1, before.chars().count() + 1);
        Some(renumber(&String::from_utf8_lossy(&bytes), &place, &excerpt.numbers))
    }
}

/// Replaces ariadne's heading and margin, which count within the excerpt, with ones that count within the file.
fn renumber(drawn: &str, place: &str, numbers: &[usize]) -> String {
    let width = numbers.last().map_or(1, |last| last.to_string().len());
    let mut frame = format!(" {:width$} ╭─[ {place} ]\n", "");
    for row in drawn.lines().skip(2) {
        let Some(edge) = row.find(['│', '┆']) else { continue };
        // A colour code ends with `m`.
        let line = row[..edge].rsplit('m').next().and_then(|digits| digits.trim().parse::<usize>().ok());
        let number = line.map(|line| numbers[line - 1].to_string()).unwrap_or_default();
        let _ = writeln!(frame, " {number:>width$} {}", row[edge..].trim_end());
    }
    frame + &"─".repeat(width + 2) + "╯\n"
}

struct Mark {
    span: Span,
    message: String,
    colour: Color,
}

/// The marked lines of a file, with one empty line for each run that is left out.
struct Excerpt {
    text: String,
    /// The number in the file of each line.
    numbers: Vec<usize>,
    /// Where each mark is in `text`.
    ranges: Vec<Range<usize>>,
}

impl Excerpt {
    fn new(text: &str, lines: &Lines, marks: &[Mark]) -> Self {
        let mut by_line: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        // A span of several lines is marked on its first.
        let clip = |mark: &Mark| {
            let line = lines.line_of(mark.span.start as usize);
            let bounds = lines.range(line);
            let place = |offset: u32| text.floor_char_boundary((offset as usize).clamp(bounds.start, bounds.end));
            let ends = [place(mark.span.start), place(mark.span.end.max(mark.span.start))];
            by_line.entry(line).or_default().extend(ends);
            ends
        };
        let ends: Vec<[usize; 2]> = marks.iter().map(clip).collect();
        let mut excerpt = Self { text: String::new(), numbers: Vec::new(), ranges: Vec::new() };
        let mut moved = HashMap::new();
        for (line, mut points) in by_line {
            if excerpt.numbers.last().is_some_and(|&previous| previous < line) {
                excerpt.text.push('\n');
                excerpt.numbers.push(line);
            }
            points.sort_unstable();
            excerpt.copy_line(text, lines.range(line), &points, &mut moved);
            excerpt.numbers.push(line + 1);
        }
        // An empty span marks the character after it, for which each line has a spare space.
        let range = |[start, end]: [usize; 2]| {
            moved[&start]..moved[&end].max(excerpt.text.ceil_char_boundary(moved[&start] + 1))
        };
        excerpt.ranges = ends.into_iter().map(range).collect();
        excerpt
    }

    /// Copies a line, and notes where each of its points has moved to.
    fn copy_line(&mut self, text: &str, line: Range<usize>, points: &[usize], moved: &mut HashMap<usize, usize>) {
        let mut from = line.start;
        for (index, &to) in points.iter().chain([&line.end]).enumerate() {
            let head = if index == 0 { 0 } else { CONTEXT };
            let tail = if index == points.len() { 0 } else { CONTEXT };
            let part = &text[from..to];
            if line.len() > LONG_LINE && part.len() > head + tail + CONTEXT {
                let (head, tail) = (part.floor_char_boundary(head), part.ceil_char_boundary(part.len() - tail));
                self.text.extend(part[..head].chars().chain(['…']).chain(part[tail..].chars()).map(visible));
            } else {
                self.text.extend(part.chars().map(visible));
            }
            moved.insert(to, self.text.len());
            from = to;
        }
        self.text.push_str(" \n");
    }
}

/// Replaces a character that would move the cursor or reorder the line.
fn visible(character: char) -> char {
    let disturbs = character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if disturbs && character != '\t' { char::REPLACEMENT_CHARACTER } else { character }
}

/// A message that is safe to print, with its middle left out if it is very long.
fn plain(message: &str) -> String {
    let characters: Vec<char> = message.chars().map(|each| if each == '\n' { each } else { visible(each) }).collect();
    if characters.len() <= MOST_CHARACTERS {
        return characters.into_iter().collect();
    }
    let half = MOST_CHARACTERS / 2;
    characters[..half].iter().chain(&['…']).chain(&characters[characters.len() - half..]).collect()
}

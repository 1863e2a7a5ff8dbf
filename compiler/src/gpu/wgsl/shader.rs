//! Whole shaders: their declarations, their functions and their entry point.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::code::Code;
use super::values::{from_word, function_name, value};
use super::{EXACT, Module, Written, binding_name, exact_with_doubles};
use crate::flow::SlotId;
use crate::gpu::piece::{LANES, Node, Piece, Task};
use crate::gpu::{PlanError, SIGNAL_LOOP_CUT, STATE_BUFFER};

const ENTRY: &str = "fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(num_workgroups) all: vec3<u32>, \
                     @builtin(local_invocation_index) lane: u32)";

impl Module<'_, '_> {
    pub fn piece_shader(mut self, piece: &Piece) -> Result<Written, PlanError> {
        let threads = match &piece.task {
            task if task.is_serial() => 1,
            Task::Chain(chain) => chain.tiling.threads(),
            _ => LANES,
        };
        self.threads = threads;
        let name = self.piece_function(piece);
        let waits = self.has_barriers || !piece.tail.is_empty();
        // A lone lane could not seem to differ from another; see `Code::define`.
        self.entry(threads.max(2), waits, |code| {
            code.line("let group = arguments.first + (id.y * all.x + id.x) * arguments.stride;");
            let first_only = if piece.task.is_serial() { " && lane == varying_zero" } else { "" };
            line!(code, "if (group < arguments.end{first_only}) {{ {name}(group, lane); }}");
            if !piece.tail.is_empty() {
                code.line("if (group >= arguments.end) { return; }");
                code.if_last_of(piece.workgroups);
                piece.tail.iter().for_each(|next| code.call_piece(next));
                code.line("}");
            }
        })
    }

    pub fn solo_shader(mut self, times: u32, body: &[Node]) -> Result<Written, PlanError> {
        let (times, words) = (self.argument(times), self.memory.resident);
        self.solo = true;
        self.reserve("resident", words);
        self.entry(LANES, true, |code| {
            let state = code.module.bind(STATE_BUFFER, true);
            let copy = |code: &mut Code, to: &str, from: &str| {
                open_for!(code, "var at = lane; at < {words}u; at += {LANES}u");
                line!(code, "{to}[at] = {from}[at];");
                code.line("}");
            };
            copy(code, "resident", &state);
            code.barrier();
            (code.module.resident, code.module.unsynchronised) = (words, false);
            open_for!(code, "var time = 0u; time < {times}; time++");
            code.nodes(body);
            code.line("}");
            copy(code, &state, "resident");
        })
    }

    fn piece_function(&mut self, piece: &Piece) -> String {
        let mut code = Code::new(self);
        code.inputs(&piece.inputs);
        for (name, constant) in &piece.given {
            let word = from_word(name.kind(), &code.module.given(*name, *constant));
            line!(code, "let {} = {word};", value(*name));
        }
        match &piece.task {
            Task::Once(once) => code.once(once),
            Task::Rows(rows) => code.rows(rows, piece.workgroups),
            Task::Tally(resize) if resize.diverges_deeply => code.tally_by_thread(resize),
            Task::Tally(resize) => code.tally(resize),
            Task::Scan(scan) => code.scan_threads(scan),
            Task::Resize(resize) if resize.diverges_deeply => code.resize_by_thread(resize),
            Task::Resize(resize) => code.resize(resize),
            Task::Chain(chain) => code.chain(chain),
            &Task::Copy { from, to } => code.copy(from, to),
            &Task::Rank { count, keys, order } => code.rank(count, keys, order),
            Task::Histogram(digit) => code.histogram(digit),
            Task::Offsets(digit) => code.offsets(digit),
            Task::Scatter(digit) => code.scatter(digit),
            &Task::Starts { count, keys, starts } => code.starts(count, keys, starts),
        }
        let name = format!("piece{}", code.module.functions.len());
        code.finish(&format!("fn {name}(group: u32, lane: u32)"));
        name
    }

    /// Ends the shader with an entry point that runs `body` if its guards hold. With `waits`, `body` has barriers.
    fn entry(mut self, threads: u32, waits: bool, body: impl FnOnce(&mut Code)) -> Result<Written, PlanError> {
        let mut code = Code::new(&mut self);
        code.line("begin(id.z); varying_zero = arguments.branch_zero * lane;");
        let flags: Vec<String> =
            code.module.guards.clone().into_iter().map(|flag| code.module.slot(flag, false)).collect();
        if let Some((first, rest)) = flags.split_first() {
            line!(code, "var reached = {first};");
            rest.iter().for_each(|flag| line!(code, "reached &= {flag};"));
            let reached = if waits { code.module.agree("reached") } else { "reached".to_owned() };
            line!(code, "if ({reached} == 0u) {{ return; }}");
        }
        body(&mut code);
        code.module.define_called();
        if code.module.has_loops {
            line!(
                code,
                "if (capped && loops_are_cut()) {{ atomicStore(&{}[{SIGNAL_LOOP_CUT}], 1u); }}",
                code.module.signals()
            );
        }
        code.finish(&format!("@compute @workgroup_size({threads})\n{ENTRY}"));
        if self.too_deep { Err(PlanError::TooDeep(String::new())) } else { Ok(self.written(threads)) }
    }

    /// Adds the elementary functions that are called, and those that they call.
    fn define_called(&mut self) {
        let mut defined = BTreeSet::new();
        while let Some(function) = self
            .flow
            .functions
            .iter()
            .find(|function| self.called.contains(&function.elementary) && defined.insert(function.elementary))
        {
            let mut code = Code::new(self);
            (code.exact, code.elementary) = (true, true);
            for name in &function.parameters {
                code.define(*name, &format!("opaque_to_branch(bitcast<u32>(given_{}))", value(*name)), true);
            }
            code.statements(&function.body.statements);
            line!(code, "return {};", value(function.body.results[0]));
            let parameters: Vec<String> =
                function.parameters.iter().map(|name| format!("given_{}: f32", value(*name))).collect();
            code.finish(&format!("fn {}({}) -> f32", function_name(function.elementary), parameters.join(", ")));
        }
    }

    fn written(self, threads: u32) -> Written {
        let mut source =
            if self.has_doubles { exact_with_doubles(self.target.native_doubles) } else { format!("{EXACT}\n") };
        for (position, (buffer, writes)) in self.bindings.iter().enumerate() {
            let (access, name) = (if *writes { "read_write" } else { "read" }, binding_name(*buffer, position));
            let word = if self.memory.is_atomic(*buffer) { "atomic<u32>" } else { "u32" };
            _ = writeln!(source, "@group(0) @binding({}) var<storage, {access}> {name}: array<{word}>;", position + 1);
        }
        for (name, words) in &self.arrays {
            let word = if self.atomic_arrays.contains(name.as_str()) { "atomic<u32>" } else { "u32" };
            _ = writeln!(source, "var<workgroup> {name}: array<{word}, {words}>;");
        }
        let helpers = self.helpers.iter().map(|helper| helper.text());
        for text in helpers.clone().map(|(text, _)| text).chain(self.functions.iter().map(String::as_str)) {
            _ = write!(source, "\n{text}");
        }
        let words = helpers.map(|(_, words)| words).chain(self.arrays.values().copied());
        let (buffers, writes) = self.bindings.iter().copied().unzip();
        let arguments = std::array::from_fn(|position| self.arguments.get(position).copied().unwrap_or(0));
        let workgroup_bytes = words.map(|words| 4 * words.next_multiple_of(4)).sum();
        Written { source, buffers, writes, arguments, given: self.given, threads, workgroup_bytes }
    }
}

impl Code<'_, '_, '_> {
    /// Runs `nodes` in this one workgroup.
    fn nodes(&mut self, nodes: &[Node]) {
        for node in nodes {
            match node {
                Node::Piece(piece) => {
                    self.run_piece(piece);
                    continue;
                }
                Node::When { flag, .. } => line!(self, "if ({}) {{", self.is_set(*flag)),
                Node::While { flag, .. } => open_for!(self, "; {};", self.is_set(*flag)),
                Node::Repeat { count, .. } => {
                    open_for!(self, "var {0} = 0u; {0} < {count}u; {0}++", self.temporary("round"));
                }
                Node::Swap(..) | Node::Static { .. } | Node::Solo { .. } => unreachable!("none of these is small"),
            }
            self.nodes(node.body());
            self.line("}");
        }
    }

    /// A test of `flag` on which barriers may depend.
    fn is_set(&mut self, flag: SlotId) -> String {
        let word = self.module.slot(flag, false);
        format!("{} != 0u", self.module.agree(&word))
    }

    fn run_piece(&mut self, piece: &Piece) {
        self.call_piece(piece);
        if std::mem::take(&mut self.module.unsynchronised) {
            self.storage_barrier();
        }
        self.barrier();
    }

    fn call_piece(&mut self, piece: &Piece) {
        let name = self.module.piece_function(piece);
        match (&piece.task, piece.workgroups) {
            (task, _) if task.is_serial() => line!(self, "if (lane == varying_zero) {{ {name}(0u, 0u); }}"),
            (_, 1) => line!(self, "{name}(0u, lane);"),
            (task, workgroups) => {
                open_for!(self, "var group = 0u; group < {workgroups}u; group++");
                line!(self, "{name}(group, lane);");
                // The next workgroup's turn must not begin while this one's workgroup memory is being read.
                if matches!(task, Task::Histogram(_) | Task::Scatter(_)) {
                    self.barrier();
                }
                self.line("}");
            }
        }
    }
}

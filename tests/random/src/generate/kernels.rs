//! Declares and calls kernels: plain ones, bound ones, and those with a whole parameter.

use super::scope::{Column, Scope, Within};
use super::state::{Field, Table};
use super::types::Type;
use super::{Generator, list};

pub struct Kernel {
    name: String,
    result: Type,
    /// With whether each has a default.
    parameters: Vec<(Field, bool)>,
    /// A first parameter that is taken whole, shaped after the table at this position.
    whole: Option<(usize, Table)>,
    /// The table that must have a current row at a call.
    bound: Option<usize>,
    reads: Vec<Column>,
    runs: usize,
    needs_uniform: bool,
}

impl Generator {
    pub(super) fn declare_kernel(&mut self) -> String {
        let tables = self.state_tables();
        let result = self.one_of(&[Type::Float, Type::Float, Type::Integer, self.some_type(tables)]);
        let table = self.number(0..=tables - 1);
        let whole = self.chance(45).then(|| (table, self.whole_parameter(table)));
        let bound = self.chance(40).then_some(table);
        let parameter = |_| {
            let ty = self.some_type(tables);
            (Field { name: self.name("p"), ty }, ty.adds() && self.chance(25))
        };
        let parameters = (0..self.number(0..=2)).map(parameter).collect();
        let mut kernel = Kernel {
            name: self.name("k"),
            result,
            parameters,
            whole,
            bound,
            reads: Vec::new(),
            runs: 1,
            needs_uniform: false,
        };
        self.tables.extend(kernel.whole.iter().map(|(_, parameter)| parameter.clone()));
        self.read.take();
        self.peak_runs.set(1);
        self.needs_uniform.set(false);
        let source = self.signature(&kernel) + &self.body(&kernel);
        self.tables.truncate(tables);
        kernel.reads = self.read.take();
        kernel.runs = self.peak_runs.get();
        kernel.needs_uniform = self.needs_uniform.get();
        self.kernels.push(kernel);
        source
    }

    fn whole_parameter(&self, table: usize) -> Table {
        let Table { fields, capacity, axes, .. } = self.tables[table].clone();
        let fields = match self.chance(50) {
            true => {
                vec![Field { name: String::new(), ty: self.one_of(&[Type::Float, Type::Integer, Type::Floats(2)]) }]
            }
            false => fields.into_iter().skip(self.number(0..=1)).chain(self.chance(30).then(|| self.extra())).collect(),
        };
        let fields = if fields.is_empty() { vec![self.extra()] } else { fields };
        let axes = if self.chance(80) { axes } else { 0 };
        Table { name: self.name("w"), fields, capacity, axes, is_parameter: true, ..Table::default() }
    }

    /// A field that no table has, so that a call must use braces.
    fn extra(&self) -> Field {
        Field { name: self.name("extra"), ty: Type::Float }
    }

    fn signature(&self, kernel: &Kernel) -> String {
        let (mut shape, mut parameters) = (String::new(), Vec::new());
        if let Some((_, Table { name, fields, axes, .. })) = &kernel.whole {
            let mut row = fields[0].ty.to_string();
            if !fields[0].name.is_empty() {
                row = format!("shape_{name}");
                let fields: String = fields.iter().map(|Field { name, ty }| format!("{ty} {name};\n")).collect();
                shape = format!("struct {row} {{\n{fields}}};\n");
            }
            parameters.push(if *axes == 0 {
                format!("table<{row}> {name}")
            } else {
                format!("lattice<{row}, {axes}> {name}")
            });
        }
        for (Field { name, ty }, has_default) in &kernel.parameters {
            let default = if *has_default { format!(" = {}", self.literal(*ty)) } else { String::new() };
            parameters.push(format!("{ty} {name}{default}"));
        }
        format!("{shape}{} {}({}) {{\n", kernel.result, kernel.name, parameters.join(", "))
    }

    fn body(&self, kernel: &Kernel) -> String {
        let mut scope =
            Scope { within: Within::Kernel(kernel.result), nesting: self.number(1..=2), ..Scope::procedure() };
        for (Field { name, ty }, _) in &kernel.parameters {
            scope = scope.with_local(name, *ty, false);
        }
        if let Some(table) = kernel.bound {
            scope = self.bound(scope, if kernel.whole.is_some() { self.tables.len() - 1 } else { table });
            // A fold that named no table could take the bound one for its own.
            scope.current = (0..self.tables.len()).collect();
        }
        let statements = self.statements(&mut scope, 0..=2);
        let over_whole = kernel.whole.as_ref().and_then(|_| self.fold(kernel.result, &scope, 1));
        let value = over_whole.unwrap_or_else(|| self.expression(kernel.result, &scope, 2));
        let value = match kernel.result {
            Type::Integer => format!("({value} + seen)"),
            Type::Float => format!("({value} + float((seen % 7)))"),
            ty => format!("(((seen % 3) == 0) ? {value} : {})", self.expression(ty, &scope, 0)),
        };
        format!("integer seen;\n{statements}return {value};\n}}\n")
    }

    /// A statement of `main` that calls a kernel, once a row or once, and keeps a trace of the result.
    pub(super) fn witnessed_call(&self, kernel: &Kernel) -> Option<String> {
        let once = Scope::procedure();
        let over_rows = || {
            let table = kernel.bound.or(self.some_table(|_| true))?;
            let scope = self.bound(self.repeated(&once, self.tables[table].capacity)?, table);
            Some(self.witness(&format!("t{table}.seen"), &self.call_of(kernel, &scope, 1)?, kernel.result))
        };
        let alone = || Some(self.witness("seen", &self.call_of(kernel, &once, 1)?, kernel.result));
        self.attempt(&[(3, &over_rows), (kernel.bound.is_none().into(), &alone)])
    }

    pub(super) fn call(&self, ty: Type, scope: &Scope, depth: usize) -> Option<String> {
        let bare = self.bare_tables(scope);
        let callable = self.kernels.iter().filter(|kernel| {
            kernel.result == ty
                && kernel.bound.is_none_or(|table| bare.contains(&table))
                && kernel.reads.iter().all(|&column| self.is_readable(column))
        });
        let Some(kernel) = self.any(callable) else {
            return if ty == Type::Float && self.chance(20) { self.average(scope) } else { None };
        };
        self.call_of(kernel, scope, depth)
    }

    fn call_of(&self, kernel: &Kernel, scope: &Scope, depth: usize) -> Option<String> {
        let inside = self.repeated(scope, kernel.runs)?;
        self.spend(&inside, 10);
        self.read.borrow_mut().extend(&kernel.reads);
        let inside = if kernel.needs_uniform { self.uniform(&inside) } else { inside };
        let mut arguments = Vec::from_iter(kernel.whole.as_ref().map(|whole| self.whole_argument(whole, &inside)));
        let (mut by_name, widens) = (false, self.widens(40));
        for (Field { name, ty }, has_default) in &kernel.parameters {
            let left_out = *has_default && self.chance(50);
            by_name |= left_out || self.chance(20);
            let label = if by_name { format!("{name} = ") } else { String::new() };
            let value = (!left_out).then(|| self.expression(*ty, scope, depth.min(1)));
            arguments.extend(value.map(|value| label + &if widens { self.widened(value, *ty) } else { value }));
        }
        let call = format!("{}({})", kernel.name, arguments.join(", "));
        match kernel.result {
            Type::Struct if widens => None,
            result => Some(if widens { self.narrowed(call, result) } else { call }),
        }
    }

    fn whole_argument(&self, (table, Table { fields, .. }): &(usize, Table), scope: &Scope) -> String {
        let column = |field: &Field| {
            let position = self.tables[*table].fields.iter().position(|own| own.name == field.name)?;
            Some((*table, position)).filter(|&column| self.is_readable(column))
        };
        if let Some(columns) = fields.iter().map(column).collect::<Option<Vec<_>>>().filter(|_| self.chance(60)) {
            self.read.borrow_mut().extend(columns);
            return self.tables[*table].name.clone();
        }
        let value =
            |field: &Field| self.of_innermost_row(field.ty, &self.bound_alone(scope, *table), self.number(0..=1));
        if fields[0].name.is_empty() {
            return value(&fields[0]);
        }
        format!("{{ {} }}", list(fields.len(), |each| format!("{} = {}", fields[each].name, value(&fields[each]))))
    }
}

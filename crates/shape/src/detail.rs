//! How much of a schema to show, and what goes first when it does not fit.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Detail {
    pub one_line: bool,
    /// Bytes of description for the tool, for a parameter, and for a field inside one.
    pub tool_prose: usize,
    pub parameter_prose: usize,
    nested_prose: usize,
    /// Bytes of the longest default or bound that is shown.
    pub bound: usize,
    /// How many levels of objects show their optional fields, and their required ones.
    /// The parameters are the first level.
    optional_depth: usize,
    pub required_depth: usize,
    /// How many optional parameters are shown, and how many optional fields inside one.
    optional_parameters: usize,
    optional_nested: usize,
    /// How many enum values are shown for an optional field, and for a required one.
    pub optional_values: usize,
    pub required_values: usize,
}

const ALL: usize = usize::MAX;

/// A limit, and what it is lowered to.
pub(crate) type Cut = (fn(&mut Detail) -> &mut usize, usize);

/// Prose goes first, then deep nesting, then what is optional, and only then anything required.
pub(crate) const CUTS: &[Cut] = &[
    (|d| &mut d.tool_prose, 3000),
    (|d| &mut d.nested_prose, 200),
    (|d| &mut d.parameter_prose, 600),
    (|d| &mut d.tool_prose, 1500),
    (|d| &mut d.nested_prose, 80),
    (|d| &mut d.bound, 60),
    (|d| &mut d.parameter_prose, 250),
    (|d| &mut d.tool_prose, 700),
    (|d| &mut d.nested_prose, 0),
    (|d| &mut d.optional_values, 40),
    (|d| &mut d.optional_depth, 4),
    (|d| &mut d.optional_depth, 3),
    (|d| &mut d.parameter_prose, 100),
    (|d| &mut d.tool_prose, 300),
    (|d| &mut d.optional_depth, 2),
    (|d| &mut d.parameter_prose, 0),
    (|d| &mut d.optional_values, 12),
    (|d| &mut d.optional_nested, 24),
    (|d| &mut d.bound, 0),
    (|d| &mut d.optional_values, 3),
    (|d| &mut d.optional_nested, 4),
    (|d| &mut d.optional_parameters, 24),
    (|d| &mut d.tool_prose, 80),
    (|d| &mut d.optional_parameters, 12),
    (|d| &mut d.optional_parameters, 8),
    (|d| &mut d.optional_parameters, 6),
    (|d| &mut d.optional_parameters, 4),
    (|d| &mut d.tool_prose, 50),
    (|d| &mut d.optional_parameters, 2),
    (|d| &mut d.optional_nested, 0),
    (|d| &mut d.optional_parameters, 0),
    (|d| &mut d.tool_prose, 0),
    (|d| &mut d.required_values, 250),
    (|d| &mut d.required_values, 50),
    (|d| &mut d.required_depth, 2),
    (|d| &mut d.required_values, 8),
    (|d| &mut d.required_depth, 1),
    (|d| &mut d.required_values, 2),
    (|d| &mut d.required_depth, 0),
];

impl Detail {
    pub const FULL: Self = Self {
        one_line: false,
        tool_prose: ALL,
        parameter_prose: ALL,
        nested_prose: ALL,
        bound: ALL,
        optional_depth: ALL,
        required_depth: ALL,
        optional_parameters: ALL,
        optional_nested: ALL,
        optional_values: ALL,
        required_values: ALL,
    };

    /// Enough to make the call, on one line.
    pub const BRIEF: Self = Self {
        one_line: true,
        tool_prose: 120,
        parameter_prose: 0,
        nested_prose: 0,
        bound: 0,
        optional_depth: 2,
        optional_nested: 6,
        optional_values: 6,
        ..Self::FULL
    };

    pub fn with(mut self, cuts: &[Cut]) -> Self {
        for (limit, most) in cuts {
            let limit = limit(&mut self);
            *limit = (*limit).min(*most);
        }
        self
    }

    /// Bytes of description for a field at `level`.
    pub fn prose(&self, level: usize) -> usize {
        if level <= 1 { self.parameter_prose } else { self.nested_prose }
    }

    /// How many optional fields of one object are shown at `level`.
    pub fn optional_fields(&self, level: usize) -> usize {
        match level {
            1 => self.optional_parameters,
            _ if level <= self.optional_depth => self.optional_nested,
            _ => 0,
        }
    }
}

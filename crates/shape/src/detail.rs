/// How much of a schema to show.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Detail {
    /// Bytes of description for the tool, for a parameter, and for a field inside one.
    pub tool_prose: usize,
    pub parameter_prose: usize,
    pub nested_prose: usize,
    /// Whether defaults and bounds are shown.
    pub limits: bool,
    /// How many levels of objects show their optional fields, and their required ones.
    /// The parameters are the first level.
    pub optional_depth: usize,
    pub required_depth: usize,
    /// How many optional fields of one object are shown.
    pub optional_fields: usize,
    /// How many enum values are shown for an optional field, and for a required one.
    pub optional_values: usize,
    pub required_values: usize,
}

const ALL: usize = usize::MAX;

impl Detail {
    pub const FULL: Self = Self {
        tool_prose: ALL,
        parameter_prose: ALL,
        nested_prose: ALL,
        limits: true,
        optional_depth: ALL,
        required_depth: ALL,
        optional_fields: ALL,
        optional_values: ALL,
        required_values: ALL,
    };

    /// Enough to make the call, on one line.
    pub const BRIEF: Self = Self {
        tool_prose: 140,
        parameter_prose: 0,
        nested_prose: 0,
        limits: false,
        optional_depth: 1,
        required_depth: 3,
        optional_fields: ALL,
        optional_values: 4,
        required_values: 24,
    };

    /// This detail, then ever less. Prose goes first, then deep nesting, then what is
    /// optional, and only then anything required.
    pub fn and_less(self) -> impl Iterator<Item = Self> {
        let cuts: [fn(&mut Self); 18] = [
            |d| d.cut_prose(3000, 600, 200),
            |d| d.cut_prose(1500, 300, 100),
            |d| d.cut_prose(800, 200, 60),
            |d| d.cut_prose(600, 160, 0),
            |d| d.optional_depth = d.optional_depth.min(4),
            |d| d.optional_depth = d.optional_depth.min(3),
            |d| d.cut_prose(400, 80, 0),
            |d| d.optional_depth = d.optional_depth.min(2),
            |d| d.optional_depth = 1,
            |d| d.cut_prose(200, 0, 0),
            |d| (d.limits, d.optional_values) = (false, d.optional_values.min(12)),
            |d| (d.optional_fields, d.optional_values) = (24, d.optional_values.min(4)),
            |d| d.optional_fields = 8,
            |d| (d.optional_fields, d.tool_prose) = (3, 100),
            |d| d.optional_fields = 0,
            |d| (d.required_depth, d.required_values) = (2, d.required_values.min(50)),
            |d| (d.required_depth, d.required_values) = (1, 8),
            |d| (d.required_depth, d.tool_prose) = (0, 60),
        ];
        let less = cuts.into_iter().scan(self, |detail, cut| {
            let before = *detail;
            cut(detail);
            Some((*detail != before).then_some(*detail))
        });
        std::iter::once(self).chain(less.flatten())
    }

    fn cut_prose(&mut self, tool: usize, parameter: usize, nested: usize) {
        self.tool_prose = self.tool_prose.min(tool);
        self.parameter_prose = self.parameter_prose.min(parameter);
        self.nested_prose = self.nested_prose.min(nested);
    }
}

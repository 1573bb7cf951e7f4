//! The figures of a run, printed a table at a time.

use serde::Serialize;

use crate::turns::Times;

#[derive(Serialize)]
pub struct Figure {
    pub table: String,
    pub contender: String,
    pub measure: String,
    pub value: f64,
    pub unit: &'static str,
}

#[derive(Default)]
pub struct Report {
    pub figures: Vec<Figure>,
}

/// The figures of one contender in one table.
pub struct Row<'a> {
    report: &'a mut Report,
    table: &'a str,
    contender: &'a str,
}

impl Row<'_> {
    pub fn add(&mut self, measure: &str, value: f64, unit: &'static str) -> &mut Self {
        let [table, contender, measure] = [self.table, self.contender, measure].map(str::to_owned);
        self.report.figures.push(Figure { table, contender, measure, value, unit });
        self
    }

    pub fn times(&mut self, times: &Times) -> &mut Self {
        self.add("samples", times.count() as f64, "");
        for (measure, value) in times.percentiles() {
            self.add(measure, value, "ms");
        }
        self
    }
}

impl Report {
    pub fn row<'a>(&'a mut self, table: &'a str, contender: &'a str) -> Row<'a> {
        Row { report: self, table, contender }
    }

    pub fn get(&self, table: &str, contender: &str, measure: &str) -> Option<&Figure> {
        self.of(table).find(|figure| figure.contender == contender && figure.measure == measure)
    }

    pub fn of(&self, table: &str) -> impl Iterator<Item = &Figure> {
        self.figures.iter().filter(move |figure| figure.table == table)
    }

    pub fn print(&self, table: &str) {
        let measures = distinct(self.of(table).map(|figure| &*figure.measure));
        let mut rows = vec![[table].iter().chain(&measures).map(|text| text.to_string()).collect()];
        for contender in distinct(self.of(table).map(|figure| &*figure.contender)) {
            let figures = measures.iter().map(|measure| self.get(table, contender, measure));
            let cells = figures.map(|figure| figure.map(Figure::text).unwrap_or_default());
            rows.push([contender.to_owned()].into_iter().chain(cells).collect());
        }
        print_table(&rows);
    }
}

impl Figure {
    pub fn text(&self) -> String {
        match (self.unit, self.value.abs()) {
            ("", _) => format!("{:.0}", self.value),
            ("ms", ..1.0) => format!("{} µs", rounded(self.value * 1e3)),
            ("ms", 1e3..) => format!("{} s", rounded(self.value / 1e3)),
            (unit, _) => format!("{} {unit}", rounded(self.value)),
        }
    }
}

fn rounded(value: f64) -> String {
    format!("{value:.*}", usize::from(value.abs() < 10.0))
}

fn distinct<'a>(words: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    words.fold(Vec::new(), |mut seen, word| {
        if !seen.contains(&word) {
            seen.push(word);
        }
        seen
    })
}

/// The first column is aligned left, and the others right.
pub fn print_table(rows: &[Vec<String>]) {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap();
    println!();
    for row in rows {
        let cells = row.iter().enumerate().map(|(column, cell)| match column {
            0 => format!("{cell:<0$}", width(0)),
            _ => format!("  {cell:>0$}", width(column)),
        });
        println!("{}", cells.collect::<String>().trim_end());
    }
}

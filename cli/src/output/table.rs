use super::{Page, Text, Tone};

const GAP: &str = "  ";
/// A cell is cut further than this only when no column can be spared.
const COMFORTABLE_WIDTH: usize = 30;
/// Below this a cut cell says too little, and a line that wraps is the lesser evil.
const LEAST_WIDTH: usize = 17;

/// Aligned columns. One that is empty in every row is left out.
pub(crate) struct Table<const COLUMNS: usize> {
    headings: [&'static str; COLUMNS],
    rows: Vec<[Text; COLUMNS]>,
    spare: &'static [&'static str],
}

struct Column {
    index: usize,
    width: usize,
}

impl<const COLUMNS: usize> Table<COLUMNS> {
    /// With every heading empty there is no heading row.
    pub(crate) fn new(headings: [&'static str; COLUMNS]) -> Self {
        Self { headings, rows: Vec::new(), spare: &[] }
    }

    /// Names the columns that a narrow terminal does without, the least useful first.
    pub(crate) fn sparing(self, spare: &'static [&'static str]) -> Self {
        Self { spare, ..self }
    }

    pub(crate) fn row(&mut self, cells: [Text; COLUMNS]) {
        self.rows.push(cells);
    }

    pub(crate) fn render(self, page: &mut Page) {
        let columns = self.fitted_to(page.width);
        let has_headings = !columns.is_empty() && self.headings != [""; COLUMNS];
        let headings = has_headings.then(|| self.headings.map(|name| Tone::Faint.paint(name)));
        for row in headings.iter().chain(&self.rows) {
            let cell = |&Column { index, width }| row[index].cut_to(width).padded_to(width);
            page.line(Text::join(columns.iter().map(cell), GAP));
        }
    }

    /// Leaves out spare columns, then narrows the widest, until the table fits.
    fn fitted_to(&self, room: usize) -> Vec<Column> {
        let mut columns: Vec<_> = (0..COLUMNS)
            .filter_map(|index| {
                let widest = self.rows.iter().map(|row| row[index].width()).max()?;
                let width = widest.max(self.headings[index].len());
                (widest > 0).then_some(Column { index, width })
            })
            .collect();
        let fits = |columns: &[Column], cap: usize| {
            let cells: usize = columns.iter().map(|column| column.width.min(cap)).sum();
            cells + GAP.len() * columns.len().saturating_sub(1) <= room
        };
        for spare in self.spare {
            if !fits(&columns, COMFORTABLE_WIDTH) {
                columns.retain(|column| self.headings[column.index] != *spare);
            }
        }
        if !fits(&columns, usize::MAX) {
            let cap = (LEAST_WIDTH..room).rfind(|&cap| fits(&columns, cap)).unwrap_or(LEAST_WIDTH);
            columns.iter_mut().for_each(|column| column.width = column.width.min(cap));
        }
        columns
    }
}

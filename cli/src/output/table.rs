use super::{Page, Text, Tone};

const GAP: &str = "  ";
/// Below this a cut cell says too little, and a line that wraps is the lesser evil.
const LEAST_CUT_WIDTH: usize = 14;

/// Aligned columns. One that is empty in every row is left out.
pub(crate) struct Table<const COLUMNS: usize> {
    headings: [&'static str; COLUMNS],
    rows: Vec<[Text; COLUMNS]>,
}

impl<const COLUMNS: usize> Table<COLUMNS> {
    /// With every heading empty there is no heading row.
    pub(crate) fn new(headings: [&'static str; COLUMNS]) -> Self {
        Self { headings, rows: Vec::new() }
    }

    pub(crate) fn row(&mut self, cells: [Text; COLUMNS]) {
        self.rows.push(cells);
    }

    /// The widest columns are cut until the table fits the terminal.
    pub(crate) fn render(self, page: &mut Page) {
        let mut columns: Vec<(usize, usize)> = (0..COLUMNS)
            .filter_map(|column| {
                let widest = self.rows.iter().map(|row| row[column].width()).max()?;
                (widest > 0).then(|| (column, widest.max(self.headings[column].len())))
            })
            .collect();
        let room = page.width.saturating_sub(GAP.len() * columns.len().saturating_sub(1));
        while columns.iter().map(|(_, width)| width).sum::<usize>() > room {
            match columns.iter_mut().map(|(_, width)| width).max() {
                Some(widest) if *widest > LEAST_CUT_WIDTH => *widest -= 1,
                _ => break,
            }
        }
        let has_headings = !columns.is_empty() && self.headings != [""; COLUMNS];
        let headings = has_headings.then(|| self.headings.map(|name| Tone::Faint.paint(name)));
        for row in headings.iter().chain(&self.rows) {
            let cells = columns.iter().map(|&(at, width)| row[at].cut_to(width).padded_to(width));
            page.line(Text::join(cells, GAP));
        }
    }
}

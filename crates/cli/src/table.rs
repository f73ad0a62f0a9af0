//! A table that both the terminal and the page can show.

use std::fmt;

use comfy_table::{CellAlignment, ContentArrangement, presets};

/// As wide as the library's own reports.
pub const WIDTH: u16 = 100;

pub struct Table {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<String>>,
}

pub struct Column {
    pub heading: String,
    pub is_text: bool,
}

impl Table {
    /// Numbers under the headings `numbers`, with columns of text `before` and `after` them.
    pub fn new(before: &[&str], numbers: &[&str], after: &[&str]) -> Self {
        let groups: [(&[&str], bool); 3] = [(before, true), (numbers, false), (after, true)];
        let columns = groups.into_iter().flat_map(|(headings, is_text): (&[&str], bool)| {
            headings
                .iter()
                .map(move |&heading: &&str| Column { heading: heading.to_owned(), is_text })
        });
        Self { columns: columns.collect(), rows: Vec::new() }
    }

    /// Takes one cell for each column.
    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().collect());
    }

    /// Drops the columns in which nothing was measured.
    pub fn without_blank_columns(mut self) -> Self {
        for index in (0..self.columns.len()).rev() {
            if self
                .rows
                .iter()
                .all(|row: &Vec<String>| ["", crate::units::DASH].contains(&&*row[index]))
            {
                self.columns.remove(index);
                self.rows.iter_mut().for_each(|row: &mut Vec<String>| drop(row.remove(index)));
            }
        }
        self
    }
}

/// Ends with a newline.
impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table: comfy_table::Table = comfy_table::Table::new();
        table
            .load_style(presets::NOTHING)
            .set_content_arrangement(ContentArrangement::Dynamic)
            .set_width(WIDTH)
            .set_header(self.columns.iter().map(|column: &Column| &column.heading))
            .add_rows(&self.rows);
        for (shown, column) in table.column_iter_mut().zip(&self.columns) {
            shown.set_padding((0, 2));
            if !column.is_text {
                shown.set_cell_alignment(CellAlignment::Right);
                shown.set_constraint(comfy_table::ColumnConstraint::ContentWidth);
            }
        }
        writeln!(f, "{}", table.trim_fmt())
    }
}

/// Breaks `text` into lines as wide as a table, and ends the last.
pub fn paragraph(text: &str) -> String {
    textwrap::fill(text, usize::from(WIDTH)) + "\n"
}

/// The same for an item of a numbered list.
pub fn item(number: usize, text: &str) -> String {
    let label: String = format!("{number}. ");
    let indent: String = " ".repeat(label.len());
    let options: textwrap::Options<'_> = textwrap::Options::new(usize::from(WIDTH));
    textwrap::fill(text.trim_end(), options.initial_indent(&label).subsequent_indent(&indent))
        + "\n"
}

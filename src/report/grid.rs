//! Lays text out within 100 columns.

use std::fmt;

const WIDTH: usize = 100;
const GAP: usize = 2;

fn width(text: &str) -> usize {
    text.chars().count()
}

/// A table whose first and last columns are text, and whose others are numbers.
pub(super) struct Grid(Vec<Vec<String>>);

impl Grid {
    pub(super) fn new(headings: &[&str]) -> Self {
        Self(vec![headings.iter().map(ToString::to_string).collect()])
    }

    /// Takes one cell for each heading.
    pub(super) fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.0.push(cells.into_iter().collect());
    }
}

impl fmt::Display for Grid {
    /// A first cell that would make the table too wide gets a line of its own.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widths_of =
            |column: usize| self.0.iter().map(move |row: &Vec<String>| width(&row[column]));
        let widths: Vec<usize> = (0..self.0[0].len())
            .map(|column: usize| widths_of(column).max().unwrap_or(0))
            .collect();
        let room: usize =
            WIDTH.saturating_sub(widths[1..].iter().map(|width: &usize| width + GAP).sum());
        let first_width: usize =
            widths_of(0).filter(|&width: &usize| width <= room).max().unwrap_or(0);

        for row in &self.0 {
            let mut line: String = format!("{:first_width$}", row[0]);
            if width(&row[0]) > first_width {
                writeln!(f, "{}", row[0])?;
                line = " ".repeat(first_width);
            }
            let (last, numbers): (&String, &[String]) = row[1..].split_last().ok_or(fmt::Error)?;
            for (cell, width) in numbers.iter().zip(&widths[1..]) {
                line += &format!("{cell:>0$}", width + GAP);
            }
            line += &format!("{:GAP$}{last}", "");
            writeln!(f, "{}", line.trim_end())?;
        }
        Ok(())
    }
}

/// Writes `label: a, b, c`, going on to new lines between items. Writes nothing for no items.
pub(super) fn list(
    f: &mut fmt::Formatter<'_>,
    label: &str,
    items: impl IntoIterator<Item = String>,
) -> fmt::Result {
    let mut items = items.into_iter().peekable();
    if items.peek().is_none() {
        return Ok(());
    }
    let mut line: String = format!("{label}:");
    while let Some(item) = items.next() {
        let comma: &str = if items.peek().is_some() { "," } else { "" };
        if width(&line) + 1 + width(&item) + comma.len() > WIDTH {
            writeln!(f, "{line}")?;
            line = " ".to_owned();
        }
        line += &format!(" {item}{comma}");
    }
    writeln!(f, "{line}")
}

/// Writes `text` and a newline, going on to new lines between words.
pub(super) fn paragraph(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    let mut column: usize = 0;
    for word in text.split(' ') {
        if column > 0 {
            let fits: bool = column + 1 + width(word) <= WIDTH;
            f.write_str(if fits { " " } else { "\n" })?;
            column = if fits { column + 1 } else { 0 };
        }
        f.write_str(word)?;
        column += width(word);
    }
    writeln!(f)
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Items([usize; 3]);

    impl fmt::Display for Items {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            list(f, "label", self.0.map(|length| "x".repeat(length)))
        }
    }

    #[test]
    fn a_list_fills_100_columns_and_no_more() {
        let widths = |lengths| Items(lengths).to_string().lines().map(width).collect::<Vec<_>>();
        assert_eq!(widths([10, 80, 5]), [100, 7]);
        assert_eq!(widths([10, 81, 5]), [18, 90]);
        assert_eq!(widths([10, 10, 69]), [100]);
    }
}

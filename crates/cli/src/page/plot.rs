//! Draws marks on two axes, as SVG.
//!
//! No text of a user's goes into the SVG. Names reach the page only through the template, in
//! legends and tips, which it escapes.

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::Axis;
use super::ink::{Ink, Shape};

/// Units of the drawing in one pixel. Its coordinates are whole, and lines would look jagged.
const FINE: i32 = 4;

/// Sizes in pixels. The plotting crate draws a font at four fifths of the size that it is given.
const FONT: i32 = 15;
const CHARACTER_WIDTH: i32 = 7;
const TITLE_HEIGHT: i32 = 28;
const X_LABELS_HEIGHT: i32 = 42;
const RIGHT_MARGIN: i32 = 16;
const X_LABEL_SPACING: i32 = 70;
const Y_LABELS: usize = 7;
/// Room is left for so many characters, as in `100 ms`, so that charts line up with one another.
const ALIGNED_LABELS: usize = 6;

/// Text would shrink or swell with a single drawing, so each chart has one for each width, and
/// the style sheet shows that which fits. A class, then a width and a height in pixels.
const SIZES: [(&str, i32, i32); 3] =
    [("wide", 1040, 270), ("medium", 500, 260), ("narrow", 330, 230)];

pub type Point = (f64, f64);

pub enum Mark {
    Line(Ink, Vec<Point>),
    /// A faint area from the line down to 0.
    Shade(Ink, Vec<Point>),
    /// With their radius in pixels.
    Dots(Ink, Shape, f64, Vec<Point>),
    /// Names the cycle that a point belongs to.
    Cycle(u64, Point),
}

pub struct Plot {
    pub x: Axis,
    pub y: Axis,
    pub marks: Vec<Mark>,
    /// What to say when the pointer is nearest to each point.
    pub tips: Vec<(Point, String)>,
    pub legend: Vec<Key>,
}

pub struct Key {
    pub ink: Ink,
    /// A class in the style sheet.
    pub shape: &'static str,
    pub label: String,
}

/// A plot, as the template takes it.
pub struct Chart {
    /// For screen readers.
    pub description: String,
    pub drawings: Vec<Drawing>,
    /// JSON: `[x, y, text]` for each tip, from the left, in fractions of the axes.
    pub tips: String,
    pub legend: Vec<Key>,
}

pub struct Drawing {
    pub size: &'static str,
    pub svg: String,
    /// JSON: the left, top, right and bottom of the axes, in fractions of the drawing.
    pub area: String,
}

impl Plot {
    pub fn new(x: Axis, y: Axis) -> Self {
        Self { x, y, marks: Vec::new(), tips: Vec::new(), legend: Vec::new() }
    }

    pub fn key(&mut self, ink: Ink, shape: &'static str, label: &str) {
        self.legend.push(Key { ink, shape, label: label.to_owned() });
    }

    pub fn finish(mut self) -> Result<Chart> {
        self.tips.sort_by(|(a, _), (b, _)| a.0.total_cmp(&b.0));
        let rounded = |fraction: f64| (fraction * 1e4).round() / 1e4;
        let tips = self.tips.iter().map(|((x, y), text)| {
            (rounded(self.x.fraction(*x)), rounded(self.y.fraction(*y)), text)
        });
        Ok(Chart {
            description: format!("{} against {}", self.y.title, self.x.title),
            drawings: SIZES.into_iter().map(|size| self.draw(size)).collect::<Result<_>>()?,
            tips: serde_json::to_string(&tips.collect::<Vec<_>>())?,
            legend: self.legend,
        })
    }

    fn draw(&self, (size, width, height): (&'static str, i32, i32)) -> Result<Drawing> {
        let mut svg = String::new();
        let whole = ((width * FINE) as u32, (height * FINE) as u32);
        let canvas = SVGBackend::with_string(&mut svg, whole).into_drawing_area();
        let font = ("sans-serif", FONT * FINE).into_font().color(&Ink::Label.colour());
        // Level text above the axis is easier to read than text on its side, and takes no width.
        canvas.draw_text(
            &self.y.title,
            &font.pos(Pos::new(HPos::Left, VPos::Top)),
            (0, 2 * FINE),
        )?;

        let y_labels_width =
            self.y.label_width(Y_LABELS).max(ALIGNED_LABELS) as i32 * CHARACTER_WIDTH + 12;
        let mut chart = ChartBuilder::on(&canvas)
            .margin_top(TITLE_HEIGHT * FINE)
            .margin_right(RIGHT_MARGIN * FINE)
            .x_label_area_size(X_LABELS_HEIGHT * FINE)
            .y_label_area_size(y_labels_width * FINE)
            .build_cartesian_2d(self.x.clone(), self.y.clone())?;
        let thin = |ink: Ink| ink.colour().stroke_width(FINE as u32);
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(thin(Ink::Grid))
            .axis_style(thin(Ink::Grid))
            .set_all_tick_mark_size(4 * FINE)
            .x_labels((width / X_LABEL_SPACING) as usize)
            .y_labels(Y_LABELS)
            .label_style(font.clone())
            .x_desc(&self.x.title)
            .draw()?;

        let place = |point: &Point| chart.backend_coord(point);
        let (columns, rows) = chart.plotting_area().get_pixel_range();
        for mark in &self.marks {
            match mark {
                Mark::Line(ink, points) => {
                    let pen = ink.colour().stroke_width(FINE as u32 * 7 / 4);
                    canvas
                        .draw(&PathElement::new(Vec::from_iter(points.iter().map(place)), pen))?;
                }
                Mark::Shade(ink, points) => {
                    let feet = points.last().into_iter().chain(points.first());
                    let feet = feet.map(|point| (place(point).0, rows.end));
                    let outline = Vec::from_iter(points.iter().map(place).chain(feet));
                    canvas.draw(&Polygon::new(outline, ink.colour().mix(0.12)))?;
                }
                Mark::Cycle(number, point) => {
                    let (x, y) = place(point);
                    let is_left = x < (columns.start + columns.end) / 2;
                    let (side, gap) = if is_left { (HPos::Left, 8) } else { (HPos::Right, -8) };
                    let font = font.pos(Pos::new(side, VPos::Center));
                    canvas.draw_text(&format!("cycle {number}"), &font, (x + gap * FINE, y))?;
                }
                Mark::Dots(ink, shape, radius, points) => {
                    let radius = (radius * f64::from(FINE)) as i32;
                    for (x, y) in points.iter().map(place) {
                        let corner = |(dx, dy): &_| (x + dx * radius / 10, y + dy * radius / 10);
                        let fill = ink.colour().mix(0.85).filled();
                        match shape.corners() {
                            [] => canvas.draw(&Circle::new((x, y), radius, fill))?,
                            all => canvas.draw(&Polygon::new(
                                Vec::from_iter(all.iter().map(corner)),
                                fill,
                            ))?,
                        }
                    }
                }
            }
        }
        canvas.present()?;
        drop((chart, canvas));

        let edges = [
            (columns.start, width),
            (rows.start, height),
            (columns.end, width),
            (rows.end, height),
        ];
        let area = edges.map(|(edge, of)| edge as f32 / (of * FINE) as f32);
        Ok(Drawing { size, svg, area: serde_json::to_string(&area)? })
    }
}

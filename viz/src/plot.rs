//! Draws measurements as SVG: a bar for each series, or a line for each along a key. The scale always starts at zero.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

pub struct Plot {
    pub title: String,
    /// What the readings count.
    pub unit: String,
    /// For lines: what changes along them, and its values. Numbers are placed to scale.
    pub key: String,
    pub steps: Vec<String>,
    pub series: Vec<Series>,
}

pub struct Series {
    pub name: String,
    /// Series with one number have one colour.
    pub colour: usize,
    /// Whether it is drawn pale, or dashed.
    pub is_faint: bool,
    /// One for each step, or one for a bar. `None` is a failed measurement.
    pub readings: Vec<Option<Reading>>,
}

#[derive(Clone, Copy)]
pub struct Reading {
    pub value: f64,
    /// The ends of its whisker.
    pub spread: Option<(f64, f64)>,
}

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

const WIDTH: u32 = 860;
const FONT: (&str, u32) = ("sans-serif", 16);
const GRID: RGBColor = RGBColor(228, 228, 228);
/// Colours that the colour-blind can tell apart.
const COLOURS: [RGBColor; 4] =
    [RGBColor(0, 114, 178), RGBColor(213, 94, 0), RGBColor(0, 158, 115), RGBColor(204, 121, 167)];

impl Plot {
    pub fn bars(&self) -> String {
        self.render(120 + 30 * self.series.len() as u32, Plot::draw_bars)
    }

    pub fn lines(&self) -> String {
        self.render(480, Plot::draw_lines)
    }

    fn render(&self, height: u32, draw: fn(&Plot, &Area) -> Drawn) -> String {
        let mut svg = String::new();
        let area = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
        let title = TextStyle::from(("sans-serif", 20));
        (area.fill(&WHITE))
            .and_then(|()| area.draw_text(&printable(&self.title, 90), &title, (16, 14)))
            .and_then(|()| draw(self, &area))
            .and_then(|()| area.present())
            .expect("a string can be written");
        drop(area);
        svg
    }

    fn top(&self) -> f64 {
        let readings = self.series.iter().flat_map(|series| series.readings.iter().flatten());
        readings.map(|it| it.spread.map_or(it.value, |spread| spread.1)).fold(1e-3, f64::max)
    }

    fn draw_bars(&self, area: &Area) -> Drawn {
        let mut builder = ChartBuilder::on(area);
        builder.margin_top(50).margin_left(170).margin_right(30).x_label_area_size(56);
        let mut chart = builder.build_cartesian_2d(0.0..self.top() * 1.3, 0.0..self.series.len() as f64)?;
        let mut mesh = chart.configure_mesh();
        mesh.disable_y_mesh().max_light_lines(0).bold_line_style(GRID).x_labels(7).label_style(FONT);
        mesh.x_desc(&self.unit).x_label_formatter(&|value| figure(*value)).draw()?;

        let reading = |series: &Series| series.readings.first().copied().flatten();
        let first = self.series.iter().find_map(reading).map_or(0.0, |it| it.value);
        for (row, series) in self.series.iter().rev().enumerate() {
            let middle = row as f64 + 0.5;
            let (left, y) = chart.backend_coord(&(0.0, middle));
            area.draw_text(&printable(&series.name, 24), &anchored(HPos::Right), (left - 8, y))?;
            let Some(Reading { value, spread }) = reading(series) else {
                area.draw_text("failed", &anchored(HPos::Left), (left + 8, y))?;
                continue;
            };
            let fill = series.ink().mix(if series.is_faint { 0.45 } else { 1.0 }).filled();
            chart.draw_series([Rectangle::new([(0.0, middle - 0.38), (value, middle + 0.38)], fill)])?;
            chart
                .draw_series(spread.map(|(low, high)| ErrorBar::new_horizontal(middle, low, value, high, BLACK, 8)))?;
            let change =
                if value == first { String::new() } else { format!(" ({:+.1}%)", (value / first - 1.0) * 100.0) };
            let (end, _) = chart.backend_coord(&(spread.map_or(value, |it| it.1), middle));
            area.draw_text(&(figure(value) + &change), &anchored(HPos::Left), (end + 8, y))?;
        }
        Ok(())
    }

    fn draw_lines(&self, area: &Area) -> Drawn {
        const LEGEND: i32 = 200;
        let places = places(&self.steps);
        let mut builder = ChartBuilder::on(area);
        builder.margin_top(50).margin_left(10).margin_right(LEGEND + 15).x_label_area_size(56).y_label_area_size(100);
        let mut chart = builder.build_cartesian_2d(-0.04..1.04, 0.0..self.top() * 1.08)?;
        let mut mesh = chart.configure_mesh();
        mesh.disable_x_mesh().max_light_lines(0).bold_line_style(GRID).x_labels(0).label_style(FONT);
        mesh.x_desc(printable(&self.key, 60)).y_desc(&self.unit).y_label_formatter(&|value| figure(*value)).draw()?;

        let mut order: Vec<usize> = (0..places.len()).collect();
        order.sort_by(|&one, &other| places[one].total_cmp(&places[other]));
        let mut taken_up_to = i32::MIN;
        for &step in &order {
            let ((x, y), label) = (chart.backend_coord(&(places[step], 0.0)), printable(&self.steps[step], 16));
            let half_width = 4 * label.chars().count() as i32 + 3;
            area.draw(&PathElement::new([(x, y), (x, y + 5)], BLACK))?;
            if x - half_width > taken_up_to {
                area.draw_text(&label, &anchored(HPos::Center), (x, y + 16))?;
                taken_up_to = x + half_width;
            }
        }
        // The earlier of two series is drawn later and thinner, so that both show where they coincide.
        for (row, series) in self.series.iter().enumerate().rev() {
            let (ink, thickness) = (series.ink(), 2 + series.colour.min(3) as u32);
            let readings = || order.iter().filter_map(|&step| Some((places[step], series.readings[step]?)));
            let stroke = |points: Vec<(i32, i32)>| match series.is_faint {
                true => area.draw(&plotters::element::DashedPathElement::new(points, 6, 5, ink.stroke_width(1))),
                false => area.draw(&PathElement::new(points, ink.stroke_width(thickness))),
            };
            stroke(readings().map(|(x, it)| chart.backend_coord(&(x, it.value))).collect())?;
            let radius = if series.is_faint { 2 } else { thickness + 1 };
            chart.draw_series(readings().map(|(x, it)| Circle::new((x, it.value), radius, ink.filled())))?;
            let whisker = |(x, it): (f64, Reading)| {
                it.spread.map(|(low, high)| ErrorBar::new_vertical(x, low, it.value, high, ink, 6))
            };
            chart.draw_series(readings().filter_map(whisker))?;

            let (x, y) = (WIDTH as i32 - LEGEND, 60 + 24 * row as i32);
            stroke(vec![(x, y), (x + 28, y)])?;
            area.draw_text(&printable(&series.name, 24), &anchored(HPos::Left), (x + 36, y))?;
        }
        Ok(())
    }
}

impl Series {
    fn ink(&self) -> RGBColor {
        COLOURS[self.colour % COLOURS.len()]
    }
}

fn anchored(side: HPos) -> TextStyle<'static> {
    TextStyle::from(FONT).pos(Pos::new(side, VPos::Center))
}

/// Where each step lies, from 0 to 1: by its value, by the logarithm if the values span a factor of 100, or else evenly.
fn places(steps: &[String]) -> Vec<f64> {
    let numbers: Option<Vec<f64>> =
        steps.iter().map(|step| step.parse().ok().filter(|it: &f64| it.abs() < 1e300)).collect();
    let ends = |all: &[f64]| all.iter().fold((f64::MAX, f64::MIN), |(low, high), &it| (low.min(it), high.max(it)));
    let mut places = numbers.unwrap_or_else(|| (0..steps.len()).map(|index| index as f64).collect());
    let (low, high) = ends(&places);
    if low > 0.0 && high >= 100.0 * low {
        places.iter_mut().for_each(|place| *place = place.ln());
    }
    let (low, high) = ends(&places);
    places.iter().map(|place| if high > low { (place - low) / (high - low) } else { 0.5 }).collect()
}

/// With its thousands set apart, or with at most three decimals.
fn figure(value: f64) -> String {
    if value < 1000.0 {
        let decimals = if value < 10.0 { 3 } else { 1 };
        return format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').to_owned();
    }
    let digits = format!("{value:.0}");
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

/// Cut to a length, and without the characters that XML forbids.
fn printable(text: &str, length: usize) -> String {
    let legal = |it: char| if it.is_control() || matches!(it, '\u{fffe}' | '\u{ffff}') { '\u{fffd}' } else { it };
    text.chars().map(legal).take(length).chain(text.chars().nth(length).map(|_| '…')).collect()
}

//! Where the parts of an annotated figure go.

use super::map::Map;
use super::numerals::Round;
use super::page::{Area, Line, Mark, Page};
use super::palette::Palette;
use super::text::Typeface;
use super::ticks::{self, Ticks};
use super::{Labels, Scale};
use crate::Result;
use crate::picture::{ColorMap, Picture};

/// The least and the most pixels along the map's longer side.
const LONGER_SIDE: [usize; 2] = [800, 8192];
/// A thinner map leaves no room for ticks and the scale bar.
const MOST_OBLONG: f64 = 5.0;
const INK: [u8; 3] = [20; 3];
const WHITE: [u8; 3] = [255; 3];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Left,
    Right,
    Bottom,
}

pub(super) struct Layout {
    pub page: Page,
    typeface: Typeface,
    /// The height of a tick label in pixels. All else follows it, so any size prints alike.
    em: f32,
}

pub(super) fn compose(map: &Map, scale: &Scale, colors: ColorMap, labels: &Labels) -> Result<Page> {
    let extent = labels
        .extent
        .each_ref()
        .map(|range| [range.start, range.end]);
    let lengths = extent.map(|[low, high]| high - low);
    let size = panel_size(map.size, lengths);
    let em = size[0].max(size[1]) as f32 / 34.0;
    let mut layout = Layout::new(em)?;

    let panel = layout.framed([0, 0], map.paint(size, scale, colors)?);
    let names = labels.axis_labels();
    for (axis, side) in [Side::Bottom, Side::Left].into_iter().enumerate() {
        let level = |value: f64| (value - extent[axis][0]) / lengths[axis];
        let ticks = ticks::linear(extent[axis], &layout.fits(panel, side, &level));
        layout.axis(panel, side, &ticks, &level, &names[axis]);
    }
    layout.scale_bar(panel, lengths[0], &labels.length_unit);
    layout.color_bar(panel, scale, colors, &labels.quantity)?;
    layout.title(panel, &labels.title);
    Ok(layout.page)
}

fn panel_size(pixels: [usize; 2], lengths: [f64; 2]) -> [usize; 2] {
    let longer = lengths[0].max(lengths[1]);
    let shares = lengths.map(|length| (length / longer).max(1.0 / MOST_OBLONG));
    let needed = [0, 1].map(|axis| (pixels[axis] as f64 / shares[axis]).round() as usize);
    let needed = needed[0].max(needed[1]).min(LONGER_SIDE[1]);
    // A whole factor keeps the map's pixels equal in size.
    let side = needed * LONGER_SIDE[0].div_ceil(needed);
    shares.map(|share| (side as f64 * share).round() as usize)
}

impl Side {
    /// The page axis that the side runs along.
    fn along(self) -> usize {
        usize::from(self != Self::Bottom)
    }

    /// The point at `level` along this side of `area`, and `distance` outside it.
    fn point(self, area: Area, level: f64, distance: i64) -> [i64; 2] {
        let offset = (level.clamp(0.0, 1.0) * area.size[self.along()] as f64).round() as i64;
        match self {
            Self::Left => [area.corner[0] - distance, area.end(1) - offset],
            Self::Right => [area.end(0) + distance, area.end(1) - offset],
            Self::Bottom => [area.corner[0] + offset, area.end(1) + distance],
        }
    }

    /// The point of a label or a tick that faces the area, in shares of its size.
    fn anchor(self) -> [f32; 2] {
        match self {
            Self::Left => [1.0, 0.5],
            Self::Right => [0.0, 0.5],
            Self::Bottom => [0.5, 0.0],
        }
    }
}

fn anchored(size: [i64; 2], place: [i64; 2], anchor: [f32; 2]) -> Area {
    let corner = [0, 1].map(|axis| place[axis] - (size[axis] as f32 * anchor[axis]) as i64);
    Area { corner, size }
}

impl Layout {
    pub fn new(em: f32) -> Result<Self> {
        let (page, typeface) = (Page::new(em as i64), Typeface::new()?);
        Ok(Self { page, typeface, em })
    }

    pub fn ems(&self, count: f32) -> i64 {
        (count * self.em).round() as i64
    }

    fn stroke(&self) -> i64 {
        self.ems(0.07)
    }

    fn line(&self, text: &str, ems: f32) -> Line {
        self.typeface.set(text, ems * self.em, 36.0 * self.em)
    }

    fn text(&mut self, line: Line, place: [i64; 2], anchor: [f32; 2], color: [u8; 3]) {
        let area = anchored(line.size.map(|side| side as i64), place, anchor);
        self.page.put(area, Mark::Text(color, line));
    }

    pub fn label(&mut self, text: &str, place: [i64; 2], anchor: [f32; 2]) {
        self.text(self.line(text, 1.0), place, anchor, INK);
    }

    pub fn title(&mut self, panel: Area, title: &str) {
        if !title.is_empty() {
            let place = [panel.size[0] / 2, -self.ems(0.6)];
            self.text(self.line(title, 1.3), place, [0.5, 1.0], INK);
        }
    }

    pub fn frame(&mut self, area: Area, contents: Mark) {
        self.page
            .put(area.grown(self.stroke()), Mark::Fill(INK, 1.0));
        self.page.put(area, contents);
    }

    fn framed(&mut self, corner: [i64; 2], picture: Picture) -> Area {
        let size = picture.size().map(|side| side as i64);
        let area = Area { corner, size };
        self.frame(area, Mark::Picture(picture));
        area
    }

    /// The test of whether tick labels along `side` stay clear of each other.
    pub fn fits(
        &self,
        area: Area,
        side: Side,
        level: &dyn Fn(f64) -> f64,
    ) -> impl Fn(&Ticks) -> bool {
        let room = move |label: &str| match side {
            Side::Bottom => self.typeface.width(label, self.em) + 1.2 * self.em,
            Side::Left | Side::Right => 1.8 * self.em,
        };
        let length = area.size[side.along()] as f32;
        move |ticks| {
            ticks
                .major
                .array_windows()
                .all(|[(low, first), (high, second)]| {
                    (level(*high) - level(*low)) as f32 * length
                        >= (room(first) + room(second)) / 2.0
                })
        }
    }

    pub fn axis(
        &mut self,
        area: Area,
        side: Side,
        ticks: &Ticks,
        level: &dyn Fn(f64) -> f64,
        name: &str,
    ) {
        let across = 1 - side.along();
        let major = ticks.major.iter().map(|(value, _)| (value, 0.42));
        for (&value, length) in major.chain(ticks.minor.iter().map(|value| (value, 0.24))) {
            let mut size = [self.stroke(); 2];
            size[across] = self.ems(length);
            let tick = anchored(size, side.point(area, level(value), 0), side.anchor());
            self.page.put(tick, Mark::Fill(INK, 1.0));
        }
        let (gap, mut depth) = (self.ems(0.65), 0);
        for (value, label) in &ticks.major {
            let line = self.line(label, 1.0);
            depth = depth.max(line.size[across] as i64);
            self.text(
                line,
                side.point(area, level(*value), gap),
                side.anchor(),
                INK,
            );
        }
        if !name.is_empty() {
            let line = self.line(name, 1.12);
            let line = if side == Side::Bottom {
                line
            } else {
                line.upright()
            };
            let place = side.point(area, 0.5, gap + depth + self.ems(0.35));
            self.text(line, place, side.anchor(), INK);
        }
    }

    fn color_bar(
        &mut self,
        panel: Area,
        scale: &Scale,
        colors: ColorMap,
        name: &str,
    ) -> Result<()> {
        // Beside a flat map, the bar would be too short for its labels.
        let (side, corner) = if 2 * panel.size[1] < panel.size[0] {
            (Side::Bottom, [0, self.page.bounds().end(1) + self.ems(0.9)])
        } else {
            (Side::Right, [panel.end(0) + self.ems(1.2), 0])
        };
        let along = side.along();
        let mut size = [self.ems(1.2) as usize; 2];
        size[along] = panel.size[along] as usize;
        let palette = Palette::new(colors, scale.empty);
        let ramp = (0..size[0] * size[1]).map(|index| {
            let place = [index % size[0], index / size[0]];
            palette.of_level((place[along] as f64 + 0.5) / size[along] as f64)
        });
        let bar = self.framed(
            corner,
            Picture::from_bottom_up(size[0], size[1], ramp.collect())?,
        );
        let level = scale.levels();
        let choose = if scale.is_log() {
            ticks::log
        } else {
            ticks::linear
        };
        let ticks = choose(scale.limits(), &self.fits(bar, side, &level));
        self.axis(bar, side, &ticks, &level, name);
        Ok(())
    }

    /// In the lower left corner, on a dark plate that shows it against any color.
    fn scale_bar(&mut self, panel: Area, width: f64, unit: &str) {
        let pixels = panel.size[0] as f64;
        let longest = width * (f64::from(7.0 * self.em) / pixels).min(0.5);
        let fitting = Round::ladder(longest / 10.0).take_while(|length| length.value() <= longest);
        let Some(length) = fitting.last() else { return };
        let bar = [
            (length.value() / width * pixels).round() as i64,
            self.ems(0.18),
        ];
        let (inset, padding) = (self.ems(0.7), self.ems(0.35));
        // A unit such as `10³ km` must not run into the length.
        let times = if unit.starts_with(|first: char| first.is_ascii_digit()) {
            "× "
        } else {
            ""
        };
        let label = format!("{} {times}{unit}", length.label(length.value()));
        let room = panel.size[0] - 2 * (inset + padding);
        let line = self.typeface.set(label.trim_end(), self.em, room as f32);

        let [text_width, text_height] = line.size.map(|side| side as i64);
        let size = [bar[0].max(text_width), text_height + 2 * bar[1]];
        let place = [inset + padding, panel.end(1) - inset - padding];
        let content = anchored(size, place, [0.0, 1.0]);
        let middle = content.corner[0] + size[0] / 2;
        self.page
            .put(content.grown(padding), Mark::Fill([0; 3], 0.5));
        self.page.put(
            anchored(bar, [middle, content.end(1)], [0.5, 1.0]),
            Mark::Fill(WHITE, 1.0),
        );
        self.text(line, [middle, content.corner[1]], [0.5, 0.0], WHITE);
    }
}

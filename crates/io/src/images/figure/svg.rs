//! A page as SVG.

use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder};
use svg::node::element::{Circle, Group, Image, Line as Segment, Rectangle, TSpan, Text};
use svg::{Document, Node};

use super::page::{Area, Line, Mark, Page, Shape};
use crate::picture::Picture;
use crate::{Error, Result};

fn hex([red, green, blue]: [u8; 3]) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

fn placed<N: Node>(
    mut node: N,
    Area {
        corner: [x, y],
        size: [width, height],
    }: Area,
) -> N {
    for (name, value) in [("x", x), ("y", y), ("width", width), ("height", height)] {
        node.assign(name, value);
    }
    node
}

pub fn encode(page: &Page) -> Result<Vec<u8>> {
    let sheet @ Area {
        corner: [x, y],
        size: [width, height],
    } = page.sheet();
    let points = |pixels: i64| format!("{}pt", pixels as f32 * page.points_per_pixel());
    let mut document = Document::new()
        .set("xmlns:xlink", "http://www.w3.org/1999/xlink")
        .set("viewBox", (x, y, width, height))
        .set("width", points(width))
        .set("height", points(height))
        .set("font-family", "DejaVu Sans, sans-serif")
        .add(placed(Rectangle::new(), sheet).set("fill", "white"));
    for (area, mark) in &page.marks {
        match mark {
            Mark::Fill(color, opacity) => {
                document.append(
                    placed(Rectangle::new(), *area)
                        .set("fill", hex(*color))
                        .set("opacity", *opacity),
                );
            }
            Mark::Text(color, line) => document.append(shapes(line, *area, &hex(*color))),
            Mark::Picture(picture) => document.append(placed(embedded(picture)?, *area)),
            Mark::Blank => {}
        }
    }
    Ok(document.to_string().into_bytes())
}

fn embedded(picture: &Picture) -> Result<Image> {
    let (mut png, bytes) = (Vec::new(), picture.pixels.as_flattened());
    (PngEncoder::new(&mut png).write_image(
        bytes,
        picture.width,
        picture.height,
        ExtendedColorType::Rgb8,
    ))
    .map_err(|error| Error::invalid(error.to_string()))?;
    Ok(Image::new().set(
        "xlink:href",
        format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png)),
    ))
}

fn shapes(line: &Line, area: Area, color: &str) -> Group {
    let matrix = line
        .placement(area)
        .map(|number| number.to_string())
        .join(" ");
    let mut group = Group::new()
        .set("transform", format!("matrix({matrix})"))
        .set("fill", color);
    // The start, the size and the letters of each run in one size.
    let mut runs = Vec::<([f32; 2], f32, String)>::new();
    for shape in &line.shapes {
        match *shape {
            Shape::Letter { letter, at, size } => match runs.last_mut() {
                Some(run) if run.1 == size => run.2.push(letter),
                _ => runs.push((at, size, letter.into())),
            },
            Shape::Segment {
                ends: [[x1, y1], [x2, y2]],
                width,
            } => {
                let segment = Segment::new()
                    .set("x1", x1)
                    .set("y1", y1)
                    .set("x2", x2)
                    .set("y2", y2);
                group.append(
                    segment
                        .set("stroke", color)
                        .set("stroke-width", width)
                        .set("stroke-linecap", "round"),
                );
            }
            Shape::Ring {
                center: [x, y],
                radius,
                width,
            } => {
                let circle = Circle::new()
                    .set("cx", x)
                    .set("cy", y)
                    .set("r", radius)
                    .set("fill", "none");
                group.append(circle.set("stroke", color).set("stroke-width", width));
            }
        }
    }
    if !runs.is_empty() {
        let span = |([x, y], size, letters): ([f32; 2], f32, String)| {
            // SVG drops a space that starts a span.
            let letters = letters
                .strip_prefix(' ')
                .map_or(letters.clone(), |rest| format!("\u{a0}{rest}"));
            TSpan::new(letters)
                .set("x", x)
                .set("y", y)
                .set("font-size", size)
        };
        group.append(runs.into_iter().map(span).fold(Text::new(""), Text::add));
    }
    group
}

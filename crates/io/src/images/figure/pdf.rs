//! A page as PDF, with the letters that it uses of the built-in font.

use std::io::Write;

use ab_glyph::Font;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use pdf_writer::types::{CidFontType, FontFlags, LineCapStyle, SystemInfo, UnicodeCmap};
use pdf_writer::{Content, Filter, Finish, Name, Pdf, Rect, Ref, Str};
use subsetter::GlyphRemapper;

use super::page::{Line, Mark, Page, Shape};
use super::text::Typeface;
use crate::{Error, Result};

const FONT: Name = Name(b"Font");

/// The name of a subset of a font starts with six capitals.
const FONT_NAME: Name = Name(b"LABELS+DejaVuSans");

const OWN_CODES: SystemInfo = SystemInfo {
    registry: Str(b"Adobe"),
    ordering: Str(b"Identity"),
    supplement: 0,
};

/// How far a Bézier curve's control points lie along the tangents of a quarter of the unit circle.
const KAPPA: f32 = 0.552_284_8;

fn deflated(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    (encoder.write_all(bytes).and_then(|()| encoder.finish()))
        .map_err(|error| Error::invalid(error.to_string()))
}

fn shares(color: [u8; 3]) -> [f32; 3] {
    color.map(|part| f32::from(part) / 255.0)
}

pub fn encode(page: &Page) -> Result<Vec<u8>> {
    let (mut pdf, mut content, mut next) = (Pdf::new(), Content::new(), Ref::new(1));
    let (sheet, scale) = (page.sheet(), page.points_per_pixel());
    // From here on lengths are the page's pixels, with y down.
    content.transform([
        scale,
        0.0,
        0.0,
        -scale,
        -scale * sheet.corner[0] as f32,
        scale * sheet.end(1) as f32,
    ]);
    let (mut letters, mut images, mut opacities) = (Vec::new(), Vec::new(), Vec::new());
    for (area, mark) in &page.marks {
        let ([x, y], [width, height]) = (
            area.corner.map(|at| at as f32),
            area.size.map(|side| side as f32),
        );
        let id = next.bump();
        let name = format!("Mark{}", id.get());
        content.save_state();
        match mark {
            Mark::Fill(color, opacity) => {
                if *opacity < 1.0 {
                    pdf.ext_graphics(id).non_stroking_alpha(*opacity);
                    content.set_parameters(Name(name.as_bytes()));
                    opacities.push((name, id));
                }
                let [red, green, blue] = shares(*color);
                content
                    .set_fill_rgb(red, green, blue)
                    .rect(x, y, width, height)
                    .fill_nonzero();
            }
            Mark::Text(color, line) => {
                let [red, green, blue] = shares(*color);
                content
                    .set_fill_rgb(red, green, blue)
                    .set_stroke_rgb(red, green, blue);
                draw(content.transform(line.placement(*area)), line, &mut letters);
            }
            Mark::Picture(picture) => {
                let bytes = deflated(picture.pixels.as_flattened())?;
                let mut image = pdf.image_xobject(id, &bytes);
                image.filter(Filter::FlateDecode);
                image
                    .width(picture.width as i32)
                    .height(picture.height as i32)
                    .bits_per_component(8);
                image.color_space().device_rgb();
                content
                    .transform([width, 0.0, 0.0, -height, x, y + height])
                    .x_object(Name(name.as_bytes()));
                images.push((name, id));
            }
            Mark::Blank => {}
        }
        content.restore_state();
    }

    let font = embed_font(&mut pdf, &mut next, &letters)?;
    let [catalog, tree, own, stream] = [(); 4].map(|()| next.bump());
    pdf.catalog(catalog).pages(tree);
    pdf.pages(tree).kids([own]).count(1);
    pdf.stream(stream, &deflated(&content.finish())?)
        .filter(Filter::FlateDecode);
    let ([width, height], mut own) = (sheet.size.map(|side| scale * side as f32), pdf.page(own));
    own.parent(tree)
        .media_box(Rect::new(0.0, 0.0, width, height))
        .contents(stream);
    let mut resources = own.resources();
    resources.fonts().pair(FONT, font);
    resources
        .x_objects()
        .pairs(images.iter().map(|(name, id)| (Name(name.as_bytes()), *id)));
    resources.ext_g_states().pairs(
        opacities
            .iter()
            .map(|(name, id)| (Name(name.as_bytes()), *id)),
    );
    resources.finish();
    own.finish();
    Ok(pdf.finish())
}

/// A letter's code is 1 plus its place among the `letters`, which grow as needed.
fn draw(content: &mut Content, line: &Line, letters: &mut Vec<char>) {
    content.set_line_cap(LineCapStyle::RoundCap);
    for shape in &line.shapes {
        match *shape {
            Shape::Letter {
                letter,
                at: [x, y],
                size,
            } => {
                let place = letters
                    .iter()
                    .position(|&known| known == letter)
                    .unwrap_or_else(|| {
                        letters.push(letter);
                        letters.len() - 1
                    });
                content
                    .begin_text()
                    .set_font(FONT, size)
                    .set_text_matrix([1.0, 0.0, 0.0, -1.0, x, y]);
                content
                    .show(Str(&(place as u16 + 1).to_be_bytes()))
                    .end_text();
            }
            Shape::Segment {
                ends: [[x1, y1], [x2, y2]],
                width,
            } => {
                content
                    .set_line_width(width)
                    .move_to(x1, y1)
                    .line_to(x2, y2)
                    .stroke();
            }
            Shape::Ring {
                center: [x, y],
                radius,
                width,
            } => {
                content.set_line_width(width).move_to(x + radius, y);
                for [u, v] in [[radius, 0.0], [0.0, radius], [-radius, 0.0], [0.0, -radius]] {
                    let (near, far) = (
                        [u - KAPPA * v, v + KAPPA * u],
                        [KAPPA * u - v, KAPPA * v + u],
                    );
                    content.cubic_to(
                        x + near[0],
                        y + near[1],
                        x + far[0],
                        y + far[1],
                        x - v,
                        y + u,
                    );
                }
                content.close_and_stroke();
            }
        }
    }
}

/// With a table from codes to letters, so that the text can be searched and copied.
fn embed_font(pdf: &mut Pdf, next: &mut Ref, letters: &[char]) -> Result<Ref> {
    let Typeface(font) = Typeface::new()?;
    // A PDF measures glyphs in thousandths of the font's size.
    let unit = 1000.0 / font.units_per_em().unwrap_or(1000.0);
    let (mut kept, mut to_unicode) = (
        GlyphRemapper::new(),
        UnicodeCmap::new(Name(b"Letters"), OWN_CODES),
    );
    let (mut glyphs, mut widths) = (vec![0, 0], Vec::new());
    for (code, &letter) in (1..).zip(letters) {
        let glyph = font.glyph_id(letter);
        glyphs.extend(kept.remap(glyph.0).to_be_bytes());
        widths.push(unit * font.h_advance_unscaled(glyph));
        to_unicode.pair(code as u16, letter);
    }
    let subset = subsetter::subset(font.font_data(), 0, &kept)
        .map_err(|error| Error::invalid(format!("the built-in font is damaged: {error}")))?;

    let [whole, by_code, descriptor, file, glyph_table, unicode_table] =
        [(); 6].map(|()| next.bump());
    (pdf.type0_font(whole)
        .base_font(FONT_NAME)
        .encoding_predefined(Name(b"Identity-H")))
    .descendant_font(by_code)
    .to_unicode(unicode_table);
    (pdf.cid_font(by_code)
        .subtype(CidFontType::Type2)
        .base_font(FONT_NAME)
        .system_info(OWN_CODES))
    .font_descriptor(descriptor)
    .cid_to_gid_map_stream(glyph_table)
    .widths()
    .consecutive(1, widths);
    let (ascent, descent) = (
        unit * font.ascent_unscaled(),
        unit * font.descent_unscaled(),
    );
    (pdf.font_descriptor(descriptor)
        .name(FONT_NAME)
        .flags(FontFlags::SYMBOLIC))
    .bbox(Rect::new(0.0, descent, 1000.0, ascent))
    .italic_angle(0.0)
    .ascent(ascent)
    .descent(descent)
    .cap_height(ascent)
    .stem_v(80.0)
    .font_file2(file);
    (pdf.stream(file, &deflated(&subset)?)
        .filter(Filter::FlateDecode))
    .pair(Name(b"Length1"), subset.len() as i32);
    pdf.stream(glyph_table, &glyphs);
    pdf.cmap(unicode_table, &to_unicode.finish());
    Ok(whole)
}

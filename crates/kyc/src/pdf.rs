//! The PDF of an approved case. A character that the font cannot show is written as its code.

use backroom_model::{Error, Result};
use krilla::Document;
use krilla::geom::Point;
use krilla::metadata::Metadata;
use krilla::page::PageSettings;
use krilla::surface::Surface;
use krilla::text::{Font, TextDirection};
use rustybuzz::{Face, UnicodeBuffer};
use unicode_bidi::{Level, ParagraphBidiInfo};

use crate::model::{Approval, by_type};

/// A4, in points.
const PAGE: (f32, f32) = (595.0, 842.0);
const MARGIN: f32 = 56.0;
const LEADING: f32 = 1.35;

pub struct Pdf {
    pub bytes: Vec<u8>,
    /// How many characters are written as their codes.
    pub spelled_out: usize,
}

pub fn render(approval: &Approval) -> Result<Pdf> {
    let (regular, bold) = (Typeface::new(dejavu::sans::regular())?, Typeface::new(dejavu::sans::bold())?);
    let style = |typeface, size, space_before, is_heading| Style { typeface, size, space_before, is_heading };
    let [title, section, question] =
        [(18.0, 0.0), (13.0, 20.0), (10.0, 10.0)].map(|(size, space)| style(&bold, size, space, true));
    let [text, aside] = [(10.0, 2.0), (8.0, 16.0)].map(|(size, space)| style(&regular, size, space, false));

    let (mut layout, customer) =
        (Layout { pages: vec![Vec::new()], bottom: MARGIN, spelled_out: 0 }, &approval.customer);
    let name = format!("Due diligence {}", approval.case);
    layout.add(title, &name);
    layout.add(section, &customer.name);
    layout.add(
        text,
        &format!("Customer {}: {}, {}, {} risk", customer.id, customer.kind, customer.country, customer.risk),
    );
    customer.group.iter().for_each(|group| layout.add(text, &format!("Group: {group}")));
    layout.add(text, &format!("Approved: {}", approval.at.format("%F %R UTC")));
    layout.add(text, &format!("Regulations: {}", approval.hash));
    for (kyc_type, items) in by_type(&approval.questions) {
        layout.add(section, kyc_type);
        for item in items {
            layout.add(question, &item.question);
            layout.add(text, item.answer.as_deref().unwrap_or_default());
        }
    }
    if layout.spelled_out > 0 {
        layout.add(aside, "A code such as [U+4E2D] stands for the Unicode character of that number, which this font cannot show.");
    }

    let mut document = Document::new();
    document.set_metadata(Metadata::new().title(name));
    for (index, lines) in layout.pages.iter().enumerate() {
        let mut page = document.start_page_with(
            PageSettings::from_wh(PAGE.0, PAGE.1).ok_or_else(|| Error::internal("the page has no size"))?,
        );
        let mut surface = page.surface();
        let footer = format!("{}, page {} of {}", approval.case, index + 1, layout.pages.len());
        lines
            .iter()
            .chain([&Line { style: aside, baseline: PAGE.1 - MARGIN / 2.0, text: footer }])
            .for_each(|line| line.draw(&mut surface));
    }
    let bytes = document
        .finish()
        .map_err(|cause| Error::internal(format!("the PDF could not be written: {cause:?}")))?;
    Ok(Pdf { bytes, spelled_out: layout.spelled_out })
}

struct Typeface {
    font: Font,
    face: Face<'static>,
}

impl Typeface {
    fn new(data: &'static [u8]) -> Result<Self> {
        let both = Font::new(data.into(), 0).zip(Face::from_slice(data, 0));
        both.map(|(font, face)| Self { font, face }).ok_or_else(|| Error::internal("the font cannot be read"))
    }

    /// The marks that override the direction of text would show an answer as another.
    fn can_show(&self, letter: char) -> bool {
        !letter.is_control()
            && !matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
            && self.face.glyph_index(letter).is_some()
    }
}

#[derive(Clone, Copy)]
struct Style<'a> {
    typeface: &'a Typeface,
    size: f32,
    space_before: f32,
    is_heading: bool,
}

impl Style<'_> {
    fn points(self, units: i32) -> f32 {
        units as f32 * self.size / self.typeface.font.units_per_em()
    }

    /// Greedily, at the last place that allows it, or else inside a word that is wider than the page.
    fn wrap(self, paragraph: &str) -> Vec<&str> {
        let face = &self.typeface.face;
        let width_of = |letter| {
            self.points(
                face.glyph_index(letter).and_then(|glyph| face.glyph_hor_advance(glyph)).unwrap_or(0).into(),
            )
        };
        let mut breaks = unicode_linebreak::linebreaks(paragraph).map(|(place, _)| place).peekable();
        let (mut lines, mut start, mut last_break) = (Vec::new(), 0, 0);
        let (mut line_width, mut word_width) = (0.0, 0.0);
        for (place, letter) in paragraph.char_indices() {
            if breaks.next_if_eq(&place).is_some() {
                (last_break, word_width) = (place, 0.0);
            }
            let width = width_of(letter);
            if line_width + width > PAGE.0 - 2.0 * MARGIN && letter != ' ' {
                if last_break <= start {
                    (last_break, word_width) = (place, 0.0);
                }
                lines.push(&paragraph[start..last_break]);
                (start, line_width) = (last_break, word_width);
            }
            (line_width, word_width) = (line_width + width, word_width + width);
        }
        lines.push(&paragraph[start..]);
        lines
    }
}

struct Line<'a> {
    style: Style<'a>,
    baseline: f32,
    text: String,
}

impl Line<'_> {
    fn draw(&self, surface: &mut Surface) {
        let Style { typeface, size, .. } = self.style;
        let (levels, runs) =
            ParagraphBidiInfo::new(&self.text, Some(Level::ltr())).visual_runs(0..self.text.len());
        let mut left = MARGIN;
        for run in runs {
            let direction = if levels[run.start].is_rtl() {
                TextDirection::RightToLeft
            } else {
                TextDirection::LeftToRight
            };
            let (text, mut buffer) = (&self.text[run], UnicodeBuffer::new());
            surface.draw_text(
                Point::from_xy(left, self.baseline),
                typeface.font.clone(),
                size,
                text,
                false,
                direction,
            );
            buffer.push_str(text);
            left += self.style.points(
                rustybuzz::shape(&typeface.face, &[], buffer)
                    .glyph_positions()
                    .iter()
                    .map(|glyph| glyph.x_advance)
                    .sum(),
            );
        }
    }
}

struct Layout<'a> {
    pages: Vec<Vec<Line<'a>>>,
    /// How far down the last page is filled.
    bottom: f32,
    spelled_out: usize,
}

impl<'a> Layout<'a> {
    fn add(&mut self, style: Style<'a>, text: &str) {
        self.bottom += style.space_before;
        // A heading has room for what follows it.
        let reserve = if style.is_heading { style.size * 3.5 } else { 0.0 };
        for paragraph in text.lines() {
            let shown = self.shown(style, paragraph);
            for line in style.wrap(&shown) {
                self.bottom += style.size * LEADING;
                if self.bottom + reserve > PAGE.1 - MARGIN {
                    self.pages.push(Vec::new());
                    self.bottom = MARGIN + style.size * LEADING;
                }
                if let Some(page) = self.pages.last_mut().filter(|_| !line.is_empty()) {
                    page.push(Line { style, baseline: self.bottom, text: line.to_owned() });
                }
            }
        }
    }

    fn shown(&mut self, style: Style, paragraph: &str) -> String {
        let mut shown = String::new();
        for letter in paragraph.replace('\t', "    ").chars() {
            if style.typeface.can_show(letter) {
                shown.push(letter);
            } else {
                shown += &format!("[U+{:04X}]", u32::from(letter));
                self.spelled_out += 1;
            }
        }
        shown
    }
}

//! PNG: a column of a 2-dimensional lattice as a picture, with y up as on the page.
//!
//! Pixels cannot hold a float's bits. Where they lose any, the words go in a private chunk too, which counts only as
//! long as it still gives the picture's pixels.

use std::io::{self, Cursor, Write};

use lusine_compiler::program::{Type, bits_of};
use lusine_runtime::Result;
use png::chunk::ChunkType;
use png::{BitDepth, ColorType, Decoder, Encoder, Info, Transformations};

use crate::cell::Cell;
use crate::intake::Intake;
use crate::piece::Piece;
use crate::target::{Leaf, Target};

/// By the case of its letters: ancillary, private, and to be dropped by any editor that changes the pixels.
const WORDS: [u8; 4] = *b"luSN";
/// The keyword of the text that gives the values of black and of white.
const RANGE: &str = "lusine range";

/// The samples of a picture, in the order of the lattice's cells.
#[derive(PartialEq)]
struct Picture {
    channels: usize,
    /// The level of white.
    top: u16,
    levels: Vec<u16>,
    /// The values of black and of white, unless they are the usual ones.
    range: Option<(f64, f64)>,
}

pub(crate) fn write(target: &Target, words: &[u32], out: &mut dyn Write) -> io::Result<()> {
    let (leaf, sides, picture) = (&target.leaves[0], target.sides(), Picture::of(target, words));
    let mut encoder = Encoder::new(out, sides[0], sides[1]);
    encoder.set_color([ColorType::Grayscale, ColorType::Rgb, ColorType::Rgba][picture.channels.saturating_sub(2)]);
    encoder.set_depth(if picture.top == u16::MAX { BitDepth::Sixteen } else { BitDepth::Eight });
    if let Some((low, high)) = picture.range {
        encoder.add_text_chunk(RANGE.to_owned(), format!("{low:?} {high:?}"))?;
    }
    let mut writer = encoder.write_header()?;
    let from_the_top = picture.levels.chunks(sides[0] as usize * picture.channels).rev().flatten();
    let bytes = from_the_top.flat_map(|level| level.to_be_bytes().into_iter().skip(usize::from(picture.top < 256)));
    writer.write_image_data(&bytes.collect::<Vec<_>>())?;
    let is_kept = |(&level, words)| bits_for(leaf, picture.value(leaf, f64::from(level))) == bits_of(words);
    if !picture.levels.iter().zip(words.chunks(leaf.width())).all(is_kept) {
        for words in words.chunks(1 << 24) {
            writer.write_chunk(ChunkType(WORDS), &Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())))?;
        }
    }
    Ok(writer.finish()?)
}

pub(crate) fn read(mut intake: Intake, bytes: &[u8]) -> Result<Piece> {
    let (target, picture) = (intake.target, decode(intake.target, bytes).map_err(|cause| intake.refuse(cause))?);
    let (mut leaf, width, cells) = (target.leaves[0].clone(), target.leaves.len(), target.declared().capacity as usize);
    let is_exact = |words: &Vec<u32>| words.len() == cells * target.width() && Picture::of(target, words) == picture;
    let exact = Some(stored_words(bytes)).filter(|words| leaf.given.is_none() && is_exact(words));
    leaf.unit = leaf.given.clone().unwrap_or(leaf.unit);
    let leaf = &leaf;
    if picture.range.is_none() && width == 1 && leaf.scalar.precision().is_some() {
        let white = format!("1 {}", leaf.unit.name);
        let advice = format!("if it was saved from a run and then edited, the editor dropped its text `{RANGE}`");
        intake.warn(format_args!("it gives no range, so black is 0 and white is {}; {advice}", white.trim_end()));
    }
    intake.all_columns(None).map_err(|cause| intake.refuse(cause))?;
    for (index, (row, column)) in (0..cells * width).map(|index| (index / width, index % width)).enumerate() {
        let pixel = &picture.levels[row * picture.channels..][..picture.channels];
        let bits = exact.as_ref().map_or_else(
            || bits_for(leaf, picture.value(leaf, picture.level(pixel, column, width))),
            |words| bits_of(&words[index * leaf.width()..][..leaf.width()]),
        );
        match leaf.scalar.precision() {
            Some(precision) => intake.put_bits(column, row, precision.bits(precision.of_bits(bits))),
            None => intake.put_element(column, row, Cell::Integer((bits as i32).into()))?,
        }
    }
    intake.finish(cells)
}

impl Picture {
    /// Colours and bools are drawn from 0 to 1, small whole numbers as they are, and all else from least to greatest.
    fn of(target: &Target, words: &[u32]) -> Self {
        let (leaf, channels) = (&target.leaves[0], target.leaves.len());
        let is_float = leaf.scalar.precision().is_some();
        let values = words.chunks(leaf.width()).map(|words| leaf.number(words));
        let finite = values.clone().filter(|value| value.is_finite());
        let (low, high) = finite
            .fold(None, |range, value| {
                range.map_or(Some((value, value)), |(low, high): (f64, f64)| Some((low.min(value), high.max(value))))
            })
            .unwrap_or_default();
        let (top, range) = match () {
            () if channels > 1 => (255, None),
            () if is_float || low < 0.0 || high > 65535.0 => (u16::MAX, Some((low, high))),
            () => (if high > 255.0 { u16::MAX } else { 255 }, None),
        };
        let mut picture = Self { channels, top, levels: Vec::new(), range };
        let (black, white) = picture.black_and_white(leaf);
        let level = |value: f64| (((value - black) / (white - black)).clamp(0.0, 1.0) * f64::from(top)).round() as u16;
        picture.levels = values.map(level).collect();
        picture
    }

    fn black_and_white(&self, leaf: &Leaf) -> (f64, f64) {
        let is_share = matches!(leaf.scalar, Type::Float(_) | Type::Double(_) | Type::Bool);
        self.range.unwrap_or((0.0, if is_share { 1.0 } else { self.top.into() }))
    }

    fn value(&self, leaf: &Leaf, level: f64) -> f64 {
        let (black, white) = self.black_and_white(leaf);
        black + (white - black) * (level / f64::from(self.top))
    }

    /// A pixel's level in one of the `wanted` channels: grey from colour by Rec. 709, and opaque if it has no alpha.
    fn level(&self, pixel: &[u16], channel: usize, wanted: usize) -> f64 {
        match (pixel, channel) {
            (&[red, green, blue, ..], _) if wanted == 1 && !(red == green && green == blue) => {
                0.2126 * f64::from(red) + 0.7152 * f64::from(green) + 0.0722 * f64::from(blue)
            }
            (&[_, alpha] | &[_, _, _, alpha], 3) => alpha.into(),
            (_, 3) => self.top.into(),
            (&[grey] | &[grey, _], _) => grey.into(),
            _ => pixel[channel].into(),
        }
    }
}

fn bits_for(leaf: &Leaf, value: f64) -> u64 {
    match leaf.scalar.precision() {
        Some(precision) => precision.bits(leaf.unit.to_si(value, precision)),
        None => (value.round() as i32 as u32).into(),
    }
}

/// The error is the cause, for the user.
fn decode(target: &Target, bytes: &[u8]) -> std::result::Result<Picture, String> {
    let damaged = |error: png::DecodingError| format!("it is not a whole PNG file ({error})");
    let open = |transformations| {
        let mut decoder = Decoder::new(Cursor::new(bytes));
        decoder.set_transformations(transformations);
        decoder.read_info().map_err(damaged)
    };
    let mut reader = open(Transformations::IDENTITY)?;
    let has_labels = has_labels(target, reader.info());
    if !has_labels {
        reader = open(Transformations::EXPAND)?;
    }
    let ((width, height), sides, name) = (reader.info().size(), target.sides(), &target.declared().name);
    if [width, height] != sides[..] {
        return Err(format!("it is {width}x{height} pixels, but `{name}` is {}x{} cells", sides[0], sides[1]));
    }
    let mut samples = vec![0; reader.output_buffer_size().ok_or("it is too large")?];
    let frame = reader.next_frame(&mut samples).map_err(damaged)?;
    let (bits, count) = (frame.bit_depth as usize, width as usize * frame.color_type.samples());
    let level = |line: &[u8], at: usize| match bits {
        16 => u16::from_be_bytes([line[2 * at], line[2 * at + 1]]),
        _ => u16::from(line[at * bits / 8]) >> (8 - bits - at * bits % 8) & ((1 << bits) - 1),
    };
    let lines = samples[..frame.buffer_size()].chunks(frame.line_size).rev();
    let levels = lines.flat_map(|line| (0..count).map(move |at| level(line, at))).collect();
    // An editor may move a text after the pixels. Damage there costs only the text.
    let _ = reader.finish();
    let (top, range) = (if bits == 16 { u16::MAX } else { 255 }, range(reader.info()));
    Ok(Picture { channels: frame.color_type.samples(), top, levels, range: range.filter(|_| !has_labels) })
}

/// Whether the positions in a palette are the values. A palette of greys is how optimisers store grey levels.
fn has_labels(target: &Target, info: &Info) -> bool {
    let Some(palette) = info.palette.as_deref().filter(|_| info.color_type == ColorType::Indexed) else { return false };
    let is_grey = |colour: &[u8]| colour.iter().all(|level| *level == colour[0]);
    match target.leaves[0].scalar {
        Type::Enum(id) if palette.iter().any(|&level| usize::from(level) >= target.program.enums[id].members.len()) => {
            true
        }
        Type::Integer | Type::Enum(_) | Type::Relation(_) => !palette.chunks(3).all(is_grey),
        _ => false,
    }
}

/// An editor may keep the text as any of the three kinds.
fn range(info: &Info) -> Option<(f64, f64)> {
    let plain = info.uncompressed_latin1_text.iter().filter(|it| it.keyword == RANGE).map(|it| it.text.clone());
    let compressed = info.compressed_latin1_text.iter().filter(|it| it.keyword == RANGE).flat_map(|it| it.get_text());
    let unicode = info.utf8_text.iter().filter(|it| it.keyword == RANGE).flat_map(|it| it.get_text());
    let text = plain.chain(compressed).chain(unicode).next()?;
    let (low, high) = text.split_once(' ')?;
    low.parse().ok().zip(high.parse().ok())
}

/// The words in the private chunks, which the decoder passes over. A chunk is a length, a type, data and a checksum.
fn stored_words(file: &[u8]) -> Vec<u32> {
    let (mut words, mut rest) = (Vec::new(), file.get(8..).unwrap_or_default());
    while let Some((length, after)) = rest.split_first_chunk()
        && let Some((chunk, after)) = after.split_at_checked(4 + u32::from_be_bytes(*length) as usize)
        && let Some((checksum, after)) = after.split_first_chunk()
    {
        if let Some(data) = chunk.strip_prefix(&WORDS)
            && crc32fast::hash(chunk) == u32::from_be_bytes(*checksum)
        {
            words.extend(data.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
        }
        rest = after;
    }
    words
}

//! PNG: a column of a 2-dimensional lattice as a picture, with y up as on the page.
//!
//! Pixels cannot hold a float's bits. Where they lose any, the words go in a private chunk too, which counts only as
//! long as it still gives the picture's pixels.

use std::io::{self, Cursor, Write};

use lusine_compiler::program::{Type, bits_of};
use lusine_runtime::Result;
use lusine_runtime::internal::pieces;
use png::chunk::ChunkType;
use png::{BitDepth, ColorType, Decoder, Encoder, Info, Transformations};

use crate::cell::Cell;
use crate::intake::Intake;
use crate::piece::Piece;
use crate::stream::{Scratch, scratch};
use crate::target::{Leaf, Target};
use crate::words::Words;

/// By the case of its letters: ancillary, private, and to be dropped by any editor that changes the pixels.
const WORDS: [u8; 4] = *b"luSN";
/// The keyword of the text that gives the values of black and of white.
const RANGE: &str = "lusine range";
/// The most words in one private chunk.
const CHUNK_WORDS: usize = 1 << 24;

/// How a picture's levels stand for values.
#[derive(PartialEq)]
struct Scale {
    channels: usize,
    /// The level of white.
    top: u16,
    /// The values of black and of white, unless they are the usual ones.
    range: Option<(f64, f64)>,
}

/// A picture that has been decoded.
struct Picture {
    scale: Scale,
    /// Its lines from the top, each of `line_bytes`, which have `along` samples of so many `bits`.
    samples: Scratch,
    line_bytes: usize,
    along: usize,
    bits: usize,
}

pub(crate) fn write(mut words: Words, out: &mut dyn Write) -> io::Result<()> {
    let (target, mut extremes) = (words.target, None);
    let (leaf, sides) = (&target.leaves[0], target.sides());
    words.each_piece(|words| {
        extremes = words.chunks(leaf.width()).map(|words| leaf.number(words)).fold(extremes, widen);
        Ok(())
    })?;
    let scale = Scale::of(target, extremes);
    let mut encoder = Encoder::new(out, sides[0], sides[1]);
    encoder.set_color([ColorType::Grayscale, ColorType::Rgb, ColorType::Rgba][scale.channels.saturating_sub(2)]);
    encoder.set_depth(if scale.top == u16::MAX { BitDepth::Sixteen } else { BitDepth::Eight });
    if let Some((low, high)) = scale.range {
        encoder.add_text_chunk(RANGE.to_owned(), format!("{low:?} {high:?}"))?;
    }
    let (mut writer, is_exact);
    writer = encoder.write_header()?;
    if words.is_in_pieces() {
        let mut stream = writer.stream_writer_with_size(1 << 20)?;
        is_exact = write_samples(&mut words, &scale, &mut stream)?;
        stream.finish()?;
    } else {
        let mut samples = Vec::new();
        is_exact = write_samples(&mut words, &scale, &mut samples)?;
        writer.write_image_data(&samples)?;
    }
    if !is_exact {
        let mut chunk = Vec::new();
        words.each_piece(|words| {
            for word in words {
                if chunk.len() == 4 * CHUNK_WORDS {
                    writer.write_chunk(ChunkType(WORDS), &chunk)?;
                    chunk.clear();
                }
                chunk.extend(word.to_le_bytes());
            }
            Ok(())
        })?;
        writer.write_chunk(ChunkType(WORDS), &chunk)?;
    }
    Ok(writer.finish()?)
}

/// Writes the samples from the top, and says whether they keep every bit.
fn write_samples(words: &mut Words, scale: &Scale, out: &mut dyn Write) -> io::Result<bool> {
    let (target, mut is_exact) = (words.target, true);
    let (leaf, sides, width) = (&target.leaves[0], target.sides(), target.width());
    let (along, line_words) = (u64::from(sides[0]), sides[0] as usize * width);
    for lines in pieces(sides[1].into(), line_words).rev() {
        let (piece, mut bytes) = (words.read(0..width as u32, lines.start * along..lines.end * along)?, Vec::new());
        for words in piece.chunks(line_words).rev().flat_map(|line| line.chunks(leaf.width())) {
            let level = scale.level_of(leaf, leaf.number(words));
            is_exact = is_exact && bits_for(leaf, scale.value(leaf, level.into())) == bits_of(words);
            bytes.extend(&level.to_be_bytes()[usize::from(scale.top < 256)..]);
        }
        out.write_all(&bytes)?;
    }
    Ok(is_exact)
}

pub(crate) fn read(mut intake: Intake, bytes: &[u8]) -> Result<Piece> {
    let (target, picture) = (intake.target, decode(&intake, bytes).map_err(|cause| intake.refuse(cause))?);
    let (mut leaf, width, cells) = (target.leaves[0].clone(), target.leaves.len(), target.room as usize);
    let (scale, chunks) = (&picture.scale, private_chunks(bytes));
    let is_exact = leaf.given.is_none() && picture.is_of(target, &chunks);
    leaf.unit = leaf.given.clone().unwrap_or(leaf.unit);
    let (leaf, mut exact) = (&leaf, stored(if is_exact { &chunks } else { &[] }, leaf.width()));
    if scale.range.is_none() && width == 1 && leaf.scalar.precision().is_some() {
        let white = format!("1 {}", leaf.unit.name);
        let advice = format!("if it was saved from a run and then edited, the editor dropped its text `{RANGE}`");
        intake.warn(format_args!("it gives no range, so black is 0 and white is {}; {advice}", white.trim_end()));
    }
    intake.all_columns(None).map_err(|cause| intake.refuse(cause))?;
    let (mut levels, mut pixel) = (picture.levels(), [0; 4]);
    for row in 0..cells {
        pixel[..scale.channels].fill_with(|| levels.next().unwrap_or(0));
        for column in 0..width {
            let drawn = || bits_for(leaf, scale.value(leaf, scale.level(&pixel[..scale.channels], column, width)));
            let bits = exact.next().map_or_else(drawn, |words| bits_of(&words[..leaf.width()]));
            match leaf.scalar.precision() {
                Some(precision) => intake.put_bits(column, row, precision.bits(precision.of_bits(bits)))?,
                None => intake.put_element(column, row, Cell::Integer((bits as i32).into()))?,
            }
        }
    }
    intake.finish(cells)
}

impl Picture {
    /// The samples, in the order of the lattice's cells.
    fn levels(&self) -> impl Iterator<Item = u16> {
        let (bits, along) = (self.bits, self.along);
        let level = move |line: &[u8], at: usize| match bits {
            16 => u16::from_be_bytes([line[2 * at], line[2 * at + 1]]),
            _ => u16::from(line[at * bits / 8]) >> (8 - bits - at * bits % 8) & ((1 << bits) - 1),
        };
        self.samples.chunks(self.line_bytes).rev().flat_map(move |line| (0..along).map(move |at| level(line, at)))
    }

    /// Whether saving the words in these chunks would give this picture.
    fn is_of(&self, target: &Target, chunks: &[&[u8]]) -> bool {
        let leaf = &target.leaves[0];
        let numbers = || stored(chunks, leaf.width()).map(|words| leaf.number(&words[..leaf.width()]));
        chunks.iter().map(|chunk| chunk.len() / 4).sum::<usize>() == target.room as usize * target.width()
            && Scale::of(target, numbers().fold(None, widen)) == self.scale
            && numbers().map(|number| self.scale.level_of(leaf, number)).eq(self.levels())
    }
}

/// The least and the greatest finite number, with one more.
fn widen(extremes: Option<(f64, f64)>, number: f64) -> Option<(f64, f64)> {
    let (low, high) = extremes.unwrap_or((number, number));
    if number.is_finite() { Some((low.min(number), high.max(number))) } else { extremes }
}

impl Scale {
    /// Colours and bools are drawn from 0 to 1, small whole numbers as they are, and all else from least to greatest.
    fn of(target: &Target, extremes: Option<(f64, f64)>) -> Self {
        let (channels, is_float) = (target.leaves.len(), target.leaves[0].scalar.precision().is_some());
        let (top, range) = match extremes.unwrap_or_default() {
            _ if channels > 1 => (255, None),
            (low, high) if is_float || low < 0.0 || high > 65535.0 => (u16::MAX, Some((low, high))),
            (_, high) => (if high > 255.0 { u16::MAX } else { 255 }, None),
        };
        Self { channels, top, range }
    }

    fn level_of(&self, leaf: &Leaf, value: f64) -> u16 {
        let (black, white) = self.black_and_white(leaf);
        (((value - black) / (white - black)).clamp(0.0, 1.0) * f64::from(self.top)).round() as u16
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
fn decode(intake: &Intake, bytes: &[u8]) -> std::result::Result<Picture, String> {
    let target = intake.target;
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
    let length = reader.output_buffer_size().ok_or("it is too large")?;
    let mut samples =
        scratch(intake, length).map_err(|error| format!("its pixels find no room in a temporary file: {error}"))?;
    let frame = reader.next_frame(&mut samples).map_err(damaged)?;
    let (bits, channels) = (frame.bit_depth as usize, frame.color_type.samples());
    // An editor may move a text after the pixels. Damage there costs only the text.
    let _ = reader.finish();
    let (top, range) = (if bits == 16 { u16::MAX } else { 255 }, range(reader.info()));
    let scale = Scale { channels, top, range: range.filter(|_| !has_labels) };
    Ok(Picture { scale, samples, line_bytes: frame.line_size, along: width as usize * channels, bits })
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

/// The scalars, each of `width` words, that the private chunks hold.
fn stored(chunks: &[&[u8]], width: usize) -> impl Iterator<Item = [u32; 2]> {
    let mut words = chunks.iter().flat_map(|chunk| chunk.as_chunks().0).map(|&word| u32::from_le_bytes(word));
    std::iter::from_fn(move || Some([words.next()?, if width == 2 { words.next()? } else { 0 }]))
}

/// The data of the private chunks, which the decoder passes over. A chunk is a length, a type, data and a checksum.
fn private_chunks(file: &[u8]) -> Vec<&[u8]> {
    let (mut chunks, mut rest) = (Vec::new(), file.get(8..).unwrap_or_default());
    while let Some((length, after)) = rest.split_first_chunk()
        && let Some((chunk, after)) = after.split_at_checked(4 + u32::from_be_bytes(*length) as usize)
        && let Some((checksum, after)) = after.split_first_chunk()
    {
        if let Some(data) = chunk.strip_prefix(&WORDS)
            && crc32fast::hash(chunk) == u32::from_be_bytes(*checksum)
        {
            chunks.push(data);
        }
        rest = after;
    }
    chunks
}

//! The bytes around a snapshot's contents and words: a preamble that every version keeps, and a checksum.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use crc32fast::Hasher;

/// The high bit and the line feed show whether the file has been taken for text on its way.
const SIGNATURE: &[u8; 8] = b"\x89LUSINE\n";
/// The second format is the first with doubles.
const VERSION: u32 = 2;
const PREAMBLE: usize = 32;
const WORDS_AT_ONCE: usize = 1 << 16;

pub(super) struct FrameWriter<'w> {
    out: &'w mut dyn Write,
    checksum: Hasher,
}

impl<'w> FrameWriter<'w> {
    /// Writes all that comes before the words, of which there will be `words`.
    pub fn new(out: &'w mut dyn Write, version: u32, contents: &[u8], words: u64) -> io::Result<Self> {
        let lengths = [contents.len() as u64, words].map(u64::to_le_bytes);
        let preamble = [SIGNATURE.as_slice(), &version.to_le_bytes(), lengths.as_flattened()].concat();
        out.write_all(&preamble)?;
        out.write_all(&crc32fast::hash(&preamble).to_le_bytes())?;
        let mut writer = Self { out, checksum: Hasher::new() };
        writer.write_bytes(contents)?;
        Ok(writer)
    }

    pub fn write_words(&mut self, words: &[u32]) -> io::Result<()> {
        words.chunks(WORDS_AT_ONCE).try_for_each(|words| {
            let bytes: Vec<_> = words.iter().map(|word| word.to_le_bytes()).collect();
            self.write_bytes(bytes.as_flattened())
        })
    }

    pub fn finish(self) -> io::Result<()> {
        self.out.write_all(&self.checksum.finalize().to_le_bytes())?;
        self.out.flush()
    }

    fn write_bytes(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.checksum.update(bytes);
        self.out.write_all(bytes)
    }
}

/// The two parts of a snapshot whose checksums hold.
pub(super) struct Unframed {
    pub contents: Vec<u8>,
    /// Without those that were not wanted.
    pub words: Vec<u32>,
    /// The number of all its words.
    pub count: u64,
}

impl Unframed {
    /// Reads some of all the words again.
    pub fn read_again(&self, input: &mut (impl Read + Seek), first: u64, count: usize) -> io::Result<Vec<u32>> {
        let mut bytes = vec![0; 4 * count];
        input.seek(SeekFrom::Start((PREAMBLE + self.contents.len()) as u64 + 4 * first))?;
        input.read_exact(&mut bytes).map(|()| words_of(&bytes).collect())
    }
}

fn words_of(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word))
}

/// Memory is taken as bytes arrive, never on the word of a length. The error is the cause, for the user.
/// Given the contents and the number of words, `unwanted` lists in order the words that are only to be checked.
pub(super) fn read(
    input: &mut dyn Read,
    unwanted: impl FnOnce(&[u8], u64) -> Vec<Range<u64>>,
) -> Result<Unframed, String> {
    let (contents_length, word_count) = read_preamble(input)?;
    let whole = u128::from(contents_length) + 4 * u128::from(word_count) + PREAMBLE as u128 + 4;
    let mut so_far = PREAMBLE;
    let mut next = |length: u64| {
        let bytes = read_up_to(input, length)?;
        so_far += bytes.len();
        let cut_short = || format!("it is truncated: it has {so_far} of its {whole} bytes");
        if bytes.len() as u64 == length { Ok(bytes) } else { Err(cut_short()) }
    };
    let (contents, mut words, mut checksum) = (next(contents_length)?, Vec::new(), Hasher::new());
    checksum.update(&contents);
    let bounds = unwanted(&contents, word_count).into_iter().flat_map(|run| [(run.start, true), (run.end, false)]);
    let mut done = 0;
    for (end, is_wanted) in bounds.chain([(word_count, true)]) {
        while done < end {
            let bytes = next(4 * (end - done).min(WORDS_AT_ONCE as u64))?;
            checksum.update(&bytes);
            done += bytes.len() as u64 / 4;
            if is_wanted {
                words.extend(words_of(&bytes));
            }
        }
    }
    if next(4)? != checksum.finalize().to_le_bytes() {
        return Err("it is damaged: its checksum does not match its contents".to_owned());
    }
    Ok(Unframed { contents, words, count: word_count })
}

/// The length of the contents in bytes, and the number of words.
fn read_preamble(input: &mut dyn Read) -> Result<(u64, u64), String> {
    let bytes = read_up_to(input, PREAMBLE as u64)?;
    if bytes.iter().zip(SIGNATURE).any(|(found, wanted)| found != wanted) {
        return Err("it is not a lusine snapshot, or its first bytes are damaged".to_owned());
    }
    if bytes.len() < PREAMBLE {
        return Err(format!("it is truncated: it has only {} bytes", bytes.len()));
    }
    let number =
        |from: usize, to: usize| bytes[from..to].iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte));
    if number(28, 32) != u64::from(crc32fast::hash(&bytes[..28])) {
        return Err("it is damaged: the checksum of its first bytes does not match".to_owned());
    }
    match number(8, 12) {
        1 | 2 => Ok((number(12, 20), number(20, 28))),
        version => Err(format!("its format is version {version}, and this release of lusine reads up to {VERSION}")),
    }
}

fn read_up_to(input: &mut dyn Read, length: u64) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::with_capacity(length.min(4 * WORDS_AT_ONCE as u64) as usize);
    input.take(length).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    Ok(bytes)
}

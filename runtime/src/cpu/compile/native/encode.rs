//! The bytes of the x86-64 instructions that native code is made of, as Intel's manual (volume 2) gives them.

use crate::cpu::vector::Extension;

/// A general register. Only the first eight are used, so none needs a prefix.
#[derive(Clone, Copy)]
pub(super) enum General {
    Ax = 0,
    Cx = 1,
    Dx = 2,
    Bx = 3,
    Bp = 5,
    Si = 6,
    Di = 7,
}

/// `base + 4 * index + offset`.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub base: General,
    /// A general register, or in a gather a vector.
    pub index: Option<u8>,
    pub offset: i32,
}

/// The one operand of an instruction that may be in memory.
#[derive(Clone, Copy)]
pub(super) enum Location {
    Register(u8),
    Memory(Address),
    /// One word, for every lane. Only AVX-512 takes it in any instruction.
    Broadcast(Address),
}

impl From<General> for Location {
    fn from(register: General) -> Location {
        Location::Register(register as u8)
    }
}

impl From<Address> for Location {
    fn from(address: Address) -> Location {
        Location::Memory(address)
    }
}

/// An instruction on vectors. Most have the same code in AVX-512 and in AVX2.
#[derive(Clone, Copy)]
pub(super) struct Opcode {
    /// 0 for none, 1 for `66` and 2 for `F3`.
    prefix: u8,
    /// 1 for `0F`, 2 for `0F 38` and 3 for `0F 3A`.
    map: u8,
    code: u8,
    /// Whether its lanes have 64 bits.
    double: bool,
    /// Whether it takes whole vectors, and not their first four lanes.
    full_width: bool,
    immediate: Option<u8>,
    /// In AVX-512, the mask register that says which lanes it writes, or 0 for all.
    mask: u8,
}

impl Opcode {
    const fn new(prefix: u8, map: u8, code: u8) -> Opcode {
        Opcode { prefix, map, code, double: false, full_width: true, immediate: None, mask: 0 }
    }

    const fn on_doubles(self) -> Opcode {
        Opcode { double: true, ..self }
    }

    pub const fn with(self, immediate: u8) -> Opcode {
        Opcode { immediate: Some(immediate), ..self }
    }

    pub const fn under(self, mask: u8) -> Opcode {
        Opcode { mask, ..self }
    }
}

/// The instructions on vectors, by their mnemonics.
pub(super) mod vectors {
    use super::Opcode;

    pub const VMOVUPS: Opcode = Opcode::new(0, 1, 0x10);
    pub const VMOVUPS_STORE: Opcode = Opcode::new(0, 1, 0x11);
    pub const VMOVD_STORE: Opcode = Opcode { full_width: false, ..Opcode::new(1, 1, 0x7e) };
    pub const VPBROADCASTD: Opcode = Opcode::new(1, 2, 0x58);
    pub const VPBROADCASTQ: Opcode = Opcode::new(1, 2, 0x59).on_doubles();
    pub const VPGATHERDD: Opcode = Opcode::new(1, 2, 0x90);
    pub const VUNPCKLPS: Opcode = Opcode::new(0, 1, 0x14);
    pub const VUNPCKHPS: Opcode = Opcode::new(0, 1, 0x15);
    pub const VSHUFPS: Opcode = Opcode::new(0, 1, 0xc6);
    pub const VPSHUFD: Opcode = Opcode::new(1, 1, 0x70);

    pub const VADDPS: Opcode = Opcode::new(0, 1, 0x58);
    pub const VSUBPS: Opcode = Opcode::new(0, 1, 0x5c);
    pub const VMULPS: Opcode = Opcode::new(0, 1, 0x59);
    pub const VDIVPS: Opcode = Opcode::new(0, 1, 0x5e);
    pub const VMINPS: Opcode = Opcode::new(0, 1, 0x5d);
    pub const VMAXPS: Opcode = Opcode::new(0, 1, 0x5f);
    pub const VSQRTPS: Opcode = Opcode::new(0, 1, 0x51);
    pub const VROUNDPS: Opcode = Opcode::new(1, 3, 0x08);
    pub const VCVTDQ2PS: Opcode = Opcode::new(0, 1, 0x5b);
    pub const VCVTTPS2DQ: Opcode = Opcode::new(2, 1, 0x5b);
    pub const VCVTDQ2PD: Opcode = Opcode::new(2, 1, 0xe6);
    pub const VCVTTPD2DQ: Opcode = Opcode::new(1, 1, 0xe6).on_doubles();
    pub const VADDPD: Opcode = Opcode::new(1, 1, 0x58).on_doubles();
    pub const VSUBPD: Opcode = Opcode::new(1, 1, 0x5c).on_doubles();
    pub const VSQRTPD: Opcode = Opcode::new(1, 1, 0x51).on_doubles();
    pub const VROUNDPD: Opcode = Opcode::new(1, 3, 0x09).on_doubles();
    pub const VMULPD: Opcode = Opcode::new(1, 1, 0x59).on_doubles();
    pub const VDIVPD: Opcode = Opcode::new(1, 1, 0x5e).on_doubles();

    pub const VPADDD: Opcode = Opcode::new(1, 1, 0xfe);
    pub const VPSUBD: Opcode = Opcode::new(1, 1, 0xfa);
    pub const VPMULLD: Opcode = Opcode::new(1, 2, 0x40);
    pub const VPMINSD: Opcode = Opcode::new(1, 2, 0x39);
    pub const VPMINUD: Opcode = Opcode::new(1, 2, 0x3b);
    pub const VPMAXSD: Opcode = Opcode::new(1, 2, 0x3d);
    pub const VPAND: Opcode = Opcode::new(1, 1, 0xdb);
    pub const VPOR: Opcode = Opcode::new(1, 1, 0xeb);
    pub const VPXOR: Opcode = Opcode::new(1, 1, 0xef);
    pub const VPSLLVD: Opcode = Opcode::new(1, 2, 0x47);
    pub const VPSRLVD: Opcode = Opcode::new(1, 2, 0x45);
    pub const VPSRAVD: Opcode = Opcode::new(1, 2, 0x46);

    pub const VCMPEQPS: Opcode = Opcode::new(0, 1, 0xc2).with(0);
    pub const VCMPLTPS: Opcode = VCMPEQPS.with(1);
    pub const VCMPLEPS: Opcode = VCMPEQPS.with(2);
    pub const VCMPORDPS: Opcode = VCMPEQPS.with(7);
    pub const VCMPGEPS: Opcode = VCMPEQPS.with(13);
    pub const VCMPEQPD: Opcode = Opcode::new(1, 1, 0xc2).on_doubles().with(0);

    // AVX-512 alone has these.
    pub const VPCMPD: Opcode = Opcode::new(1, 3, 0x1f);
    pub const VPCMPUD: Opcode = Opcode::new(1, 3, 0x1e);
    pub const VPTESTMD: Opcode = Opcode::new(1, 2, 0x27);
    pub const VPBLENDMD: Opcode = Opcode::new(1, 2, 0x64);
    pub const VPBLENDMQ: Opcode = VPBLENDMD.on_doubles();
    pub const VPERMT2D: Opcode = Opcode::new(1, 2, 0x7e);
    pub const VALIGND: Opcode = Opcode::new(1, 3, 0x03);
    pub const VINSERTI32X8: Opcode = Opcode::new(1, 3, 0x3a);

    // And these are used with AVX2 alone.
    pub const VPCMPEQD: Opcode = Opcode::new(1, 1, 0x76);
    pub const VPCMPGTD: Opcode = Opcode::new(1, 1, 0x66);
    pub const VPANDN: Opcode = Opcode::new(1, 1, 0xdf);
    pub const VTESTPS: Opcode = Opcode::new(1, 2, 0x0e);
    pub const VMOVMSKPS: Opcode = Opcode::new(0, 1, 0x50);
    pub const VBLENDVPS: Opcode = Opcode::new(1, 3, 0x4a);
    pub const VPERMD: Opcode = Opcode::new(1, 2, 0x36);
    pub const VPERM2I128: Opcode = Opcode::new(1, 3, 0x46);
    pub const VINSERTI128: Opcode = Opcode::new(1, 3, 0x38);
}

/// An instruction on AVX-512's masks of 16 lanes.
#[derive(Clone, Copy)]
pub(super) enum MaskOpcode {
    And = 0x41,
    AndNot = 0x42,
    Not = 0x44,
    Or = 0x45,
    Xor = 0x47,
    Move = 0x90,
    Store = 0x91,
    ToGeneral = 0x93,
    Test = 0x99,
}

/// An instruction on general registers. The register is the first operand, unless the name says otherwise.
#[derive(Clone, Copy)]
pub(super) enum Integer {
    Load,
    Store,
    LoadAddress,
    LoadExtended,
    Add,
    Subtract,
    Multiply,
    And,
    Or,
    Xor,
    Compare,
    LowestBit,
    LoadIf(Condition),
}

/// An instruction between a word and a constant.
#[derive(Clone, Copy)]
pub(super) enum Immediate {
    Add = 0,
    Subtract = 5,
    Compare = 7,
}

/// A shift of `eax` by `cl`.
#[derive(Clone, Copy)]
pub(super) enum Shift {
    Left = 4,
    RightLogical = 5,
    Right = 7,
}

#[derive(Clone, Copy)]
pub(super) enum Condition {
    Below = 0x2,
    NotBelow = 0x3,
    Equal = 0x4,
    NotEqual = 0x5,
    Less = 0xc,
    LessEqual = 0xe,
    Greater = 0xf,
}

#[derive(Clone, Copy)]
pub(super) struct Label(usize);

/// Whether it is in the cold section, and where.
type Position = (bool, usize);

/// Code in two sections: the usual path, and after it what is seldom run.
pub(super) struct Assembler {
    pub extension: Extension,
    sections: [Vec<u8>; 2],
    pub cold: bool,
    labels: Vec<Position>,
    /// The end of each jump, and its target.
    jumps: Vec<(Position, Label)>,
}

impl Assembler {
    pub fn new(extension: Extension) -> Assembler {
        Assembler { extension, sections: Default::default(), cold: false, labels: vec![], jumps: vec![] }
    }

    pub fn finish(self) -> Vec<u8> {
        let place = |(cold, offset): Position| offset + if cold { self.sections[0].len() } else { 0 };
        let mut code = self.sections.concat();
        for &(end, Label(label)) in &self.jumps {
            let distance = place(self.labels[label]).wrapping_sub(place(end)) as u32;
            code[place(end) - 4..place(end)].copy_from_slice(&distance.to_le_bytes());
        }
        code
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.sections[usize::from(self.cold)].extend(bytes);
    }

    fn position(&self) -> Position {
        (self.cold, self.sections[usize::from(self.cold)].len())
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(self.position());
        Label(self.labels.len() - 1)
    }

    pub fn place(&mut self, label: Label) {
        self.labels[label.0] = self.position();
    }

    pub fn jump(&mut self, to: Label) {
        self.bytes(&[0xe9, 0, 0, 0, 0]);
        self.jumps.push((self.position(), to));
    }

    pub fn jump_if(&mut self, condition: Condition, to: Label) {
        self.bytes(&[0x0f, 0x80 | condition as u8, 0, 0, 0, 0]);
        self.jumps.push((self.position(), to));
    }

    /// Saves `rbx` and `rbp`, as a function must.
    pub fn enter(&mut self) {
        self.bytes(&[0x53, 0x55]);
    }

    /// Restores them, clears the vectors' upper lanes, and returns.
    pub fn leave(&mut self) {
        self.bytes(&[0x5d, 0x5b, 0xc5, 0xf8, 0x77, 0xc3]);
    }

    /// The ModR/M byte and what follows it. Offsets always take 32 bits, which AVX-512 does not scale.
    fn operands(&mut self, register: u8, other: Location) {
        let register = (register & 7) << 3;
        let address = match other {
            Location::Register(other) => return self.bytes(&[0xc0 | register | other & 7]),
            Location::Memory(address) | Location::Broadcast(address) => address,
        };
        match address.index {
            None => self.bytes(&[0x80 | register | address.base as u8]),
            Some(index) => self.bytes(&[0x84 | register, 0x80 | (index & 7) << 3 | address.base as u8]),
        }
        self.bytes(&address.offset.to_le_bytes());
    }

    /// `register = first op other`, with a `first` of 0 where the instruction has none.
    pub fn vector(&mut self, opcode: Opcode, register: u8, first: u8, other: Location) {
        // The high bits of registers' numbers are spread over the prefix, inverted.
        let (x, b, index) = match other {
            Location::Register(other) => (other >> 4, other >> 3 & 1, 0),
            Location::Memory(address) | Location::Broadcast(address) => {
                let index = address.index.unwrap_or(0);
                (index >> 3 & 1, 0, index)
            }
        };
        let high = ((register >> 3 & 1) << 7 | x << 6 | b << 5) ^ 0xe0 | opcode.map;
        let (middle, full_width) = ((!first & 15) << 3 | opcode.prefix, u8::from(opcode.full_width));
        match self.extension {
            Extension::Avx2 => self.bytes(&[0xc4, high, middle | full_width << 2]),
            Extension::Avx512 => {
                let broadcast = u8::from(matches!(other, Location::Broadcast(_)));
                let last = full_width << 6 | broadcast << 4 | ((first | index) >> 4 ^ 1) << 3 | opcode.mask;
                self.bytes(&[0x62, high | !register & 16, u8::from(opcode.double) << 7 | middle | 4, last]);
            }
        }
        self.bytes(&[opcode.code]);
        self.operands(register, other);
        self.bytes(opcode.immediate.as_slice());
    }

    pub fn mask(&mut self, opcode: MaskOpcode, register: u8, first: Option<u8>, other: Location) {
        let operand = (!first.unwrap_or(0) & 15) << 3 | u8::from(first.is_some()) << 2;
        self.bytes(&[0xc5, 0x80 | operand, opcode as u8]);
        self.operands(register, other);
    }

    pub fn integer(&mut self, op: Integer, register: General, other: impl Into<Location>) {
        match op {
            Integer::Load => self.bytes(&[0x8b]),
            Integer::Store => self.bytes(&[0x89]),
            Integer::LoadAddress => self.bytes(&[0x48, 0x8b]),
            Integer::LoadExtended => self.bytes(&[0x48, 0x63]),
            Integer::Add => self.bytes(&[0x03]),
            Integer::Subtract => self.bytes(&[0x2b]),
            Integer::Multiply => self.bytes(&[0x0f, 0xaf]),
            Integer::And => self.bytes(&[0x23]),
            Integer::Or => self.bytes(&[0x0b]),
            Integer::Xor => self.bytes(&[0x33]),
            Integer::Compare => self.bytes(&[0x3b]),
            Integer::LowestBit => self.bytes(&[0x0f, 0xbc]),
            Integer::LoadIf(condition) => self.bytes(&[0x0f, 0x40 | condition as u8]),
        }
        self.operands(register as u8, other.into());
    }

    pub fn immediate(&mut self, op: Immediate, word: impl Into<Location>, constant: u32) {
        self.bytes(&[0x81]);
        self.operands(op as u8, word.into());
        self.bytes(&constant.to_le_bytes());
    }

    pub fn shift(&mut self, shift: Shift) {
        self.bytes(&[0xd3]);
        self.operands(shift as u8, General::Ax.into());
    }

    /// Makes `eax` 1 if the condition holds, and else 0.
    pub fn truth(&mut self, condition: Condition) {
        self.bytes(&[0x0f, 0x90 | condition as u8, 0xc0, 0x0f, 0xb6, 0xc0]);
    }

    /// Divides `rax` by `rcx`, which must not be 0, and leaves the remainder in `rdx`.
    pub fn divide(&mut self) {
        self.bytes(&[0x48, 0x99, 0x48, 0xf7, 0xf9]);
    }
}

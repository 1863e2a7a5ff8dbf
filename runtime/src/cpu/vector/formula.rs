//! The innermost interpreter: arithmetic on an accumulator of eight vectors that stays in the processor's registers.
//!
//! A step costs one load a vector and no store, and its dispatch is shared by all eight, so a formula runs nearly as
//! fast as compiled code. The loop must stay free of calls, or the accumulator would be spilled.

use fearless_simd::prelude::*;

use super::{Vectors, double, float, with_vectors};

const VECTORS: usize = 8;

/// The most lanes that a formula has in hand at once. It may read and write up to the next multiple of this.
pub const CHUNK: usize = VECTORS * 16;

#[derive(Clone, Copy)]
pub struct Step {
    pub action: Action,
    /// Whether `operand` is the number of a scalar, not of a register.
    pub uniform: bool,
    pub operand: u32,
    /// The register that a `Keep` tests, or a product's other factor.
    pub second: Option<u32>,
    /// The scalar with which a `Keep` compares.
    pub limit: u32,
}

/// What a step does to the accumulator, which is the left operand unless the name says otherwise.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Load,
    Store,
    /// Takes the operand where the second register is false.
    KeepIf,
    KeepUnless,
    KeepIfLess,
    KeepUnlessLess,
    KeepIfGreater,
    KeepUnlessGreater,
    KeepIfFloatLess,
    KeepUnlessFloatLess,
    KeepIfFloatGreater,
    KeepUnlessFloatGreater,

    FloatAdd,
    FloatSubtract,
    FloatSubtractFrom,
    FloatMultiply,
    /// Rounds the product first, as the language does.
    FloatAddProduct,
    FloatSubtractProduct,
    FloatDivide,
    FloatDivideInto,
    FloatMin,
    FloatMax,
    FloatLess,
    FloatLessEqual,
    FloatGreater,
    FloatGreaterEqual,
    FloatEqual,

    Add,
    Subtract,
    SubtractFrom,
    Multiply,
    Min,
    Max,
    ShiftLeft,
    ShiftRight,
    ShiftRightLogical,
    And,
    Or,
    Xor,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    Below,

    /// Makes whole doubles of half the accumulator's low words and the operand's high ones.
    ZipFirst,
    ZipSecond,
    /// The low words of the doubles in the accumulator and in the operand.
    UnzipLow,
    UnzipHigh,
    DoubleAdd,
    DoubleSubtract,
    DoubleMultiply,
    DoubleDivide,
    /// Gives a bool in each double's low word, as the next two do.
    DoubleLess,
    DoubleLessEqual,
    DoubleEqual,

    // These ignore their operand.
    DoubleSqrt,
    DoubleFloor,
    DoubleRound,
    FloatSquare,
    Floor,
    Ceil,
    Trunc,
    Round,
    Sqrt,
    ToFloat,
    ToInteger,
}

/// Where a register's lanes are.
#[derive(Clone, Copy)]
pub struct Place {
    pub start: *mut u32,
    /// All ones; or 0 if it holds only the lanes in hand, always at its start.
    pub advance: usize,
}

impl Vectors {
    /// Runs `steps` on the first `lanes` lanes.
    ///
    /// # Safety
    /// The steps must name only these scalars and places, with a second where the action has one. Each place must have
    /// room for the lanes, rounded up to a [`CHUNK`]: writable room, if it is stored.
    pub unsafe fn formula(self, steps: &[Step], scalars: &[u32], places: &[Place], lanes: usize) {
        // SAFETY: the caller's promise.
        with_vectors!(self; simd, BY_HAND => unsafe { run::<_, BY_HAND>(simd, steps, scalars, places, lanes) })
    }
}

#[inline(always)]
unsafe fn run<S: Simd, const BY_HAND: bool>(simd: S, steps: &[Step], scalars: &[u32], places: &[Place], lanes: usize) {
    let width = S::u32s::LEN;
    let (zero, one) = (S::u32s::splat(simd, 0), S::u32s::splat(simd, 1));
    let (holds, fails): (S::f64s, S::f64s) = (one.bitcast(), zero.bitcast());
    let mut held = [zero; VECTORS];
    let mut lane = 0;
    while lane < lanes {
        for step in steps {
            // SAFETY, for each of these macros: the caller's promise.
            macro_rules! address {
                ($register:expr) => {
                    unsafe {
                        let place = places.get_unchecked($register as usize);
                        std::hint::assert_unchecked(!place.start.is_null());
                        place.start.add(lane & place.advance)
                    }
                };
            }
            macro_rules! scalar {
                ($scalar:expr) => {
                    S::u32s::splat(simd, unsafe { *scalars.get_unchecked($scalar as usize) })
                };
            }
            macro_rules! load {
                ($address:expr, $index:expr) => {
                    S::u32s::from_slice(simd, unsafe {
                        std::slice::from_raw_parts($address.add($index * width), width)
                    })
                };
            }
            macro_rules! unary {
                ($ty:ident, |$a:ident| $result:expr) => {
                    unary!($ty, _index, |$a| $result)
                };
                ($ty:ident, $index:ident, |$a:ident| $result:expr) => {
                    for $index in 0..VECTORS {
                        let $a: S::$ty = held[$index].bitcast();
                        held[$index] = $result.bitcast();
                    }
                };
            }
            macro_rules! binary {
                ($ty:ident, |$a:ident, $b:ident| $result:expr) => {
                    binary!($ty, index, |$a, $b| $result)
                };
                ($ty:ident, $index:ident, |$a:ident, $b:ident| $result:expr) => {
                    if step.uniform {
                        let $b: S::$ty = scalar!(step.operand).bitcast();
                        unary!($ty, $index, |$a| $result)
                    } else {
                        let address = address!(step.operand);
                        unary!($ty, $index, |$a| {
                            let $b: S::$ty = load!(address, $index).bitcast();
                            $result
                        })
                    }
                };
            }
            // As `binary`, with the second register's lanes too.
            macro_rules! ternary {
                ($ty:ident, |$a:ident, $b:ident, $second:ident| $result:expr) => {{
                    let address = address!(step.second.unwrap_unchecked());
                    binary!($ty, index, |$a, $b| {
                        let $second: S::$ty = load!(address, index).bitcast();
                        $result
                    })
                }};
            }
            macro_rules! keep {
                ($ty:ident, $compare:ident, |$a:ident, $b:ident| $then:ident, $otherwise:ident) => {{
                    let limit: S::$ty = scalar!(step.limit).bitcast();
                    ternary!($ty, |$a, $b, tested| tested.$compare(limit).select($then, $otherwise))
                }};
            }
            match step.action {
                Action::Load => binary!(u32s, |_a, b| b),
                Action::Store => {
                    let address = address!(step.operand);
                    for (index, vector) in held.iter().enumerate() {
                        // SAFETY: the caller's promise.
                        vector
                            .store_slice(unsafe { std::slice::from_raw_parts_mut(address.add(index * width), width) });
                    }
                }
                Action::KeepIf => ternary!(u32s, |a, b, tested| tested.simd_eq(zero).select(b, a)),
                Action::KeepUnless => ternary!(u32s, |a, b, tested| tested.simd_eq(zero).select(a, b)),
                Action::KeepIfLess => keep!(i32s, simd_lt, |a, b| a, b),
                Action::KeepUnlessLess => keep!(i32s, simd_lt, |a, b| b, a),
                Action::KeepIfGreater => keep!(i32s, simd_gt, |a, b| a, b),
                Action::KeepUnlessGreater => keep!(i32s, simd_gt, |a, b| b, a),
                Action::KeepIfFloatLess => keep!(f32s, simd_lt, |a, b| a, b),
                Action::KeepUnlessFloatLess => keep!(f32s, simd_lt, |a, b| b, a),
                Action::KeepIfFloatGreater => keep!(f32s, simd_gt, |a, b| a, b),
                Action::KeepUnlessFloatGreater => keep!(f32s, simd_gt, |a, b| b, a),
                Action::FloatAddProduct => ternary!(f32s, |a, b, c| {
                    float::sum::<S, BY_HAND>(simd, a + float::multiply::<S, BY_HAND>(simd, b, c))
                }),
                Action::FloatSubtractProduct => ternary!(f32s, |a, b, c| {
                    float::sum::<S, BY_HAND>(simd, a - float::multiply::<S, BY_HAND>(simd, b, c))
                }),
                Action::FloatAdd => binary!(f32s, |a, b| float::sum::<S, BY_HAND>(simd, a + b)),
                Action::FloatSubtract => binary!(f32s, |a, b| float::sum::<S, BY_HAND>(simd, a - b)),
                Action::FloatSubtractFrom => binary!(f32s, |a, b| float::sum::<S, BY_HAND>(simd, b - a)),
                Action::FloatMultiply => binary!(f32s, |a, b| float::multiply::<S, BY_HAND>(simd, a, b)),
                Action::FloatDivide => binary!(f32s, |a, b| float::divide::<S, BY_HAND>(simd, a, b)),
                Action::FloatDivideInto => binary!(f32s, |a, b| float::divide::<S, BY_HAND>(simd, b, a)),
                Action::FloatMin => binary!(f32s, |a, b| float::min::<S>(a, b)),
                Action::FloatMax => binary!(f32s, |a, b| float::max::<S>(a, b)),
                Action::FloatLess => binary!(f32s, |a, b| a.simd_lt(b).select(one, zero)),
                Action::FloatLessEqual => binary!(f32s, |a, b| a.simd_le(b).select(one, zero)),
                Action::FloatGreater => binary!(f32s, |a, b| a.simd_gt(b).select(one, zero)),
                Action::FloatGreaterEqual => binary!(f32s, |a, b| a.simd_ge(b).select(one, zero)),
                Action::FloatEqual => binary!(f32s, |a, b| a.simd_eq(b).select(one, zero)),
                Action::Add => binary!(u32s, |a, b| a + b),
                Action::Subtract => binary!(u32s, |a, b| a - b),
                Action::SubtractFrom => binary!(u32s, |a, b| b - a),
                Action::Multiply => binary!(u32s, |a, b| a * b),
                Action::Min => binary!(i32s, |a, b| a.min(b)),
                Action::Max => binary!(i32s, |a, b| a.max(b)),
                Action::ShiftLeft => binary!(u32s, |a, b| a << (b & 31)),
                Action::ShiftRight => binary!(i32s, |a, b| a >> (b & 31)),
                Action::ShiftRightLogical => binary!(u32s, |a, b| a >> (b & 31)),
                Action::And => binary!(u32s, |a, b| a & b),
                Action::Or => binary!(u32s, |a, b| a | b),
                Action::Xor => binary!(u32s, |a, b| a ^ b),
                Action::Less => binary!(i32s, |a, b| a.simd_lt(b).select(one, zero)),
                Action::LessEqual => binary!(i32s, |a, b| a.simd_le(b).select(one, zero)),
                Action::Greater => binary!(i32s, |a, b| a.simd_gt(b).select(one, zero)),
                Action::GreaterEqual => binary!(i32s, |a, b| a.simd_ge(b).select(one, zero)),
                Action::Equal => binary!(u32s, |a, b| a.simd_eq(b).select(one, zero)),
                Action::Below => binary!(u32s, |a, b| a.simd_lt(b).select(one, zero)),
                Action::ZipFirst => binary!(u32s, |a, b| a.zip_low(b)),
                Action::ZipSecond => binary!(u32s, |a, b| a.zip_high(b)),
                Action::UnzipLow => binary!(u32s, |a, b| a.unzip_low(b)),
                Action::UnzipHigh => binary!(u32s, |a, b| a.unzip_high(b)),
                Action::DoubleAdd => binary!(f64s, |a, b| double::sum::<S, BY_HAND>(simd, a + b)),
                Action::DoubleSubtract => binary!(f64s, |a, b| double::sum::<S, BY_HAND>(simd, a - b)),
                Action::DoubleMultiply => binary!(f64s, |a, b| double::multiply::<S, BY_HAND>(simd, a, b)),
                Action::DoubleDivide => binary!(f64s, |a, b| double::divide::<S, BY_HAND>(simd, a, b)),
                Action::DoubleLess => binary!(f64s, |a, b| a.simd_lt(b).select(holds, fails)),
                Action::DoubleLessEqual => binary!(f64s, |a, b| a.simd_le(b).select(holds, fails)),
                Action::DoubleEqual => binary!(f64s, |a, b| a.simd_eq(b).select(holds, fails)),
                Action::DoubleSqrt => unary!(f64s, |a| a.sqrt()),
                Action::DoubleFloor => unary!(f64s, |a| a.floor()),
                Action::DoubleRound => unary!(f64s, |a| a.round_ties_even()),
                Action::FloatSquare => unary!(f32s, |a| float::multiply::<S, BY_HAND>(simd, a, a)),
                Action::Floor => unary!(f32s, |a| a.floor()),
                Action::Ceil => unary!(f32s, |a| a.ceil()),
                Action::Trunc => unary!(f32s, |a| a.trunc()),
                Action::Round => unary!(f32s, |a| a.round_ties_even()),
                Action::Sqrt => unary!(f32s, |a| a.sqrt()),
                Action::ToFloat => unary!(i32s, |a| a.to_float::<S::f32s>()),
                Action::ToInteger => unary!(f32s, |a| a.to_int_precise::<S::i32s>()),
            }
        }
        lane += VECTORS * width;
    }
}

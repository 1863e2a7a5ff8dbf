//! Numbers in binary, by the names that PLY and VTK give their types.

/// Takes one number off the start of some bytes, if they are enough.
type Reader = fn(&mut &[u8]) -> Option<f64>;

pub(crate) fn reader(ty: &str, is_big: bool) -> Option<Reader> {
    macro_rules! readers {
        ($($names:pat => $ty:ty),*) => {
            match (ty, is_big) {
                $(($names, false) => Some(|bytes| take(bytes).map(|taken| <$ty>::from_le_bytes(taken) as f64)),
                ($names, true) => Some(|bytes| take(bytes).map(|taken| <$ty>::from_be_bytes(taken) as f64)),)*
                _ => None,
            }
        };
    }
    readers! {
        "Int8" | "int8" | "char" => i8,
        "UInt8" | "uint8" | "uchar" => u8,
        "Int16" | "int16" | "short" => i16,
        "UInt16" | "uint16" | "ushort" => u16,
        "Int32" | "int32" | "int" => i32,
        "UInt32" | "uint32" | "uint" => u32,
        "Int64" | "int64" => i64,
        "UInt64" | "uint64" => u64,
        "Float32" | "float32" | "float" => f32,
        "Float64" | "float64" | "double" => f64
    }
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (taken, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*taken)
}

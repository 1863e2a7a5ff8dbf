//! A shader as SPIR-V in which every float sum and product is marked `NoContraction`.
//!
//! WGSL cannot forbid a driver to fuse or regroup, so its shaders spend an integer operation on hiding each result.
//! Vulkan can, at no cost. naga does not write the mark, so it is added to what naga writes.

use naga::back::{pipeline_constants, spv};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use spirv::{Decoration, Op};

use super::Arithmetic;

const HEADER_WORDS: usize = 5;

/// Compiles a shader's `source` for a Vulkan 1.1 device that has robust buffer access.
pub fn marked_spirv(source: &str, arithmetic: Arithmetic) -> Result<Vec<u32>, String> {
    let (module, info) = super::parse(source)?;
    let constants = arithmetic.overrides().map(|(name, value)| (name.to_owned(), value)).into_iter().collect();
    let (module, info) =
        pipeline_constants::process_overrides(&module, &info, None, &constants).map_err(|error| error.to_string())?;
    let options = spv::Options {
        lang_version: (1, 3),
        flags: spv::WriterFlags::empty(),
        bounds_check_policies: BoundsCheckPolicies { index: BoundsCheckPolicy::Restrict, ..Default::default() },
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
        force_loop_bounding: false,
        ..Default::default()
    };
    spv::write_vec(&module, &info, &options, None).map(mark).map_err(|error| error.to_string())
}

/// Each instruction's position, operation and operands.
fn instructions(words: &[u32]) -> impl Iterator<Item = (usize, Option<Op>, &[u32])> {
    let end = |at: usize| at + (words[at] >> 16) as usize;
    let starts = std::iter::successors(Some(HEADER_WORDS), move |at| Some(end(*at)).filter(|at| *at < words.len()));
    starts.map(move |at| (at, Op::from_u32(words[at] & 0xffff), &words[at + 1..end(at)]))
}

fn mark(mut words: Vec<u32>) -> Vec<u32> {
    let rounded = instructions(&words).filter(|(_, op, _)| matches!(op, Some(Op::FAdd | Op::FSub | Op::FMul)));
    let decoration = |result| [3 << 16 | Op::Decorate as u32, result, Decoration::NoContraction as u32];
    let marks: Vec<u32> = rounded.flat_map(|(.., operands)| decoration(operands[1])).collect();
    let (decorations, ..) = instructions(&words)
        .find(|(_, op, _)| matches!(op, Some(Op::Decorate | Op::MemberDecorate)))
        .expect("every shader has a binding, which is a decoration");
    words.splice(decorations..decorations, marks);
    words
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::probe;

    #[test]
    fn every_sum_and_product_is_marked_and_nothing_else() {
        let arithmetic = Arithmetic { marked: true, fused: true, ..Arithmetic::default() };
        let words = marked_spirv(&probe().source, arithmetic).unwrap();
        let (mut marked, mut rounded) = (Vec::new(), Vec::new());
        for (_, op, operands) in instructions(&words) {
            match (op.unwrap(), operands) {
                (Op::Decorate, [target, 42]) => marked.push(*target),
                (Op::FAdd | Op::FSub | Op::FMul, [_, result, _, _]) => rounded.push(*result),
                _ => {}
            }
        }
        assert!(rounded.len() > 10);
        assert_eq!(marked, rounded);
    }
}

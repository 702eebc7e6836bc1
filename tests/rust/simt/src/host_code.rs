//! Code that is written for an x86-64 processor. The host's own is the reference.

#![cfg(target_arch = "x86_64")]
// The intrinsics need only SSE2, and get pointers to locals.
#![allow(clippy::undocumented_unsafe_blocks, clippy::missing_transmute_annotations)]

use crate::{on_device, same_as_host, words};
use std::arch::x86_64::*;
use std::mem::transmute;

#[test]
fn sse2_on_integers() {
    let inputs = Vec::from_iter(words(1, 160).chunks(4).map(|w| [[w[0], w[1]], [w[2], w[3]]]));
    same_as_host(&inputs, |[a, b]| unsafe {
        let count = _mm_set_epi64x(-1, (a[0] % 70) as i64);
        let (x, y): (__m128i, __m128i) = (transmute(a), transmute(b));
        let (mut masked, mut streamed, mut sum) = (x, x, 0);
        _mm_maskmoveu_si128(y, x, (&raw mut masked).cast());
        _mm_stream_si128(&raw mut streamed, y);
        _mm_sfence();
        macro_rules! all {
            ($($both:ident)*; $($shift:ident)*) => {
                [$($both(x, y),)* $($shift(x, count),)* masked, streamed, _mm_srli_si128::<3>(x)]
            };
        }
        let vectors = all!(
            _mm_packs_epi16 _mm_packs_epi32 _mm_packus_epi16 _mm_avg_epu8 _mm_avg_epu16
            _mm_madd_epi16 _mm_mulhi_epi16 _mm_mulhi_epu16 _mm_mul_epu32 _mm_sad_epu8
            _mm_adds_epi8 _mm_subs_epu16 _mm_min_epu8 _mm_cmpgt_epi8 _mm_unpackhi_epi8;
            _mm_sll_epi16 _mm_sll_epi32 _mm_sll_epi64 _mm_srl_epi16 _mm_srl_epi32 _mm_srl_epi64
            _mm_sra_epi16 _mm_sra_epi32
        );
        let carries = [
            _addcarry_u64(a[1] as u8 & 2, a[0], b[0], &mut sum),
            _subborrow_u64(1, sum, b[1], &mut sum),
        ];
        (vectors.map(|v| transmute::<_, [u64; 2]>(v)), _mm_movemask_epi8(x), sum, carries)
    });
}

#[test]
fn sse2_on_floats() {
    let edges = [0.0, -0.0, 0.5, 2.5, -3.5, 2147483647.6, -2147483648.0, 1e19, f64::NAN, 1e300];
    let inputs = Vec::from_iter(edges.iter().flat_map(|&a| edges.map(|b| [a, b])));
    same_as_host(&inputs, |[a, b]| unsafe {
        // Which NaN a conversion gives differs.
        let narrow = |x: f64| if x.is_nan() { f32::NAN } else { x as f32 };
        let (x, y) = (_mm_set_ps(1.5, -7.0, narrow(b), narrow(a)), _mm_set1_ps(narrow(b)));
        let (p, q) = (_mm_set_pd(b, a), _mm_set1_pd(b));
        macro_rules! bits {
            ($($name:ident)*: $inputs:tt) => { [$(transmute::<_, [u64; 2]>($name $inputs)),*] };
        }
        // A GPU's minimum gives a NaN of its own.
        let lesser = bits!(_mm_min_ps _mm_max_ps _mm_min_ss _mm_max_ss: (x, y))
            .map(|v| transmute::<_, [f32; 4]>(v).map(|v| if v.is_nan() { 1 } else { v.to_bits() }));
        let masks = bits!(_mm_cmplt_ps _mm_cmpge_ps _mm_cmpneq_ps _mm_cmpnle_ps _mm_cmpunord_ps
            _mm_cmpeq_ss _mm_cmpgt_ss: (x, y));
        let singles = (lesser, masks);
        let doubles = bits!(_mm_min_pd _mm_max_pd _mm_max_sd _mm_cmple_pd _mm_cmpord_sd: (p, q));
        let whole = [
            bits!(_mm_cvtps_epi32 _mm_cvttps_epi32: (x)),
            bits!(_mm_cvtpd_epi32 _mm_cvttpd_epi32: (p)),
        ];
        let flags = [_mm_comilt_ss(x, y), _mm_ucomineq_ss(x, y), _mm_comige_sd(p, q)];
        let words = [_mm_cvtss_si32(x), _mm_cvttsd_si32(p), _mm_movemask_ps(x), _mm_movemask_pd(p)];
        let narrowed = transmute::<_, [f32; 4]>(_mm_cvtpd_ps(p)).map(|v| v.max(-9.0).to_bits());
        (singles, doubles, whole, flags, words, _mm_cvtsd_si64(p), _mm_cvttss_si64(x), narrowed)
    });
}

#[test]
#[allow(unused_unsafe)]
fn no_feature_is_detected() {
    let found = on_device(1, &[1], |leaf| {
        let detected = is_x86_feature_detected!("avx2") || is_x86_feature_detected!("sse4.2");
        (u8::from(detected), unsafe { __cpuid(leaf).ecx })
    });
    assert_eq!(found, [(0, 0)]);
}

#[test]
fn the_assembly_of_portable_libraries_works() {
    use std::arch::asm;
    same_as_host(&words(2, 32), |word| unsafe {
        let (mut hidden, mut root) = (word, word as f64);
        let (mut high, mut low) = (word >> 9, !word);
        asm!("/* {0} */", inout(reg) hidden);
        asm!("/* {} */", label { hidden = 0 });
        asm!("sqrtsd {0}, {0}", inout(xmm_reg) root);
        asm!("div {0}", in(reg) word >> 3 | 1, inout("rdx") high, inout("rax") low);
        (hidden, root, high, low)
    });
}

/// Code that was translated from C calls these.
#[test]
fn the_c_librarys_bytes_and_exact_maths_work() {
    use std::ffi::c_void;
    unsafe extern "C" {
        fn memcpy(to: *mut c_void, from: *const c_void, length: usize) -> *mut c_void;
        fn memmove(to: *mut c_void, from: *const c_void, length: usize) -> *mut c_void;
        fn memset(to: *mut c_void, value: i32, length: usize) -> *mut c_void;
        fn memchr(bytes: *const c_void, wanted: i32, length: usize) -> *mut c_void;
    }
    same_as_host(&words(3, 32), |word| unsafe {
        let (mut bytes, length) = ([9u8; 24], word as usize % 9);
        let start = memcpy(bytes.as_mut_ptr().cast(), (&raw const word).cast(), length);
        memset(memmove(start.add(3), start, length).add(10), 0x1ab, length);
        let found = memchr(start, 0x1ab, 15).addr().saturating_sub(start.addr());
        (bytes, found)
    });

    macro_rules! exact {
        ($type:ty; $($one:ident)*; $($two:ident)*; $($whole:ident)*;
         $fma:ident $frexp:ident $modf:ident $scalbn:ident $ilogb:ident) => {{
            unsafe extern "C" {
                $(fn $one(x: $type) -> $type;)*
                $(fn $two(x: $type, y: $type) -> $type;)*
                $(fn $whole(x: $type) -> i64;)*
                fn $fma(x: $type, y: $type, z: $type) -> $type;
                fn $frexp(x: $type, exponent: &mut i32) -> $type;
                fn $modf(x: $type, whole: &mut $type) -> $type;
                fn $scalbn(x: $type, exponent: i32) -> $type;
                fn $ilogb(x: $type) -> i32;
            }
            same_as_host(&[0.5, 2.5, -3.5, -0.3, 1e-40, 8_388_607.5, -1e15], |x: $type| unsafe {
                let (mut exponent, mut whole) = (0, 0.0);
                let parts = [$frexp(x, &mut exponent), $modf(x, &mut whole), whole];
                let values = [$($one(x.abs()),)* $($two(x, -1.0),)* $fma(x, x, -0.1), $scalbn(x, 7)];
                (values, parts, [$($whole(x)),*], exponent, $ilogb(x))
            });
        }};
    }
    exact!(f64; ceil fabs floor logb nearbyint rint round sqrt trunc; copysign fmax fmin;
        llrint llround; fma frexp modf scalbn ilogb);
    exact!(f32; ceilf fabsf floorf logbf nearbyintf rintf roundf sqrtf truncf; copysignf fmaxf fminf;
        llrintf llroundf; fmaf frexpf modff scalbnf ilogbf);
}

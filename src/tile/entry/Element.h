// The element types of tiles, by the codes that crates/cutile/src/signature.rs gives them.
#pragma once

#include <array>
#include <string_view>

namespace rutile::tile::entry {

// clang-format off
enum class Element : int {
  Bool, I8, U8, I16, U16, I32, U32, I64, U64, F16, BF16, F32, F64,
  TF32, F8E4M3, F8E5M2, F8E8M0, F4E2M1, F4Pair, I4, Pointer,
};
// clang-format on

struct ElementInfo {
  std::string_view name;
  unsigned bits;
  char kind; ///< 's'igned, 'u'nsigned or 'f'loat.
};

inline constexpr std::array<ElementInfo, 21> elements{{
    {"bool", 1, 'u'},      {"i8", 8, 's'},       {"u8", 8, 'u'},         {"i16", 16, 's'},
    {"u16", 16, 'u'},      {"i32", 32, 's'},     {"u32", 32, 'u'},       {"i64", 64, 's'},
    {"u64", 64, 'u'},      {"f16", 16, 'f'},     {"bf16", 16, 'f'},      {"f32", 32, 'f'},
    {"f64", 64, 'f'},      {"tf32", 32, 'f'},    {"f8e4m3fn", 8, 'f'},   {"f8e5m2", 8, 'f'},
    {"f8e8m0fnu", 8, 'f'}, {"f4e2m1fn", 4, 'f'}, {"f4e2m1fnx2", 8, 'u'}, {"i4", 4, 's'},
    {"pointer", 64, 'u'},
}};

inline const ElementInfo &info(Element element) { return elements[size_t(element)]; }
inline bool isFloat(Element element) { return info(element).kind == 'f'; }
inline bool isSigned(Element element) { return info(element).kind == 's'; }
inline bool isUnsigned(Element element) { return info(element).kind == 'u'; }

} // namespace rutile::tile::entry

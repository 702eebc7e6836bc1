#include "bundle/Elf.h"

#include <cstring>
#include <elf.h>

namespace rutile::bundle {
namespace {

constexpr std::string_view sectionName = ".rutile_bundle";

#if defined(__aarch64__)
constexpr Elf64_Half machine = EM_AARCH64;
#else
constexpr Elf64_Half machine = EM_X86_64;
#endif

template <typename T>
std::string_view bytesOf(const T &value) {
  return {reinterpret_cast<const char *>(&value), sizeof value};
}

std::optional<std::string_view> slice(std::string_view file, uint64_t offset, uint64_t size) {
  if (offset > file.size() || size > file.size() - offset)
    return std::nullopt;
  return file.substr(offset, size);
}

template <typename T>
std::optional<T> readAt(std::string_view file, uint64_t offset) {
  std::optional<std::string_view> bytes = slice(file, offset, sizeof(T));
  if (!bytes)
    return std::nullopt;
  T value;
  std::memcpy(&value, bytes->data(), bytes->size());
  return value;
}

} // namespace

std::string wrapInObject(std::string_view bundle) {
  enum : Elf64_Half { Null, Data, Symbols, Strings, StackNote, SectionCount };

  std::string strings(1, '\0');
  auto intern = [&](std::string_view name) {
    auto offset = static_cast<Elf64_Word>(strings.size());
    strings.append(name).push_back('\0');
    return offset;
  };
  constexpr unsigned char global = ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT);
  Elf64_Sym symbols[] = {
      {},
      {intern("rutile_bundle_start"), global, STV_HIDDEN, Data, 0, bundle.size()},
      {intern("rutile_bundle_end"), global, STV_HIDDEN, Data, bundle.size(), 0},
  };
  Elf64_Shdr sections[SectionCount] = {
      {},
      {.sh_name = intern(sectionName),
       .sh_type = SHT_PROGBITS,
       .sh_flags = SHF_ALLOC | SHF_GNU_RETAIN},
      {.sh_name = intern(".symtab"),
       .sh_type = SHT_SYMTAB,
       .sh_link = Strings,
       .sh_info = 1,
       .sh_entsize = sizeof(Elf64_Sym)},
      {.sh_name = intern(".strtab"), .sh_type = SHT_STRTAB},
      // Without this note, linkers make the stack executable.
      {.sh_name = intern(".note.GNU-stack"), .sh_type = SHT_PROGBITS},
  };

  std::string file(sizeof(Elf64_Ehdr), '\0');
  auto place = [&](Elf64_Shdr &section, std::string_view bytes) {
    section.sh_offset = file.size();
    section.sh_size = bytes.size();
    section.sh_addralign = 16;
    file += bytes;
    file.resize((file.size() + 15) / 16 * 16);
  };
  place(sections[Data], bundle);
  place(sections[Symbols], bytesOf(symbols));
  place(sections[Strings], strings);
  place(sections[StackNote], "");

  Elf64_Ehdr header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                                EV_CURRENT, ELFOSABI_GNU},
                    .e_type = ET_REL,
                    .e_machine = machine,
                    .e_version = EV_CURRENT,
                    .e_shoff = file.size(),
                    .e_ehsize = sizeof(Elf64_Ehdr),
                    .e_shentsize = sizeof(Elf64_Shdr),
                    .e_shnum = SectionCount,
                    .e_shstrndx = Strings};
  file.replace(0, sizeof header, bytesOf(header));
  return file.append(bytesOf(sections));
}

std::optional<std::string_view> findInElf(std::string_view file) {
  std::optional<Elf64_Ehdr> header = readAt<Elf64_Ehdr>(file, 0);
  if (!header || !file.starts_with(ELFMAG) || header->e_ident[EI_CLASS] != ELFCLASS64)
    return std::nullopt;
  auto sectionAt = [&](unsigned index) {
    return readAt<Elf64_Shdr>(file, header->e_shoff + index * sizeof(Elf64_Shdr));
  };
  std::optional<Elf64_Shdr> names = sectionAt(header->e_shstrndx);
  const std::string wanted = std::string(sectionName) + '\0';
  for (unsigned i = 0; names && i < header->e_shnum; ++i) {
    std::optional<Elf64_Shdr> section = sectionAt(i);
    if (section && slice(file, names->sh_offset + section->sh_name, wanted.size()) == wanted)
      return slice(file, section->sh_offset, section->sh_size);
  }
  return std::nullopt;
}

} // namespace rutile::bundle

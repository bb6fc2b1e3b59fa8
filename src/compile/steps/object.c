#include "compile/steps/object.h"

#include <elf.h>
#include <string.h>

#include "base/text.h"

static void add_symbol(Traits *traits, const char *name, const Elf64_Sym *symbol)
{
    if (symbol->st_shndx != SHN_UNDEF) {
        gboolean is_main = g_str_equal(name, "main");
        traits->has_main |= is_main;
        traits->needs_own_process |=
            is_main && ELF64_ST_VISIBILITY(symbol->st_other) != STV_DEFAULT;
        traits->needs_own_process |=
            words_contain(WORDS("malloc", "free", "_Znwm", "_Znam", "_ZdlPv"), name);
        return;
    }
    traits->needs_device_link |= g_str_has_prefix(name, "__cudaRegisterLinkedBinary");
    traits->needs_own_process |= text_matches(
        name, "\\A(v?fork|clone|daemon|exec[lv]p?e?|posix_spawnp?|system|popen|(set|put|unset|"
              "clear)env|readlink|__readlink_chk|dl(open|sym)|"
              "setrlimit(64)?|pthread_exit|cuInit|cuDevicePrimaryCtx\\w+|cudaSetValidDevices|"
              "cudaChooseDevice|MPI_Init\\w*|"
              "_ZN\\w*filesystem\\w*(read_symlink|canonical)\\w*|__[atm]san_init|__ubsan_\\w+)\\z");
}

static gboolean read_at(GBytes *elf, guint64 offset, void *into, gsize size)
{
    const void *data = g_bytes_get_region(elf, size, offset, 1);
    return data != NULL && memcpy(into, data, size) != NULL;
}

static void add_symbols(Traits *traits, GBytes *elf, const Elf64_Shdr *symbols,
                        const Elf64_Shdr *names)
{
    const char *text = g_bytes_get_region(elf, 1, names->sh_offset, names->sh_size);
    Elf64_Sym symbol;
    for (guint64 at = 0; text != NULL && at < symbols->sh_size &&
                         read_at(elf, symbols->sh_offset + at, &symbol, sizeof symbol);
         at += sizeof symbol)
        if (ELF64_ST_BIND(symbol.st_info) != STB_LOCAL && symbol.st_name < names->sh_size &&
            text[names->sh_size - 1] == 0)
            add_symbol(traits, text + symbol.st_name, &symbol);
}

void traits_add_object(Traits *traits, GBytes *elf)
{
    Elf64_Ehdr header;
    Elf64_Shdr section;
    Elf64_Shdr names;
    if (!read_at(elf, 0, &header, sizeof header) ||
        !read_at(elf, header.e_shoff, &section, sizeof section))
        return;
    /* With very many sections, the first one holds their count. */
    guint64 count = header.e_shnum != 0 ? header.e_shnum : section.sh_size;
    for (guint64 i = 0;
         i < count && read_at(elf, header.e_shoff + i * sizeof section, &section, sizeof section);
         i++)
        if (section.sh_type == SHT_SYMTAB &&
            read_at(elf, header.e_shoff + section.sh_link * sizeof names, &names, sizeof names))
            add_symbols(traits, elf, &section, &names);
}

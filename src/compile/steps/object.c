#include "compile/steps/object.h"

#include "base/text.h"
#include "compile/steps/elf.h"

static void add_symbol(const char *name, const Elf64_Sym *symbol, gpointer data)
{
    Traits *traits = data;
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

void traits_add_object(Traits *traits, GBytes *elf)
{
    elf_visit_symbols(elf, SHT_SYMTAB, add_symbol, traits);
}

/*
 * Redirects each CUDA runtime function that the program imports to a wrapper, by patching the
 * program's relocated slots. This needs no list of CUDA's functions, so it works with any toolkit.
 */
#include <dlfcn.h>
#include <string.h>

#include "runtime/runtime.h"

enum { MAX_IMPORTS = 512 };

static Import imports[MAX_IMPORTS];
static size_t import_count;

#define PARAMETERS                                                                                 \
    Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k,        \
        Word l, Word m, Word n, Word o, Word p
typedef Word (*Function)(PARAMETERS);

Word imports_call(const Call *call)
{
    const Word *w = call->words;
    return ((Function)call->import->function)(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8],
                                              w[9], w[10], w[11], w[12], w[13], w[14], w[15]);
}

/* Applies X to the octal numbers 0000 to 0777. */
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
/* clang-format off */
#define SIXTY_FOUR(X, n) \
    EIGHT(X, n##0) EIGHT(X, n##1) EIGHT(X, n##2) EIGHT(X, n##3) \
    EIGHT(X, n##4) EIGHT(X, n##5) EIGHT(X, n##6) EIGHT(X, n##7)
#define EACH_IMPORT(X) \
    SIXTY_FOUR(X, 00) SIXTY_FOUR(X, 01) SIXTY_FOUR(X, 02) SIXTY_FOUR(X, 03) \
    SIXTY_FOUR(X, 04) SIXTY_FOUR(X, 05) SIXTY_FOUR(X, 06) SIXTY_FOUR(X, 07)
/* clang-format on */

#define DEFINE_WRAPPER(index)                                                                      \
    static Word wrapper_##index(PARAMETERS)                                                        \
    {                                                                                              \
        return watch_call(&(Call){&imports[index],                                                 \
                                  __builtin_return_address(0),                                     \
                                  {a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p}});              \
    }
#define NAME_WRAPPER(index) wrapper_##index,

EACH_IMPORT(DEFINE_WRAPPER)
static const Function wrappers[MAX_IMPORTS] = {EACH_IMPORT(NAME_WRAPPER)};

const ElfW(Dyn) * imports_find_entry(const struct dl_phdr_info *object, ElfW(Sxword) tag)
{
    for (int i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type != PT_DYNAMIC)
            continue;
        for (const ElfW(Dyn) *entry = (void *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
             entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == tag)
                return entry;
    }
    return NULL;
}

/* The loader has relocated these addresses in all but read-only objects such as the vDSO. */
const void *imports_table(const struct dl_phdr_info *object, ElfW(Sxword) tag)
{
    const ElfW(Dyn) *entry = imports_find_entry(object, tag);
    if (entry == NULL)
        return NULL;
    return (void *)(entry->d_un.d_ptr +
                    (entry->d_un.d_ptr < object->dlpi_addr ? object->dlpi_addr : 0));
}

/*
 * Replaces sync_with_stdio(). If that were turned off, std::cout would buffer its output instead of
 * streaming it.
 */
static bool stay_in_step_with_stdio(void)
{
    return true;
}

static void *replacement_for(const char *name, void *function)
{
    Role role = ROLE_OTHER;
    if (strcmp(name, "_ZNSt8ios_base15sync_with_stdioEb") == 0)
        return (void *)stay_in_step_with_stdio;
    if (function == NULL || !watch_role(name, &role))
        return function;
    size_t index = 0;
    while (index < import_count && imports[index].function != function)
        index++;
    if (index == MAX_IMPORTS)
        return function;
    if (index == import_count)
        imports[import_count++] = (Import){name, function, role};
    return (void *)wrappers[index];
}

static bool is_from_cuda_runtime(const char *name, const void *function)
{
    Dl_info origin;
    return strstr(name, "cuda") == NULL ||
           (dladdr(function, &origin) != 0 && strstr(origin.dli_fname, "libcudart") != NULL);
}

static void redirect(const struct dl_phdr_info *program, ElfW(Sxword) table_tag,
                     ElfW(Sxword) size_tag)
{
    const ElfW(Rela) *relocations = imports_table(program, table_tag);
    const ElfW(Sym) *symbols = imports_table(program, DT_SYMTAB);
    const char *names = imports_table(program, DT_STRTAB);
    size_t count = relocations != NULL
                       ? imports_find_entry(program, size_tag)->d_un.d_val / sizeof *relocations
                       : 0;
    for (size_t i = 0; i < count; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        if (symbol->st_shndx != SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
            continue;
        void **slot = (void **)(program->dlpi_addr + relocations[i].r_offset);
        void *replacement = replacement_for(names + symbol->st_name, *slot);
        if (replacement != *slot && is_from_cuda_runtime(names + symbol->st_name, *slot))
            *slot = replacement;
    }
}

void imports_redirect(const struct dl_phdr_info *program)
{
    redirect(program, DT_JMPREL, DT_PLTRELSZ);
    redirect(program, DT_RELA, DT_RELASZ);
}

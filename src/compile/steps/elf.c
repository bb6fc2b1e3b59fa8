#include "compile/steps/elf.h"

#include <ar.h>
#include <string.h>

static gboolean read_at(GBytes *elf, guint64 offset, void *into, gsize size)
{
    const void *data = g_bytes_get_region(elf, size, offset, 1);
    return data != NULL && memcpy(into, data, size) != NULL;
}

static void visit_table(GBytes *elf, const Elf64_Shdr *symbols, const Elf64_Shdr *names,
                        SymbolVisitor *visit, gpointer data)
{
    const char *text = g_bytes_get_region(elf, 1, names->sh_offset, names->sh_size);
    Elf64_Sym symbol;
    for (guint64 at = 0; text != NULL && at < symbols->sh_size &&
                         read_at(elf, symbols->sh_offset + at, &symbol, sizeof symbol);
         at += sizeof symbol)
        if (ELF64_ST_BIND(symbol.st_info) != STB_LOCAL && symbol.st_name < names->sh_size &&
            text[names->sh_size - 1] == 0)
            visit(text + symbol.st_name, &symbol, data);
}

void elf_visit_symbols(GBytes *elf, guint32 table, SymbolVisitor *visit, gpointer data)
{
    Elf64_Ehdr header;
    Elf64_Shdr section;
    Elf64_Shdr names;
    if (!read_at(elf, 0, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        !read_at(elf, header.e_shoff, &section, sizeof section))
        return;
    /* With very many sections, the first one holds their count. */
    guint64 count = header.e_shnum != 0 ? header.e_shnum : section.sh_size;
    for (guint64 i = 0;
         i < count && read_at(elf, header.e_shoff + i * sizeof section, &section, sizeof section);
         i++)
        if (section.sh_type == table &&
            read_at(elf, header.e_shoff + section.sh_link * sizeof names, &names, sizeof names))
            visit_table(elf, &section, &names, visit, data);
}

/* An archive's first member lists what its objects define: a big-endian count, that many offsets,
 * and then the names. */
static gboolean archive_defines(GBytes *archive, const char *name)
{
    guint32 count = 0;
    gsize start = SARMAG + sizeof(struct ar_hdr);
    if (!read_at(archive, start, &count, sizeof count))
        return FALSE;
    count = GUINT32_FROM_BE(count);
    gsize size = 0;
    const char *data = g_bytes_get_data(archive, &size);
    for (gsize at = start + sizeof count * ((gsize)count + 1); count > 0 && at < size; count--) {
        gsize length = strnlen(data + at, size - at);
        if (length == strlen(name) && memcmp(data + at, name, length) == 0)
            return TRUE;
        at += length + 1;
    }
    return FALSE;
}

typedef struct {
    const char *name;
    gboolean may_be_defined;
} SymbolSearch;

static void look_for_definition(const char *name, const Elf64_Sym *symbol, gpointer data)
{
    SymbolSearch *search = data;
    search->may_be_defined |=
        symbol->st_shndx != SHN_UNDEF &&
        (g_str_equal(name, search->name) || g_str_equal(name, "__gnu_lto_slim"));
}

static gboolean starts_with(GBytes *bytes, const char *magic)
{
    const void *start = g_bytes_get_region(bytes, strlen(magic), 0, 1);
    return start != NULL && memcmp(start, magic, strlen(magic)) == 0;
}

gboolean binary_may_define(const char *path, const char *name)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    if (file == NULL)
        return FALSE;
    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(file);
    if (starts_with(bytes, ARMAG "/ ") || starts_with(bytes, "!<thin>\n/ "))
        return archive_defines(bytes, name);
    SymbolSearch search = {name,
                           .may_be_defined = starts_with(bytes, "BC\xc0\xde") /* clang's LTO */};
    elf_visit_symbols(bytes, SHT_SYMTAB, look_for_definition, &search);
    elf_visit_symbols(bytes, SHT_DYNSYM, look_for_definition, &search);
    return search.may_be_defined;
}

#include <glib.h>

#include "simulator/ptx/arena.h"
#include "simulator/ptx/modifiers.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PtxModule, ptx_free)

#define HEAD ".version 8.7 .target sm_90a, debug .address_size 64\n"
#define KERNEL(body) HEAD ".entry k() { .reg .b32 %r<10>; " body " }"

static PtxModule *parsed(const char *text)
{
    char error[PTX_ERROR_SIZE] = "";
    PtxModule *module = ptx_parse(text, strlen(text), error);
    g_assert_cmpstr(error, ==, "");
    return module;
}

static void append_operand(GString *text, const PtxOperand *operand);

static void append_operands(GString *text, const PtxOperand *operands, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        g_string_append(text, i > 0 ? " " : "");
        append_operand(text, &operands[i]);
    }
}

static void append_operand(GString *text, const PtxOperand *operand)
{
    g_string_append(text, operand->is_negated ? "!" : operand->is_address ? "*" : "");
    switch (operand->kind) {
    case PTX_REGISTER:
    case PTX_LABEL:
        g_string_append_printf(text, "%c%u", operand->kind == PTX_LABEL ? 'L' : 'r',
                               operand->index);
        break;
    case PTX_SPECIAL:
    case PTX_OTHER:
        g_string_append_printf(text, operand->kind == PTX_OTHER ? "<%s>" : "%s", operand->name);
        break;
    case PTX_INTEGER:
        g_string_append_printf(text, "%" G_GINT64_FORMAT, (gint64)operand->value);
        break;
    case PTX_FLOAT32:
    case PTX_FLOAT64:
        g_string_append_printf(text, "%c%" G_GINT64_MODIFIER "X",
                               operand->kind == PTX_FLOAT32 ? 'f' : 'd', (guint64)operand->value);
        break;
    case PTX_VARIABLE:
        g_string_append(text, operand->variable->name);
        break;
    case PTX_FUNCTION:
        g_string_append_printf(text, "%s()", operand->function->name);
        break;
    case PTX_SINK:
        g_string_append(text, "_");
        break;
    case PTX_LIST:
        g_string_append(text, "(");
        append_operands(text, operand->items, operand->count);
        g_string_append(text, ")");
    }
    if (operand->offset != 0)
        g_string_append_printf(text, "%+d", (int)operand->offset);
}

/* Compares the instructions of the module's first function, in a short notation. */
static void assert_reads(const char *source, const char *expected)
{
    g_autoptr(PtxModule) module = parsed(source);
    g_autoptr(GString) text = g_string_new("");
    for (uint32_t i = 0; i < module->functions[0]->instruction_count; i++) {
        const PtxInstruction *instruction = &module->functions[0]->instructions[i];
        g_string_append(text, i > 0 ? "; " : "");
        if (instruction->guard != NULL) {
            append_operand(text, instruction->guard);
            g_string_append(text, "? ");
        }
        g_string_append_printf(text, "%s ", instruction->name);
        append_operands(text, instruction->operands, instruction->operand_count);
    }
    g_assert_cmpstr(text->str, ==, expected);
}

static void test_operands(void)
{
    assert_reads(KERNEL("@!%r1 ld.shared::cta .v2/**/.u32 {%r2, _}, [%r3+-8];"),
                 "!r1? ld.shared::cta.v2.u32 (r2 _) *r3-8");
    assert_reads(KERNEL("a %r1|%r2, !%r3, [64], [%r4 - 2*4], %tid.x, %r10;"),
                 "a (r1 r2) !r3 *64 *r4-8 %tid.x %r10");
    assert_reads(KERNEL("tex.1d {%r0}|%r1, [%r2, {%r3}]; vmad -%r1, %r2.b0;"),
                 "tex.1d ((r0) r1) *(r2 (r3)); vmad <-%r1> <%r2.b0>");
    assert_reads(KERNEL(".reg .v2 .f32 v; a v, v.y, v.r, v.z;"), "a (r10 r11) r11 r10 <v.z>");
    assert_reads(KERNEL(".local .u32 t[4]; ld %r1, t[2]; mov %r1, t[1]; mov %r1, t+3;"),
                 "ld r1 *t+8; mov r1 t+4; mov r1 t+3");
}

static void test_constants(void)
{
    assert_reads(KERNEL("a 10, 010, 0x1fU, 0b101, -1, 0xFFFFFFFFFFFFFFFF, -WARP_SZ, !0;"),
                 "a 10 8 31 5 -1 -1 -32 1");
    assert_reads(KERNEL("a 0f3F800000, -0F3F800000, 0d4000000000000000, .5, 2., 1e0, 1.5+.5;"),
                 "a f3F800000 fBF800000 d4000000000000000 d3FE0000000000000 d4000000000000000 "
                 "d3FF0000000000000 d4000000000000000");
    assert_reads(KERNEL("a 1+2*3, (1<<4)|1, 7-2-1, -8>>1, (.u64)-1>>63, -1<0, -1<0U, 0?1:2, "
                        "~0&6^3, -7/2, 7 % 4, 1&&0||2>=2;"),
                 "a 7 17 4 -4 1 1 0 2 5 -3 3 1");
}

static void test_scopes(void)
{
    assert_reads(KERNEL("{.reg .b32 %r1, t; a %r1, %r2, t; {.reg .b8 %r<2>; b %r1, %r2;}} c %r1;"),
                 "a r10 r2 r11; b r13 r2; c r1");
    assert_reads(KERNEL("A: a A; {b A, B; A: c A;} {d A;} B:"), "a L0; b L2 L4; c L2; d L0");
    assert_reads(KERNEL("T: .branchtargets B, A<2>; A0: brx %r1, T; A1: a; B:"),
                 "brx r1 (L2 L0 L1); a ");
    assert_reads(KERNEL("{.param .b32 p, q; P: .callprototype (.param .b32 _) _ ();"
                        "call (p), %r1, (), P; call.uni f, (p, q);}") ".func f() {}",
                 "call (p) r1 () <P>; call.uni f() (p q)");
}

static void test_functions(void)
{
    g_autoptr(PtxModule) module =
        parsed(HEAD ".func (.param .b32 r) f(.param .b64 a); .visible .func g(); .alias g, f;"
                    ".extern .func vprintf() .noreturn;"
                    ".func (.param .b32 out) f(.reg .b64 in) { .global .b8 s; .local .b8 d[8]; }"
                    ".weak .entry k(.param .u64 .ptr .align 1 p, .param .align 16 .b8 q[48])"
                    ".maxntid 8, 4 .minnctapersm 2 .explicitcluster { .pragma \"a;\"; ret; }"
                    ".section .debug_info { .b8 1 // }\n .b64 k }");
    g_assert_cmpuint(module->target, ==, 90);
    g_assert_cmpuint(module->function_count, ==, 4);
    const PtxFunction *f = module->functions[0], *g = module->functions[1];
    g_assert_true(f->has_body && !f->is_visible && g->has_body && g->is_visible);
    g_assert_cmpstr(f->results[0]->name, ==, "out");
    g_assert_true(f->parameters[0]->space == PTX_GENERIC);
    g_assert_true(f->variable_count == 1 && module->variable_count == 1);
    g_assert_false(module->functions[2]->has_body);
    const PtxFunction *k = module->functions[3];
    g_assert_true(k->is_kernel && k->is_visible && k->uses_clusters);
    g_assert_cmpmem(k->max_threads, 12, ((uint32_t[]){8, 4, 1}), 12);
    g_assert_true(k->parameters[0]->alignment == 8 && k->parameters[1]->alignment == 16);
    g_assert_cmpuint(k->parameters[1]->size, ==, 48);
}

static void test_initial_values(void)
{
    g_autoptr(PtxModule) module =
        parsed(HEAD ".const .s16 a[][3] = {{1, -1}, {2}}; .extern .shared .align 16 .b8 s[];"
                    ".extern .global .f32 m; .global .attribute(.managed) .f32 m = 1.5;"
                    ".func f(); .global .u64 t[9] = {f, 7, generic(p)+4};"
                    ".global .u8 p[] = {0xFF00(generic(a)+2), 0xFF00(0x1234)};");
    PtxVariable **all = module->variables;
    g_assert_cmpuint(module->variable_count, ==, 5);
    g_assert_cmpuint(all[0]->size, ==, 12);
    g_assert_cmpmem(all[0]->initial, all[0]->initial_size, ((int16_t[]){1, -1, 0, 2}), 8);
    g_assert_true(all[1]->is_extern && all[1]->size == 0 && all[1]->space == PTX_SHARED);
    g_assert_true(all[2]->is_managed && !all[2]->is_extern);
    g_assert_cmpmem(all[2]->initial, all[2]->initial_size, &(float){1.5F}, 4);
    const PtxRelocation *table = all[3]->relocations, *byte = all[4]->relocations;
    g_assert_true(all[3]->size == 72 && all[3]->relocation_count == 2 && all[3]->initial[8] == 7);
    g_assert_true(table[0].function == module->functions[0] && table[0].size == 8);
    g_assert_true(table[1].variable == all[4] && table[1].offset == 16 && table[1].addend == 4);
    g_assert_true(byte->variable == all[0] && byte->first_byte == 1 && byte->size == 1);
    g_assert_true(byte->addend == 2 && all[4]->size == 2 && all[4]->initial[1] == 0x12);
}

static void test_places(void)
{
    g_autoptr(PtxModule) module = parsed(KERNEL(
        "a; .loc 1 10 5 .loc 2 20 3, function_name $s+4, inlined_at 1 10 5\n"
        ".loc 2 30 1, function_name $s, inlined_at 2 20 3\n b; .loc 1 0 5\n c;"
        ".loc 2 20 3, function_name $s, inlined_at 1 11 5\n"
        ".loc 2 30 1, function_name $s, inlined_at 2 20 3\n d;") ".file 1 \"caf\\303\\251 \\\".cu\""
                                                                 ".file 2 \"a.h\", 1, 2");
    const PtxInstruction *all = module->functions[0]->instructions;
    g_assert_null(all[0].place);
    g_assert_cmpstr(all[1].place->file, ==, "a.h");
    g_assert_true(all[1].place->line == 30 && all[1].place->inlined_at->line == 20);
    const PtxPlace *outermost = all[1].place->inlined_at->inlined_at;
    g_assert_cmpstr(outermost->file, ==, "café \".cu");
    g_assert_true(outermost->line == 10 && outermost->inlined_at == NULL);
    g_assert_true(all[2].place == all[1].place);
    g_assert_cmpuint(all[3].place->inlined_at->inlined_at->line, ==, 11);
}

static void test_errors(void)
{
    static const char *const cases[][2] = {
        {"", "line 1: expected .version and its number, but the text ends"},
        {KERNEL("\n\n a %r1 %r2;"), "line 4: expected ';', not '%r2'"},
        {KERNEL("{A:} bra A;"), "line 2: A is not declared"},
        {KERNEL("A: A:"), "line 2: A is declared twice"},
        {KERNEL("T: .branchtargets T;"), "line 2: T is not a label"},
        {KERNEL("a 1/0;"), "line 2: a constant is divided by zero"},
        {KERNEL("a 0f123;"), "line 2: a float has the wrong number of digits"},
        {KERNEL("a 18446744073709551616;"), "line 2: a number does not fit 64 bits"},
        {KERNEL(".reg .b8 x<4000000000>;"), "line 2: this declares too much"},
        {HEAD ".const .b8 a[1] = {1, 2};", "line 2: a has too many initial values"},
        {HEAD ".const .b8 a[1 << 40][1 << 40];", "line 2: an array is too large"},
        {HEAD ".func f() {} .func f() {}", "line 2: f is defined twice"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        char error[PTX_ERROR_SIZE];
        g_assert_null(ptx_parse(cases[i][0], strlen(cases[i][0]), error));
        g_assert_cmpstr(error, ==, cases[i][1]);
    }
}

static void test_modifiers(void)
{
    Modifiers modifiers = modifiers_of("cvt.rzi.sat.s32.f16x2");
    g_assert_true(modifiers_opcode_is(&modifiers, "cvt") && !modifiers_opcode_is(&modifiers, "cv"));
    g_assert_cmpint(modifiers_take_one_of(&modifiers, "rz rn"), ==, -1);
    g_assert_cmpint(modifiers_take_one_of(&modifiers, "rni rzi"), ==, 1);
    g_assert_true(modifiers_take_type(&modifiers) == PTX_S32);
    g_assert_true(modifiers_take_type(&modifiers) == PTX_F16X2);
    g_assert_true(modifiers.left != 0 && modifiers_take(&modifiers, "sat"));
    g_assert_true(modifiers.left == 0 && !modifiers_take(&modifiers, "sat"));

    modifiers = modifiers_of("a.b.b.b.b.b.b.b.b.b.b.b.b.b.b.b.b.b");
    while (modifiers_take(&modifiers, "b"))
        continue;
    g_assert_cmpuint(modifiers.left, !=, 0);
}

static void test_arena_arrays(void)
{
    Arena *arena = arena_new();
    int *numbers = NULL, count = 0;
    for (int i = 0; i < 10000; i++)
        ARENA_APPEND(arena, numbers, count, i);
    for (int i = 0; i < 10000; i++)
        g_assert_cmpint(numbers[i], ==, i);
    arena_free(arena);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/ptx/operands", test_operands);
    g_test_add_func("/ptx/constants", test_constants);
    g_test_add_func("/ptx/scopes", test_scopes);
    g_test_add_func("/ptx/functions", test_functions);
    g_test_add_func("/ptx/initial-values", test_initial_values);
    g_test_add_func("/ptx/places", test_places);
    g_test_add_func("/ptx/errors", test_errors);
    g_test_add_func("/ptx/modifiers", test_modifiers);
    g_test_add_func("/ptx/arena-arrays", test_arena_arrays);
    return g_test_run();
}

/* PTX. Any text is refused with a line, or gives a module in which every index is in range. */
#include <glib.h>

#include "simulator/ptx/modifiers.h"

static void check_variables(PtxVariable *const *variables, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        const PtxVariable *variable = variables[i];
        g_assert_cmpuint(strlen(variable->name), >, 0);
        g_assert_cmpint(__builtin_popcount(variable->alignment), ==, 1);
        g_assert_cmpuint(variable->initial_size, <=, variable->size);
        for (uint32_t j = 0; j < variable->relocation_count; j++) {
            const PtxRelocation *relocation = &variable->relocations[j];
            g_assert_true((relocation->variable == NULL) != (relocation->function == NULL));
            g_assert_cmpuint(relocation->offset + relocation->size, <=, variable->size);
            g_assert_cmpuint(relocation->first_byte + relocation->size, <=, 8);
        }
    }
}

static void check_operands(const PtxFunction *function, const PtxOperand *operands, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        const PtxOperand *operand = &operands[i];
        if (operand->kind == PTX_REGISTER)
            g_assert_cmpuint(operand->index, <, function->register_count);
        else if (operand->kind == PTX_LABEL)
            g_assert_cmpuint(operand->index, <=, function->instruction_count);
        else if (operand->kind == PTX_SPECIAL || operand->kind == PTX_OTHER)
            g_assert_cmpuint(strlen(operand->name), >, 0);
        else if (operand->kind == PTX_VARIABLE)
            check_variables(&operand->variable, 1);
        else if (operand->kind == PTX_FUNCTION)
            g_assert_true(operand->function->module == function->module);
        else if (operand->kind == PTX_LIST)
            check_operands(function, operand->items, operand->count);
    }
}

static void check_instruction(const PtxFunction *function, const PtxInstruction *instruction)
{
    Modifiers modifiers = modifiers_of(instruction->name);
    while (modifiers_take_type(&modifiers) != PTX_NO_TYPE)
        continue;
    check_operands(function, instruction->guard, instruction->guard != NULL);
    check_operands(function, instruction->operands, instruction->operand_count);
    for (const PtxPlace *place = instruction->place; place != NULL; place = place->inlined_at)
        g_assert_nonnull(place->file);
}

int LLVMFuzzerTestOneInput(const guint8 *data, gsize size)
{
    char error[PTX_ERROR_SIZE] = "";
    PtxModule *module = ptx_parse((const char *)data, size, error);
    g_assert_true((module == NULL) == g_str_has_prefix(error, "line "));
    if (module == NULL)
        return 0;
    check_variables(module->variables, module->variable_count);
    for (uint32_t i = 0; i < module->function_count; i++) {
        const PtxFunction *function = module->functions[i];
        check_variables(function->results, function->result_count);
        check_variables(function->parameters, function->parameter_count);
        check_variables(function->variables, function->variable_count);
        for (uint32_t j = 0; j < function->instruction_count; j++)
            check_instruction(function, &function->instructions[j]);
    }
    ptx_free(module);
    return 0;
}

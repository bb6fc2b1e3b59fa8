/* Finds what a C++ text declares outside functions. It expands no macro and takes every branch of
 * an #if, which is enough for CUDA's headers and for a cell that is half written. */
#pragma once

#include <glib.h>

/* A member's name is "Type.member". The offsets enclose the declaration, without a function's body.
 */
typedef void (*DeclarationFound)(const char *name, gsize start, gsize end, gpointer data);

/* `code` comes from lexer_code_only(). */
void declarations_scan(const char *code, DeclarationFound found, gpointer data);

static inline gboolean is_name_letter(char letter)
{
    return g_ascii_isalnum(letter) || letter == '_';
}

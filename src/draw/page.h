/* One display that is put together from parts, as text and as HTML. All text is escaped. */
#pragma once

#include "draw/table.h"

typedef struct {
    GString *text, *html;
} Page;

Page page_new(void);
void page_clear(Page *page);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Page, page_clear)

void page_table(Page *page, const Table *table);
/* A paragraph. Its `lead`, which may be NULL, is set in bold. */
void page_remark(Page *page, const char *lead, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* What is added between these two can be folded away in HTML. */
void page_begin_fold(Page *page, const char *title, const char *detail, gboolean is_open);
void page_end_fold(Page *page);
/* A tool's own text, which only the HTML holds, folded. */
void page_attach(Page *page, const char *title, const char *text);

void page_show(const Page *page, EventSink sink);

#include "tools/html/tables.h"

#include "tools/html/markup.h"

/* A longer text gets a wider column, in which it wraps. */
enum { SHORT_TEXT_BYTES = 24 };

static const char *class_of_text(const struct sheet_column *column, const char *text)
{
    if (column->role == SHEET_REMARK)
        return "text remark";
    return strlen(text) > SHORT_TEXT_BYTES ? "text long" : "text";
}

static void print_row(FILE *page, struct sheet *sheet, size_t row)
{
    enum style style = sheet->row_styles[row];
    html(page, "<tr%s>", style == STYLE_BOLD ? " class=total" : style ? " class=aside" : "");
    for (size_t i = 0; i < sheet->column_count; i++) {
        struct sheet_column *column = &sheet->columns[i];
        struct cell cell = sheet_next_cell(column);
        if (!column->has_value)
            continue;
        if (sheet_column_is_text(column))
            html(page, "<td class=\"%s\">", class_of_text(column, cell.text));
        else
            html(page, "<td>");
        if (cell.value.present)
            html_value(page, cell.value, cell.unit);
        else
            html(page, "%s", cell.text);
    }
}

static void print_heading(FILE *page, const struct sheet_column *column, struct table_order order)
{
    html(page, "<th");
    if (sheet_column_is_text(column))
        html(page, " class=\"%s\"", class_of_text(column, ""));
    if (order.heading && !order.is_grouped && strcmp(order.heading, column->heading) == 0)
        html(page, " aria-sort=%s", order.is_ascending ? "ascending" : "descending");
    html(page, ">%s", column->heading);
}

void html_sheet(FILE *page, struct sheet *sheet, struct table_order order)
{
    html(page, "<div class=scroll><table class=\"figures %s\"><thead><tr>",
         order.is_grouped ? "grouped" : "sortable");
    for (size_t i = 0; i < sheet->column_count; i++) {
        if (sheet->columns[i].has_value)
            print_heading(page, &sheet->columns[i], order);
    }
    html(page, "<tbody>\n");
    sheet_rewind(sheet);
    for (size_t row = 0; row < sheet->row_count; row++) {
        if (row == order.body_rows)
            html(page, "<tfoot>\n");
        print_row(page, sheet, row);
        html(page, "</tr>\n");
    }
    html(page, "</table></div>\n");
    sheet_release(sheet);
}

void html_note_folding(FILE *page, size_t shown, size_t all, const char *remedy)
{
    if (shown < all)
        html(page,
             "<p class=folded>This table has only the first %zu of %zu rows, and sorting and "
             "search do not see the others. %s</p>",
             shown, all, remedy);
}

#include "tools/html/tables.h"

#include "tools/html/markup.h"

/* A longer text gets a wider column, in which it wraps. */
enum { SHORT_TEXT_BYTES = 24 };

static const char *class_of_text(const struct table_column *column, const char *text)
{
    if (column->role == TABLE_REMARK)
        return "text remark";
    return strlen(text) > SHORT_TEXT_BYTES ? "text long" : "text";
}

static void print_row(FILE *page, struct table *table, size_t row)
{
    enum style style = table->row_styles[row];
    html(page, "<tr%s>", style == STYLE_BOLD ? " class=total" : style ? " class=aside" : "");
    for (size_t i = 0; i < table->column_count; i++) {
        struct table_column *column = &table->columns[i];
        struct cell cell = table_next_cell(column);
        if (!column->has_value)
            continue;
        if (table_column_is_text(column))
            html(page, "<td class=\"%s\">", class_of_text(column, cell.text));
        else
            html(page, "<td>");
        if (cell.value.present)
            html_value(page, cell.value, cell.unit);
        else
            html(page, "%s", cell.text);
    }
}

static void print_heading(FILE *page, const struct table_column *column, struct table_order order)
{
    html(page, "<th");
    if (table_column_is_text(column))
        html(page, " class=\"%s\"", class_of_text(column, ""));
    if (order.heading && !order.is_grouped && strcmp(order.heading, column->heading) == 0)
        html(page, " aria-sort=%s", order.is_ascending ? "ascending" : "descending");
    html(page, ">%s", column->heading);
}

void html_table(FILE *page, struct table *table, struct table_order order)
{
    html(page, "<div class=scroll><table class=\"figures %s\"><thead><tr>",
         order.is_grouped ? "grouped" : "sortable");
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].has_value)
            print_heading(page, &table->columns[i], order);
    }
    html(page, "<tbody>\n");
    table_rewind(table);
    for (size_t row = 0; row < table->row_count; row++) {
        if (row == order.body_rows)
            html(page, "<tfoot>\n");
        print_row(page, table, row);
        html(page, "</tr>\n");
    }
    html(page, "</table></div>\n");
    table_release(table);
}

void html_note_folding(FILE *page, size_t shown, size_t all, const char *remedy)
{
    if (shown < all)
        html(page,
             "<p class=folded>This table has only the first %zu of %zu rows, and sorting and "
             "search do not see the others. %s</p>",
             shown, all, remedy);
}

/* Rows that share the time axis: a label, a plot that stretches with the page, and a figure. */
#ifndef THREADSTAT_PLOT_H
#define THREADSTAT_PLOT_H

#include "tools/html/labels.h"

enum { BIN_WIDTH = 3, PLOT_WIDTH = BIN_WIDTH * CURVE_BINS };

/* The least 1, 2 or 5 times a power of ten that is no less than `number`, which is positive. */
double round_up_nicely(double number);

/* The textures that tell layers apart without colour. Once for each page. */
void plot_define_textures(FILE *page);
/* Opens a group of rows with the ruler above them. End it with </div>. */
void plot_begin_rows(FILE *page, struct axis axis);
/* End it with </svg>. */
void plot_begin(FILE *page, int height);
/* The area under `amounts`, one for each bin, of which `full` fills the height. */
void plot_area(FILE *page, const double *amounts, double full, int height, const char *style);
/* A rectangle of the plot's height, whose place and class say something about that time. */
void plot_span(FILE *page, double from, double to, const char *style, const char *title);

#endif

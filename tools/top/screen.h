/* The terminal, through ncurses. */
#ifndef THREADSTAT_SCREEN_H
#define THREADSTAT_SCREEN_H

#include "tools/output/words.h"

/* A key is a byte, or one of these. */
enum {
    SCREEN_NO_KEY = -1,
    SCREEN_GONE = -2, /* the terminal has hung up */
    SCREEN_RESIZED = -3,
    SCREEN_UP = -4,
    SCREEN_DOWN = -5,
    SCREEN_LEFT = -6,
    SCREEN_RIGHT = -7,
    SCREEN_PAGE_UP = -8,
    SCREEN_PAGE_DOWN = -9,
    SCREEN_HOME = -10,
    SCREEN_END = -11,
    SCREEN_BACKSPACE = -12,
};

struct screen {
    size_t rows, columns;
    bool has_unicode;
    int keyboard;
    void *terminal, *window;
};

enum look { LOOK_PLAIN, LOOK_BOLD, LOOK_DIM, LOOK_INVERSE };

/* Returns false after a message. */
bool screen_open(struct screen *screen);
/* Harmless if it is not open. */
void screen_close(struct screen *screen);
int screen_wait_for_key(struct screen *screen, int timeout_ms);

void screen_clear(struct screen *screen);
/* Users' text, cut to the screen's width. A row that the screen lacks is ignored. */
void screen_put_line(struct screen *screen, size_t row, enum look look, const char *text);
void screen_show(struct screen *screen);

#endif

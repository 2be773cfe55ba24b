#include "tools/top/screen.h"

#define NCURSES_NOMACROS
#include <curses.h>
#include <dlfcn.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "tools/util/cli.h"

enum { ESCAPE_DELAY_MS = 50 };

/* Linking ncurses would slow the start of every `threadstat run`. */
#define CURSES_FUNCTIONS(X) \
    X(newterm)              \
    X(delscreen)            \
    X(endwin)               \
    X(newwin)               \
    X(cbreak)               \
    X(noecho)               \
    X(keypad)               \
    X(nodelay)              \
    X(curs_set)             \
    X(set_escdelay)         \
    X(tigetstr)             \
    X(resizeterm)           \
    X(wresize)              \
    X(getmaxx)              \
    X(getmaxy)              \
    X(wgetch)               \
    X(werase)               \
    X(wattrset)             \
    X(mvwaddstr)            \
    X(wrefresh)

#define DECLARE(name) __typeof__(name) *(name);
static struct {
    CURSES_FUNCTIONS(DECLARE)
} curses;

static bool load_curses(void)
{
    void *library = dlopen("libncursesw.so.6", RTLD_LAZY);
    bool loaded = library != NULL;
#define LOAD(name) loaded = loaded && (curses.name = (__typeof__(name) *)dlsym(library, #name));
    CURSES_FUNCTIONS(LOAD)
    if (!loaded)
        cli_warn("top needs ncursesw: %s", dlerror());
    return loaded;
}

/* We look for ourselves, since SIGWINCH is blocked, to be passed on to the command. */
static bool follow_size(struct screen *screen)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || !size.ws_row || !size.ws_col ||
        (size.ws_row == screen->rows && size.ws_col == screen->columns))
        return false;
    screen->rows = size.ws_row;
    screen->columns = size.ws_col;
    curses.resizeterm(size.ws_row, size.ws_col);
    curses.wresize(screen->window, size.ws_row, size.ws_col);
    return true;
}

bool screen_open(struct screen *screen)
{
    if (!isatty(STDOUT_FILENO))
        return !cli_error("top needs a terminal; 'threadstat report' writes to a file or a pipe");
    /* Standard input may be the command's. */
    FILE *keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    if (!keyboard)
        return !cli_error("top needs a terminal to read keys from");
    if (!load_curses())
        return false;
    setlocale(LC_CTYPE, "");
    screen->has_unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    screen->keyboard = fileno(keyboard);
    screen->terminal = curses.newterm(NULL, stdout, keyboard);
    if (!screen->terminal || !curses.tigetstr("cup")) {
        screen_close(screen);
        const char *name = getenv("TERM");
        return !cli_error("top cannot draw on a terminal with TERM=%s", name ? name : "");
    }
    screen->window = must_exist(curses.newwin(0, 0, 0, 0));
    screen->rows = (size_t)curses.getmaxy(screen->window);
    screen->columns = (size_t)curses.getmaxx(screen->window);
    curses.cbreak();
    curses.noecho();
    curses.curs_set(0);
    curses.set_escdelay(ESCAPE_DELAY_MS);
    curses.keypad(screen->window, true);
    curses.nodelay(screen->window, true);
    return true;
}

void screen_close(struct screen *screen)
{
    if (!screen->terminal)
        return;
    curses.endwin();
    curses.delscreen(screen->terminal);
    screen->terminal = screen->window = NULL;
}

static int translate(int key)
{
    static const int keys[][2] = {{ERR, SCREEN_NO_KEY},
                                  {KEY_RESIZE, SCREEN_RESIZED},
                                  {KEY_UP, SCREEN_UP},
                                  {KEY_DOWN, SCREEN_DOWN},
                                  {KEY_LEFT, SCREEN_LEFT},
                                  {KEY_RIGHT, SCREEN_RIGHT},
                                  {KEY_PPAGE, SCREEN_PAGE_UP},
                                  {KEY_NPAGE, SCREEN_PAGE_DOWN},
                                  {KEY_HOME, SCREEN_HOME},
                                  {KEY_END, SCREEN_END},
                                  {KEY_BACKSPACE, SCREEN_BACKSPACE},
                                  {'\b', SCREEN_BACKSPACE},
                                  {0x7f, SCREEN_BACKSPACE},
                                  {KEY_ENTER, '\n'}};
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
        if (keys[i][0] == key)
            return keys[i][1];
    }
    return key < KEY_MIN ? key : SCREEN_NO_KEY;
}

int screen_wait_for_key(struct screen *screen, int timeout_ms)
{
    int key = curses.wgetch(screen->window);
    struct pollfd keyboard = {.fd = screen->keyboard, .events = POLLIN};
    if (key == ERR && poll(&keyboard, 1, timeout_ms) > 0) {
        if (keyboard.revents & (POLLHUP | POLLERR | POLLNVAL))
            return SCREEN_GONE;
        key = curses.wgetch(screen->window);
    }
    return key == ERR && follow_size(screen) ? SCREEN_RESIZED : translate(key);
}

void screen_clear(struct screen *screen)
{
    follow_size(screen);
    curses.werase(screen->window);
}

/* One '?' for each column, so that a table stays aligned. */
static void keep_ascii(char *text)
{
    char *out = text;
    for (const char *in = text; *in;) {
        size_t length = 1;
        while ((in[length] & 0xc0) == 0x80)
            length++;
        char *character = must_exist(strndup(in, length));
        size_t columns = text_columns(character);
        memset(out, length == 1 ? *in : '?', columns);
        free(character);
        out += columns;
        in += length;
    }
    *out = '\0';
}

void screen_put_line(struct screen *screen, size_t row, enum look look, const char *text)
{
    static const int attributes[] = {A_NORMAL, A_BOLD, A_DIM, A_REVERSE};
    if (row >= screen->rows || screen->columns < strlen("..."))
        return;
    char *printable = printable_copy(text);
    cut_to_width(printable, screen->columns);
    if (!screen->has_unicode)
        keep_ascii(printable);
    int padding = look == LOOK_INVERSE ? (int)(screen->columns - text_columns(printable)) : 0;
    char *line = must_format("%s%*s", printable, padding, "");
    curses.wattrset(screen->window, attributes[look]);
    curses.mvwaddstr(screen->window, (int)row, 0, line);
    free(line);
    free(printable);
}

void screen_show(struct screen *screen)
{
    curses.wrefresh(screen->window);
}

/* page.css and page.js, which the build embeds. */
#ifndef THREADSTAT_ASSETS_H
#define THREADSTAT_ASSETS_H

extern const char page_css[];
extern const char page_js[];

#endif

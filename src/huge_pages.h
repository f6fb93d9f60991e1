/* Of transparent huge pages, on x86-64 and on ARM with 4 kB pages. */
#pragma once

#define HUGE_PAGE_SIZE ((size_t)2 << 20)

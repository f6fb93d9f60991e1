/* The Gregorian calendar, in days since 2000-01-01 and months since January of year 0. */
#pragma once

#include "kernels/portable.h"

/* The years 1 to 9999. Outside them, the results mean nothing. */
#define FIRST_ORDINARY_DAY (-730119)
#define LAST_ORDINARY_DAY 2921939

/* Counting from March of year 0 puts each leap day at the end of a year. */
#define DAYS_SINCE_MARCH_OF_YEAR_0 730425u
#define DAYS_IN_400_YEARS 146097u
#define DAYS_IN_4_YEARS 1461u

SHARED_INLINE int64_t month_of_day(int64_t day) {
    uint32_t quarter_days = 4 * ((uint32_t)day + DAYS_SINCE_MARCH_OF_YEAR_0) + 3;
    uint32_t century = quarter_days / DAYS_IN_400_YEARS;
    uint32_t in_century = quarter_days % DAYS_IN_400_YEARS | 3;
    uint32_t year = 100 * century + in_century / DAYS_IN_4_YEARS;
    uint32_t day_in_year = in_century % DAYS_IN_4_YEARS / 4;

    return 12 * year + (5 * day_in_year + 2) / 153 + 2; /* five months take 153 days */
}

SHARED_INLINE int64_t first_day_of_month(int64_t month) {
    uint32_t year = ((uint32_t)month - 2) / 12, month_in_year = ((uint32_t)month - 2) % 12;

    return (int32_t)(365 * year + year / 4 - year / 100 + year / 400 +
                     (153 * month_in_year + 2) / 5 - DAYS_SINCE_MARCH_OF_YEAR_0);
}

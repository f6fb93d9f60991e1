/* The aggregates gpu_min_by and gpu_max_by. */
#pragma once

typedef enum ByKey { BY_NO_KEY, BY_LEAST_KEY, BY_GREATEST_KEY } ByKey;

/* Which of the two an aggregate is, if any. */
ByKey aggregate_by_key(Oid aggregate);

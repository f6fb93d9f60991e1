MODULE_big = standin
OBJS = standin.o replace.o expand.o rework.o
PG_CFLAGS = -std=gnu11 -Wno-declaration-after-statement
override with_llvm = no

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# Options: PG_CONFIG, DESTDIR, NVCC (empty to build without CUDA), CUDA_ARCHS (such as "80 90").

PG_CONFIG ?= pg_config
srcdir_ := $(patsubst %/,%,$(dir $(firstword $(MAKEFILE_LIST))))
ifneq ($(srcdir_),.)
VPATH = $(srcdir_)
endif
sources = $(patsubst $(srcdir_)/%,%,$(wildcard $(addprefix $(srcdir_)/,$(1))))

# These install what is missing first, so they must work before PGXS is there.
SCRIPT_GOALS = demo test bench lint deb dist

ifneq ($(filter $(SCRIPT_GOALS),$(MAKECMDGOALS)),)
.PHONY: $(SCRIPT_GOALS)
$(SCRIPT_GOALS):
	+@$(srcdir_)/scripts/$@ $(if $(filter bench,$@),$(BENCH_ARGS))
else

include $(srcdir_)/kernels/kernels.mk

BUILD_ID_OBJ = build/serial/build/build_id.o

EXTENSION = gpuagg
MODULE_big = gpuagg
DATA = $(call sources,sql/gpuagg--*.sql)
BACKEND_SOURCES = $(filter-out src/engine/%,$(call sources,src/*.c src/*/*.c src/*/*/*.c))
BACKEND_OBJS = $(BACKEND_SOURCES:%.c=build/backend/%.o)
OBJS = $(BACKEND_OBJS) $(SERIAL_KERNEL_OBJS) $(BUILD_ID_OBJ)
PG_CPPFLAGS = -I$(srcdir_) '-DPGDLLEXPORT=__attribute__((visibility("default")))'
PG_CFLAGS = -std=gnu11 -fvisibility=hidden -Wno-declaration-after-statement
SHLIB_LINK = -lm
EXTRA_CLEAN = build
REGRESS = --schedule=$(srcdir_)/test/functions/regress_schedule
REGRESS_OPTS = --inputdir=$(srcdir_) --encoding=UTF8 --load-extension=gpuagg

# No function here gains from being inlined by the JIT, and the kernels have no bitcode.
override with_llvm = no

PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

ifneq ($(filter-out 15,$(MAJORVERSION)),)
override CPPFLAGS := $(filter-out '-DPGDLLEXPORT%,$(CPPFLAGS))
endif

ENGINE_OBJS = $(patsubst %.c,build/threaded/%.o,$(call sources,src/engine/*.c src/engine/*/*.c)) \
	$(BUILD_ID_OBJ)
HARNESS_OBJS = $(filter-out %/main.o,$(ENGINE_OBJS)) $(THREADED_KERNEL_OBJS)

all: build/gpuagg_engine

build/backend/%.o: %.c build/backend.flags
	@mkdir -p $(@D)
	$(COMPILE.c) -MMD -MP -o $@ $<

build/backend.flags: FORCE
	@$(call record_flags,$(includedir_server) $(VERSION) $(COPT))

CHECKSUM = $(shell cd $(srcdir_) && find src kernels -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh' | \
	LC_ALL=C sort | xargs cat | sha256sum | cut -c -16)
build/build_id.c: FORCE
	@$(call record_flags,const __UINT64_TYPE__ build_id = 0x$(CHECKSUM);)

build/gpuagg_engine: $(ENGINE_OBJS) $(THREADED_KERNEL_OBJS)
	$(LINK_KERNELS)

build/compare_kernels: $(patsubst %.c,build/threaded/%.o,$(call sources,test/kernels/*.c)) \
		$(HARNESS_OBJS)
	$(LINK_KERNELS)

FAULTY_OBJS = $(ENGINE_OBJS) $(SERIAL_KERNEL_OBJS) build/threaded/test/faults/faulty_engine/faults.o
FAULTY_CALLS = posix_memalign realloc cuda_open cuda_probe cuda_allocate cuda_pin cuda_upload
build/faulty_engine_simulated: $(FAULTY_OBJS) build/threaded/test/faults/faulty_engine/simulated_gpu.o
build/faulty_engine_real: $(FAULTY_OBJS) $(CUDA_OBJS) build/cuda/test/faults/faulty_engine/real_gpu.o
build/faulty_engine_simulated build/faulty_engine_real:
	$(LINK_KERNELS) $(FAULTY_CALLS:%=-Xlinker --wrap=%)

build/bench_kernels: build/threaded/bench/functions/kernels.o build/cuda/kernels/cuda/probe/read_rate.o \
		$(HARNESS_OBJS)
	$(LINK_KERNELS)

# scripts/fuzz-parsers builds these with clang.
build/fuzz_engine_requests: $(addprefix build/threaded/test/parsers/,engine_requests.o conversation.o) \
		$(HARNESS_OBJS)
	$(LINK_KERNELS) -fsanitize=fuzzer

# It never calls the server's other functions.
build/fuzz_crc_arguments: $(addprefix build/backend/test/parsers/,crc_arguments.o server_stubs.o) \
		$(filter %/functions/arguments.o %/functions/rows.o build/backend/src/functions/crc%,$(BACKEND_OBJS)) \
		$(SERIAL_KERNEL_OBJS)
	$(LINK_KERNELS) -fsanitize=fuzzer -no-pie -Wl,--unresolved-symbols=ignore-all $(LDFLAGS) \
		-L$(pkglibdir) -lpgport

.PHONY: install-engine uninstall-engine print-cppflags print-nvcc
install: install-engine
install-engine: build/gpuagg_engine installdirs
	$(INSTALL_PROGRAM) $< '$(DESTDIR)$(pkglibdir)/gpuagg_engine'

uninstall: uninstall-engine
uninstall-engine:
	rm -f '$(DESTDIR)$(pkglibdir)/gpuagg_engine'

print-cppflags:
	@echo -std=gnu11 -D_GNU_SOURCE -I$(srcdir_) -isystem $(includedir_server)

print-nvcc:
	@echo $(NVCC)

-include $(shell find build -name '*.d' 2>/dev/null)
endif

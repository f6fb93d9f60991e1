# Builds the code that does not include postgres.h: the CPU's kernels for the backend, and those
# with threads and CUDA for the engine.

# `make install` alone keeps the choices of the last build, since sudo's path may lack nvcc.
ifeq ($(MAKECMDGOALS) $(origin NVCC) $(wildcard build/cuda.flags),install undefined build/cuda.flags)
LAST_CUDA_FLAGS := $(file <build/cuda.flags)
NVCC = $(firstword $(LAST_CUDA_FLAGS))
CUDA_ARCHS ?= $(filter-out $(NVCC),$(LAST_CUDA_FLAGS))
endif
NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
CUDA_ARCHS ?= $(filter 75 80 90 100 120,$(subst compute_,,$(shell $(NVCC) --list-gpu-arch)))
# The driver compiles PTX for any other card: the last for newer ones, the first for those between.
PTX_ARCHS = $(sort $(firstword $(CUDA_ARCHS)) $(lastword $(CUDA_ARCHS)))

# Exact float sums need each operation rounded as it is written.
KERNEL_CFLAGS = -std=gnu11 -O3 -g -fPIC -fvisibility=hidden -ffp-contract=off -fno-math-errno -fno-trapping-math \
	-fno-strict-aliasing -fopenmp-simd -Wall -Wextra -Wno-unused-parameter \
	-Wno-missing-field-initializers -D_GNU_SOURCE -I$(srcdir_) -MMD -MP $(COPT)
NVCC_FLAGS = -std=c++17 -O3 -lineinfo --fmad=false --jump-table-density=0 -I$(srcdir_) -MMD -MP \
	-Xcompiler -Wall,-ffp-contract=off $(if $(filter -Werror,$(COPT)),-Werror all-warnings) \
	$(foreach arch,$(CUDA_ARCHS),-gencode arch=compute_$(arch),code=sm_$(arch)) \
	$(foreach arch,$(PTX_ARCHS),-gencode arch=compute_$(arch),code=compute_$(arch))

# Each *_loops.c is also compiled for wider vectors, and the processor chooses at run time.
ifneq ($(findstring x86_64,$(shell cc -dumpmachine)),)
INSTRUCTION_SETS = avx2 avx512
endif
avx2_FLAGS = -mavx2 -mbmi -mbmi2 -mpopcnt
avx512_FLAGS = $(avx2_FLAGS) -mavx512f -mavx512bw -mavx512dq -mavx512vl -mprefer-vector-width=512

KERNEL_SOURCES = $(call sources,kernels/*.c kernels/cpu/*.c kernels/table/*.c)
LOOP_OBJS = $(foreach set,$(INSTRUCTION_SETS),\
	$(patsubst %.c,build/$(set)/%.o,$(filter %_loops.c,$(KERNEL_SOURCES))))
SERIAL_KERNEL_OBJS = $(patsubst %.c,build/serial/%.o,$(KERNEL_SOURCES)) $(LOOP_OBJS)
THREADED_KERNEL_OBJS = $(SERIAL_KERNEL_OBJS) $(CUDA_OBJS)

ifeq ($(NVCC),)
CUDA_OBJS = build/threaded/kernels/cuda/absent.o
LINK_KERNELS = $(CC) $(COPT) -pthread -o $@ $^ -lm
else
CUDA_OBJS = $(patsubst %.cu,build/cuda/%.o,$(call sources,kernels/cuda/*.cu))
# The runtime is linked statically and loads the driver, if there is one, when it starts.
LINK_KERNELS = $(NVCC) $(addprefix -Xcompiler ,$(COPT) -pthread) -Wno-deprecated-gpu-targets -o $@ $^
endif

# Rewrites the target when its text changes, which rebuilds what depends on it.
record_flags = mkdir -p $(@D); echo '$(1)' | cmp -s - $@ || echo '$(1)' >$@

.DEFAULT_GOAL = all
.PHONY: FORCE
build/kernels.flags: FORCE
	@$(call record_flags,$(COPT))
build/cuda.flags: FORCE
	@$(call record_flags,$(NVCC) $(if $(NVCC),$(CUDA_ARCHS)))

define kernel_rule
build/$(1)/%.o: %.c build/kernels.flags
	@mkdir -p $$(@D)
	$$(CC) $$(KERNEL_CFLAGS) $(2) -c -o $$@ $$<
endef
$(eval $(call kernel_rule,serial,))
$(eval $(call kernel_rule,threaded,-pthread))
$(foreach set,$(INSTRUCTION_SETS),\
	$(eval $(call kernel_rule,$(set),$($(set)_FLAGS) -DLOOPS=$(set)_loops)))

build/threaded/kernels/cuda/absent.o: build/cuda.flags
build/cuda/%.o: %.cu build/cuda.flags
	@mkdir -p $(@D)
	$(NVCC) $(NVCC_FLAGS) -c -o $@ $<

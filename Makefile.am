ACLOCAL_AMFLAGS = -I m4

# Floating-point contraction is off so that a sum's bits do not depend on the kernel set.
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir) -I$(srcdir)/nbc/include
AM_CFLAGS = -std=c11 -pthread -fvisibility=hidden -fopenmp-simd -ffp-contract=off \
	-Wall -Wextra -Wno-missing-field-initializers -Wshadow -Wconversion -Wvla \
	-Wstrict-prototypes -Wmissing-prototypes
AM_LDFLAGS = -fno-lto
AM_FCFLAGS = -I$(srcdir)/fortran
AM_FFLAGS = -I$(srcdir)/fortran
# A release that adds functions raises the first and the last number, and so keeps the soname.
ABI = -version-info 1:0:1

# ---- The library ----

lib_LTLIBRARIES = libnbc.la
bin_PROGRAMS = nbc-info nbc-bench nbc-tune
noinst_LTLIBRARIES = libplan.la libkernels.la libdata.la libengine.la libtools.la
include_HEADERS = nbc/include/nbc.h nbc/include/nbc_sched.h nbc/include/nbc_util.h
pkgconfig_DATA = packaging/nbc.pc

# All that makes and checks schedules, none of which needs MPI.
libplan_la_CFLAGS = $(AM_CFLAGS) $(LTO_CFLAGS)
libplan_la_SOURCES = \
	sched/base.h sched/sched.c sched/sched.h sched/record.c sched/record.h \
	sched/fuse.c sched/fuse.h sched/check.c sched/check_memory.c sched/check.h \
	cache/cache.c cache/cache.h \
	coll/calls.h coll/coll.c coll/coll.h coll/task.h coll/shape.h coll/select.c coll/scale.c \
	coll/compile.c \
	coll/parts/blocks.c coll/parts/blocks.h coll/parts/tree.c coll/parts/tree.h \
	coll/parts/pipeline.c coll/parts/pipeline.h coll/parts/fan.c coll/parts/fan.h \
	coll/parts/circulant.c coll/parts/circulant.h coll/parts/pairwise.c coll/parts/pairwise.h \
	coll/parts/relay.c coll/parts/relay.h coll/parts/teams.c coll/parts/teams.h \
	coll/parts/bundles.c coll/parts/bundles.h coll/parts/waves.c coll/parts/waves.h \
	coll/parts/flat.c coll/parts/flat.h coll/parts/edges.c coll/parts/edges.h coll/placement.c coll/placement.h \
	coll/allgather.c coll/allreduce.c coll/alltoall.c coll/barrier.c coll/bcast.c \
	coll/gather.c coll/neighbor.c coll/reduce.c coll/reduce_scatter.c coll/scan.c

libkernels_la_SOURCES = \
	sched/kernel/kernel.c sched/kernel/kernel.h sched/kernel/loops.h sched/kernel/moves.h \
	sched/kernel/exact.h sched/kernel/f16c.h sched/kernel/half.h sched/kernel/ops.h \
	sched/kernel/template.h sched/kernel/sparse.c sched/kernel/fields.c \
	sched/kernel/portable.c sched/kernel/avx2.c sched/kernel/avx512.c

# The datatype engine, which needs nothing of the rest.
libdata_la_CFLAGS = $(AM_CFLAGS) $(LTO_CFLAGS)
libdata_la_LIBADD = libkernels.la
libdata_la_SOURCES = \
	sched/data/program.h sched/data/layout.c sched/data/layout.h \
	sched/data/signature.c sched/data/signature.h sched/data/basic.c sched/data/basic.h \
	sched/data/arena.c sched/data/arena.h sched/data/assembler.c sched/data/assembler.h \
	sched/data/lattice.c sched/data/lattice.h sched/data/list.c sched/data/list.h \
	sched/data/array.c sched/data/array.h sched/data/recipe.c sched/data/recipe.h \
	sched/data/decode.c sched/data/decode.h sched/data/known.c sched/data/known.h \
	sched/data/intern.c sched/data/intern.h sched/data/datatype.c sched/data/datatype.h \
	sched/data/action.h sched/data/stretch.h sched/data/walk.c sched/data/walk.h sched/data/copy.c \
	sched/data/half_type.c sched/data/half_type.h sched/data/repeat.c sched/data/repeat.h \
	sched/data/reduce.c sched/data/reduce.h sched/data/user_op.c sched/data/user_op.h

# A warm call crosses a dozen files, so they are optimised as one where the compiler can.
libengine_la_CFLAGS = $(AM_CFLAGS) $(LTO_CFLAGS)
libengine_la_CPPFLAGS = $(AM_CPPFLAGS) $(HWLOC_CFLAGS)
libengine_la_LIBADD = libdata.la
libengine_la_SOURCES = sched/clock.h sched/doorbell.h sched/file_limit.h sched/hash.h \
	sched/mpi/abi.h sched/mpi/adapter.c sched/mpi/adapter.h sched/mpi/hooks.h \
	sched/memory/allocator.c sched/memory/allocator.h sched/memory/kind.h sched/memory/pool.c \
	sched/memory/pool.h sched/memory/table.c \
	sched/memory/host.c sched/memory/host.h sched/memory/task.h sched/memory/loader.c \
	sched/memory/loader.h sched/memory/device.c sched/memory/device.h sched/memory/slabs.c \
	sched/memory/slabs.h sched/memory/programs.c sched/memory/programs.h \
	sched/memory/cuda/cuda.c sched/memory/cuda/driver.c sched/memory/cuda/driver.h \
	sched/memory/cuda/launch.h \
	sched/transport/match.c sched/transport/match.h \
	sched/transport/route.c sched/transport/route.h sched/transport/table.c sched/transport/transport.h \
	sched/transport/shm/backlog.c sched/transport/shm/cells.c sched/transport/shm/costs.h \
	sched/transport/shm/endpoint.c \
	sched/transport/shm/link.h sched/transport/shm/node.c sched/transport/shm/node.h \
	sched/transport/shm/protocol.h sched/transport/shm/queue.h sched/transport/shm/read.c \
	sched/transport/shm/shm.c sched/transport/shm/write.c \
	sched/transport/mpi/channel.c sched/transport/mpi/channel.h sched/transport/mpi/credit.c \
	sched/transport/mpi/credit.h sched/transport/mpi/mpi.c sched/transport/mpi/mpi.h \
	sched/transport/simulated/simulated.c \
	sched/exec/direct.c sched/exec/direct.h sched/exec/publish.c sched/exec/publish.h \
	sched/exec/local.c sched/exec/local.h sched/exec/run.c sched/exec/run.h sched/exec/state.h \
	sched/exec/transfer.c sched/exec/transfer.h \
	sched/exec/copies.c sched/exec/copies.h \
	sched/exec/drivers.c sched/exec/drivers.h sched/exec/feed.c sched/exec/feed.h \
	sched/exec/marks.c sched/exec/marks.h sched/exec/regions.c sched/exec/regions.h \
	sched/exec/stage.c sched/exec/stage.h sched/exec/staged.c sched/exec/staged.h \
	nbc/base/cores.c nbc/base/cores.h nbc/base/error.c nbc/base/error.h nbc/base/launcher.c nbc/base/launcher.h \
	nbc/base/number.c nbc/base/number.h nbc/base/rules.c nbc/base/rules.h nbc/base/settings.c \
	nbc/base/settings.h nbc/base/thread.h nbc/base/result.c nbc/base/result.h nbc/base/word.c nbc/base/word.h \
	nbc/comm/comm.c nbc/comm/comm.h nbc/comm/context.c nbc/comm/context.h nbc/comm/peers.c nbc/comm/peers.h \
	nbc/comm/locality.c nbc/comm/locality.h nbc/comm/topology.c nbc/comm/topology.h \
	nbc/engine/chain.c nbc/engine/chain.h nbc/engine/compile.c nbc/engine/poison.c nbc/engine/poison.h \
	nbc/engine/engine.c nbc/engine/engine.h nbc/engine/handle.c \
	nbc/engine/lock.h nbc/engine/op.c nbc/engine/op.h nbc/engine/progress.c nbc/engine/progress.h \
	nbc/engine/setup.c nbc/engine/setup.h \
	nbc/call/arguments.c nbc/call/arguments.h nbc/call/call.c nbc/call/call.h nbc/call/outline.c nbc/call/outline.h \
	nbc/call/entry.h nbc/call/entry_bind.c nbc/call/entry_fill.c nbc/call/memo.c nbc/call/memo.h \
	nbc/drive/local_run.c nbc/drive/local_run.h nbc/drive/loop.c nbc/drive/loop.h nbc/drive/pin.c nbc/drive/pin.h \
	nbc/drive/rescue.c nbc/drive/rescue.h nbc/drive/thread.c \
	nbc/drive/thread.h nbc/drive/wait.c nbc/drive/wait.h nbc/drive/watcher.c nbc/drive/watcher.h \
	nbc/watch/crosscheck.c nbc/watch/crosscheck.h nbc/watch/stall.c nbc/watch/stall.h nbc/watch/trace.c \
	nbc/watch/trace.h \
	nbc/api/blocking.c nbc/api/blocking.h nbc/api/collectives.c nbc/api/communicators.c \
	nbc/api/completion.c nbc/api/gpu.c nbc/api/hand_back.h \
	nbc/api/launch.c nbc/api/launch.h nbc/api/layer.c nbc/api/layer.h nbc/api/loop.c \
	nbc/api/operation.c nbc/api/requests.c nbc/api/runtime.c nbc/api/runtime.h nbc/api/schedule.h \
	nbc/api/schedule_check.c nbc/api/schedule_record.c nbc/api/schedule_run.c nbc/api/tools.c \
	nbc/api/tools.h \
	nbc/forest/create.c nbc/forest/edges.c nbc/forest/forest.h nbc/forest/plan.c nbc/forest/queries.c \
	nbc/forest/start.c \
	nbc/exact/accumulator.c nbc/exact/accumulator.h nbc/exact/calls.c nbc/exact/summary.c nbc/exact/summary.h \
	nbc/exact/terms.c nbc/exact/terms.h nbc/exact/total.c nbc/exact/total.h \
	nbc/util/allocator.c nbc/util/allocator.h nbc/util/extreme.c nbc/util/segmenter.c nbc/util/sparse.c \
	nbc/util/uneven.c

# The GPU's kernel is checked in as PTX, so that building needs neither clang nor a CUDA toolkit. Its
# first line has the checksum of its sources, by which the tests find that it is out of date.
PTX = sched/memory/cuda/kernel.ptx
PTX_INPUTS = sched/memory/cuda/kernel.c sched/memory/cuda/thread.h sched/memory/cuda/launch.h \
	sched/memory/task.h sched/data/program.h sched/data/repeat.h sched/kernel/kernel.h \
	sched/kernel/ops.h sched/kernel/half.h
PTX_CC = clang --target=nvptx64-nvidia-cuda -march=sm_50 -O2 -ffp-contract=off -fno-strict-aliasing -S
nodist_libengine_la_SOURCES = sched/memory/cuda/ptx.c

sched/memory/cuda/ptx.c: $(PTX)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	  { echo 'const char nbc_cuda_ptx[] =' && sed 's/.*/"&\\n"/' $(srcdir)/$(PTX) && echo ';'; } >$@

# C cannot say that a function is a kernel, so that is put into the intermediate code.
ptx:
	cd $(srcdir) && $(PTX_CC) -std=c11 -ffreestanding -I. -emit-llvm -o $(abs_builddir)/kernel.ll \
	  sched/memory/cuda/kernel.c
	sed -i '/^define.*@nbc_kernel_entry/s/void/ptx_kernel void/' kernel.ll && $(PTX_CC) -o kernel.s kernel.ll
	{ echo "// Written by make ptx, from sources with the checksum $$(cd $(srcdir) && cat $(PTX_INPUTS) | cksum)"; \
	  sed 's|\s*//.*||; /^\s*$$/d' kernel.s; } >$(srcdir)/$(PTX) && rm kernel.ll kernel.s
.PHONY: ptx

libnbc_la_SOURCES =
libnbc_la_LIBADD = libengine.la libplan.la
libnbc_la_LDFLAGS = $(ABI) -pthread $(LTO_CFLAGS)

# Another compiler could not read the intermediate code in the static libraries.
install-exec-hook:
	for archive in '$(DESTDIR)$(libdir)'/libnbc.a '$(DESTDIR)$(libdir)'/libnbc-mpi.a; do \
	  test -z '$(LTO_CFLAGS)' || test ! -f "$$archive" || \
	    $(STRIP) -R '.gnu.lto_*' -R '.gnu.debuglto_*' -N __gnu_lto_v1 "$$archive" || exit; done

# Make writes these, because only it knows the folders in full.
cmakedir = $(libdir)/cmake/nbc
cmake_DATA = packaging/nbc-config.cmake packaging/nbc-config-version.cmake
$(cmake_DATA): Makefile $(cmake_DATA:=.in)
	$(AM_V_GEN)sed -e 's|@libdir[@]|$(libdir)|; s|@includedir[@]|$(includedir)|' \
	  -e "s|@MPICC[@]|$$(set -- $(MPICC); command -v $$1)|; s|@PACKAGE_VERSION[@]|$(VERSION)|" \
	  $(srcdir)/$@.in >$@

# ---- The drop-in layer ----

if !SIMULATED
lib_LTLIBRARIES += libnbc-mpi.la
pkgconfig_DATA += packaging/nbc-mpi.pc
libnbc_mpi_la_SOURCES = \
	nbc/mpi/collectives.c nbc/mpi/communicators.c nbc/mpi/communicators.h nbc/mpi/completion.c \
	nbc/mpi/completion.h nbc/mpi/layer.c nbc/mpi/layer.h nbc/mpi/messages.c nbc/mpi/next.c nbc/mpi/next.h \
	nbc/mpi/operands.c nbc/mpi/operands.h nbc/mpi/other_mpi.c nbc/mpi/other_mpi.h nbc/mpi/requests.c \
	nbc/mpi/requests.h nbc/mpi/serve.h nbc/mpi/startup.c nbc/mpi/symbols.c \
	nbc/mpi/symbols.h nbc/mpi/waits.c \
	nbc/mpi/fortran/collectives.c nbc/mpi/fortran/communicators.c nbc/mpi/fortran/frees.c \
	nbc/mpi/fortran/procedure.h nbc/mpi/fortran/requests.c nbc/mpi/fortran/startup.c fortran/arguments.h \
	nbc/report/bytes.c nbc/report/bytes.h nbc/report/clocks.c nbc/report/clocks.h nbc/report/follow.c \
	nbc/report/follow.h nbc/report/lateness.c nbc/report/lateness.h nbc/report/print.c nbc/report/print.h \
	nbc/report/report.c nbc/report/report.h nbc/report/summary.c nbc/report/summary.h
libnbc_mpi_la_CFLAGS = $(AM_CFLAGS) $(LTO_CFLAGS)
libnbc_mpi_la_LIBADD = libnbc.la
libnbc_mpi_la_LDFLAGS = $(ABI) -pthread $(LTO_CFLAGS)

# It serves every MPI, and so must load none.
bin_PROGRAMS += nbc-run
nbc_run_SOURCES = tools/run/main.c tools/run/find.c tools/run/find.h tools/run/libraries.c tools/run/libraries.h
nbc_run_CPPFLAGS = $(AM_CPPFLAGS) -DLIBDIR='"$(libdir)"'
nbc_run_LDADD =
nbc_run_LDFLAGS = $(AM_LDFLAGS) -Wl,--as-needed
endif

# ---- Tools ----

noinst_PROGRAMS = $(EXAMPLES)
dist_bin_SCRIPTS = tools/nbc-trace-merge
dist_man1_MANS = docs/man/nbc-info.1 docs/man/nbc-bench.1 docs/man/nbc-tune.1 docs/man/nbc-trace-merge.1 \
	docs/man/nbc-run.1

# The pages are made from --help, and are checked in so that building needs no help2man.
manual-pages: all
	for tool in $(bin_PROGRAMS:%=./%) $(dist_bin_SCRIPTS:%=$(srcdir)/%); do \
	  page=$(srcdir)/docs/man/$${tool##*/}.1; \
	  help2man --no-info --version-string=$(VERSION) --source=nbc --output=$$page \
	    --name="$$(sed -n "s/^$${tool##*/} //p" $(srcdir)/docs/man/names)" $$tool || exit; done
.PHONY: manual-pages

libtools_la_SOURCES = tools/common/model.c tools/common/model.h tools/common/option.h tools/common/counts.c tools/common/counts.h \
	tools/common/invoke.c tools/common/invoke.h tools/common/gpu.c tools/common/gpu.h \
	tools/bench/bench.h tools/bench/lists.c tools/bench/measure.c tools/bench/workload.c

nbc_info_SOURCES = tools/info.c
nbc_info_LDADD = libtools.la libengine.la libplan.la

nbc_tune_SOURCES = tools/tune/tune.h tools/tune/main.c tools/tune/search.c tools/tune/write.c
nbc_tune_LDADD = libtools.la libengine.la libplan.la -lm

# The benchmark calls the shared library, as programs do, and takes only helpers from the archives.
nbc_bench_SOURCES = tools/bench/main.c tools/bench/contestants.c tools/bench/contestants.h \
	tools/bench/race.c tools/bench/crowded.c tools/bench/exact.c tools/bench/background.c tools/bench/forest.c tools/bench/building.c \
	tools/bench/layer.c tools/bench/every_call.c tools/bench/patterns.c tools/bench/patterns.h \
	tools/bench/gpu.c tools/bench/packing.c tools/bench/scaling.c nbc/base/number.c
nbc_bench_CPPFLAGS = $(AM_CPPFLAGS) $(UV_CFLAGS) $(PETSC_CFLAGS)
nbc_bench_LDADD = libtools.la libdata.la libplan.la libnbc.la $(PETSC_LIBS) -lm

# ---- The simulated cluster ----

if SIMULATED
# The simulator looks main up by name.
AM_CFLAGS += -fvisibility=default
AM_CPPFLAGS += -DSMPI_NO_OVERRIDE_MALLOC
noinst_PROGRAMS += tools/simulate/once
tools_simulate_once_SOURCES = tools/simulate/once.c tools/bench/contestants.c
tools_simulate_once_LDADD = libtools.la libnbc.la -lm

simulate: tools/simulate/once
	$(srcdir)/tools/simulate/race tools/simulate/once
else
simulate:
	@echo 'This needs a build folder from: configure MPICC=smpicc --disable-shared' >&2; false
endif
.PHONY: simulate

# ---- libuv ----

if WITH_LIBUV
lib_LTLIBRARIES += libnbc-uv.la
include_HEADERS += nbc/include/nbc_uv.h
pkgconfig_DATA += packaging/nbc-uv.pc
libnbc_uv_la_SOURCES = nbc/uv/uv.c
libnbc_uv_la_CPPFLAGS = $(AM_CPPFLAGS) $(UV_CFLAGS)
libnbc_uv_la_LIBADD = libnbc.la $(UV_LIBS)
libnbc_uv_la_LDFLAGS = $(ABI)
WITH_UV_LIBS = libnbc-uv.la libnbc.la $(UV_LIBS)

nbc_bench_SOURCES += tools/bench/loop.c
nbc_bench_LDADD += $(WITH_UV_LIBS)
endif

# ---- Fortran ----

if WITH_FORTRAN
lib_LTLIBRARIES += libnbc-fortran.la
include_HEADERS += fortran/nbcf.h
nodist_include_HEADERS = nbc.mod
pkgconfig_DATA += packaging/nbc-fortran.pc
libnbc_fortran_la_SOURCES = fortran/convert.c fortran/convert.h fortran/collectives.c \
	fortran/calls.c fortran/exact.c fortran/forests.c fortran/helpers.c fortran/objects.c fortran/objects.h \
	fortran/other_calls.h fortran/requests.c fortran/schedules.c fortran/sections.c fortran/sections.h \
	fortran/descriptors.c fortran/sentinels.f90
nodist_libnbc_fortran_la_SOURCES = fortran/module.f90
libnbc_fortran_la_LIBADD = libprocedures.la libnbc.la
libnbc_fortran_la_LDFLAGS = $(ABI)
WITH_FORTRAN_LIBS = libnbc-fortran.la libnbc.la

noinst_LTLIBRARIES += libprocedures.la
nodist_libprocedures_la_SOURCES = fortran/procedures.f90
libprocedures_la_FCFLAGS = -Jfortran

fortran/module.f90: fortran/module.in
fortran/procedures.f90: fortran/procedures.in
fortran/module.f90 fortran/procedures.f90: fortran/starts.in fortran/other_calls.h coll/calls.h
	$(AM_V_GEN)$(MKDIR_P) fortran && $(CPP) -P -x c $(AM_CPPFLAGS) $(srcdir)/$(@:.f90=.in) >$@.raw \
	  && tr ';' '\n' <$@.raw | sed '/.\{100\}/s/,/, \&\n/g' >$@ && rm $@.raw

fortran/module.lo: fortran/nbcf.h
nbc.mod: fortran/module.lo
	@test -f $@
endif

CLEANFILES = sched/memory/cuda/ptx.c fortran/module.f90 fortran/procedures.f90 fortran/*.mod *.mod $(cmake_DATA)
DISTCHECK_CONFIGURE_FLAGS = MPICC='$(MPICC)'
EXTRA_DIST = LICENSE README.md quickstart docs $(cmake_DATA:=.in) fortran/module.in fortran/procedures.in \
	fortran/starts.in tools/portability tools/gpu-bundle \
	tools/simulate/race tools/simulate/table.awk tools/simulate/cluster.xml $(PTX) \
	sched/memory/cuda/kernel.c sched/memory/cuda/thread.h

include examples/examples.am
include test/tests.am
include docs/docs.am

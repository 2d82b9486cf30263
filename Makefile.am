AM_CPPFLAGS = -D_GNU_SOURCE -DDOCUMENTATION_FOLDER='"$(docdir)"' \
  -DLIBRARY_FOLDER='"$(pkglibexecdir)"' \
  $(LUA_CFLAGS) $(ZLIB_CFLAGS) $(JANSSON_CFLAGS) $(LIBDW_CFLAGS)
# Fused multiply-adds would make results differ between hosts.
AM_CFLAGS = -std=c11 -pthread -ffp-contract=off -Wall -Wextra
LDADD = libsmpsim.a $(LUA_LIBS) $(ZLIB_LIBS) $(JANSSON_LIBS) $(LIBDW_LIBS) -lm

bin_PROGRAMS = smpsim
smpsim_SOURCES = \
  cli/calibrate.c cli/commands.h cli/convert.c cli/deliver.c cli/deliver.h cli/help.c \
  cli/lua_timer.c cli/lua_timer.h cli/main.c cli/monitor.c cli/options.c cli/options.h \
  cli/predict.c cli/record.c cli/simulate.c

noinst_LIBRARIES = libsmpsim.a
libsmpsim_a_SOURCES = \
  sim/cache.c sim/cache.h sim/compiler.h sim/cpu_list.c sim/cpu_list.h sim/distribution.c \
  sim/distribution.h sim/error.c sim/error.h sim/event_queue.c sim/event_queue.h sim/histogram.c \
  sim/histogram.h sim/limits.h sim/machine.c sim/machine.h sim/memory.c sim/memory.h sim/model.c \
  sim/model.h sim/names.c sim/names.h sim/observer.h sim/program.c sim/program.h sim/random.h \
  sim/results.c sim/results.h sim/text.c sim/text.h sim/ticks.h sim/timers.c sim/timers.h \
  sim/topology.c sim/topology.h \
  traces/binary.h traces/binary_reader.c traces/binary_writer.c traces/builder.c \
  traces/builder.h traces/reader.c traces/reader.h traces/record.c traces/record.h \
  traces/source.c traces/source.h traces/text_reader.c traces/text_reader.h traces/trace.c \
  traces/trace.h traces/words.c traces/words.h traces/writer.c traces/writer.h \
  sched/cpu_set.h sched/scheduler.c sched/scheduler.h sched/task.h \
  locks/adaptive.c locks/cna.c locks/fifo.c locks/fifo.h locks/futex.c locks/hybrid.c \
  locks/kinds.c locks/kinds.h locks/lock.h locks/mcs.c locks/mcs.h locks/race.c locks/race.h \
  locks/rw.c locks/rw.h locks/rwspin.c locks/rwsuspend.c locks/spin.c locks/spinners.c \
  locks/spinners.h locks/suspend.c locks/tas.c locks/ticket.c locks/ttas.c \
  cpu/blocking.c cpu/blocking.h cpu/deadlock.c cpu/deadlock.h cpu/execute.c cpu/execute.h \
  cpu/fairness.c cpu/fairness.h cpu/holds.c cpu/holds.h cpu/kernel.c cpu/kernel.h cpu/locking.c \
  cpu/locking.h cpu/measure.c cpu/measure.h cpu/setup.c cpu/setup.h cpu/simulate.c \
  cpu/simulate.h cpu/smt.c cpu/smt.h cpu/state.h cpu/watchdog.c cpu/watchdog.h \
  script/assignment.c script/assignment.h script/compile.c script/compile.h script/context.c \
  script/context.h script/experiment.c script/experiment.h script/fields.c script/fields.h \
  script/keys.c script/keys.h script/layer.c script/layer.h script/link.c script/link.h \
  script/load.c script/machines.c script/machines.h script/presets.h script/programs.c \
  script/programs.h script/run_length.c script/run_length.h script/sandbox.c script/sandbox.h \
  script/script.h script/values.c script/values.h script/vocabulary.c script/vocabulary.h \
  script/workload.c script/workload.h \
  analysis/statistics.c analysis/statistics.h analysis/sweep.c analysis/sweep.h \
  report/csv.c report/json.c report/layout.c report/layout.h report/machine_file.c \
  report/machine_file.h report/output.c report/output.h report/report.c report/report.h \
  report/table.c report/table_details.c report/table_details.h report/verdict.c report/verdict.h \
  capture/calibrate.c capture/calibrate.h capture/dependencies.c capture/doubts.c \
  capture/doubts.h capture/export.c capture/export.h capture/holds.c capture/monitor.c \
  capture/monitor.h capture/naming.c capture/naming.h capture/recording.h capture/shared.h \
  capture/smpsim.h capture/symbols.c capture/symbols.h capture/watch.c capture/watch.h
nodist_libsmpsim_a_SOURCES = embedded_presets.c

include_HEADERS = capture/smpsim.h

# What runs inside users' programs, or stands for them, cannot bring a sanitizer's runtime along.
PLAIN_CC = $(CC) -std=c11 -pthread -D_GNU_SOURCE -I$(srcdir) $(CPPFLAGS) -Wall -Wextra $(CFLAGS) \
  $(LDFLAGS) -fno-sanitize=all

preload_sources = \
  capture/preload/map.c capture/preload/monitor.c capture/preload/preload.c \
  capture/preload/recorder.c capture/preload/registry.c capture/preload/wrap_cpus.c \
  capture/preload/wrap_locks.c capture/preload/wrap_threads.c capture/preload/wrap_waits.c
preload_headers = \
  capture/preload/map.h capture/preload/monitor.h capture/preload/preload.h \
  capture/preload/probes.h capture/preload/recorder.h capture/preload/registry.h
preloaddir = $(pkglibexecdir)
preload_DATA = smpsim-preload.so

# -fexceptions lets a cancelled thread unwind through the wrappers.
smpsim-preload.so: $(preload_sources) $(preload_headers) capture/shared.h capture/smpsim.h
	$(AM_V_CCLD)$(PLAIN_CC) -shared -fPIC -fvisibility=hidden -fexceptions -static-libgcc \
	  -o $@ `for file in $(preload_sources); do echo $(srcdir)/$$file; done` $(LIBS)

presets = \
  scenarios/machines/epyc-7r13.lua scenarios/machines/graviton2.lua scenarios/machines/ideal.lua \
  scenarios/machines/x86-48.lua scenarios/machines/x86-88.lua scenarios/machines/xeon-8375c.lua

embedded_presets.c: script/embed-presets.sh $(presets) Makefile
	$(AM_V_GEN)(cd $(srcdir) && sh script/embed-presets.sh $(presets)) >$@.tmp && mv $@.tmp $@

# The scenarios find the samples by relative paths, so they are installed as they lie.
nobase_dist_doc_DATA = $(presets) \
  README.md \
  LICENSE \
  docs/accuracy.md docs/architecture.md docs/binary-trace.md docs/command.md docs/limits.md \
  docs/locks.md docs/machines.md docs/model.md docs/monitor.md docs/recording.md docs/results.md \
  docs/scenarios.md docs/speed.md docs/traces.md \
  scenarios/ipi-storm.lua scenarios/lock-kinds.lua scenarios/nested-locks.lua \
  scenarios/one-lock.lua scenarios/pipeline.lua scenarios/preemption.lua scenarios/readers.lua \
  scenarios/spin-or-suspend.lua scenarios/sqlite.lua \
  traces/samples/nested.trace traces/samples/sqlite.trace.gz

EXTRA_DIST = quickstart script/embed-presets.sh $(preload_sources) $(preload_headers) \
  tests/layers.sh \
  tests/programs/subject.c \
  tests/fixtures/recorded-v1.bin tests/fixtures/recorded-v1.trace tests/fixtures/results-v1.json \
  tests/fixtures/results-v1.lua tests/fixtures/text-v1.trace \
  bench/accuracy.sh bench/median.sh bench/overhead.sh bench/predictions.sh bench/speed.sh \
  bench/lock_pairs.c bench/sqlite_queries.c \
  bench/closed-lock.lua bench/lock-loop.lua bench/xeon-e5-2660.lua \
  bench/peers/lock_model.h bench/peers/systemc_lock.cpp
CLEANFILES = smpsim-preload.so embedded_presets.c tests/subject tests/static-subject \
  bench/systemc_lock bench/lock_pairs bench/sqlite_queries

if HAVE_CHECK
check_PROGRAMS = tests/run
tests_run_SOURCES = \
  tests/capture.c tests/command.c tests/core.c tests/effects.c tests/errors.c tests/exclusion.c \
  tests/exclusion.h tests/forms.c tests/generate.c tests/generate.h tests/kinds.c tests/locks.c \
  tests/machines.c tests/main.c tests/properties.c tests/reports.c tests/scenarios.c \
  tests/support.c tests/support.h tests/theory.c tests/timing.c tests/traces.c
tests_run_CFLAGS = $(AM_CFLAGS) $(CHECK_CFLAGS)
tests_run_LDADD = $(LDADD) $(CHECK_LIBS)
check_DATA = tests/subject tests/static-subject
TESTS = tests/run tests/layers.sh
AM_TESTS_ENVIRONMENT = export SMPSIM='$(abs_builddir)/smpsim' SMPSIM_SOURCE='$(abs_srcdir)' \
  SUBJECT='$(abs_builddir)/tests/subject';
else
check-local:
	@echo 'make check needs libcheck (on Debian: check); install it and configure again' >&2; exit 1
endif

tests/subject: tests/programs/subject.c capture/smpsim.h
	$(AM_V_CCLD)$(MKDIR_P) tests && $(PLAIN_CC) -g -rdynamic -o $@ $(srcdir)/tests/programs/subject.c

tests/static-subject: tests/programs/subject.c capture/smpsim.h
	$(AM_V_CCLD)$(MKDIR_P) tests && $(PLAIN_CC) -static -o $@ $(srcdir)/tests/programs/subject.c

bench/lock_pairs: bench/lock_pairs.c
	$(AM_V_CCLD)$(MKDIR_P) bench && $(PLAIN_CC) -o $@ $(srcdir)/bench/lock_pairs.c

# Needs libsqlite3-dev.
bench/sqlite_queries: bench/sqlite_queries.c capture/smpsim.h
	$(AM_V_CCLD)$(MKDIR_P) bench && $(PLAIN_CC) -o $@ $(srcdir)/bench/sqlite_queries.c -lsqlite3

bench/systemc_lock: bench/peers/systemc_lock.cpp bench/peers/lock_model.h
	@$(PKG_CONFIG) --exists systemc || \
	  { echo 'make bench needs SystemC (on Debian: libsystemc-dev and g++)' >&2; exit 1; }
	$(AM_V_GEN)$(MKDIR_P) bench && $(CXX) -O3 -march=native -std=c++17 -o $@ \
	  $(srcdir)/bench/peers/systemc_lock.cpp `$(PKG_CONFIG) --cflags --libs systemc`

.PHONY: bench
bench: smpsim bench/systemc_lock
	bash $(srcdir)/bench/speed.sh ./smpsim bench/systemc_lock

.PHONY: accuracy
accuracy: smpsim
	bash $(srcdir)/bench/accuracy.sh ./smpsim '$(DATA)'

.PHONY: overhead predictions
overhead: all bench/lock_pairs bench/sqlite_queries
	bash $(srcdir)/bench/overhead.sh ./smpsim bench

predictions: all bench/sqlite_queries
	bash $(srcdir)/bench/predictions.sh ./smpsim bench

AM_CPPFLAGS = -D_GNU_SOURCE -DDOCUMENTATION_FOLDER='"$(docdir)"' \
  -DLIBRARY_FOLDER='"$(pkglibexecdir)"' \
  $(LUA_CFLAGS) $(ZLIB_CFLAGS) $(JANSSON_CFLAGS) $(LIBDW_CFLAGS) $(LIBBPF_CFLAGS)
# Fused multiply-adds would make results differ between hosts.
# Packing pairs of stores into vectors only slows the hot loop.
AM_CFLAGS = -std=c11 -pthread -ffp-contract=off -fno-tree-slp-vectorize -Wall -Wextra
LDADD = libsmpsim.a $(LUA_LIBS) $(ZLIB_LIBS) $(JANSSON_LIBS) $(LIBDW_LIBS) $(ZYDIS_LIBS) \
  $(IBERTY_LIBS) $(LIBBPF_LIBS) -lm

bin_PROGRAMS = smpsim
smpsim_SOURCES = \
  cli/commands.h cli/commands/advise.c cli/commands/analyze.c cli/commands/calibrate.c \
  cli/commands/compare.c cli/commands/convert.c cli/commands/explain.c cli/commands/merge.c \
  cli/commands/monitor.c cli/commands/predict.c cli/commands/record.c \
  cli/commands/record_instructions.c cli/commands/record_kernel.c cli/commands/simulate.c \
  cli/deliver.c cli/deliver.h cli/help.c cli/inputs.c cli/inputs.h cli/lua_timer.c cli/lua_timer.h \
  cli/main.c cli/option_table.c cli/option_table.h cli/options.c cli/options.h cli/progress.c \
  cli/progress.h cli/recording.c cli/recording.h cli/scenario_command.c cli/scenario_command.h \
  cli/timeline.c cli/timeline.h

noinst_LIBRARIES = libsmpsim.a
libsmpsim_a_SOURCES = \
  base/command_end.c base/command_end.h base/compiler.h base/ctrl_c.c base/ctrl_c.h base/error.c \
  base/error.h base/layout.c base/layout.h base/limits.h base/memory.c base/memory.h base/names.c \
  base/names.h base/number_map.c base/number_map.h base/output.c base/output.h base/random.h \
  base/source.c base/source.h base/text.c base/text.h sim/cpu_list.c sim/cpu_list.h \
  sim/distribution.c sim/distribution.h sim/doubts.c sim/doubts.h sim/event_queue.c \
  sim/event_queue.h sim/excerpt.c sim/excerpt.h sim/excerpt_plan.c sim/excerpt_plan.h sim/flow.h \
  sim/excerpt_model.c sim/excerpt_model.h sim/shortener.c sim/shortener.h \
  sim/machine.c sim/machine.h sim/model.c sim/model.h sim/nesting.c sim/nesting.h sim/op.c \
  sim/op.h sim/program.c sim/program.h sim/skew.h sim/ticks.h sim/timers.c sim/timers.h \
  sim/topology.c sim/topology.h sim/weights.c sim/weights.h memory/cache.c memory/cache.h \
  memory/traffic.c memory/traffic.h results/conclusion.c results/conclusion.h results/fields.c \
  results/fields.h results/histogram.c results/histogram.h results/limit_text.c \
  results/limit_text.h results/lock_overhead.h results/merge.c results/merge.h results/observer.h \
  results/results.c results/results.h results/formats/json.c results/formats/json.h \
  results/formats/json_places.c results/formats/json_places.h results/formats/json_reader.c \
  results/formats/json_run_reader.c results/formats/json_run_reader.h results/formats/json_text.c \
  results/formats/json_text.h results/formats/load.c results/formats/load.h \
  results/formats/lock_classes.c results/formats/lock_classes.h results/formats/lock_stat.h \
  results/formats/lock_stat_reader.c results/formats/lock_stat_scenario.c \
  results/formats/lock_stat_writer.c results/formats/mutrace.c results/formats/mutrace.h \
  results/formats/pasted.c results/formats/pasted.h results/formats/perf_lock.c \
  results/formats/perf_lock.h traces/builder.c traces/builder.h traces/declarations.c \
  traces/paths.c traces/salvage.c traces/salvage.h traces/trace.c traces/trace.h traces/traits.c \
  traces/formats/binary.h traces/formats/binary_reader.c traces/formats/binary_writer.c \
  traces/formats/reader.c traces/formats/reader.h traces/formats/record.c traces/formats/record.h \
  traces/formats/text_reader.c traces/formats/text_reader.h traces/formats/words.c \
  traces/formats/words.h traces/formats/writer.c traces/formats/writer.h \
  traces/instructions/extractor.c traces/instructions/extractor.h traces/instructions/playback.c \
  traces/instructions/symbol_table.c traces/instructions/symbol_table.h sched/cpu_set.h \
  sched/scheduler.c sched/scheduler.h sched/task.h locks/adaptive.c locks/cna.c locks/crowd.c \
  locks/crowd.h locks/fifo.c locks/fifo.h locks/futex.c locks/heir.c locks/hybrid.c locks/kinds.c \
  locks/kinds.h locks/lock.h locks/mcs.c locks/mcs.h locks/optimistic.c locks/optimistic.h \
  locks/pi.c locks/race.c locks/race.h locks/rw.c locks/rw.h locks/rwlock.c locks/rwsem.c \
  locks/rwspin.c locks/rwsuspend.c locks/spin.c locks/spinners.c locks/spinners.h locks/suspend.c \
  locks/tas.c locks/ticket.c locks/ttas.c cpu/accesses.c cpu/accesses.h cpu/blocking.c \
  cpu/blocking.h cpu/deadlock.c cpu/deadlock.h cpu/draw.c cpu/drift.c cpu/drift.h cpu/durations.c \
  cpu/durations.h cpu/execute.c cpu/execute.h cpu/fairness.c cpu/fairness.h cpu/holds.c \
  cpu/holds.h cpu/kernel.c cpu/kernel.h cpu/limit.c cpu/limit.h cpu/locking.c cpu/locking.h \
  cpu/measure.c cpu/measure.h cpu/observe.c cpu/observe.h cpu/pace.c cpu/pace.h cpu/replay.c \
  cpu/replay.h cpu/routines.c cpu/routines.h cpu/setup.c cpu/setup.h cpu/simulate.c cpu/simulate.h \
  cpu/starvation.c cpu/starvation.h cpu/state.h cpu/turn.h cpu/watchdog.c cpu/watchdog.h \
  script/context.c script/context.h script/experiment.c script/experiment.h script/fields.c \
  script/fields.h script/keys.c script/keys.h script/layer.c script/layer.h script/link.c \
  script/link.h script/machine_file.h script/machines.c script/machines.h script/nestings.c \
  script/nestings.h script/pins.h script/presets.h script/programs.h script/run_length.c \
  script/run_length.h script/script.h script/skews.c script/skews.h script/workload.c \
  script/workload.h script/lua/assignment.c script/lua/assignment.h script/lua/compile.c \
  script/lua/compile.h script/lua/layer_reader.c script/lua/layer_reader.h script/lua/load.c \
  script/lua/machine_file.c script/lua/pins.c script/lua/programs.c script/lua/repeatable.c \
  script/lua/repeatable.h script/lua/sandbox.c script/lua/sandbox.h script/lua/values.c \
  script/lua/values.h script/lua/vocabulary.c script/lua/vocabulary.h analysis/callers.c \
  analysis/callers.h analysis/compare.c analysis/compare.h analysis/lock_index.c \
  analysis/lock_index.h analysis/trials.c analysis/trials.h analysis/advice/advise.c \
  analysis/advice/advise.h analysis/advice/changes.c analysis/advice/changes.h \
  analysis/advice/ranking.c analysis/advice/ranking.h analysis/advice/work.c \
  analysis/advice/work.h analysis/predict/confidence.c analysis/predict/confidence.h \
  analysis/predict/predict.c analysis/predict/predict.h analysis/predict/readings.c \
  analysis/predict/readings.h analysis/sweep/bends.c analysis/sweep/bends.h \
  analysis/sweep/fingerprint.c analysis/sweep/fingerprint.h analysis/sweep/jobs.c \
  analysis/sweep/replications.c analysis/sweep/replications.h analysis/sweep/statistics.c \
  analysis/sweep/statistics.h analysis/sweep/sweep.c analysis/sweep/sweep.h \
  analysis/theory/analyze.c analysis/theory/analyze.h analysis/theory/explain.c \
  analysis/theory/explain.h analysis/theory/profile.c analysis/theory/profile.h \
  analysis/theory/queueing.c analysis/theory/queueing.h report/csv.c report/headline.c \
  report/machine_file.c report/machine_file.h report/report.c report/report.h report/timeline.c \
  report/timeline.h report/verdict.c report/verdict.h report/html/html.c report/table/advice.c \
  report/table/analysis.c report/table/answer.c report/table/comparison.c report/table/details.c \
  report/table/parts.h report/table/table.c capture/arch/clock_stub.c capture/arch/clock_stub.h \
  capture/arch/clocks.h capture/arch/copied_memory.c capture/arch/copied_memory.h \
  capture/arch/instructions.c capture/arch/instructions.h capture/arch/natively.c \
  capture/arch/pipeline.c capture/arch/pipeline.h capture/arch/registers.c \
  capture/arch/registers.h capture/arch/sizes.h capture/arch/thread_copy.c \
  capture/arch/thread_copy.h capture/arch/traced.c capture/arch/traced.h capture/ahead/burst.c \
  capture/ahead/burst.h capture/ahead/deadline.c capture/ahead/deadline.h \
  capture/ahead/lock_test.c capture/ahead/lock_test.h capture/ahead/queue_test.c \
  capture/ahead/queue_test.h capture/ahead/sample.h capture/ahead/spins.c capture/ahead/spins.h \
  capture/ahead/walks.c capture/ahead/walks.h capture/history/event.h capture/history/flows.c \
  capture/history/flows.h capture/history/history.c capture/history/history.h \
  capture/history/kernel_time.h capture/history/links.c capture/history/links.h \
  capture/history/instruction_trace.c capture/history/instruction_trace.h \
  capture/history/lock_trace.c capture/history/lock_trace.h capture/history/statements.c \
  capture/history/statements.h capture/history/thinning.c capture/history/thinning.h \
  capture/history/vote.h capture/history/warnings.c capture/history/warnings.h \
  capture/history/weave.c capture/history/weave.h capture/launch/calibrate.c \
  capture/launch/calibrate.h capture/launch/child.c capture/launch/child.h \
  capture/launch/cost_loops.c capture/launch/cost_loops.h capture/launch/cpu_text.h \
  capture/launch/executable.c capture/launch/executable.h capture/launch/host.c \
  capture/launch/host.h capture/launch/kernel_files.c capture/launch/kernel_files.h \
  capture/launch/locate.c capture/launch/locate.h capture/launch/memory_loops.c \
  capture/launch/pretence.c capture/launch/pretence.h capture/launch/release.c \
  capture/launch/release.h capture/launch/same_input.c capture/launch/same_input.h \
  capture/launch/timer_costs.c capture/names/callers.c capture/names/callers.h \
  capture/names/debug_info.c capture/names/debug_info.h capture/names/go_table.c \
  capture/names/go_table.h capture/names/naming.c capture/names/naming.h capture/names/places.h \
  capture/names/ranges.c capture/names/ranges.h capture/names/skews.c capture/names/skews.h \
  capture/names/symbols.c capture/names/symbols.h capture/patterns/channels.c \
  capture/patterns/crowding.c capture/patterns/deadlines.c capture/patterns/dependencies.c \
  capture/patterns/flag_locks.c capture/patterns/gatherings.c capture/patterns/holds.c \
  capture/patterns/idling.c capture/patterns/in_step.c \
  capture/patterns/nested_tries.c capture/patterns/overlaps.c capture/patterns/passes.h \
  capture/patterns/peer_waits.c capture/patterns/polling.c capture/patterns/pools.c \
  capture/patterns/queues.c capture/patterns/refusals.c capture/patterns/resolve.c \
  capture/patterns/resolve.h capture/patterns/rounds.c capture/patterns/sections.c \
  capture/patterns/sections.h capture/patterns/semaphores.c capture/patterns/spins.c \
  capture/patterns/teams.c capture/patterns/unexplained.c capture/patterns/users.c \
  capture/samples/holds.c capture/samples/lines.c capture/samples/locks.c capture/samples/motion.c \
  capture/samples/motion.h capture/samples/profile.c capture/samples/profile.h \
  capture/samples/routines.c capture/samples/rows.c capture/samples/sharing.c \
  capture/samples/stretches.c capture/samples/survey.h capture/samples/traffic.c \
  capture/samples/unpriced.c capture/sources/deep_requests.h capture/sources/glibc_types.h \
  capture/sources/pthread_calls.h \
  capture/sources/stamps.h capture/sources/preload/blind_spots.c \
  capture/sources/preload/blind_spots.h capture/sources/preload/blocking.c \
  capture/sources/preload/blocking.h capture/sources/preload/flood.c \
  capture/sources/preload/flood.h capture/sources/preload/import.c \
  capture/sources/preload/import.h capture/sources/preload/lane.h capture/sources/preload/logs.c \
  capture/sources/preload/logs.h capture/sources/preload/monitor.c \
  capture/sources/preload/monitor.h capture/sources/preload/observe.c \
  capture/sources/preload/observe.h capture/sources/preload/outside.c \
  capture/sources/preload/outside.h capture/sources/preload/rerun.c \
  capture/sources/preload/rerun.h capture/sources/preload/shared.h \
  capture/sources/preload/shared_memory.c capture/sources/preload/shared_memory.h \
  capture/sources/preload/watch.c capture/sources/preload/watch.h capture/sources/preload/window.c \
  capture/sources/preload/window.h capture/sources/qemu/emulator.c capture/sources/qemu/emulator.h \
  capture/sources/qemu/errand.h capture/sources/qemu/import.c capture/sources/qemu/import.h \
  capture/sources/qemu/extraction.c capture/sources/qemu/initramfs.c \
  capture/sources/qemu/initramfs.h capture/sources/qemu/log.h capture/sources/qemu/naming.c \
  capture/sources/qemu/naming.h capture/sources/qemu/routines.c capture/sources/qemu/run.h \
  capture/sources/qemu/sharing.c capture/sources/qemu/stream.c capture/sources/qemu/stream.h \
  capture/sources/qemu/symbols.c capture/sources/qemu/symbols.h capture/sources/qemu/types.c \
  capture/sources/supervisor/call_table.c capture/sources/supervisor/call_table.h \
  capture/sources/supervisor/calls.c capture/sources/supervisor/calls.h \
  capture/sources/supervisor/clock.c capture/sources/supervisor/clock.h \
  capture/sources/supervisor/clues.c capture/sources/supervisor/code.c \
  capture/sources/supervisor/code.h capture/sources/supervisor/connections.c \
  capture/sources/supervisor/connections.h capture/sources/supervisor/copies.c \
  capture/sources/supervisor/events.c capture/sources/supervisor/events.h \
  capture/sources/supervisor/holds.c capture/sources/supervisor/holds.h \
  capture/sources/supervisor/implant.c capture/sources/supervisor/implant.h \
  capture/sources/supervisor/jvm.c capture/sources/supervisor/jvm.h \
  capture/sources/supervisor/nudger.c capture/sources/supervisor/nudger.h \
  capture/sources/supervisor/pretend.c capture/sources/supervisor/pretend.h \
  capture/sources/supervisor/reports.c capture/sources/supervisor/reports.h \
  capture/sources/supervisor/runtimes.c capture/sources/supervisor/runtimes.h \
  capture/sources/supervisor/sampler.c capture/sources/supervisor/sampler.h \
  capture/sources/supervisor/samples.c capture/sources/supervisor/sampling.h \
  capture/sources/supervisor/signals.c capture/sources/supervisor/signals.h \
  capture/sources/supervisor/spinners.c capture/sources/supervisor/spinners.h \
  capture/sources/supervisor/stacks.c capture/sources/supervisor/stacks.h \
  capture/sources/supervisor/start.c capture/sources/supervisor/start.h \
  capture/sources/supervisor/state.h capture/sources/supervisor/supervisor.c \
  capture/sources/supervisor/supervisor.h capture/sources/supervisor/threads.c \
  capture/sources/supervisor/threads.h capture/sources/supervisor/timeouts.c \
  capture/sources/supervisor/timeouts.h capture/sources/supervisor/turns.c \
  capture/sources/supervisor/turns.h capture/sources/supervisor/wakes.c \
  capture/sources/supervisor/wakes.h capture/sources/valgrind/launcher.c \
  capture/sources/valgrind/launcher.h capture/sources/valgrind/deep/census.c \
  capture/sources/valgrind/deep/census.h capture/sources/valgrind/deep/digest.c \
  capture/sources/valgrind/deep/digest.h capture/sources/valgrind/deep/entries.h \
  capture/sources/valgrind/deep/hot_code.c capture/sources/valgrind/deep/hot_code.h \
  capture/sources/valgrind/deep/log.h capture/sources/valgrind/deep/session.c \
  capture/sources/valgrind/deep/session.h capture/sources/valgrind/deep/spans.c \
  capture/sources/valgrind/deep/spans.h capture/sources/valgrind/deep/speed.c \
  capture/sources/valgrind/deep/speed.h capture/sources/valgrind/deep/tables.c \
  capture/sources/valgrind/deep/tables.h capture/sources/valgrind/deep/verdicts.c \
  capture/sources/valgrind/deep/verdicts.h capture/sources/valgrind/deep/walk.c \
  capture/sources/valgrind/deep/walk.h \
  capture/sources/valgrind/instructions/transcript_warnings.c \
  capture/sources/valgrind/instructions/routines.c \
  capture/sources/valgrind/instructions/routines.h capture/sources/valgrind/instructions/tracing.c \
  capture/sources/valgrind/instructions/tracing.h \
  capture/sources/valgrind/instructions/transcript.c \
  capture/sources/valgrind/instructions/transcript.h \
  capture/sources/valgrind/instructions/transcript_calls.c \
  capture/sources/valgrind/instructions/transcript_names.c capture/observation/observation.c \
  capture/observation/observation.h capture/recording/keeping.c capture/recording/keeping.h \
  capture/recording/record.c capture/recording/record.h
nodist_libsmpsim_a_SOURCES = embedded_presets.c embedded_page.c

include_HEADERS = capture/smpsim.h
dist_man_MANS = share/smpsim.1
completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = share/completion/smpsim
definitionsdir = $(pkgdatadir)/lua
dist_definitions_DATA = share/lua/smpsim.lua
dist_pkgdata_SCRIPTS = share/sweep.sbatch

# What runs inside users' programs, or stands for them, cannot bring a sanitizer's runtime along.
PLAIN_CC = $(CC) -std=c11 -pthread -D_GNU_SOURCE -I$(srcdir) $(CPPFLAGS) -Wall -Wextra $(CFLAGS) \
  $(LDFLAGS) -fno-sanitize=all

preload_sources = \
  capture/ahead/burst.c capture/ahead/deadline.c capture/ahead/lock_test.c \
  capture/ahead/queue_test.c capture/ahead/spins.c capture/ahead/walks.c \
  capture/arch/copied_memory.c capture/arch/instructions.c capture/arch/natively.c \
  capture/arch/pipeline.c capture/arch/registers.c capture/arch/thread_copy.c \
  capture/launch/executable.c capture/sources/preload/library/attach.c \
  capture/sources/preload/library/channels.c capture/sources/preload/library/clock.c \
  capture/sources/preload/library/cpus.c capture/sources/preload/library/following.c \
  capture/sources/preload/library/held_locks.c capture/sources/preload/library/launches.c \
  capture/sources/preload/library/looking.c capture/sources/preload/library/monitor.c \
  capture/sources/preload/library/objects.c capture/sources/preload/library/openmp/ompt.c \
  capture/sources/preload/library/openmp/runtimes.c capture/sources/preload/library/openmp/teams.c \
  capture/sources/preload/library/openmp/wrap_regions.c \
  capture/sources/preload/library/openmp/wrap_tasks.c capture/sources/preload/library/own_cost.c \
  capture/sources/preload/library/parking.c capture/sources/preload/library/places.c \
  capture/sources/preload/library/pretended_files.c capture/sources/preload/library/queues.c \
  capture/sources/preload/library/ranges.c capture/sources/preload/library/real.c \
  capture/sources/preload/library/recorder.c capture/sources/preload/library/rseq.c \
  capture/sources/preload/library/samples.c capture/sources/preload/library/stray_signals.c \
  capture/sources/preload/library/table.c capture/sources/preload/library/threads.c \
  capture/sources/preload/library/ticks.c capture/sources/preload/library/tracer.c \
  capture/sources/preload/library/unwind.c capture/sources/preload/library/words.c \
  capture/sources/preload/library/wrap_blocking.c capture/sources/preload/library/wrap_clocks.c \
  capture/sources/preload/library/wrap_files.c capture/sources/preload/library/wrap_forks.c \
  capture/sources/preload/library/wrap_guards.c capture/sources/preload/library/wrap_locks.c \
  capture/sources/preload/library/wrap_memory.c capture/sources/preload/library/wrap_processes.c \
  capture/sources/preload/library/wrap_signals.c capture/sources/preload/library/wrap_syscall.c \
  capture/sources/preload/library/wrap_threads.c capture/sources/preload/library/wrap_waits.c \
  capture/sources/preload/library/wrap_yields.c
preload_headers = \
  capture/ahead/burst.h capture/ahead/deadline.h capture/ahead/lock_test.h \
  capture/ahead/queue_test.h capture/ahead/sample.h capture/ahead/spins.h capture/ahead/walks.h \
  capture/arch/clocks.h capture/arch/copied_memory.h capture/arch/instructions.h \
  capture/arch/pipeline.h capture/arch/registers.h capture/arch/sizes.h capture/arch/thread_copy.h \
  capture/sources/preload/library/calls.h capture/sources/preload/library/channels.h \
  capture/sources/preload/library/clock.h capture/sources/preload/library/cpus.h \
  capture/sources/preload/library/deadlines.h \
  capture/sources/preload/library/descriptors.h capture/sources/preload/library/following.h \
  capture/sources/preload/library/held_locks.h capture/sources/preload/library/launches.h \
  capture/sources/preload/library/looking.h capture/sources/preload/library/monitor.h \
  capture/sources/preload/library/objects.h capture/sources/preload/library/openmp/runtimes.h \
  capture/sources/preload/library/openmp/teams.h capture/sources/preload/library/parking.h \
  capture/sources/preload/library/places.h capture/sources/preload/library/preload.h \
  capture/sources/preload/library/pretended_files.h capture/sources/preload/library/probes.h \
  capture/sources/preload/library/queues.h capture/sources/preload/library/ranges.h \
  capture/sources/preload/library/real.h capture/sources/preload/library/recorder.h \
  capture/sources/preload/library/rseq.h capture/sources/preload/library/stray_signals.h \
  capture/sources/preload/library/table.h capture/sources/preload/library/threads.h \
  capture/sources/preload/library/ticks.h capture/sources/preload/library/tracer.h \
  capture/sources/preload/library/unwind.h capture/sources/preload/library/words.h \
  capture/sources/preload/library/wrap_yields.h
preloaddir = $(pkglibexecdir)
preload_DATA = smpsim-preload.so

# -fexceptions lets a cancelled thread unwind through the wrappers.
# The linker's flags keep the loader, and its lock, out of them: see real.c and unwind.c.
smpsim-preload.so: $(preload_sources) $(preload_headers) capture/sources/preload/shared.h \
    capture/launch/cpu_text.h capture/sources/preload/lane.h capture/names/places.h \
    capture/history/event.h capture/sources/stamps.h capture/sources/pthread_calls.h \
    capture/sources/glibc_types.h capture/smpsim.h capture/sources/deep_requests.h \
    capture/launch/executable.h capture/sources/preload/library/versions.map
	$(AM_V_CCLD)$(PLAIN_CC) $(filter -DHAVE_ZYDIS%,$(DEFS)) -shared -fPIC -fvisibility=hidden \
	  -fexceptions -static-libgcc \
	  -Wl,-z,now,-z,initfirst,-Bsymbolic-functions,--wrap=_Unwind_Find_FDE \
	  -Wl,--version-script=$(srcdir)/capture/sources/preload/library/versions.map \
	  -o $@ `for file in $(preload_sources); do echo $(srcdir)/$$file; done` \
	  $(ZYDIS_LIBS) $(ZYDIS_RUN_PATH) $(LIBS)

tracer_sources = \
  capture/sources/valgrind/tool/branches/delay.c \
  capture/sources/valgrind/tool/branches/instrument.c \
  capture/sources/valgrind/tool/branches/lives.c capture/sources/valgrind/tool/branches/routines.c \
  capture/sources/valgrind/tool/branches/sender.c \
  capture/sources/valgrind/tool/branches/syscalls.c capture/sources/valgrind/tool/deep/caches.c \
  capture/sources/valgrind/tool/deep/heap.c capture/sources/valgrind/tool/deep/instrument.c \
  capture/sources/valgrind/tool/deep/library.c capture/sources/valgrind/tool/deep/lines.c \
  capture/sources/valgrind/tool/deep/lives.c capture/sources/valgrind/tool/deep/log.c \
  capture/sources/valgrind/tool/deep/pace.c capture/sources/valgrind/tool/deep/places.c \
  capture/sources/valgrind/tool/deep/sampling.c capture/sources/valgrind/tool/deep/spaces.c \
  capture/sources/valgrind/tool/deep/syscalls.c capture/sources/valgrind/tool/deep/takes.c \
  capture/sources/valgrind/tool/deep/waiting.c capture/sources/valgrind/tool/main.c \
  capture/sources/valgrind/tool/no_dwarf.c capture/sources/valgrind/tool/queueing.c \
  capture/sources/valgrind/tool/ring_waits.c
tracer_headers = \
  capture/sources/valgrind/tool/branches/tracer.h capture/sources/valgrind/tool/branches/wire.h \
  capture/sources/valgrind/tool/deep/deep.h capture/sources/valgrind/tool/rewriting.h \
  capture/sources/valgrind/tool/tool.h

# These depend on the insides of other projects. One that will not build is left out, with a message.
optional_parts =
if HAVE_TRACER
optional_parts += smpsim-tracer-amd64-linux
endif
if HAVE_KERNEL_TRACER
optional_parts += smpsim-qemu.so smpsim-marks.so smpsim-guest
endif
leave_out = { rm -f $@; echo "warning: $@ could not be built, so $(1) is left out" >&2; }

all-local: $(optional_parts)

install-exec-local: $(optional_parts)
	$(MKDIR_P) '$(DESTDIR)$(pkglibexecdir)'
	for part in $(optional_parts); do \
	  test ! -f $$part || $(INSTALL_SCRIPT) $$part '$(DESTDIR)$(pkglibexecdir)' || exit; done

uninstall-local:
	for part in $(optional_parts); do rm -f '$(DESTDIR)$(pkglibexecdir)'/$$part; done

# A valgrind tool is a static program with no C library, so the user's flags do not apply to it.
TOOL_CC = $(CC) -std=gnu11 -O2 -g -Wall -Wextra $(filter -W%,$(CFLAGS)) -I$(srcdir) \
  $(VALGRIND_CFLAGS:-I%=-isystem %) -DVGA_amd64 -DVGO_linux -DVGP_amd64_linux \
  -fno-pie -fno-builtin -fno-stack-protector -fno-strict-aliasing -U_FORTIFY_SOURCE \
  -static -no-pie -nodefaultlibs -nostartfiles -u _start \
  -Wl,-Ttext-segment=$(VALGRIND_LOAD_ADDRESS) -Wl,--build-id=none \
  -Wl,--wrap=vgModuleLocal_read_debuginfo_dwarf3 \
  -Wl,--wrap=vgSysWrap_linux_sys_io_uring_enter_before \
  -Wl,--wrap=vgModuleLocal_do_syscall_for_client_WRK -Wl,--wrap=vgPlain_do_syscall

# Link-time optimisation inlines the path of an atomic, which crosses most of the files.
smpsim-tracer-amd64-linux: $(tracer_sources) $(tracer_headers) capture/smpsim.h \
    capture/sources/stamps.h capture/sources/valgrind/deep/log.h capture/sources/deep_requests.h \
    capture/names/places.h capture/history/event.h capture/arch/sizes.h \
    capture/sources/pthread_calls.h
	$(AM_V_CCLD)$(TOOL_CC) -flto -o $@ \
	  `for file in $(tracer_sources); do echo $(srcdir)/$$file; done` $(VALGRIND_LIBS) || \
	  $(call leave_out,the tracer of --deep and --instructions)

plugin_sources = \
  capture/sources/qemu/plugin/follow.c capture/sources/qemu/plugin/memory.c \
  capture/sources/qemu/plugin/plugin.c capture/sources/qemu/plugin/translate.c
plugin_headers = \
  capture/sources/qemu/plugin/plugin.h capture/sources/qemu/plugin/qemu.h
guest_sources = \
  capture/sources/qemu/guest/init.c capture/sources/qemu/guest/marks.c

smpsim-qemu.so: $(plugin_sources) $(plugin_headers) capture/sources/qemu/log.h \
    capture/sources/qemu/errand.h capture/arch/sizes.h
	$(AM_V_CCLD)$(PLAIN_CC) -shared -fPIC -fvisibility=hidden -o $@ \
	  `for file in $(plugin_sources); do echo $(srcdir)/$$file; done` $(LIBS) || \
	  $(call leave_out,--kernel)

smpsim-marks.so: capture/sources/qemu/guest/marks.c capture/sources/qemu/errand.h capture/smpsim.h
	$(AM_V_CCLD)$(PLAIN_CC) -shared -fPIC -o $@ $(srcdir)/capture/sources/qemu/guest/marks.c $(LIBS) || \
	  $(call leave_out,--kernel)

smpsim-guest: capture/sources/qemu/guest/init.c capture/sources/qemu/errand.h
	$(AM_V_CCLD)$(PLAIN_CC) -static -s -o $@ $(srcdir)/capture/sources/qemu/guest/init.c || \
	  $(call leave_out,--kernel)

presets = \
  scenarios/machines/epyc-7r13.lua scenarios/machines/graviton2.lua scenarios/machines/ideal.lua \
  scenarios/machines/server.lua \
  scenarios/machines/x86-48.lua scenarios/machines/x86-88.lua scenarios/machines/xeon-8375c.lua \
  scenarios/machines/xeon-8468.lua

embedded_presets.c: script/embed-presets.sh $(presets) Makefile
	$(AM_V_GEN)(cd $(srcdir) && sh script/embed-presets.sh $(presets)) >$@.tmp && mv $@.tmp $@

page_parts = report/html/page.css report/html/figures.js report/html/elements.js \
  report/html/view.js report/html/charts.js report/html/lines.js report/html/runs.js \
  report/html/summary.js report/html/scaling.js report/html/serial.js \
  report/html/findings.js \
  report/html/side_by_side.js report/html/details.js report/html/locks.js report/html/one_run.js \
  report/html/page.js

embedded_page.c: report/html/embed-page.sh $(page_parts) Makefile
	$(AM_V_GEN)(cd $(srcdir) && sh report/html/embed-page.sh $(page_parts)) >$@.tmp && mv $@.tmp $@

manual = \
  docs/accuracy.md docs/advice.md docs/architecture.md docs/command.md \
  docs/concepts.md docs/confidence.md docs/deep.md docs/instruction-tracer.md \
  docs/kernel.md docs/machines.md docs/memory.md \
  docs/model.md docs/monitor.md \
  docs/recording.md docs/report.png docs/results.md \
  docs/scenarios.md docs/side-effects.md docs/speed.md docs/supervisor.md \
  docs/study.md docs/traces.md docs/tutorial.md docs/visits.c \
  docs/waits.md

# The scenarios find the samples by relative paths, so they are installed as they lie.
nobase_dist_doc_DATA = $(presets) \
  README.md CHANGELOG.md LICENSE $(manual) \
  scenarios/ipi-storm.lua scenarios/linux.lua scenarios/lock-kinds.lua scenarios/nested-locks.lua \
  scenarios/oltp-kernel.lua scenarios/one-lock.lua scenarios/pipeline.lua scenarios/preemption.lua \
  scenarios/readers.lua scenarios/spin-or-suspend.lua scenarios/sqlite.lua \
  traces/samples/linux.trace traces/samples/nested.trace traces/samples/sqlite.trace.gz

EXTRA_DIST = tests/reference.sh tests/reference tests/fixtures \
  $(preload_sources) $(preload_headers) $(tracer_sources) $(tracer_headers) $(page_parts) \
  $(plugin_sources) $(plugin_headers) $(guest_sources) \
  capture/sources/valgrind/tool/README.md \
  quickstart capture/sources/preload/library/README.md capture/sources/preload/library/versions.map \
  script/embed-presets.sh \
  report/html/embed-page.sh \
  tests/allocations.sh tests/report/browser.sh tests/installed.sh tests/layers.sh tests/report/perfetto.sh \
  tests/report/browser.js tests/report/chromium.js tests/report/perfetto.js \
  tests/foreign_suites.sh tests/foreign_differences.txt tests/kernel.sh tests/manual.sh \
  tests/programs/behaviour.h tests/programs/failing_malloc.c tests/programs/fragile.c \
  tests/programs/fragile_library.c tests/programs/lives.c tests/programs/server.c \
  tests/programs/awaited_signals.h \
  tests/programs/in_step.c tests/programs/shapes.go tests/programs/Shapes.java \
  bench/shared_data.go bench/server.go bench/Stream.java bench/supervisor.sh \
  tests/programs/modern.c tests/programs/own_malloc.c tests/programs/teams.c \
  tests/programs/without_perf.c tests/programs/every_call.c \
  tests/programs/sharing.c tests/programs/subject.c tests/programs/sweeps.c tests/programs/waits.c \
  tests/fuzz/binary_trace.c tests/fuzz/fuzz.c tests/fuzz/fuzz.h tests/fuzz/kallsyms.c \
  tests/fuzz/results.c tests/fuzz/run_ahead.c tests/fuzz/go_table.c \
  tests/fuzz/run.sh tests/fuzz/scenario.c tests/fuzz/text_trace.c \
  bench/memory.sh bench/memory-loop.lua \
  bench/accuracy.sh bench/advice.sh bench/closed-lock.lua bench/curves.sh bench/deep.sh \
  bench/lock-loop.lua bench/lock_pairs.c bench/transactions.c bench/system_calls.c \
  bench/kernel-curves.sh \
  bench/nested-lock.lua bench/real-lock.lua \
  bench/predict-cost.sh bench/real-locks.sh bench/overhead.sh bench/predictions.sh bench/recording.sh bench/scale.sh bench/speed.sh \
  bench/library_calls.c bench/stencil.c \
  bench/sqlite_queries.c bench/timing.sh bench/tracer.sh bench/workloads.sh bench/xeon-e5-2660.lua \
  bench/peers/bare_loop.c bench/peers/lock_model.h bench/peers/simgrid_lock.cpp \
  bench/peers/systemc_lock.cpp
CLEANFILES = bench/simgrid_lock bench/bare_loop smpsim-preload.so smpsim-tracer-amd64-linux \
  smpsim-qemu.so smpsim-marks.so smpsim-guest \
  embedded_presets.c embedded_page.c \
  $(check_DATA) tests/*.dwo $(fuzz_programs) \
  bench/library_calls bench/stencil bench/input \
  bench/systemc_lock bench/lock_pairs bench/sqlite_queries bench/transactions bench/system_calls

if HAVE_CHECK
check_PROGRAMS = tests/run
tests_run_SOURCES = \
  tests/analysis/advice.c tests/analysis/bends.c tests/analysis/compare.c \
  tests/analysis/confidence.c tests/analysis/serial.c tests/analysis/statistics.c \
  tests/analysis/sweeps.c tests/analysis/theory.c tests/base/text.c tests/capture/ahead.c \
  tests/capture/calibration.c tests/capture/deep.c tests/capture/endings.c tests/capture/flood.c \
  tests/capture/harm.c tests/capture/history.c tests/capture/kernel.c tests/capture/lives.c \
  tests/capture/machine_seen.c tests/capture/openmp.c tests/capture/patterns.c \
  tests/capture/preload.c tests/capture/reruns.c tests/capture/sampled.c tests/capture/samples.c \
  tests/capture/spins.c tests/capture/supervisor.c tests/capture/traffic.c \
  tests/capture/valgrind.c tests/capture/waits.c tests/cli/command.c tests/cli/files.c \
  tests/cli/help.c tests/cli/signals.c tests/cpu/deadlock.c tests/cpu/effects.c \
  tests/cpu/holding.c tests/cpu/limits.c tests/cpu/lines.c tests/cpu/machines.c tests/cpu/memory.c \
  tests/cpu/pools.c tests/cpu/properties.c tests/cpu/queueing.c tests/cpu/running_ahead.c \
  tests/cpu/timing.c tests/locks/kinds.c tests/main.c tests/report/colour.c tests/report/reports.c \
  tests/report/timeline.c tests/results/histogram.c tests/results/json.c tests/results/lock_stat.c \
  tests/results/other_tools.c tests/results/shards.c tests/scenarios/study.c tests/sched/cpu_set.c \
  tests/script/bad_scenarios.c tests/script/definitions.c tests/script/repeatable.c \
  tests/script/scenarios.c tests/script/settings.c tests/sim/distribution.c tests/sim/excerpts.c \
  tests/sim/queues.c tests/support/awkward.c tests/support/awkward.h tests/support/exclusion.c \
  tests/support/exclusion.h tests/support/generate.c tests/support/generate.h \
  tests/support/histories.c tests/support/histories.h tests/support/support.c \
  tests/support/support.h tests/support/wild_code.h tests/traces/bad_traces.c \
  tests/traces/extraction.c tests/traces/forms.c tests/traces/paths.c tests/traces/replay.c \
  tests/traces/salvage.c
tests_run_CFLAGS = $(AM_CFLAGS) $(CHECK_CFLAGS)
tests_run_LDADD = $(LDADD) $(CHECK_LIBS)
check_DATA = tests/subject tests/static-subject tests/failing_malloc.so tests/fragile \
  tests/fragile.so tests/lives tests/split-lives tests/waits tests/server tests/sharing tests/sweeps \
  tests/modern tests/own_malloc tests/without_perf tests/in_step tests/every_call
TESTS = tests/run tests/reference.sh tests/layers.sh tests/allocations.sh tests/manual.sh \
  tests/report/browser.sh tests/report/perfetto.sh
AM_TESTS_ENVIRONMENT = export SMPSIM='$(abs_builddir)/smpsim' SMPSIM_SOURCE='$(abs_srcdir)' \
  SUBJECT='$(abs_builddir)/tests/subject';
else
check-local:
	@echo 'make check needs libcheck (on Debian: check); install it and configure again' >&2; exit 1
endif

tests/subject: tests/programs/subject.c tests/programs/behaviour.h capture/smpsim.h
	$(AM_V_CCLD)$(MKDIR_P) tests && $(PLAIN_CC) -g -rdynamic -o $@ $(srcdir)/tests/programs/subject.c

tests/static-subject: tests/programs/subject.c tests/programs/behaviour.h capture/smpsim.h
	$(AM_V_CCLD)$(MKDIR_P) tests && $(PLAIN_CC) -static -o $@ $(srcdir)/tests/programs/subject.c

# Lazy binding would need more stack than the library that this is a test of.
tests/fragile: tests/programs/fragile.c tests/programs/behaviour.h tests/programs/awaited_signals.h
	$(AM_V_CCLD)$(MKDIR_P) tests && $(PLAIN_CC) -Wl,-z,now -o $@ $(srcdir)/tests/programs/fragile.c

tests/fragile.so: tests/programs/fragile_library.c
	$(AM_V_CCLD)$(MKDIR_P) tests && $(PLAIN_CC) -shared -fPIC -o $@ \
	  $(srcdir)/tests/programs/fragile_library.c

tests/lives tests/split-lives: tests/programs/lives.c tests/programs/behaviour.h
	$(AM_V_CCLD)$(MKDIR_P) tests && $(PLAIN_CC) -g $(if $(findstring split,$@),-gsplit-dwarf) \
	  -o $@ $(srcdir)/tests/programs/lives.c

tests/waits tests/server: tests/programs/waits.c tests/programs/server.c tests/programs/behaviour.h
	$(AM_V_CCLD)$(MKDIR_P) tests && $(PLAIN_CC) -g -o $@ $(srcdir)/tests/programs/$(@F).c

tests/in_step: tests/programs/in_step.c tests/programs/behaviour.h tests/programs/awaited_signals.h
	$(AM_V_CCLD)$(MKDIR_P) tests && $(PLAIN_CC) -O2 -g -static -o $@ $(srcdir)/tests/programs/in_step.c

tests/sweeps: tests/programs/sweeps.c
	$(AM_V_CCLD)$(MKDIR_P) tests && $(PLAIN_CC) -O2 -g -o $@ $(srcdir)/tests/programs/sweeps.c

tests/every_call: tests/programs/every_call.c tests/programs/behaviour.h
	$(AM_V_CCLD)$(MKDIR_P) tests && $(PLAIN_CC) -O2 -g -o $@ $(srcdir)/tests/programs/every_call.c

tests/sharing: tests/programs/sharing.c tests/programs/behaviour.h
	$(AM_V_CCLD)$(MKDIR_P) tests && $(PLAIN_CC) -O2 -g -o $@ $(srcdir)/tests/programs/sharing.c

tests/modern: tests/programs/modern.c tests/programs/behaviour.h
	$(AM_V_CCLD)$(MKDIR_P) tests && $(PLAIN_CC) -O2 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -o $@ \
	  $(srcdir)/tests/programs/modern.c

tests/without_perf: tests/programs/without_perf.c
	$(AM_V_CCLD)$(MKDIR_P) tests && $(PLAIN_CC) -o $@ $(srcdir)/tests/programs/without_perf.c

tests/own_malloc: tests/programs/own_malloc.c
	$(AM_V_CCLD)$(MKDIR_P) tests && $(PLAIN_CC) -fno-builtin -o $@ $(srcdir)/tests/programs/own_malloc.c

.PHONY: foreign-suites
foreign-suites: all
	bash $(srcdir)/tests/foreign_suites.sh ./smpsim foreign-suites.d $(SUITES)

tests/failing_malloc.so: tests/programs/failing_malloc.c
	$(AM_V_CCLD)$(MKDIR_P) tests && $(PLAIN_CC) -shared -fPIC -o $@ \
	  $(srcdir)/tests/programs/failing_malloc.c

installcheck-local:
	sh $(srcdir)/tests/installed.sh '$(DESTDIR)$(prefix)'

# `make fuzz` builds again in fuzzing/, with clang and its sanitizers. FUZZERS chooses which run.
FUZZERS = text_trace binary_trace results lock_stat scenario kallsyms run_ahead go_table
FUZZ_SECONDS = 600
fuzz_programs = tests/fuzz/text_trace tests/fuzz/binary_trace tests/fuzz/results tests/fuzz/scenario \
  tests/fuzz/kallsyms tests/fuzz/run_ahead tests/fuzz/go_table

$(fuzz_programs): libsmpsim.a tests/fuzz/fuzz.c $(fuzz_programs:=.c)
	$(AM_V_CCLD)$(MKDIR_P) tests/fuzz && $(COMPILE) -fsanitize=fuzzer -o $@ $(srcdir)/$@.c \
	  $(srcdir)/tests/fuzz/fuzz.c $(LDADD) $(LIBS)

.PHONY: fuzz fuzz-programs
fuzz-programs: smpsim
	$(MKDIR_P) fuzzing && cd fuzzing && { test -f Makefile || $(abs_srcdir)/configure --quiet \
	  CC=clang CPPFLAGS=-DFUZZING \
	  CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'; }
	$(MAKE) -C fuzzing $(fuzz_programs)

$(FUZZERS:%=fuzz-%): fuzz-programs
	cd fuzzing && sh $(abs_srcdir)/tests/fuzz/run.sh ../smpsim $(@:fuzz-%=%) $(FUZZ_SECONDS) \
	  >$@.log 2>&1 || { tail -n 40 $@.log; exit 1; }

fuzz: $(FUZZERS:%=fuzz-%)

distclean-local:
	rm -rf fuzzing tests/go-cache

bench/lock_pairs: bench/lock_pairs.c
	$(AM_V_CCLD)$(MKDIR_P) bench && $(PLAIN_CC) -o $@ $(srcdir)/bench/lock_pairs.c

bench/transactions bench/system_calls: bench/transactions.c bench/system_calls.c capture/smpsim.h
	$(AM_V_CCLD)$(MKDIR_P) bench && $(PLAIN_CC) -o $@ $(srcdir)/bench/$(@F).c

# Needs libsqlite3-dev.
bench/sqlite_queries: bench/sqlite_queries.c capture/smpsim.h
	$(AM_V_CCLD)$(MKDIR_P) bench && $(PLAIN_CC) -o $@ $(srcdir)/bench/sqlite_queries.c -lsqlite3

bench/library_calls: bench/library_calls.c
	$(AM_V_CCLD)$(MKDIR_P) bench && $(PLAIN_CC) -o $@ $(srcdir)/bench/library_calls.c -ldl

bench/stencil: bench/stencil.c
	$(AM_V_CCLD)$(MKDIR_P) bench && $(PLAIN_CC) -fopenmp -o $@ $(srcdir)/bench/stencil.c

bench/input:
	$(AM_V_GEN)$(MKDIR_P) bench && tar -cf - /usr/include /usr/bin 2>/dev/null | head -c 64M >$@

bench/systemc_lock bench/simgrid_lock: bench/peers/systemc_lock.cpp bench/peers/simgrid_lock.cpp \
    bench/peers/lock_model.h
	@$(PKG_CONFIG) --exists systemc simgrid || { echo 'make bench needs SystemC and SimGrid' \
	  '(on Debian: libsystemc-dev, libsimgrid-dev and g++)' >&2; exit 1; }
	$(AM_V_GEN)$(MKDIR_P) bench && $(CXX) -O3 -march=native -std=c++17 -o $@ \
	  $(srcdir)/bench/peers/$(@F).cpp `$(PKG_CONFIG) --cflags --libs $(@F:_lock=)`

bench/bare_loop: bench/peers/bare_loop.c bench/peers/lock_model.h
	$(AM_V_GEN)$(MKDIR_P) bench && $(CC) -O3 -march=native -I$(srcdir) -o $@ \
	  $(srcdir)/bench/peers/bare_loop.c -lm

.PHONY: bench scale
bench: all bench/systemc_lock bench/simgrid_lock bench/bare_loop bench/sqlite_queries \
    bench/library_calls bench/stencil bench/input
	bash $(srcdir)/bench/predict-cost.sh ./smpsim 'bench/sqlite_queries 32' \
	  'bench/sqlite_queries 32 no-marks' 'bench/library_calls openssl_digest 32' \
	  'bench/library_calls openblas_small 32' 'pigz -p32 -c bench/input' \
	  'xz -T32 -3 --block-size=1MiB -c bench/input' bench/stencil
	bash $(srcdir)/bench/real-locks.sh ./smpsim bench
	bash $(srcdir)/bench/speed.sh ./smpsim bench
	bash $(srcdir)/bench/workloads.sh ./smpsim bench

scale: smpsim
	bash $(srcdir)/bench/scale.sh ./smpsim

.PHONY: accuracy
accuracy: smpsim
	bash $(srcdir)/bench/accuracy.sh ./smpsim '$(DATA)'

.PHONY: memory curves kernel-curves
memory: all tests/sweeps
	bash $(srcdir)/bench/memory.sh ./smpsim '$(DATA)' tests/sweeps

kernel-curves: all bench/system_calls
	bash $(srcdir)/bench/kernel-curves.sh ./smpsim bench/system_calls '$(DATA)' '$(KERNEL)'

curves: all
	bash $(srcdir)/bench/curves.sh ./smpsim '$(DATA)'

.PHONY: overhead predictions deep advice
overhead: all bench/lock_pairs bench/sqlite_queries tests/subject
	bash $(srcdir)/bench/overhead.sh ./smpsim bench
	bash $(srcdir)/bench/recording.sh ./smpsim bench
	bash $(srcdir)/bench/tracer.sh ./smpsim bench/sqlite_queries tests/subject

predictions: all bench/sqlite_queries
	bash $(srcdir)/bench/predictions.sh ./smpsim bench

deep: all tests/sharing bench/sqlite_queries
	bash $(srcdir)/bench/deep.sh ./smpsim tests/sharing bench/sqlite_queries

.PHONY: supervisor
supervisor: all
	bash $(srcdir)/bench/supervisor.sh ./smpsim '$(DATA)'

advice: all bench/sqlite_queries
	bash $(srcdir)/bench/advice.sh ./smpsim bench/sqlite_queries

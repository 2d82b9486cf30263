#include "capture/recording/record.h"

#include <math.h>
#include <pthread.h>

#include "capture/launch/calibrate.h"
#include "capture/launch/executable.h"
#include "capture/launch/host.h"
#include "capture/sources/preload/observe.h"
#include "capture/sources/supervisor/supervisor.h"
#include "capture/sources/valgrind/deep/session.h"

static bool check_window(const Recording *recording, const Child *child, double recorded_ns,
                         Error *error) {
    if (recorded_ns > 0)
        return true;
    error_set(error, ERROR_INPUT,
              "--delay: nothing was recorded, since the command ended after only %.3g s",
              (double)(child->ended_ns - child->began_ns) / 1e9);
    if (command_has_failed(recording->end))
        error_append(error, ", with status %d", (int)recording->end.status);
    else
        error_append(error, "; if it starts a daemon, have that stay in the foreground");
    return false;
}

/* It takes any rounds of the calibration that are left. */
static void begin_writing(const RecordRequest *request, const Recording *recording,
                          Calibration *calibration, Observation *observation) {
    request->on_writing(request->context, recording);
    calibrate_rounds(calibration, MOST_ROUNDS, QUICK_TRIALS, &(Error){0});
    observation->facts.costs = calibration_range(calibration);
    observation->facts.is_temporary = request->is_temporary;
}

static bool finish_writing(const RecordRequest *request, Recording *recording,
                           Observation *observation, bool is_observed, Error *error) {
    Output output;
    bool is_written = is_observed && output_open(&output, recording->trace, NULL, error) &&
                      recording_keep(recording, &output,
                                     observation_write(observation, output.stream, error), error);
    request->on_written(request->context, recording, is_written ? &observation->summary : NULL);
    observation_free(observation);
    return is_written;
}

/* `deep` is NULL for a plain recording. */
static bool record_with_library(const RecordRequest *request, DeepSession *deep,
                                Calibration *calibration, Recording *recording, Error *error) {
    Machine host = calibration_range(calibration).usual;
    WatchOptions wanted = {deep ? deep->command : request->command,
                           WATCH_RECORD,
                           .told_cpus = request->told_cpus,
                           .runs_on_one_cpu = request->runs_on_one_cpu || deep,
                           .is_delayed = request->delay_ns > 0,
                           .is_for_one_answer = request->is_for_one_answer,
                           .is_deep = deep,
                           .sampled_on = deep ? NULL : &host,
                           .input = recording->input};
    Watch watch;
    if (!watch_start(&watch, wanted, error))
        return false;
    RecordedWindow window = record_window(&watch, request->delay_ns, request->duration_ns);
    recording->end = child_end(&watch.child);
    recording->has_left_processes = window.left_running > 0;
    Observation observation;
    observation_init(&observation, calibration_range(calibration));
    begin_writing(request, recording, calibration, &observation);
    bool is_observed = check_window(recording, &watch.child, window.recorded_ns, error);
    if (is_observed && deep)
        is_observed = deep_observe(deep, &observation, &watch, &window, request->step_ns, error);
    else if (is_observed)
        observe_logs(&observation, &watch, &window);
    is_observed =
        is_observed && observe_the_rest(&observation, &watch, &window, request->command[0], error);
    bool is_written = finish_writing(request, recording, &observation, is_observed, error);
    watch_wait(&watch, INFINITY);
    recording->end = child_end(&watch.child);
    watch_free(&watch);
    return is_written;
}

static bool record_deeply(const RecordRequest *request, Calibration *calibration,
                          Recording *recording, Error *error) {
    DeepSession deep;
    Rerun rerun = {request->command, request->told_cpus, .input = recording->input};
    bool is_done = deep_open(&deep, rerun, error) &&
                   record_with_library(request, &deep, calibration, recording, error);
    deep_close(&deep);
    return is_done;
}

typedef struct {
    const RecordRequest *request;
    Calibration *calibration;
    Recording *recording;
    Observation observation;
    Child child; /* as the window closed */
    Error *error;
    bool is_written;
} Writing;

static void *write_supervised(void *argument) {
    Writing *writing = argument;
    Observation *observation = &writing->observation;
    begin_writing(writing->request, writing->recording, writing->calibration, observation);
    bool is_observed =
        check_window(writing->recording, &writing->child, observation->duration_ns,
                     writing->error) &&
        observation_check_work(observation, writing->request->command[0], writing->error);
    writing->is_written = finish_writing(writing->request, writing->recording, observation,
                                         is_observed, writing->error);
    return NULL;
}

/* A command that runs on needs its supervisor, so another thread writes its trace meanwhile. */
static bool record_with_supervisor(const RecordRequest *request, Calibration *calibration,
                                   Recording *recording, Error *error) {
    Writing writing = {request, calibration, recording, .error = error};
    observation_init(&writing.observation, calibration_range(calibration));
    Supervision wanted = {request->command,
                          request->told_cpus ? request->told_cpus : host_usable_cpu_count(),
                          request->delay_ns, request->duration_ns, recording->input};
    Supervisor *supervisor = supervisor_start(wanted, &writing.observation, error);
    if (!supervisor) {
        observation_free(&writing.observation);
        return false;
    }
    supervisor_record(supervisor);
    writing.child = *supervisor_child(supervisor);
    recording->end = child_end(&writing.child);
    recording->has_left_processes = supervisor_left_processes(supervisor);
    pthread_t writer;
    bool has_writer =
        !writing.child.has_ended && pthread_create(&writer, NULL, write_supervised, &writing) == 0;
    supervisor_finish(supervisor);
    if (has_writer)
        pthread_join(writer, NULL);
    else
        write_supervised(&writing);
    recording->end = child_end(supervisor_child(supervisor));
    supervisor_free(supervisor);
    return writing.is_written;
}

static bool is_for_supervisor(const RecordRequest *request) {
    return request->supervises || (!request->is_deep && supervisor_exists() &&
                                   executable_needs_supervisor(executable_of(request->command[0])));
}

/* A server may still be busy after its window, so it is calibrated for wholly beforehand. */
bool record_command(const RecordRequest *request, Recording *recording, Error *error) {
    Calibration calibration = {.count = 0};
    if (!calibrate_rounds(&calibration, request->duration_ns > 0 ? MOST_ROUNDS : MOST_ROUNDS / 2,
                          QUICK_TRIALS, error))
        return false;
    bool is_done =
        is_for_supervisor(request) ? record_with_supervisor(request, &calibration, recording, error)
        : request->is_deep         ? record_deeply(request, &calibration, recording, error)
                           : record_with_library(request, NULL, &calibration, recording, error);
    recording_settle(recording);
    return is_done;
}

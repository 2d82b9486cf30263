#include "cli/lua_timer.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/limits.h"

/* A signal handler can only reach globals. */
static char message[sizeof(Error)];
static struct itimerval remaining = {.it_value.tv_sec = MAX_LUA_SECONDS};

static void give_up(int signal_number) {
    (void)signal_number;
    _exit(write(STDERR_FILENO, message, strlen(message)) < 0 ? ERROR_SYSTEM : ERROR_INPUT);
}

void lua_timer_watch(const char *file) {
    if (!file) {
        setitimer(ITIMER_PROF, &(struct itimerval){0}, &remaining);
        return;
    }
    snprintf(message, sizeof message,
             "%s: time: Lua ran for more than its time limit of %d seconds; is there an endless "
             "loop, or a pattern that backtracks?\n",
             file, MAX_LUA_SECONDS);
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = give_up}, NULL);
    setitimer(ITIMER_PROF, &remaining, NULL);
}
